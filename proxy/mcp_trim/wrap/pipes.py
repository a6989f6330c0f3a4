"""Lines in and out of blocking pipes. Threads, unlike asyncio's pipes, work on every system."""

import contextlib
import io
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple, cast

from mcp_trim.base import limits

_LENGTH_HEADER = re.compile(rb"content-length: *\d+\r?\n", re.IGNORECASE)


class Stream(NamedTuple):
    """What can't be held as one line: a line past the limit, or all that a peer with other framing sends."""

    start: bytes
    rest: Iterator[bytes]
    framed: bool = False  # By Content-Length headers, as in the Language Server Protocol.

    def pieces(self) -> Iterator[bytes]:
        yield self.start
        yield from self.rest

    def discard(self) -> None:
        for _ in self.rest:
            pass


class Reader:
    def __init__(self, pipe: IO[bytes]) -> None:
        self.waiting_since: float | None = None
        self._pipe = cast("io.BufferedReader", pipe)

    def _read(self, read: Callable[[int], bytes], size: int) -> bytes:
        self.waiting_since = time.perf_counter()
        try:
            return read(size)
        except OSError:
            return b""
        finally:
            self.waiting_since = None

    def __iter__(self) -> Iterator[bytes | Stream]:
        """Each line with its ending."""
        seen_json = False
        while line := self._read(self._pipe.readline, limits.LIST_BYTES):
            if not seen_json and _LENGTH_HEADER.fullmatch(line):
                yield Stream(line, iter(lambda: self._read(self._pipe.read1, limits.MB), b""), framed=True)
            elif len(line) < limits.LIST_BYTES or line.endswith(b"\n"):
                yield line
            else:
                yield Stream(line, self._rest_of_line())
            seen_json = seen_json or line.startswith(b"{")
            del line  # It may be large, and the next may be long in coming. Our callers do the same.

    def _rest_of_line(self) -> Iterator[bytes]:
        while piece := self._read(self._pipe.readline, limits.MB):
            yield piece
            if piece.endswith(b"\n"):
                return


class Writer:
    """Lines from several threads never mix. A full pipe blocks the writer, which slows the sender."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.broken = False
        self._pipe = pipe
        self._lock = threading.Lock()

    def write(self, line: bytes | Iterable[bytes]) -> None:
        with self._lock:
            for piece in (line,) if isinstance(line, bytes) else line:
                try:
                    self._pipe.write(piece)
                    self._pipe.flush()
                except (OSError, ValueError):  # The reader has gone.
                    self.broken = True

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._pipe.close()
