"""Just enough of an MCP client to get every page of a tool list, over any transport and revision."""

import asyncio
import re
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from mcp_trim.base.errors import UserError, printable
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.paging import Page, every_page, joined
from mcp_trim.protocol.revisions import CLIENT_INFO, REVISION

Dialect = Literal["handshake", "stateless", "bare"]

HANDSHAKE_REVISION = "2025-11-25"  # An older server answers with its own.
STATELESS_REVISION = "2026-07-28"
CLIENT = {"name": "mcp-trim", "version": version("mcp-trim")}
_GREETING = {"protocolVersion": HANDSHAKE_REVISION, "capabilities": {}, "clientInfo": CLIENT}
_STATELESS_META = {
    REVISION: STATELESS_REVISION,
    CLIENT_INFO: CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_ANSWERS: dict[str, Message] = {"ping": {}, "roots/list": {"roots": []}}
_NO_SUCH_METHOD = -32601


class RefusedError(UserError):
    """The server didn't take a request. It may take one in another dialect."""


class Fetched(NamedTuple):
    array: bytes
    notes: list[str]


class Client:
    """A subclass supplies the transport: `send` and `exchange`."""

    shared_stream = True  # Replies share a stream, so only their ids tell them apart.

    def __init__(self, name: str, secrets: Iterable[str]) -> None:
        """`name` begins each error. `secrets` are the URL, headers or arguments, which no error may show."""
        self.name = name
        self.dialect: Dialect = "handshake"
        self.revision = ""  # As agreed in a handshake.
        self.understood = False  # Once set, a refusal is no reason to try another dialect.
        self._secrets = {word for text in secrets for word in re.findall(r"[\w.~+%-]{4,}", text)}
        self._last_id = 0

    async def send(self, message: Message) -> None:
        """Send a notification, or an answer to the server."""
        raise NotImplementedError

    def exchange(self, request: Message) -> AsyncGenerator[bytes, None]:
        """Send a request, and yield what the server says from then on."""
        raise NotImplementedError

    def refused(self, cause: str) -> RefusedError:
        return RefusedError(printable(f"{self.name} {cause}"))

    def request(self, method: str, params: Message) -> Message:
        self._last_id += 1
        if self.dialect == "stateless":
            params = {**params, "_meta": _STATELESS_META}
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method}
        return {**request, "params": params} if params else request

    def greeting(self) -> Message:
        """The dialect's request that asks for no list."""
        if self.dialect == "stateless":
            return self.request("server/discover", {})
        return self.request("initialize", _GREETING)

    async def tools(self, dialect: Dialect) -> Fetched:
        self.dialect = dialect
        if dialect == "handshake":
            agreed = str(member((await self._ask(self.greeting())).result, "protocolVersion"))
            if re.fullmatch(r"[\w-]{5,40}", agreed, re.ASCII):
                self.revision, self.understood = agreed, True
            await self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        try:
            pages, repeated = await every_page(self._page, RefusedError)
        except OverflowError as error:
            raise UserError(f"{self.name} has {error} of tools: too much.") from None
        note = f"{self.name} gave the same cursor twice, so the list was read no further."
        return Fetched(joined(page.array for page in pages), [note] if repeated else [])

    async def _page(self, params: Message) -> Page:
        page = await self._ask(self.request("tools/list", params))
        if not page.array:
            raise self.refused("answered tools/list with no `tools` array. Check that it is an MCP server.")
        self.understood = True
        return page

    async def _ask(self, request: Message) -> Page:
        """The array is b"" for a result that holds no tools."""
        method = request["method"]
        async with aclosing(self.exchange(request)) as bodies:
            async for body in bodies:
                try:
                    cut = jsonrpc.Cut(body)
                except ValueError:  # A banner on stdout, or a web page.
                    continue
                for message in cut.outline if isinstance(cut.outline, list) else [cut.outline]:
                    if member(message, "method") is not None:
                        await self._answer(message)
                    elif self._is_reply(message):
                        if message.get("error") is not None:
                            raise self._error(method, message["error"])
                        index = cut.index(message["result"])
                        return Page(b"" if index is None else cut.arrays[index], message["result"])
        raise self.refused(f"gave no JSON-RPC reply to {method}. Check that this is its MCP endpoint.")

    def _is_reply(self, message: Any) -> bool:
        answers = member(message, "result") is not None or member(message, "error") is not None
        return answers and (not self.shared_stream or str(message.get("id")) == str(self._last_id))

    async def _answer(self, request: Message) -> None:
        if "id" not in request:
            return
        result = _ANSWERS.get(str(request["method"]))
        if result is None:
            await self.send(jsonrpc.error_reply(request, "Method not found", _NO_SUCH_METHOD))
        else:
            await self.send({"jsonrpc": "2.0", "id": request["id"], "result": result})

    def _error(self, method: str, error: object) -> RefusedError:
        if method == "tools/list" and member(error, "code") == _NO_SUCH_METHOD:
            return self.refused("offers no tools: it doesn't know tools/list.")
        text = str(member(error, "message") or error)
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "…")
        text = re.sub(r"[\w+/=-]{24,}", "…", text)  # A stored token, or one of the above in another encoding.
        return self.refused(f'answered {method} with the error "{text[:200]}". Check the server\'s log.')


async def first_understood(attempts: Iterable[tuple[Client, Dialect]], seconds: float) -> Fetched:
    """Tries each way to ask. If none is understood, the first refusal is the one that says most."""
    refusals = []
    try:
        async with asyncio.timeout(seconds):
            for client, dialect in attempts:
                try:
                    return await client.tools(dialect)
                except RefusedError as refusal:
                    if client.understood:
                        raise
                    refusals.append(refusal)
    except TimeoutError:
        fix = "Check that it is an MCP server, or raise --timeout."
        refusals.append(client.refused(f"gave no whole tool list in {seconds:g} s. {fix}"))
    raise refusals[0]
