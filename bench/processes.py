"""Starts programs in a scratch home, and reads what they cost. The CPU clocks need Linux."""

import asyncio
import contextlib
import ctypes
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lists
import psutil

PROGRAMS = Path(__file__).resolve().parent / "programs"
MCP_TRIM = Path(sys.executable).with_name("mcp-trim")
MB = 1024 * 1024
PATIENCE = 60  # Seconds, for any one start or reply.
_UPSTREAM = str(PROGRAMS / "upstream.py")


class BenchError(Exception):
    """Why something could not be measured. It is shown in place of the figure."""


def last_line(output):
    return (output.decode(errors="replace").strip().splitlines() or ["no output"])[-1][:200]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_folder(scratch):
    return Path(tempfile.mkdtemp(dir=scratch))


def environment(home):
    """Nothing of the user's is read or written, and nothing phones home."""
    return {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "HOME": str(home),
        "MCP_TRIM_DATA_DIR": str(home / "data"),
        "MCP_TRIM_CONFIG": str(home / "config.yaml"),
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "FASTMCP_TELEMETRY_MODE": "off",
        "FASTMCP_LOG_LEVEL": "WARNING",
        "MCP_COMPRESSOR_NO_BROWSER": "1",
    }


def run_once(command, home, statuses=(0,)):
    """Runs to the end, and returns the seconds that it took and its output."""
    start = time.perf_counter()
    try:
        done = subprocess.run(
            list(map(str, command)), input=b"", capture_output=True, env=environment(home), timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"took over {PATIENCE} s") from None
    if done.returncode not in statuses or b"Traceback" in done.stderr:
        raise BenchError(f"exit {done.returncode}: {last_line(done.stderr)}")
    return time.perf_counter() - start, done.stdout


class Process:
    """A program that keeps running until its `with` block ends."""

    def __init__(self, command, home, stdout=None):
        self._log = home / f"log-{time.perf_counter_ns()}"
        self.started = time.perf_counter()
        with self._log.open("wb") as log:
            self.popen = psutil.Popen(
                list(map(str, command)),
                stdin=subprocess.PIPE,  # Some peers stop when it closes.
                stdout=stdout or log,
                stderr=log,
                env=environment(home),
                cwd=home,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._tree() if self.popen.poll() is None else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.communicate()

    def _tree(self):
        return [self.popen, *self.popen.children(recursive=True)]

    def _own(self):
        """The whole tree, less the server that it stands in front of."""
        first, *children = self._tree()
        return [first, *(child for child in children if _UPSTREAM not in " ".join(child.cmdline()))]

    def cpu_seconds(self):
        """Of every thread. /proc counts in steps of 10 ms, and these clocks in nanoseconds."""
        total = 0
        for process in self._own():
            clock = ctypes.c_int()
            if ctypes.pythonapi.clock_getcpuclockid(process.pid, ctypes.byref(clock)):
                raise BenchError("a process ended while it was measured")
            reaped = process.cpu_times()
            total += time.clock_gettime(clock.value) + reaped.children_user + reaped.children_system
        return total

    def megabytes(self):
        return sum(process.memory_info().rss for process in self._own()) / MB

    def shared_megabytes(self):
        """PSS: a page that several processes share counts once in their sum."""
        return sum(process.memory_full_info().pss for process in self._own()) / MB

    async def listening(self, port):
        def is_open():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        await self._until(is_open)

    async def prints(self, text):
        await self._until(lambda: text in self._log.read_bytes())

    async def _until(self, condition):
        while not condition():
            if self.popen.poll() is not None or time.perf_counter() - self.started > PATIENCE:
                raise BenchError(f"did not start: {last_line(self._log.read_bytes())}")
            await asyncio.sleep(0.005)

    def check_loopback(self):
        for process in self._tree():
            for connection in process.net_connections():
                if connection.status == psutil.CONN_LISTEN and connection.laddr.ip != "127.0.0.1":
                    raise BenchError(f"stopped, since it listens on {connection.laddr.ip}")


class Upstream:
    """One list of tools, served over stdio or, inside `async with`, over HTTP."""

    def __init__(self, tools, scratch, style="json"):
        self.tools, self.style = tools, style
        self._home, self._port = new_folder(scratch), free_port()
        self.file = self._home / "tools.json"
        self.file.write_bytes(lists.encoded(tools))
        self.origin = f"http://127.0.0.1:{self._port}"
        self.url = f"{self.origin}/mcp"
        self._command = [sys.executable, _UPSTREAM, str(self.file)]
        self.stdio_command = [*self._command, "stdio"]

    async def __aenter__(self):
        with contextlib.ExitStack() as stack:
            process = stack.enter_context(Process([*self._command, self.style, self._port], self._home))
            await process.listening(self._port)
            self._running = stack.pop_all()
        return self

    async def __aexit__(self, *_):
        self._running.close()
