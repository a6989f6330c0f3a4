"""A child process whose lines arrive on an event loop. Threads do the I/O, as they work on every system."""

import asyncio
import contextlib
import queue
import subprocess
import threading
from collections.abc import Callable
from typing import IO, Any

from mcp_trim.base import limits
from mcp_trim.net.child import Child

GOODBYE_SECONDS = 1  # For a child to exit by itself once its input is closed.
_READ_AHEAD_BYTES = 4 * limits.MB
_LINE_COST = 1024  # So that a flood of short lines meets the limit too.
_STDERR_LINE_BYTES = 64 * 1024


class Process:
    def __init__(
        self, child: Child, on_line: Callable[[bytes], None], on_stderr: Callable[[bytes], None]
    ) -> None:
        """`on_stderr` runs in a thread, if the child's stderr is captured."""
        self._child = child
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[str] = self._loop.create_future()  # With the cause, after its last line.
        self._on_line = on_line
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
            self._room.notify()

    def stop(self, patience: float = GOODBYE_SECONDS) -> None:
        """As MCP asks: close its input, wait a little, then end it."""
        self._input.put(None)
        self._loop.call_later(patience, self._child.end_group)

    def _write_input(self) -> None:
        with contextlib.suppress(OSError), self._child.input as pipe:
            while (line := self._input.get()) is not None:
                pipe.write(line)
                pipe.flush()
                self._written += len(line)
                del line  # It may be large, and the next may be long in coming.

    def _read_output(self) -> None:
        process = self._child.process
        with self._child.output as pipe:
            while line := pipe.readline(limits.REQUEST_BYTES):
                if len(line) == limits.REQUEST_BYTES:
                    self._cause = f"sent a line over the limit of {limits.REQUEST_BYTES // limits.MB} MB"
                    break
                self.hold(len(line) + _LINE_COST)
                self._on_loop(self._deliver, line)
                del line
                with self._room:
                    self._room.wait_for(
                        lambda: self._held < _READ_AHEAD_BYTES or process.returncode is not None
                    )
        try:
            process.wait(GOODBYE_SECONDS)
        except subprocess.TimeoutExpired:
            self._cause = self._cause or "closed its output"
            self._child.end_group()

    def _deliver(self, line: bytes) -> None:
        try:
            self._on_line(line)
        finally:
            self.release(len(line) + _LINE_COST)

    def _wait(self) -> None:
        status = self._child.process.wait()
        self._child.end_group()
        self._input.put(None)
        self.release(0)
        for reader in self._readers:
            reader.join(GOODBYE_SECONDS)  # A detached program may hold a pipe open for ever.
        exited = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        self._on_loop(self.ended.set_result, self._cause or exited)
        self._child.wait_for_group()

    def _on_loop(self, function: Callable[[Any], None], argument: object) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(function, argument)


def _started(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _read_lines(pipe: IO[bytes], on_line: Callable[[bytes], None]) -> None:
    with pipe:
        while line := pipe.readline(_STDERR_LINE_BYTES):
            on_line(line)
