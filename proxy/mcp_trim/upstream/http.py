"""Gets a tool list over HTTP: Streamable HTTP, 2024-11-05's HTTP+SSE, or a bare POST."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from aiohttp import ClientSession
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base.errors import UserError
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net import bodies
from mcp_trim.net.link import Link, Reply
from mcp_trim.net.remote import HttpReply, Remote, http_client
from mcp_trim.oauth import place
from mcp_trim.protocol import jsonrpc, sse
from mcp_trim.protocol.jsonrpc import Message
from mcp_trim.upstream.client import CLIENT, STATELESS_REVISION, Client, Dialect, Fetched, first_understood

if TYPE_CHECKING:
    from mcp_trim.oauth.bearer import Bearer

_GOODBYE_SECONDS = 2
_FINAL = {  # No other dialect would fare better.
    401: "It needs credentials: send a valid key with --header or the upstream's `headers:`.",
    403: "Check that the credentials allow tools/list, and that the server accepts this host name.",
    421: "It doesn't accept this host name. Use the name that it expects.",
    429: "Wait, then try again.",
}


class HttpLink(Remote):
    """Requests carry the stored login, unless the client or the config has an Authorization of its own."""

    def __init__(
        self, name: str, settings: UpstreamSettings, client: ClientSession, config_file: Path | None = None
    ) -> None:
        super().__init__(name, settings, client, config_file)
        self.login_file = place.login_file(self)
        self._login_problem: tuple[str, place.Stamp | None] = "", None

    @property
    def problem(self) -> str:
        """The need for a login ends with a new one."""
        text, stamp = self._login_problem
        solved = self._problem == text and place.stamp(self.login_file) not in (stamp, None)
        return "" if solved else self._problem

    def login_mark(self) -> bytes:
        return repr(place.stamp(self.login_file)).encode()

    @cached_property
    def _bearer(self) -> "Bearer":
        from mcp_trim.oauth.bearer import Bearer  # Only for an upstream that has a login or refuses us.

        return Bearer(self)

    async def request(self, method: str, url: URL, headers: CIMultiDict[str], body: bytes = b"") -> Reply:
        uses_login = not self.has_authorization and "Authorization" not in headers
        try:
            if uses_login and place.stamp(self.login_file):
                return HttpReply(self, await self._bearer.request(method, url, headers, body))
            response = await self.send(method, url, headers, body)
            if uses_login and response.status in (401, 403):
                response = await self._bearer.checked(response, signed_in=False)
            return HttpReply(self, response)
        except place.LoginNeededError as error:
            self._login_problem = error.message, place.stamp(self.login_file)
            raise


class _HttpClient(Client):
    def __init__(self, upstream: Link, dialect: Dialect = "handshake") -> None:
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

    async def post(self, message: Message) -> Reply:
        headers = self.headers()
        headers["Content-Type"] = "application/json"
        if self.dialect == "stateless" and "method" in message:
            headers["Mcp-Method"] = message["method"]
        return await self.upstream.request("POST", self.url, headers, jsonrpc.dumps(message))

    async def send(self, message: Message) -> None:
        (await self.post(message)).close()

    def check(self, reply: Reply) -> None:
        self.status = reply.status
        if reply.status < 300:
            return
        reply.close()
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
                yield await bodies.whole(reply)
            async for body in self.said_in(reply):
                yield body

    def said_in(self, reply: Reply) -> AsyncIterator[bytes]:
        self.check(reply)
        self.session = self.session or reply.headers.get("Mcp-Session-Id", "")
        return bodies.replies(reply, self.url, self.headers())

    async def end_session(self) -> None:
        if self.session:
            with suppress(UserError, TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    (await self.upstream.request("DELETE", self.url, self.headers())).close()


class Sse(_HttpClient):
    """The session ends when its stream is closed."""

    _events: AsyncIterator[sse.Event]

    async def open(self) -> Reply:
        """The stream, read as far as the event that says where to post."""
        reply = await self.upstream.request("GET", self.url, self.headers("text/event-stream"))
        self.check(reply)
        self._events = bodies.events(reply)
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
        upstream = HttpLink(name, settings, http, config_file)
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
