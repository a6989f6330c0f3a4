"""Just enough of an MCP client to get every page of a tool list, over any link and revision."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Any, Literal
from urllib.parse import quote, unquote

from multidict import CIMultiDict

from mcp_trim.base.errors import UserError, printable
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net import bodies
from mcp_trim.net.link import Link, Reply
from mcp_trim.protocol import jsonrpc, revisions, sse
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.paging import Fetched, Page, every_page, joined
from mcp_trim.upstream import own_client

Dialect = Literal["handshake", "stateless", "bare"]

_GOODBYE_SECONDS = 2
_LONG_WORD = re.compile(r"[\w+/=-]{24,}")
_VARIABLE_NAME = re.compile(r"[A-Z]+(_[A-Z]+)+")  # Often all that an error has to say.
_FINAL = {  # No other dialect would fare better.
    401: "It needs credentials: send a valid key with --header or the upstream's `headers:`.",
    403: "Check that the credentials allow tools/list, and that the server accepts this host name.",
    421: "It doesn't accept this host name. Use the name that it expects.",
    429: "Wait, then try again.",
}


class RefusedError(UserError):
    """The server didn't take a request. It may take one in another dialect."""


def masked(text: str, settings: UpstreamSettings) -> str:
    """A server's own words, less whatever it may be quoting from its URL, headers, arguments or variables."""
    written = settings.url, *settings.headers.values(), *settings.command[1:], *settings.env.values()
    # A server may take a password out of a URL, or put one in.
    given = (*written, *map(unquote, written), *(quote(value, "", errors="replace") for value in written))
    words = (r"\S{4,}", r"=(\S{4,})", r"[\w.~+%-]{4,}")  # Whole, an option's value, and each part of a URL.
    secrets = {word for value in given for pattern in words for word in re.findall(pattern, value)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "…")
    return text


def without_secrets(text: str, settings: UpstreamSettings) -> str:
    """Also masks a long word, which may be a stored token, or a secret in another encoding."""
    text = masked(text, settings)
    return _LONG_WORD.sub(lambda word: word[0] if _VARIABLE_NAME.fullmatch(word[0]) else "…", text)


