"""The handler behind /mcp and /mcp/NAME."""

import asyncio
import contextlib
import os
from urllib.parse import quote

from aiohttp import web

from mcp_trim.base import limits
from mcp_trim.base.errors import printable
from mcp_trim.base.logs import log
from mcp_trim.net.link import Link, UpstreamError
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.pipeline.interceptor import Interceptor
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.serve import compression, headers
from mcp_trim.serve.access import Access
from mcp_trim.serve.compression import RequestBody
from mcp_trim.serve.event_stream import EventStream
from mcp_trim.serve.exchange import Endpoint, Exchange
from mcp_trim.serve.reply_health import opens_a_legacy_stream
from mcp_trim.serve.responses import refusal
from mcp_trim.serve.sessions import Sessions
from mcp_trim.serve.site import Site

_STREAM = "mcp-trim-stream"
_REFUSING_SECONDS = 3


async def _body_of(request: web.BaseRequest) -> bytes:
    """Raises HTTPRequestEntityTooLarge."""
    if request.content.is_eof():  # Most come in one packet, with their headers.
        return request.content.read_nowait()
    if (request.content_length or 0) > limits.REQUEST_BYTES:
        raise web.HTTPRequestEntityTooLarge(limits.REQUEST_BYTES, 0)
    if "Expect" in request.headers and request.transport:  # curl waits for this before a large body.
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    return await request.read()


class Relay:
    def __init__(self, site: Site, access: Access, interceptor: Interceptor, sessions: Sessions) -> None:
        self.stopping = False
        self.health = interceptor.health
        self._site = site
        self._access = access
        self._interceptor = interceptor
        self._sessions = sessions
        self._endpoints: dict[str, Endpoint] = {}
        self._standing: dict[Exchange, str] = {}  # Streams that can carry notifications, with their routes.
        self._in_flight = 0

    @property
    def busy(self) -> bool:
        """Whether any request still waits for its reply."""
        return bool(self._in_flight) or any(
            endpoint.stream.unanswered for endpoint in self._endpoints.values()
        )

    async def announce_edits(self) -> None:
        """Tell each client that has a standing stream if the config has changed its list."""
        upstreams = self._site.upstreams()
        for exchange, route in list(self._standing.items()):
            if route in upstreams:
                with contextlib.suppress(ConnectionError, TimeoutError):
                    async with asyncio.timeout(0.1):  # It is written by then, unless the client doesn't read.
                        await exchange.announce_edit(upstreams[route].settings)

    async def handle(self, request: web.BaseRequest, route: str) -> web.StreamResponse:
        """`route` is the NAME of /mcp/NAME, or ""."""
        try:
            body = await _body_of(request)
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"The request is over the limit of {limits.REQUEST_BYTES // limits.MB} MB.")
        upstream = self._site.upstreams().get(route)
        if upstream is None:
            paths = ", ".join(self._site.path(name) for name in self._site.upstreams())
            fix = (
                f"Use one of: {paths}."
                if paths
                else "Give `mcp-trim serve` a URL or a command, or add one to the config."
            )
            return refusal(404, f"No upstream is served at this path. {fix}", body)

        received = RequestBody(body, body)
        if "Content-Encoding" in request.headers:
            received = await compression.decoded(body, request.headers.getall("Content-Encoding"))
            body = received.plain
        messages = jsonrpc.messages(body)
        awaited = False
        for sent in messages:
            awaited |= "id" in sent and sent.get("method") not in (None, "subscriptions/listen")
        if awaited and self.stopping:
            return refusal(
                503, "The proxy is stopping. The request was not sent; retry once it is back.", body
            )
        awaited = awaited or "Last-Event-ID" in request.headers  # A call may be waiting on a resumed stream.
        self._in_flight += awaited
        try:
            return await self._exchange(request, route, upstream, received, messages)
        except UpstreamError as error:
            return refusal(error.status, error.message, body)
        except ConnectionError:  # The client left while we wrote to it.
            return web.Response(status=499)
        finally:
            self._in_flight -= awaited

    async def _exchange(
        self,
        request: web.BaseRequest,
        route: str,
        upstream: Link,
        received: RequestBody,
        messages: list[Message],
    ) -> web.StreamResponse:
        endpoint = None
        if request.query_string and _STREAM in request.query:
            endpoint = self._endpoints.get(f"{request.query[_STREAM]} {route}")
            if endpoint is None or endpoint.upstream_url != upstream.url:
                return refusal(404, "This session's event stream has closed. Connect again.", received.plain)
        session = endpoint.session if endpoint else self._sessions.find(request, upstream, messages)
        sent_headers = headers.for_upstream(request.headers)
        self._access.remove_ours(request, sent_headers)
        stream_id, exchange = "", None

        def announce(announced: Endpoint) -> str:
            nonlocal stream_id
            stream_id = stream_id or os.urandom(16).hex()
            self._endpoints[f"{stream_id} {route}"] = announced
            self._sessions.remember(announced.session.record)
            return f"{quote(self._site.path(route))}?{_STREAM}={stream_id}"

        try:
            if endpoint and endpoint.refusal:
                endpoint.stream.expect(messages)
                raise endpoint.refusal
            exchange = Exchange(
                request, upstream, self._interceptor, session, sent_headers, endpoint, announce
            )
            if request.method == "GET" or (messages and messages[0].get("method") == "subscriptions/listen"):
                self._standing[exchange] = route
            return await exchange.run(received, messages, self._sessions.name)
        except UpstreamError as error:
            log.warning("upstream_failed", upstream=upstream.name, reason=error.message)
            self.health.report(session.record, error.message)
            # 2024-11-05 clients show little of a failed HTTP request, so the error goes on their stream.
            if endpoint:
                await endpoint.stream.fail(dict(jsonrpc.requests(messages)), error)
            if isinstance(error, LoginNeededError) and endpoint:
                return web.Response(status=202)  # The stream lives on, for after the login.
            if isinstance(error, LoginNeededError) and opens_a_legacy_stream(request):
                response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
                await response.prepare(request)
                stream = EventStream(response)
                address = announce(Endpoint(upstream.url, upstream.url, "", session, stream, error))
                await response.write(
                    f": {printable(error.message)}\nevent: endpoint\ndata: {address}\n\n".encode()
                )
                await asyncio.sleep(_REFUSING_SECONDS)
                return response
            raise
        finally:
            if exchange:
                self._standing.pop(exchange, None)
            if stream_id:
                del self._endpoints[f"{stream_id} {route}"]
