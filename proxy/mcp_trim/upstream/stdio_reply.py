"""The HTTP response that a stdio server's messages go out in."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable

from multidict import CIMultiDict, CIMultiDictProxy

from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.net.process import Process
from mcp_trim.protocol import sse

_STREAM_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
    "Transfer-Encoding": "chunked",
}


class PlainReply(Reply):
    """One whose whole body is at hand."""

    def __init__(self, link: Link, status: int, body: bytes = b"", headers: dict[str, str] | None = None):
        self.link, self.url, self.status = link, link.url, status
        content_type = {"Content-Type": "application/json"} if body else {}
        self.headers = CIMultiDictProxy(CIMultiDict(content_type | (headers or {})))
        self._body = body

    async def chunks(self) -> AsyncIterator[bytes]:
        if self._body:
            yield self._body

    def whole_body(self) -> bytes:
        return self._body

    def at_end(self) -> bool:
        return True

    def close(self) -> None:
        pass


class Outbox:
    """The messages for one HTTP request: the replies to a POST and what goes before them, or a GET's."""

    def __init__(self, process: Process, *, accepts_events: bool) -> None:
        self.accepts_events = accepts_events
        self.unanswered = 0
        self.lines: deque[bytes] = deque()
        self.error: object = None  # In the server's latest reply.
        self.last_heard = time.monotonic()
        self.failure: UpstreamError | None = None  # Why we answered in its place.
        self.streaming = False
        self._process = process
        self._changed = asyncio.Event()

    def put(self, line: bytes) -> None:
        self.lines.append(line)
        self.last_heard = time.monotonic()
        if self.streaming:
            self._process.hold(len(line))
        self._changed.set()

    def settle(self, reply: bytes | None) -> None:
        """One request is over, with this reply or with none."""
        self.unanswered -= 1
        if reply is not None:
            self.put(reply)
        self._changed.set()

    def start_streaming(self) -> None:
        if self.accepts_events and not self.streaming:
            self.streaming = True
            self._process.hold(sum(map(len, self.lines)))
            self._changed.set()

    def take(self) -> list[bytes]:
        lines, self.lines = list(self.lines), deque()
        if self.streaming and lines:
            self._process.release(sum(map(len, lines)))
        return lines

    async def changed(self) -> None:
        self._changed.clear()
        await self._changed.wait()


class StreamReply(Reply):
    def __init__(
        self, link: Link, outbox: Outbox, headers: dict[str, str], on_close: Callable[[Outbox], None]
    ):
        self.link, self.url, self.status = link, link.url, 200
        self.headers = CIMultiDictProxy(CIMultiDict(_STREAM_HEADERS | headers))
        self._outbox = outbox
        self._on_close = on_close

    async def chunks(self) -> AsyncIterator[bytes]:
        while not self.at_end():
            if self._outbox.lines:
                yield b"".join(map(sse.message_event, self._outbox.take()))
            else:
                await self._outbox.changed()

    def whole_body(self) -> None:
        return None

    def at_end(self) -> bool:
        return not self._outbox.unanswered and not self._outbox.lines

    def close(self) -> None:
        self._on_close(self._outbox)
