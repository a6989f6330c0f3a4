"""One request from a client, and the upstream's reply to it."""

import time
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import limits
from mcp_trim.base.logs import log
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net import bodies
from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.net.remote import CLOSED_EARLY
from mcp_trim.pipeline.channel import Channel, Decision
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.pipeline.session import Session
from mcp_trim.protocol import jsonrpc, sse
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import compression, headers
from mcp_trim.serve.compression import RequestBody
from mcp_trim.serve.event_stream import EventStream
from mcp_trim.serve.forwarder import Forwarder
from mcp_trim.serve.reply_health import opens_a_legacy_stream, problem_in
from mcp_trim.serve.responses import in_one_batch, json_response, our_answer, refusal


class Endpoint(NamedTuple):
    """The 2024-11-05 transport: POSTs go where the upstream says, and replies come on its open stream."""

    upstream_url: URL
    base: URL
    announced: str
    session: Session
    stream: EventStream
    refusal: UpstreamError | None = None  # The stream is ours, and only there to say this.


async def _copied(chunks: AsyncIterator[bytes], copies: list[bytes]) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        copies.append(chunk)
        yield chunk


class Exchange:
    def __init__(
        self,
        request: web.BaseRequest,
        upstream: Link,
        interceptor: Interceptor,
        session: Session,
        sent_headers: CIMultiDict[str],
        endpoint: Endpoint | None,
        announce: Callable[[Endpoint], str],
    ) -> None:
        self._request = request
        self._upstream = upstream
        self._interceptor = interceptor
        self._endpoint = endpoint
        self._announce = announce
        url = upstream.url
        if endpoint:
            url = upstream.own_url(endpoint.base, endpoint.announced)
        elif query := request.rel_url.raw_query_string:
            url = URL(f"{url}{'&' if url.raw_query_string else '?'}{query}", encoded=True)
        self._forwarder = Forwarder(upstream, url, sent_headers, interceptor, legacy=bool(endpoint))
        self._channel = self._channel_for(session)
        self._stream: EventStream | None = None

    def _channel_for(self, session: Session) -> Channel:
        return Channel(
            session,
            self._upstream.settings,
            self._forwarder.send_ours,
            credentials=self._forwarder.credentials,
            exchange=self._request.method == "POST" and not self._endpoint,
            resumed="Last-Event-ID" in self._forwarder.headers,
        )

    def _reads_requests(self) -> bool:
        return self._channel.session.has_steps or bool(self._upstream.settings.command)

    async def announce_edit(self, settings: UpstreamSettings) -> None:
        """For a standing stream: tell the client if these settings change its list."""
        self._channel.session.last_seen = time.monotonic()  # A caller with an open stream has not paused.
        self._channel.use(settings)
        if self._stream and (notification := self._interceptor.list_changed(self._channel)):
            await self._stream.deliver(notification)

    async def run(
        self, received: RequestBody, messages: list[Message], on_session_id: Callable[[Session, str], None]
    ) -> web.StreamResponse:
        """Raises UpstreamError while the client can still be given a status."""
        as_sent, body, problem = received
        sent = self._forwarder.headers
        if (problem or body is not as_sent) and self._reads_requests():
            if problem:
                return refusal(
                    problem[0], f"The request can't be read, since {problem[1]}. Send it uncompressed."
                )
            headers.forget_old_body(sent)
            as_sent = body  # What runs must be what the steps saw.
        decision = await self._interceptor.from_client(body, messages, self._channel)
        if self._endpoint and decision.answer:
            await self._endpoint.stream.deliver(decision.answer)
            decision = decision._replace(answer=None, refusal=None)
        if decision.forward is None:
            return our_answer(decision)

        inspected = self._request.method == "GET" or (self._channel.inspected and not self._endpoint)
        inspected = inspected or bool(decision.answer)  # The rest of a batch, whose replies join ours.
        if inspected or self._channel.follows_changes:
            headers.offer_what_we_decode(sent)
        if decision.headers is not None:
            sent = headers.rerouted(sent, decision.headers)
        forwarded = messages if decision.forward is body else jsonrpc.messages(decision.forward)
        if self._endpoint:
            self._endpoint.stream.expect(forwarded)
        reply = await self._forward(sent, as_sent if decision.forward is body else decision.forward, messages)
        async with reply:
            if self._endpoint and not reply.ok:
                self._endpoint.stream.settle(dict(jsonrpc.requests(forwarded)))
            if "Mcp-Session-Id" not in sent and (session_id := reply.headers.get("Mcp-Session-Id")):
                on_session_id(self._channel.session, session_id)
            return await self._relay(reply, inspected, decision, forwarded)

    async def _relay(
        self, reply: Reply, inspected: bool, decision: Decision, forwarded: list[Message]
    ) -> web.StreamResponse:
        if reply.encoding and self._channel.follows_changes and reply.is_event_stream:
            inspected = True  # A `list_changed` can't be noticed in compressed chunks.
        if inspected and reply.encoding not in ("", "gzip"):
            inspected = False
            if error := self._interceptor.unreadable(
                None, self._channel, "it is compressed, and not with gzip"
            ):
                return json_response(error, 502)
        may_be_cut = reply.ends_by_closing and reply.is_event_stream
        if not inspected and not may_be_cut and (whole := reply.whole_body()) is not None:  # Most calls.
            self._interceptor.notice_changes(whole, self._channel)
            return web.Response(
                body=whole or None, status=reply.status, headers=headers.for_client(reply, new_body=False)
            )
        if reply.is_event_stream:
            return await self._relay_events(reply, inspected, decision, forwarded)
        return await self._relay_body(reply, inspected, decision)

    async def _forward(self, sent: CIMultiDict[str], body: bytes, messages: list[Message]) -> Reply:
        health, record = self._interceptor.health, self._channel.session.record
        if opens_a_legacy_stream(self._request) and not self._channel.session.given:
            health.asked(record, "a request for its event stream")
        reply = await self._upstream.request(self._request.method, self._forwarder.url, sent, body, record.id)
        if (problem := problem_in(reply, self._request, messages)) is not None:
            health.report(record, problem)
        elif not reply.ok:
            health.withdraw(record)
        return reply

    async def _relay_body(self, reply: Reply, inspected: bool, decision: Decision) -> web.StreamResponse:
        arriving = reply.chunks()
        arrived: list[bytes] = []
        chunks = _copied(arriving, arrived)
        if inspected and reply.encoding:
            chunks = bodies.gunzipped(reply.link, chunks)
        held, size = [], 0
        async for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            if size > limits.LIST_BYTES if inspected else not reply.at_end():
                break
        else:
            body = b"".join(held)
            as_sent = b"".join(arrived) if inspected and reply.encoding else body
            return await self._whole_response(reply, body, as_sent, inspected, decision)

        if inspected and (too_large := self._interceptor.too_large(b"".join(held), self._channel)):
            return json_response(too_large)
        held.clear()
        response = await self._begin(reply, new_body=False)
        try:
            while arrived:
                await response.write(arrived.pop(0))
            async for chunk in arriving:
                await response.write(chunk)
        except UpstreamError as error:
            self._break_off(error)
        return response

    async def _whole_response(
        self, reply: Reply, body: bytes, as_sent: bytes, inspected: bool, decision: Decision
    ) -> web.Response:
        """`as_sent` is `body` itself, unless that was decompressed."""
        served, status = body, reply.status
        if inspected:
            served = await self._interceptor.from_server(body, self._channel) or body
        if decision.answer and reply.ok:
            served, status = in_one_batch(decision.answer, served if status == 200 else b""), 200
        changed = served != body
        sent_headers = headers.for_client(reply, new_body=changed)
        if not changed:
            served = as_sent
        elif as_sent is not body and headers.accepts_gzip(self._request.headers):
            served, sent_headers["Content-Encoding"] = await compression.gzipped(served, len(as_sent)), "gzip"
        if status != reply.status:
            sent_headers["Content-Type"] = "application/json"
        return web.Response(body=served or None, status=status, headers=sent_headers)

    async def _relay_events(
        self, reply: Reply, inspected: bool, decision: Decision, forwarded: list[Message]
    ) -> web.StreamResponse:
        plain = inspected or not reply.encoding
        gzip = inspected and bool(reply.encoding) and headers.accepts_gzip(self._request.headers)
        response = await self._begin(reply, new_body=plain, gzip=gzip)
        writer = compression.GzipStream(response) if gzip else response
        stream = self._stream = EventStream(writer, plain=plain)
        stream.expect(forwarded)
        if decision.answer:
            await stream.deliver(decision.answer)
        undetectable = reply.ends_by_closing
        chunks = self._intercepted(reply, stream) if inspected else reply.chunks()
        if not inspected and self._channel.follows_changes:
            chunks = self._interceptor.noticing_changes(chunks, self._channel)
        try:
            await stream.pump(
                chunks,
                self._upstream.settings.keepalive_seconds,
                posted=self._request.method == "POST",
                was_last=lambda: not inspected and not undetectable and reply.at_end(),
            )
            if undetectable and stream.was_cut_short():
                raise self._upstream.failed(CLOSED_EARLY)
            if gzip:
                await writer.write_eof()
        except UpstreamError as error:
            if stream.owes_replies():
                await stream.fail_all(error)
            self._break_off(error)
        return response

    async def _begin(self, reply: Reply, *, new_body: bool, gzip: bool = False) -> web.StreamResponse:
        response = web.StreamResponse(
            status=reply.status, headers=headers.for_client(reply, new_body=new_body)
        )
        if gzip:
            response.headers["Content-Encoding"] = "gzip"
        await response.prepare(self._request)
        return response

    def _break_off(self, error: UpstreamError) -> None:
        """A clean end would pass half a message off as whole."""
        log.warning("upstream_failed", upstream=self._upstream.name, reason=error.message)
        self._interceptor.health.report(self._channel.session.record, error.message)
        if self._request.transport:
            self._request.transport.close()

    async def _intercepted(self, reply: Reply, stream: EventStream) -> AsyncIterator[bytes]:
        splitter, dropping = sse.Splitter(), False
        stream.whole_events = True
        async for chunk in bodies.plain_chunks(reply):
            for piece in splitter.feed(chunk):
                if isinstance(piece, sse.Event):
                    yield await self._event(piece, reply, stream)
                    continue
                passes_the_limit = splitter.overflowing and stream.whole_events and not dropping
                if passes_the_limit and (error := self._interceptor.too_large(piece, self._channel)):
                    dropping = True
                    yield sse.message_event(error)
                if dropping:
                    dropping = splitter.overflowing
                else:
                    stream.whole_events = not splitter.overflowing
                    yield piece
        if unclosed := splitter.rest():  # Some clients would read it all the same.
            error = self._interceptor.unreadable(unclosed, self._channel, "it was cut short")
            yield sse.message_event(error) if error else unclosed

    async def _event(self, event: sse.Event, reply: Reply, stream: EventStream) -> bytes:
        name, data = event.name, event.data
        if name == b"endpoint" and data and self._request.method == "GET":
            session = Session(self._channel.session.record.followed_by("sse"))
            self._channel = self._channel_for(session)
            endpoint = Endpoint(
                self._upstream.url, reply.url, data.decode(errors="replace").strip(), session, stream
            )
            return event.with_data(self._announce(endpoint).encode())
        if name != b"message" or not data:
            return event.as_sent()
        if self._request.method == "GET" and stream.unanswered:
            stream.note_replies(data)
        result = await self._interceptor.from_server(data, self._channel)
        if result is None:
            return b""
        return event.as_sent() if result == data else event.with_data(result)
