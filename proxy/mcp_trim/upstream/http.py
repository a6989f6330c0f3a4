"""Gets a tool list over HTTP: Streamable HTTP, 2024-11-05's HTTP+SSE, or a bare POST."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from aiohttp import ClientResponse
from multidict import CIMultiDict

from mcp_trim.base.errors import UserError
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net import bodies
from mcp_trim.net.remote import Upstream, http_client
from mcp_trim.protocol import jsonrpc, sse
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.upstream.client import CLIENT, STATELESS_REVISION, Client, Dialect, Fetched, first_understood

_GOODBYE_SECONDS = 2
_FINAL = {  # No other dialect would fare better.
    401: "It needs credentials: send a valid key with --header or the upstream's `headers:`.",
    403: "Check that the credentials allow tools/list, and that the server accepts this host name.",
    421: "It doesn't accept this host name. Use the name that it expects.",
    429: "Wait, then try again.",
}


class _HttpClient(Client):
    def __init__(self, upstream: Upstream, dialect: Dialect = "handshake") -> None:
        settings = upstream.settings
        given = [settings.url, unquote(settings.url), *settings.headers.values()]
        super().__init__(f"The upstream {upstream.name}", given)
        self.upstream, self.dialect = upstream, dialect
        self.url = upstream.url  # Where messages are posted.
        self.session = ""
        self.status = 0  # Of the last reply that was checked.

    def headers(self, accept: str = "application/json, text/event-stream") -> CIMultiDict[str]:
        headers = {
            "User-Agent": "{name}/{version}".format(**CLIENT),
            "Accept": "" if self.dialect == "bare" else accept,
            "MCP-Protocol-Version": STATELESS_REVISION if self.dialect == "stateless" else self.revision,
            "Mcp-Session-Id": self.session,
        }
        return CIMultiDict({name: value for name, value in headers.items() if value})

    async def post(self, message: Message) -> ClientResponse:
        headers = self.headers()
        headers["Content-Type"] = "application/json"
        if self.dialect == "stateless" and "method" in message:
            headers["Mcp-Method"] = message["method"]
        return await self.upstream.request("POST", self.url, headers, jsonrpc.dumps(message))

    async def send(self, message: Message) -> None:
        (await self.post(message)).release()

    def check(self, reply: ClientResponse) -> None:
        self.status = reply.status
        if reply.status < 300:
            return
        reply.release()
        answered = f"answered HTTP {reply.status}."
        if reply.status in _FINAL:
            raise UserError(f"{self.name} {answered} {_FINAL[reply.status]}")
        fix = (
            "the server's log" if reply.status >= 500 else "the URL's path, which often ends in /mcp or /sse"
        )
        raise self.refused(f"{answered} Check {fix}.")


class Streamable(_HttpClient):
    shared_stream = False

    async def exchange(self, request: Message) -> AsyncGenerator[bytes, None]:
        async with await self.post(request) as reply:
            if reply.status in (400, 500):  # These often hold a JSON-RPC error, which says more.
                yield await bodies.whole(self.upstream, reply)
            async for body in self.said_in(reply):
                yield body

    def said_in(self, reply: ClientResponse) -> AsyncIterator[bytes]:
        self.check(reply)
        self.session = self.session or reply.headers.get("Mcp-Session-Id", "")
        return bodies.replies(self.upstream, reply, self.url, self.headers())

    async def end_session(self) -> None:
        if self.session:
            with suppress(UserError, TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    (await self.upstream.request("DELETE", self.url, self.headers())).release()


class Sse(_HttpClient):
    """The session ends when its stream is closed."""

    _events: AsyncIterator[sse.Event]

    async def open(self) -> ClientResponse:
        """The stream, read as far as the event that says where to post."""
        reply = await self.upstream.request("GET", self.url, self.headers("text/event-stream"))
        self.check(reply)
        self._events = bodies.events(self.upstream, reply)
        async for event in self._events:
            if event.name == b"endpoint":
                self.url = self.upstream.own_url(reply.url, event.data.decode(errors="replace").strip())
                self.understood = True
                return reply
        raise self.refused("opened no MCP event stream. Check that this is its MCP endpoint.")

    async def tools(self, dialect: Dialect) -> Fetched:
        async with await self.open():
            return await super().tools(dialect)

    async def exchange(self, request: Message) -> AsyncGenerator[bytes, None]:
        async with await self.post(request) as reply:
            self.check(reply)
        async for event in self._events:
            yield event.data


async def from_url(name: str, settings: UpstreamSettings, config_file: Path, seconds: float) -> Fetched:
    """`name` is that of a configured upstream, or empty. Raises UserError."""
    async with http_client() as http:
        upstream = Upstream(name, settings, http, config_file)
        streamable = Streamable(upstream)
        attempts: list[tuple[Client, Dialect]] = [
            (streamable, "handshake"),
            (streamable, "stateless"),
            (streamable, "bare"),
        ]
        attempts.insert(0 if settings.speaks_sse else len(attempts), (Sse(upstream), "handshake"))
        try:
            return await first_understood(attempts, seconds)
        finally:
            await streamable.end_session()
