"""Just enough of an MCP client to get every page of a tool list, over any transport and revision."""

import asyncio
import re
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from mcp_trim import limits, wire
from mcp_trim.errors import UserError, printable
from mcp_trim.wire import Message, member

Dialect = Literal["handshake", "stateless", "bare"]

HANDSHAKE_REVISION = "2025-11-25"  # An older server answers with its own.
STATELESS_REVISION = "2026-07-28"
CLIENT = {"name": "mcp-trim", "version": version("mcp-trim")}
_STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_ANSWERS: dict[str, Message] = {"ping": {}, "roots/list": {"roots": []}}
_NO_SUCH_METHOD = -32601


class RefusedError(UserError):
    """The server didn't take a request. It may take one in another dialect."""


class Fetched(NamedTuple):
    array: bytes
    notes: list[str]


class _Reply(NamedTuple):
    result: Any
    tools: bytes | None  # The result's array, as it was sent.


class Client:
    """A subclass supplies the transport: `send` and `exchange`."""

    shared_stream = True  # Replies share a stream, so only their ids tell them apart.

    def __init__(self, name: str, secrets: Iterable[str]) -> None:
        """`name` begins each error. `secrets` are the URL, headers or arguments, which no error may show."""
        self.name = name
        self.dialect: Dialect = "handshake"
        self.revision = ""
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

    async def tools(self, dialect: Dialect) -> Fetched:
        self.dialect = dialect
        self.revision = STATELESS_REVISION if dialect == "stateless" else ""
        if dialect == "handshake":
            greeting = {"protocolVersion": HANDSHAKE_REVISION, "capabilities": {}, "clientInfo": CLIENT}
            agreed = str(member((await self._ask("initialize", greeting)).result, "protocolVersion"))
            if re.fullmatch(r"[\w-]{5,40}", agreed, re.ASCII):
                self.revision, self.understood = agreed, True
            await self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return await self._pages()

    async def _pages(self) -> Fetched:
        pages: dict[bytes, None] = {}
        cursors: set[str] = set()
        cursor, size, notes = None, 0, []
        while True:
            try:
                array, cursor = await self._page(cursor)
            except RefusedError:
                if cursor != "":  # Some servers write "no more" as an empty cursor, and then refuse it.
                    raise
                break
            self.understood = True
            pages[array] = None  # A server that ignores the cursor sends the same page again.
            if (size := size + len(array)) > limits.LIST_BYTES:
                raise UserError(
                    f"{self.name} has over {limits.LIST_BYTES // limits.MB} MB of tools: too much."
                )
            if cursor in cursors:
                notes.append(f"{self.name} gave the same cursor twice, so the list was read no further.")
            if cursor is None or cursor in cursors:
                break
            cursors.add(cursor)
        insides = [inside for page in pages if (inside := page[1:-1]).strip()]
        return Fetched(b"[" + b",".join(insides) + b"]", notes)

    async def _page(self, cursor: str | None) -> tuple[bytes, str | None]:
        params: Message = {} if cursor is None else {"cursor": cursor}
        if self.dialect == "stateless":
            params["_meta"] = _STATELESS_META
        reply = await self._ask("tools/list", params)
        if reply.tools is None:
            raise self.refused("answered tools/list with no `tools` array. Check that it is an MCP server.")
        following = member(reply.result, "nextCursor")
        return reply.tools, following if isinstance(following, str) else None

    async def _ask(self, method: str, params: Message) -> _Reply:
        self._last_id += 1
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method}
        async with aclosing(self.exchange({**request, "params": params} if params else request)) as bodies:
            async for body in bodies:
                try:
                    cut = wire.Cut(body)
                except ValueError:  # A banner on stdout, or a web page.
                    continue
                for message in cut.outline if isinstance(cut.outline, list) else [cut.outline]:
                    if member(message, "method") is not None:
                        await self._answer(message)
                    elif self._is_reply(message):
                        if message.get("error") is not None:
                            raise self._error(method, message["error"])
                        index = cut.index(message["result"])
                        return _Reply(message["result"], None if index is None else cut.arrays[index])
        raise self.refused(f"gave no JSON-RPC reply to {method}. Check that this is its MCP endpoint.")

    def _is_reply(self, message: Any) -> bool:
        answers = member(message, "result") is not None or member(message, "error") is not None
        return answers and (not self.shared_stream or str(message.get("id")) == str(self._last_id))

    async def _answer(self, request: Message) -> None:
        if "id" not in request:
            return
        result = _ANSWERS.get(str(request["method"]))
        if result is None:
            await self.send(wire.error_reply(request, "Method not found", _NO_SUCH_METHOD))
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
