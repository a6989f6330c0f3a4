"""Lines in and out of blocking pipes. Threads, unlike asyncio's pipes, work on every system."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator
from typing import IO

from mcp_trim.base import limits


class Reader:
    def __init__(self, pipe: IO[bytes]) -> None:
        self.waiting_since: float | None = None
        self._pipe = pipe

    def _read(self, size: int) -> bytes:
        self.waiting_since = time.monotonic()
        try:
            return self._pipe.readline(size)
        except OSError:
            return b""
        finally:
            self.waiting_since = None

    def __iter__(self) -> Iterator[bytes | Iterator[bytes]]:
        """Each line with its ending, or the pieces of a line that is too long to hold."""
        while line := self._read(limits.LIST_BYTES):
            yield line if len(line) < limits.LIST_BYTES or line.endswith(b"\n") else self._pieces(line)

    def _pieces(self, piece: bytes) -> Iterator[bytes]:
        while piece:
            yield piece
            piece = b"" if piece.endswith(b"\n") else self._read(limits.MB)


class Writer:
    """Lines from several threads never mix. A full pipe blocks the writer, which slows the sender."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.broken = False
        self._pipe = pipe
        self._lock = threading.Lock()

    def write(self, line: bytes | Iterable[bytes]) -> None:
        with self._lock:
            try:
                self._pipe.writelines([line] if isinstance(line, bytes) else line)
                self._pipe.flush()
            except (OSError, ValueError):  # The reader has gone.
                self.broken = True
                for _ in () if isinstance(line, bytes) else line:
                    pass

    def close(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._pipe.close()
