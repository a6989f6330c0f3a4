"""The HTTP response that a stdio server's messages go out in."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from multidict import CIMultiDict

from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.net.process import Process
from mcp_trim.protocol import jsonrpc, sse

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
        self.is_ours = False  # Then no client reads it.
        self.unanswered = 0
        self.json_status = 200  # If its one reply goes out as plain JSON.
        self.failure: UpstreamError | None = None  # Why we answered in the server's place.
        self.opened = self.last_heard = time.perf_counter()
        self._process = process
        self._on_close = on_close
        self._lines: list[bytes] = []
        self._streaming = False
        self._changed = asyncio.Event()

    def _put(self, line: bytes) -> None:
        self._lines.append(line)
        if self._streaming:
            self._process.hold(len(line))
        self._changed.set()

    def put_event(self, line: bytes) -> None:
        """For a message that is no reply, which only a stream can carry."""
        self.last_heard = time.perf_counter()
        if self.accepts_events:
            self.start_streaming()
            self._put(line)

    def settle(self, reply: bytes = b"") -> None:
        """One request is over, with this reply or with none."""
        self.unanswered -= 1
        self.last_heard = time.perf_counter()
        if reply:
            self._put(reply)
        else:  # Only a stream may end with no reply, as after a cancellation.
            self.start_streaming()
        self._changed.set()

    def start_streaming(self) -> None:
        if self.accepts_events and not self._streaming:
            self._streaming = True
            self._process.hold(sum(map(len, self._lines)))
            self._changed.set()

    async def response(self, *, batch: bool, prefers_events: bool) -> Reply:
        """Waits until all is answered, or it streams. Raises UpstreamError."""
        while self.unanswered and not self._streaming:
            await self._next_change()
        if prefers_events and self._lines:
            self.start_streaming()
        if self._streaming:
            return self
        replies = self._take()
        self.close()
        if not replies:
            return json_reply(self.link, 202)
        if batch:
            return json_reply(self.link, 200, jsonrpc.array_of(replies))
        if self.failure and not self.failure.is_ours:
            raise self.failure.copy()
        return json_reply(self.link, self.failure.status if self.failure else self.json_status, replies[0])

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
