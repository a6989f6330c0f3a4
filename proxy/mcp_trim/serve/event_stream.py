"""An SSE reply on its way to the client."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterable

from aiohttp import web

from mcp_trim.base import limits
from mcp_trim.net.link import UpstreamError
from mcp_trim.pipeline.watches import RequestTable
from mcp_trim.protocol import jsonrpc, sse
from mcp_trim.protocol.jsonrpc import Message, RequestId
from mcp_trim.serve.compression import GzipStream

_EVENT_ENDS = (b"\n\n", b"\r\r", b"\n\r\n")
_CUT = b"\nevent: mcp-trim-cut\n\n"  # Closes half an event under a name that clients ignore.


class EventStream:
    """Anything of ours goes between the upstream's events, never inside one."""

    def __init__(self, response: web.StreamResponse | GzipStream, *, plain: bool) -> None:
        self.unanswered: RequestTable[Message] = RequestTable()
        self.whole_events = False  # Set while the chunks are known to end between events.
        self._response = response
        self._plain = plain  # Nothing can be added to a stream that stays compressed.
        self._tail = b"\n\n"
        self._waiting: list[bytes] = []
        # The start of a POST's stream. It is read only after a break, so a healthy call pays for no parsing.
        self._start = bytearray()
        self._last_write = time.perf_counter()
        self._keepalive_timer: asyncio.TimerHandle | asyncio.Task[None]

    @property
    def _between_events(self) -> bool:
        return self.whole_events or (self._plain and self._tail.endswith(_EVENT_ENDS))

    async def deliver(self, message: bytes) -> None:
        """Send the client a message of ours."""
        self._waiting.append(sse.message_event(message))
        await self._write(b"")

    def expect(self, sent: list[Message]) -> None:
        """The replies to the client's requests among these will come on this stream."""
        for key, request in jsonrpc.requests(sent):
            self.unanswered.add(key, {"id": request["id"]})
        for message in sent:
            if message.get("method") == "notifications/cancelled":
                self.settle([jsonrpc.cancelled_id(message)])

    def note_replies(self, data: bytes) -> None:
        self.settle(map(jsonrpc.request_id, filter(jsonrpc.is_reply, jsonrpc.messages(data))))

    def settle(self, keys: Iterable[RequestId | None]) -> list[Message]:
        """Expect no more for these requests. Returns those that were still waiting."""
        return [self.unanswered.pop(key) for key in list(keys) if key in self.unanswered]

    async def fail(self, keys: Iterable[RequestId | None], error: UpstreamError) -> None:
        for request in self.settle(keys):
            await self.deliver(jsonrpc.dumps(jsonrpc.error_reply(request, f"mcp-trim: {error.message}")))

    def _owes_replies(self) -> bool:
        """Once the upstream has gone. A client that can resume may still get them from it."""
        for piece in sse.Splitter().feed(bytes(self._start)):
            if isinstance(piece, sse.Event):
                self.note_replies(piece.data)
        resumable = b"\nid:" in b"\n" + self._start
        return bool(self.unanswered) and self._plain and not resumable

    def was_cut_short(self) -> bool:
        """For a stream that ends by closing. The replies may have passed in the part that was not kept."""
        may_be_whole = len(self._start) >= limits.MB and self._between_events
        return not may_be_whole and self._owes_replies()

    async def fail_all(self, error: UpstreamError) -> None:
        if self._owes_replies():
            await self._write(b"" if self._between_events else _CUT)
            await self.fail(self.unanswered, error)

    async def pump(
        self, chunks: AsyncIterator[bytes], keepalive: float, *, posted: bool, was_last: Callable[[], bool]
    ) -> None:
        """`was_last` says that no chunk follows, so that the stream's end can go in the same packet."""

        def keep_alive() -> None:  # Most streams are over before they need a task.
            self._keepalive_timer = asyncio.create_task(self._keep_alive(keepalive))

        self._keepalive_timer = asyncio.get_running_loop().call_later(keepalive, keep_alive)
        try:
            async for chunk in chunks:
                if was_last():
                    await self._response.write_eof(chunk)
                    return
                if posted and len(self._start) < limits.MB:
                    self._start += chunk
                await self._write(chunk)
                del chunk  # It may be large, and the next may be long in coming.
        finally:
            self._keepalive_timer.cancel()

    async def _keep_alive(self, seconds: float) -> None:
        with contextlib.suppress(ConnectionError):
            while True:
                remaining = self._last_write + seconds - time.perf_counter()
                if remaining <= 0 and self._between_events:
                    await self._write(sse.KEEP_ALIVE)
                await asyncio.sleep(remaining if remaining > 0 else seconds)

    async def _write(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk[-3:])[-3:]
        if self._waiting and self._between_events:
            chunk, self._waiting = b"".join([chunk, *self._waiting]), []
        if chunk:
            self._last_write = time.perf_counter()
            await self._response.write(chunk)
