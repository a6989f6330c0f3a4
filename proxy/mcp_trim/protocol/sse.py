"""Server-sent events as bytes in and events out. No I/O."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from mcp_trim.base import limits

KEEP_ALIVE = b": keep-alive\n\n"
_BOM = b"\xef\xbb\xbf"
_LINE_COST = 64  # What Python spends on a line, so that a flood of short lines meets the limit too.


def _is_field(line: bytes, name: bytes) -> bool:
    return line[: len(name) + 4].removeprefix(_BOM).rstrip(b"\r\n").partition(b":")[0] == name


def _data_lines(data: bytes, ending: bytes) -> list[bytes]:
    lines = data.splitlines() if b"\n" in data or b"\r" in data else [data]
    return [piece for line in lines for piece in (b"data: ", line, ending)]


def message_event(message: bytes) -> bytes:
    return b"".join([b"event: message\n", *_data_lines(message, b"\n"), b"\n"])


class Event(NamedTuple):
    lines: list[bytes]  # As they arrived, with their endings and the closing blank line.

    def values(self, field: bytes) -> list[bytes]:
        found = []
        for line in self.lines:
            if _is_field(line, field):
                start = line.find(b":") + 1 or len(line)
                start += line.startswith(b" ", start)
                found.append(line[start : -2 if line.endswith(b"\r\n") else -1])
        return found

    @property
    def name(self) -> bytes:
        return (self.values(b"event") or [b""])[-1] or b"message"

    @property
    def data(self) -> bytes:
        return b"\n".join(self.values(b"data"))

    def as_sent(self) -> bytes:
        return b"".join(self.lines)

    def with_data(self, data: bytes) -> bytes:
        """The same event, with its id and other fields, around other data."""
        # A lone CR that came to stand before an LF would read as one line end with it.
        lines = [line[:-1] + b"\n" if line.endswith(b"\r") else line for line in self.lines[:-1]]
        first = next(n for n, line in enumerate(lines) if _is_field(line, b"data"))
        ending = b"\r\n" if lines[first].endswith(b"\r\n") else b"\n"
        rest = [line for line in lines[first:] if not _is_field(line, b"data")]
        return b"".join([*lines[:first], *_data_lines(data, ending), *rest, self.lines[-1]])


def _pieces(chunk: bytes) -> Iterator[bytes]:
    """The chunk cut after each line end. `splitlines` alone is ten times slower on a long line."""
    for piece in io.BytesIO(chunk):
        if piece.find(b"\r", 0, -2 if piece.endswith(b"\n") else -1) < 0:
            yield piece
        else:
            yield from piece.splitlines(keepends=True)


class Splitter:
    """Yields whole events, and as plain bytes what must not wait: comments, and an event past the limit."""

    def __init__(self, limit: int = limits.LIST_BYTES) -> None:
        self.overflowing = False
        self._limit = limit
        self._lines: list[bytes] = []
        self._line: list[bytes] = []
        self._size = 0
        self._last = b"\n"

    def feed(self, chunk: bytes) -> Iterator[Event | bytes]:
        for piece in _pieces(chunk):
            before, self._last = self._last, piece[-1:]
            if before == b"\r" and piece == b"\n":  # The second half of a CRLF that was cut in two.
                if self._lines:
                    self._lines[-1] += piece
                else:
                    yield piece
                continue
            ends_event = before in b"\r\n" and piece[0] in b"\r\n"
            if self.overflowing:
                self.overflowing = not ends_event
                yield piece
            else:
                yield from self._hold(piece, ends_event)

    def _hold(self, piece: bytes, ends_event: bool) -> Iterator[Event | bytes]:
        self._line.append(piece)
        self._size += len(piece)
        if self._last in b"\r\n":
            self._lines.append(b"".join(self._line))
            self._line.clear()
            self._size += _LINE_COST
            if ends_event:
                event, self._lines, self._size = Event(self._lines), [], 0
                yield event
            elif self._lines[0].startswith(b":"):
                yield self.rest()
        if self._size > self._limit:
            self.overflowing = True
            yield self.rest()

    def rest(self) -> bytes:
        """Give up what is held: at the end of a stream, an event that was never closed."""
        held = b"".join(self._lines + self._line)
        self._lines, self._line, self._size = [], [], 0
        return held
