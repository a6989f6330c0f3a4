"""The HTTP response that a stdio server's messages go out in."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from multidict import CIMultiDict

from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.net.process import Process
from mcp_trim.protocol import jsonrpc, revisions, sse

_STREAM_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
    "Transfer-Encoding": "chunked",
}


def json_reply(link: Link, status: int, body: bytes = b"", **headers: str) -> Reply:
    content_type = {"Content-Type": "application/json"} if body else {}
    return Reply(link, status, CIMultiDict(content_type | headers), body)


class Outbox(Reply):
    """The messages for one HTTP request: the replies to a POST and what goes before them, or a GET's.

    It is itself the response once it streams.
    """

    def __init__(
        self, link: Link, process: Process, on_close: Callable[["Outbox"], None], *, accepts_events: bool
    ) -> None:
        super().__init__(link, 200, CIMultiDict(_STREAM_HEADERS))
        self.accepts_events = accepts_events
        self.unanswered = 0
        self.error: object = None  # In the server's latest reply.
        self.failure: UpstreamError | None = None  # Why we answered in its place.
        self.last_heard = time.monotonic()
        self.silence_timer: asyncio.TimerHandle | None = None
        self._process = process
        self._on_close = on_close
        self._lines: list[bytes] = []
        self._streaming = False
        self._changed = asyncio.Event()

    def put(self, line: bytes) -> None:
        self._lines.append(line)
        self.last_heard = time.monotonic()
        if self._streaming:
            self._process.hold(len(line))
        self._changed.set()

    def put_event(self, line: bytes) -> None:
        """For a message that is no reply, which only a stream can carry."""
        self.last_heard = time.monotonic()
        if self.accepts_events:
            self.start_streaming()
            self.put(line)

    def settle(self, reply: bytes | None) -> None:
        """One request is over, with this reply or with none."""
        self.unanswered -= 1
        if reply is not None:
            self.put(reply)
        self._changed.set()

    def start_streaming(self) -> None:
        if self.accepts_events and not self._streaming:
            self._streaming = True
            self._process.hold(sum(map(len, self._lines)))
            self._changed.set()

    async def wait(self, *, prefers_events: bool = False) -> None:
        """Until all is answered, or it streams: because the server has more to say first, or is slow."""
        if not self.unanswered:
            return
        loop = asyncio.get_running_loop()
        slow = loop.call_later(self.link.settings.keepalive_seconds, self.start_streaming)
        try:
            while self.unanswered and not self._streaming:
                await self._next_change()
        finally:
            slow.cancel()
        if prefers_events or not self._lines:  # Only a stream may end with no reply, as after a cancellation.
            self.start_streaming()

    def response(self, *, batch: bool, stateless: bool) -> Reply:
        """After `wait`. Raises UpstreamError."""
        if self._streaming:
            return self
        replies = self._take()
        self.close()
        if not replies:
            return json_reply(self.link, 202)
        if batch:
            return json_reply(self.link, 200, jsonrpc.array_of(replies))
        if not self.failure:
            return json_reply(self.link, revisions.http_status(self.error) if stateless else 200, replies[0])
        if self.failure.status == 404:  # Its own client ended the session.
            return json_reply(self.link, 404, replies[0])
        raise self.failure.copy()

    async def chunks(self) -> AsyncIterator[bytes]:
        while not self.at_end():
            if self._lines:
                yield b"".join(map(sse.message_event, self._take()))
            else:
                await self._next_change()

    def whole_body(self) -> None:
        return None

    def at_end(self) -> bool:
        return not self.unanswered and not self._lines

    def close(self) -> None:
        if self.silence_timer:  # It would keep this in memory for all of read_timeout.
            self.silence_timer.cancel()
        self._take()
        self._on_close(self)

    def _take(self) -> list[bytes]:
        lines, self._lines = self._lines, []
        if self._streaming and lines:
            self._process.release(sum(map(len, lines)))
        return lines

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
