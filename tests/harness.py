"""Processes and sample messages that many tests share."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from aiohttp import web

import forked

ROOT = Path(__file__).parent.parent
# CI names another Python here, which has the lowest versions that pyproject.toml allows.
MCP_TRIM = [os.environ.get("MCP_TRIM_TEST_PYTHON", sys.executable), "-m", "mcp_trim"]
SDK_SERVER = [sys.executable, str(ROOT / "tests/servers/sdk_server.py")]
PROGRAMS = ROOT / ".cache"  # .ci/install puts other people's servers and clients here.
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def need(program):
    """The path of a program, given by name or path. Without it a test skips, but fails in CI."""
    if not (found := shutil.which(str(program))):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{program} is not installed; .ci/install installs it")
    return found


def run(*arguments, stdin=b"", env=None, program=MCP_TRIM):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        given, out, err = (Path(folder, name) for name in ("stdin", "stdout", "stderr"))
        given.write_bytes(stdin)
        status = forked.start([*program, *arguments], env, given, out, err).wait()
        return subprocess.CompletedProcess(arguments, status, out.read_bytes(), err.read_bytes())


def run_for_text(*arguments, env=None):
    """The exit status, and all that it printed."""
    done = run(*arguments, env=env)
    return done.returncode, (done.stdout + done.stderr).decode().replace(os.linesep, "\n")


def wait_for(condition, seconds=30):
    deadline = time.perf_counter() + seconds
    while not (value := condition()):
        assert time.perf_counter() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


_HELD_PORTS = []


def free_port():
    """On Linux it stays bound, so nobody gets it for port 0. A server needs SO_REUSEADDR to listen there."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        if sys.platform == "linux":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            _HELD_PORTS.append(probe.dup())
        return probe.getsockname()[1]


def tool(name="play_move", filler=True):
    board = {"type": "string", "description": "board to process"} if filler else {"type": "string"}
    depth = {"type": "integer", "description": "Half-moves to look ahead — 3 suits a café game"}
    schema = {"type": "object", "properties": {"board": board, "depth": depth}}
    return {"name": name, "description": "Plays the strongest reply.", "inputSchema": schema}


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def list_reply(request_id=1, count=1, filler=True, **extra):
    """A tools/list reply. With `filler=False` it is what the proxy should make of it."""
    tools = [tool(f"play_move_{n}", filler) for n in range(count)]
    return compact({"jsonrpc": "2.0", "id": request_id, "result": {"tools": tools, **extra}})


# Windows has no SIGTERM, and Ctrl-Break needs a console. So the proxy signals itself when a file appears.
STOPPABLE = """
import os, runpy, signal, sys, threading, time
def watch(file):
    while not os.path.exists(file):
        time.sleep(0.1)
    signal.raise_signal(signal.SIGBREAK)
threading.Thread(target=watch, args=[sys.argv.pop(1)], daemon=True).start()
runpy.run_module("mcp_trim", run_name="__main__")
"""


class ProxyProcess:
    def __init__(self, arguments, folder, env=None):
        folder.mkdir()
        self._out, self._err = folder / "stdout", folder / "stderr"
        self._stop_file = folder / "stop"
        program = [sys.executable, "-c", STOPPABLE, self._stop_file] if os.name == "nt" else MCP_TRIM
        self.process = forked.start([*program, *arguments], env, stdout=self._out, stderr=self._err)

    def ready(self):
        wait_for(lambda: "Dashboard" in self.banner or self.process.poll() is not None)
        assert self.process.poll() is None, self.stderr
        self.url = re.search(r"listening on (\S+)", self.banner)[1]
        self.mcp = f"{self.url}/mcp"
        return self

    @property
    def banner(self):
        return self._out.read_text(encoding="utf-8")

    @property
    def stderr(self):
        return self._err.read_text(encoding="utf-8")

    def records(self, event):
        lines = self.stderr.split("\n")[:-1]  # The last one may be half written.
        return [record for record in map(json.loads, lines) if record["event"] == event]

    def stop(self):
        self.ask_to_stop()
        return self.process.wait(20)

    def ask_to_stop(self):
        if os.name == "nt":
            self._stop_file.touch()
        else:
            self.process.terminate()

    def kill(self):
        self.process.kill()
        self.process.wait()


class ServerProcess:
    def __init__(self, command, log, port=None):
        self._log = log
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        words = [str(word).replace("{port}", str(self.port)) for word in command]
        self.process = forked.start(words, {"PORT": self.port}, stderr=log)

    def _listening(self):
        assert self.process.poll() is None, self._log.read_text(errors="replace")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def ready(self):
        wait_for(self._listening, 60)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


def event(data, head=b""):
    return head + b"data: " + data + b"\n\n"


def json_reply(body, **options):
    return web.Response(body=body, content_type="application/json", **options)


async def open_stream(request, content_type="text/event-stream", **headers):
    """Begins a mock's streamed reply."""
    stream = web.StreamResponse(headers={"Content-Type": content_type, **headers})
    await stream.prepare(request)
    return stream


async def next_event(response):
    return await asyncio.wait_for(response.content.readuntil(b"\n\n"), 30)


def call(name="play_move", request_id=2, **arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}


def megabytes(process, field="VmRSS"):
    if not (status := Path(f"/proc/{process.pid}/status")).exists():
        pytest.skip("memory is read from Linux's /proc")
    return int(re.search(rf"{field}:\s*(\d+)", status.read_text())[1]) / 1024


def peak_megabytes(process):
    return megabytes(process, "VmHWM")


def query(sql):
    """Asks the test's ledger."""
    from mcp_trim.ledger.database import snapshot

    with snapshot() as db:
        return db.execute(sql).fetchall()


def trimmed_bytes(listing):
    """What the rules and `brief` say that they removed."""
    return sum(change["saved"] for change in json.loads(listing.changes))