class McpClient:
    """Speaks Streamable HTTP, which is also what the link to a stdio server takes."""

    def __init__(self, link: Link, dialect: Dialect = "handshake") -> None:
        self.link, self.dialect = link, dialect
        self.url = link.url  # Where messages are posted.
        self.session = self.revision = ""  # As agreed in a handshake.
        self.status = 0  # Of the last HTTP reply that was checked.
        self.reply_bytes = 0  # Of the last JSON-RPC reply.
        self.understood = False  # Once set, a refusal is no reason to try another dialect.
        self._last_id = 0

    def refused(self, cause: str) -> RefusedError:
        return RefusedError(printable(f"The upstream {self.link.name} {cause}"))

    def request(self, method: str, params: Message) -> Message:
        self._last_id += 1
        if self.dialect == "stateless":
            params = {**params, "_meta": own_client.STATELESS_META}
        return {**jsonrpc.notification(method, params), "id": self._last_id}

    def greeting(self) -> Message:
        """The dialect's request that asks for no list."""
        if self.dialect == "stateless":
            return self.request("server/discover", {})
        return self.request("initialize", own_client.GREETING)

    async def shake_hands(self, greeting: Message) -> Message:
        """Returns what the server says of itself."""
        result = (await self.ask(greeting)).result
        agreed = str(member(result, "protocolVersion"))
        if re.fullmatch(r"[\w-]{5,40}", agreed, re.ASCII):
            self.revision, self.understood = agreed, True
        (await self.post(jsonrpc.notification("notifications/initialized"))).close()
        return result

    async def tools(self) -> Fetched:
        about = await self.shake_hands(self.greeting()) if self.dialect == "handshake" else {}
        try:
            pages, repeated = await every_page(self._page, RefusedError)
        except OverflowError as error:
            raise UserError(f"The upstream {self.link.name} has {error} of tools: too much.") from None
        note = f"The upstream {self.link.name} gave the same cursor twice, so the list was read no further."
        server = member(about, "serverInfo") or member(pages[0].result, "_meta", revisions.SERVER_INFO)
        instructions = member(about, "instructions")
        return Fetched(
            joined(page.array for page in pages),
            [note] if repeated else [],
            server if isinstance(server, dict) else {},
            instructions if isinstance(instructions, str) else "",
            tuple(page.array for page in pages),
        )

    async def end_session(self) -> None:
        if self.session:
            with suppress(UserError, TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    (await self.link.request("DELETE", self.url, self.headers())).close()

    def headers(self, accept: str = "application/json, text/event-stream") -> CIMultiDict[str]:
        headers = {
            "User-Agent": "{name}/{version}".format(**own_client.INFO),
            "Accept": "" if self.dialect == "bare" else accept,
            "MCP-Protocol-Version": revisions.STATELESS if self.dialect == "stateless" else self.revision,
            "Mcp-Session-Id": self.session,
        }
        return CIMultiDict({name: value for name, value in headers.items() if value})

    async def post(self, message: Message) -> Reply:
        headers = self.headers()
        headers["Content-Type"] = "application/json"
        if self.dialect == "stateless" and "method" in message:
            headers["Mcp-Method"] = message["method"]
        return await self.link.request("POST", self.url, headers, jsonrpc.dumps(message))

    def check(self, reply: Reply) -> None:
        self.status = reply.status
        if reply.status < 300:
            return
        reply.close()
        if reply.status in _FINAL:
            raise UserError(
                f"The upstream {self.link.name} answered HTTP {reply.status}. {_FINAL[reply.status]}"
            )
        fix = (
            "the server's log" if reply.status >= 500 else "the URL's path, which often ends in /mcp or /sse"
        )
        raise self.refused(f"answered HTTP {reply.status}. Check {fix}.")

    def messages_in(self, reply: Reply) -> AsyncIterator[bytes]:
        self.check(reply)
        self.session = self.session or reply.headers.get("Mcp-Session-Id", "")
        return bodies.replies(reply, self.url, self.headers())

    async def _exchange(self, request: Message) -> AsyncGenerator[bytes, None]:
        """Sends a request, and yields what the server says from then on."""
        async with await self.post(request) as reply:
            # These often hold a JSON-RPC error, which says more.
            if reply.status in (400, 500) or (reply.status == 404 and self.dialect == "stateless"):
                yield await bodies.whole(reply)
            async for body in self.messages_in(reply):
                yield body

    async def _page(self, params: Message) -> Page:
        page = await self.ask(self.request("tools/list", params))
        if not page.array:
            raise self.refused("answered tools/list with no `tools` array. Check that it is an MCP server.")
        self.understood = True
        return page

    async def ask(self, request: Message) -> Page:
        """The array is b"" for a result that holds no tools."""
        method = request["method"]
        async with aclosing(self._exchange(request)) as said:
            async for body in said:
                try:
                    cut = jsonrpc.Cut(body)
                except ValueError:  # A web page, perhaps.
                    continue
                for message, index in cut.messages():
                    if member(message, "method") is not None:
                        if "id" in message:
                            (await self.post(own_client.answer(message))).close()
                    elif self._is_reply(message):
                        if message.get("error") is not None:
                            raise self._error(method, message["error"])
                        self.reply_bytes = len(body)
                        return Page(b"" if index is None else cut.arrays[index], message["result"])
        raise self.refused(f"gave no JSON-RPC reply to {method}. Check that this is its MCP endpoint.")

    def _is_reply(self, message: Any) -> bool:
        return member(message, "result") is not None or member(message, "error") is not None

    def _error(self, method: str, error: object) -> RefusedError:
        if method == "tools/list" and member(error, "code") == jsonrpc.METHOD_NOT_FOUND:
            return self.refused("offers no tools: it doesn't know tools/list.")
        text = without_secrets(str(member(error, "message") or error), self.link.settings)
        return self.refused(f'answered {method} with the error "{text[:200]}". Check the server\'s log.')


class SseClient(McpClient):
    """Speaks 2024-11-05's HTTP+SSE. The session ends when its stream is closed."""

    _events: AsyncIterator[sse.Event]

    async def open(self) -> Reply:
        """The stream, read as far as the event that says where to post."""
        reply = await self.link.request("GET", self.url, self.headers("text/event-stream"))
        self.check(reply)
        self._events = bodies.events(reply)
        async for event in self._events:
            if event.name == b"endpoint":
                self.url = self.link.own_url(reply.url, event.data.decode(errors="replace").strip())
                self.understood = True
                return reply
        raise self.refused("opened no MCP event stream. Check that this is its MCP endpoint.")

    async def tools(self) -> Fetched:
        async with await self.open():
            return await super().tools()

    async def _exchange(self, request: Message) -> AsyncGenerator[bytes, None]:
        async with await self.post(request) as reply:
            self.check(reply)
        async for event in self._events:
            yield event.data

    def _is_reply(self, message: Any) -> bool:
        """All replies share the stream, so only their ids tell them apart."""
        return super()._is_reply(message) and str(message.get("id")) == str(self._last_id)
