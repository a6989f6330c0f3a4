"""Takes the upstream's reply to the client, through the interceptor if it has to be read."""

import asyncio
import gzip
from collections.abc import AsyncIterator
from dataclasses import dataclass

from aiohttp import web

from mcp_trim.base import limits
from mcp_trim.net import bodies
from mcp_trim.net.link import Reply, UpstreamError
from mcp_trim.net.remote import CLOSED_EARLY
from mcp_trim.pipeline.channel import Channel
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.pipeline.session import Session
from mcp_trim.protocol import jsonrpc, sse
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import headers, reply_health
from mcp_trim.serve.compression import GzipStream
from mcp_trim.serve.event_stream import EventStream
from mcp_trim.serve.legacy import Endpoint
from mcp_trim.serve.responses import json_response


async def _copied(chunks: AsyncIterator[bytes], copies: list[bytes]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        copies.append(chunk)
        yield chunk


def _in_one_batch(*batches: bytes) -> bytes:
    return jsonrpc.array_of(each.strip().removeprefix(b"[").removesuffix(b"]") for each in batches if each)


@dataclass
class Delivery:
    request: web.BaseRequest
    reply: Reply
    interceptor: Interceptor
    channel: Channel
    inspected: bool
    forwarded: list[Message]
    answer: bytes | None  # Ours, to the rest of a batch.
    stream: EventStream | None = None
    address: str = ""  # For a GET: where its client is told to POST, if the upstream names an endpoint.
    endpoint: Endpoint | None = None

    async def run(self) -> web.StreamResponse:
        """Raises UpstreamError while the client can still be given a status."""
        reply, channel = self.reply, self.channel
        if (
            reply.encoding
            and reply.is_event_stream
            and self.interceptor.steps.follow_changes(channel.session)
        ):
            self.inspected = True  # A `list_changed` can't be noticed in compressed chunks.
        if self.inspected and reply.encoding not in ("", "gzip"):
            self.inspected = False
            if error := self.interceptor.unreadable(None, channel, "it is compressed, and not with gzip"):
                return json_response(error, 502)
        may_be_cut = reply.ends_by_closing and reply.is_event_stream
        if not self.inspected and not may_be_cut and (whole := reply.whole_body()) is not None:  # Most calls.
            self.interceptor.notice_changes(whole, channel)
            sent_headers = headers.for_client(reply, new_body=False)
            return web.Response(body=whole or None, status=reply.status, headers=sent_headers)
        return await (self._events() if reply.is_event_stream else self._body())

    @property
    def _is_decompressed(self) -> bool:
        return self.inspected and bool(self.reply.encoding)

    @property
    def _recompresses(self) -> bool:
        return self._is_decompressed and headers.accepts_gzip(self.request.headers)

    async def _body(self) -> web.StreamResponse:
        reply, arriving = self.reply, self.reply.chunks()
        arrived: list[bytes] = []
        chunks = _copied(arriving, arrived)
        held, size = [], 0
        async for chunk in bodies.gunzipped(reply.link, chunks) if self._is_decompressed else chunks:
            held.append(chunk)
            size += len(chunk)
            if size > limits.LIST_BYTES if self.inspected else not reply.at_end():
                break
        else:
            body = b"".join(held)
            return await self._whole_response(body, b"".join(arrived) if self._is_decompressed else body)

        if self.inspected and (too_large := self.interceptor.too_large(b"".join(held), self.channel)):
            return json_response(too_large)
        held.clear()
        response = web.StreamResponse(status=reply.status, headers=headers.for_client(reply, new_body=False))
        await response.prepare(self.request)
        try:
            while arrived:
                await response.write(arrived.pop(0))
            async for chunk in arriving:
                await response.write(chunk)
        except UpstreamError as error:
            self._break_off(error)
        return response

    async def _whole_response(self, body: bytes, as_sent: bytes) -> web.Response:
        served, status = body, self.reply.status
        if self.inspected:
            served = await self.interceptor.from_server(body, self.channel) or body
        if self.answer and self.reply.ok:
            served, status = _in_one_batch(self.answer, served if status == 200 else b""), 200
        changed = served != body
        sent_headers = headers.for_client(self.reply, new_body=changed)
        if not changed:
            served = as_sent
        elif self._recompresses:
            served, sent_headers["Content-Encoding"] = await asyncio.to_thread(gzip.compress, served), "gzip"
        if status != self.reply.status:
            sent_headers["Content-Type"] = "application/json"
        return web.Response(body=served or None, status=status, headers=sent_headers)

    async def _events(self) -> web.StreamResponse:
        reply = self.reply
        plain = self.inspected or not reply.encoding
        response = web.StreamResponse(status=reply.status, headers=headers.for_client(reply, new_body=plain))
        writer: web.StreamResponse | GzipStream = response
        if self._recompresses:
            writer, response.headers["Content-Encoding"] = GzipStream(response), "gzip"
        await response.prepare(self.request)
        stream = self.stream = EventStream(writer, plain=plain)
        stream.expect(self.forwarded)
        if self.answer:
            await stream.deliver(self.answer)
        chunks = self._intercepted(stream) if self.inspected else reply.chunks()
        if not self.inspected and self.interceptor.steps.follow_changes(self.channel.session):
            chunks = self.interceptor.noticing_changes(chunks, self.channel)
        try:
            await stream.pump(
                chunks,
                reply.link.settings.keepalive_seconds,
                posted=self.request.method == "POST",
                was_last=lambda: not self.inspected and reply.at_end() and not reply.ends_by_closing,
            )
            if reply.ends_by_closing and stream.was_cut_short():
                raise reply.link.failed(CLOSED_EARLY)
            if writer is not response:
                await writer.write_eof()
        except UpstreamError as error:
            await stream.fail_all(error)
            self._break_off(error)
        return response

    def _break_off(self, error: UpstreamError) -> None:
        """A clean end would pass half a message off as whole."""
        reply_health.note_error(self.interceptor.health, self.channel.session.record, error)
        if self.request.transport:
            self.request.transport.close()

    async def _intercepted(self, stream: EventStream) -> AsyncIterator[bytes]:
        splitter, dropping = sse.Splitter(), False
        stream.whole_events = True
        async for chunk in bodies.plain_chunks(self.reply):
            for piece in splitter.feed(chunk):
                if isinstance(piece, sse.Event):
                    yield await self._event(piece, stream)
                    continue
                passes_the_limit = splitter.overflowing and stream.whole_events and not dropping
                if passes_the_limit and (error := self.interceptor.too_large(piece, self.channel)):
                    dropping = True
                    yield sse.message_event(error)
                if dropping:
                    dropping = splitter.overflowing
                else:
                    stream.whole_events = not splitter.overflowing
                    yield piece
            chunk = piece = b""  # An idle stream must not keep its last event.
        if unclosed := splitter.rest():  # Some clients would read it all the same.
            error = self.interceptor.unreadable(unclosed, self.channel, "it was cut short")
            yield sse.message_event(error) if error else unclosed

    async def _event(self, event: sse.Event, stream: EventStream) -> bytes:
        name, data = event.name, event.data
        if name == b"endpoint" and data and self.request.method == "GET":
            session = Session(self.channel.session.record.followed_by("sse"))
            self.channel.move_to(session)
            self.endpoint = Endpoint(self.reply, data.decode(errors="replace").strip(), session, stream)
            return event.with_data(self.address.encode())
        # A client may read an event of any name, so one that could list a hidden tool is read too.
        if not data or (name != b"message" and not self.channel.session.hides_tools):
            return event.as_sent()
        if self.request.method == "GET" and stream.unanswered:
            stream.note_replies(data)
        result = await self.interceptor.from_server(data, self.channel)
        if result is None:
            return b""
        return event.as_sent() if result == data else event.with_data(result)
