"""A child process whose lines arrive on an event loop. Threads do the I/O, as they work on every system."""

import asyncio
import contextlib
import os
import queue
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import IO

from mcp_trim.base import limits
from mcp_trim.net.child import Child

GOODBYE_SECONDS = 1  # For a child to exit by itself once its input is closed.
_READ_AHEAD_BYTES = 4 * limits.MB
_LINE_COST = 1024  # So that a flood of short lines meets the limit too.
_CHUNK_BYTES = 64 * 1024


class Process:
    def __init__(
        self, child: Child, on_lines: Callable[[list[bytes]], None], on_stderr: Callable[[bytes], None]
    ) -> None:
        """`on_stderr` runs in a thread, if the child's stderr is captured."""
        self._child = child
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[str] = self._loop.create_future()  # With the cause, after its last line.
        self.unfinished = bytearray()  # Its output since the last line break.
        self._on_lines = on_lines
        self._last_read = time.perf_counter()
        self._cause = ""
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._queued = self._written = 0
        self._held = 0
        self._room = threading.Condition()
        self._readers = [_started(self._read_output)]
        if child.process.stderr:
            self._readers.append(_started(_read_lines, child.process.stderr, on_stderr))
        _started(self._write_input)
        _started(self._wait)

    @property
    def unwritten(self) -> int:
        """Bytes that the child has yet to read."""
        return self._queued - self._written

    @property
    def silence(self) -> float:
        """Seconds since its last output, unless it is we who keep it waiting."""
        return time.perf_counter() - self._last_read if self._held < _READ_AHEAD_BYTES else 0

    def finish_line(self) -> None:
        """Hands over `unfinished` as a line."""
        if 0 < len(self.unfinished) <= limits.REQUEST_BYTES:
            self._deliver(b"\n", 0)

    def check_input(self) -> None:
        """If the child has closed its input, what it had yet to read is lost. A failed write then ends it."""
        if sys.platform != "win32":
            with contextlib.suppress(ValueError):  # We have closed it too.
                pipe = select.poll()
                pipe.register(self._child.input, select.POLLERR)
                if pipe.poll(0):
                    self.send(b"\n")

    def send(self, line: bytes) -> None:
        self._queued += len(line)
        self._input.put(line)

    def hold(self, size: int) -> None:
        """Bytes of its output that are still in memory. Past a limit, the child has to wait."""
        with self._room:
            self._held += size

    def release(self, size: int) -> None:
        with self._room:
            self._held -= size
            self._last_read = time.perf_counter()
            self._room.notify()

    def stop(self, patience: float = GOODBYE_SECONDS) -> None:
        """As MCP asks: close its input, wait a little, then end it."""
        self._input.put(None)
        self._loop.call_later(patience, self._child.end_group)

    def _write_input(self) -> None:
        try:
            with self._child.input as pipe:
                while (line := self._input.get()) is not None:
                    pipe.write(line)
                    pipe.flush()
                    self._written += len(line)
                    del line  # It may be large, and the next may be long in coming.
        except OSError:
            self._end_unless_it_exits("closed its input")

    def _read_output(self) -> None:
        with self._child.output as pipe:
            while chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
                if len(self.unfinished) > limits.REQUEST_BYTES:
                    self._cause = f"sent a line over the limit of {limits.REQUEST_BYTES // limits.MB} MB"
                    break
                size = len(chunk) + chunk.count(b"\n") * _LINE_COST
                self.hold(size)
                self._on_loop(self._deliver, chunk, size)
                with self._room:
                    self._room.wait_for(
                        lambda: self._held < _READ_AHEAD_BYTES or self._child.process.returncode is not None
                    )
        self._end_unless_it_exits("closed its output")

    def _end_unless_it_exits(self, cause: str) -> None:
        try:
            self._child.process.wait(GOODBYE_SECONDS)
        except subprocess.TimeoutExpired:
            self._cause = self._cause or cause
            self._child.end_group()

    def _deliver(self, chunk: bytes, held: int) -> None:
        self.release(held)
        *lines, rest = chunk.split(b"\n")
        if lines and self.unfinished:
            lines[0] = b"".join((self.unfinished, lines[0]))
            self.unfinished.clear()
        self.unfinished += rest
        self._on_lines(lines)

    def _wait(self) -> None:
        status = self._child.process.wait()
        self._child.end_group()
        self._input.put(None)
        self.release(0)
        for reader in self._readers:
            reader.join(GOODBYE_SECONDS)  # A detached program may hold a pipe open for ever.
        exited = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        self._on_loop(self.finish_line)
        self._on_loop(self.ended.set_result, self._cause or exited)
        self._child.wait_for_group()

    def _on_loop(self, function: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(function, *arguments)


def _started(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _read_lines(pipe: IO[bytes], on_line: Callable[[bytes], None]) -> None:
    with pipe:
        while line := pipe.readline(_CHUNK_BYTES):
            on_line(line)
