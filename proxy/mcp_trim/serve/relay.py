"""The handler behind /mcp, /mcp/NAME and each installed entry's /mcp/NAME/ID."""

import asyncio
import contextlib
import os
import time
from urllib.parse import quote

from aiohttp import web

from mcp_trim.base import limits
from mcp_trim.net.link import Link, UpstreamError
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import compression, headers, reply_health
from mcp_trim.serve.access import Access
from mcp_trim.serve.compression import RequestBody
from mcp_trim.serve.delivery import Delivery
from mcp_trim.serve.exchange import Exchange
from mcp_trim.serve.legacy import RefusingStream
from mcp_trim.serve.responses import refusal
from mcp_trim.serve.sessions import Sessions
from mcp_trim.serve.site import Site

_STREAM = "mcp-trim-stream"
_KEPT_BYTES = 64 * 1024


async def _body_of(request: web.BaseRequest) -> bytes:
    """Raises HTTPRequestEntityTooLarge."""
    if request.content.is_eof():  # Most come in one packet, with their headers.
        return request.content.read_nowait()
    if (request.content_length or 0) > limits.REQUEST_BYTES:
        raise web.HTTPRequestEntityTooLarge(limits.REQUEST_BYTES, 0)
    if "Expect" in request.headers and request.transport:  # curl waits for this before a large body.
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return await request.clone().read()  # The request itself would keep it; see `_send_and_forget`.


async def _send_and_forget(response: web.Response, request: web.BaseRequest) -> None:
    """aiohttp keeps a connection's last request and response until its next, which may be an hour away."""
    await response.prepare(request)
    await response.write_eof()
    response.body = None


class Relay:
    def __init__(self, site: Site, access: Access, interceptor: Interceptor, sessions: Sessions) -> None:
        self.stopping = False
        self.health = interceptor.health
        self._site = site
        self._access = access
        self._interceptor = interceptor
        self._sessions = sessions
        self._standing: dict[str, Delivery] = {}  # Streams that can carry notifications, by an id of ours.
        self._in_flight = 0

    @property
    def busy(self) -> bool:
        """Whether any request still waits for its reply."""
        endpoints = [delivery.endpoint for delivery in self._standing.values() if delivery.endpoint]
        return bool(self._in_flight) or any(endpoint.stream.unanswered for endpoint in endpoints)

    async def announce_edits(self) -> None:
        """Tell each client that has a standing stream if the config has changed its list."""
        self._site.upstreams()
        for delivery in list(self._standing.values()):
            channel, upstream = delivery.channel, self._site.link(delivery.reply.link.route)
            if not upstream or not delivery.stream:
                continue
            channel.session.last_seen = time.perf_counter()  # A caller with an open stream has not paused.
            channel.use(upstream.settings)
            if notification := self._interceptor.list_changed(channel):
                with contextlib.suppress(ConnectionError, TimeoutError):
                    async with asyncio.timeout(0.1):  # It is written by then, unless the client doesn't read.
                        await delivery.stream.deliver(notification)

    async def handle(self, request: web.BaseRequest, route: str) -> web.StreamResponse:
        """`route` is what follows /mcp/, or ""."""
        try:
            body = await _body_of(request)
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"The request is over the limit of {limits.REQUEST_BYTES // limits.MB} MB.")
        received = RequestBody(body, body)
        if "Content-Encoding" in request.headers:
            received = await compression.decoded(body, request.headers.getall("Content-Encoding"))
            body = received.plain
        messages = jsonrpc.messages(body)
        methods = [sent["method"] for sent in messages if "id" in sent and sent.get("method")]
        upstream = self._site.link(route)
        if not methods:
            session_id, first = request.headers.get("Mcp-Session-Id"), messages[0] if messages else {}
            upstream = self._site.link_for_answer(route, session_id, first) or upstream
        if upstream is None:
            paths = ", ".join(self._site.path(name) for name in self._site.upstreams())
            fix = (
                f"Use one of: {paths}."
                if paths
                else "Give `mcp-trim serve` a URL or a command, or add one to the config."
            )
            return refusal(404, f"No upstream is served at this path. {fix}", body)

        awaited = bool(methods) and methods != ["subscriptions/listen"]
        if awaited and self.stopping:
            return refusal(
                503, "The proxy is stopping. The request was not sent; retry once it is back.", body
            )
        awaited = awaited or "Last-Event-ID" in request.headers  # A call may be waiting on a resumed stream.
        self._in_flight += awaited
        try:
            response = await self._exchange(request, upstream, received, messages)
            if isinstance(response, web.Response) and (response.content_length or 0) > _KEPT_BYTES:
                await _send_and_forget(response, request)
        except ConnectionError:  # The client left while we wrote to it.
            return web.Response(status=499)
        finally:
            self._in_flight -= awaited
        return response

    async def _exchange(
        self, request: web.BaseRequest, upstream: Link, received: RequestBody, messages: list[Message]
    ) -> web.StreamResponse:
        endpoint, query = None, request.rel_url.raw_query_string
        if query and _STREAM in request.query:
            standing = self._standing.get(request.query[_STREAM])
            endpoint = standing.endpoint if standing else None
            if not endpoint or not endpoint.leads_to(upstream):
                return refusal(404, "This session's event stream has closed. Connect again.", received.plain)
            self._sessions.remember(endpoint.session.record)
        session = endpoint.session if endpoint else self._sessions.find(request, upstream, messages)
        sent_headers = headers.for_upstream(request.headers)
        self._access.remove_ours(request, sent_headers)
        try:
            if endpoint and isinstance(endpoint.reply, RefusingStream):
                endpoint.stream.expect(messages)
                raise endpoint.reply.error
            exchange = Exchange(upstream, self._interceptor, sent_headers, query, endpoint)
            outcome = await exchange.send(request, session, received, messages)
            if not isinstance(outcome, Delivery):
                return outcome
            async with outcome.reply as reply:
                if "Mcp-Session-Id" not in sent_headers and (named := reply.headers.get("Mcp-Session-Id")):
                    self._sessions.name(session, named)
                listens = messages and messages[0].get("method") == "subscriptions/listen"
                if request.method == "GET" or listens:
                    return await self._run_standing(outcome)
                return await outcome.run()
        except UpstreamError as error:
            reply_health.note_error(self.health, session.record, error)
            if endpoint:  # Its client shows little of a failed HTTP request, so the error goes on its stream.
                await endpoint.stream.fail(dict(jsonrpc.requests(messages)), error)
                if isinstance(error, LoginNeededError):
                    return web.Response(status=202)  # The stream lives on, for after the login.
            return refusal(error.status, error.message, received.plain)

    async def _run_standing(self, delivery: Delivery) -> web.StreamResponse:
        """For a stream that stays open."""
        stream_id = os.urandom(16).hex()
        delivery.address = f"{quote(self._site.path(delivery.reply.link.route))}?{_STREAM}={stream_id}"
        self._standing[stream_id] = delivery
        try:
            return await delivery.run()
        finally:
            del self._standing[stream_id]
