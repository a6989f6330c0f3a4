"""Asks servers for their lists, side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.listing.result import ServerInfo
from mcp_trim.plan.server import Server
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import Fetched
from mcp_trim.upstream.fetch import from_url


class LeftAlone(NamedTuple):
    title: str
    reason: str
    is_used: bool = True  # Whether the client may still get tools from it.


Answer = Server | LeftAlone
Fetch = Callable[[str], Awaitable[Fetched]]  # By a server's name. Raises UserError.


def from_config(config: Config, seconds: float) -> Fetch:
    return lambda name: from_url(name, config.remote(name), config.path, seconds)


async def _answer(server: Server, fetch: Fetch) -> Answer:
    try:
        fetched = await fetch(server.name)
    except UserError as error:
        return LeftAlone(server.title, error.message)
    try:
        jsonrpc.loads(fetched.array)
    except ValueError as error:
        return LeftAlone(server.title, f"its list can't be read, so it would pass untrimmed: {error}.")
    return replace(server, pages=fetched.pages, info=ServerInfo.of(fetched.server, fetched.instructions))


async def ask_all(
    servers: Sequence[Server], fetch: Fetch, on_answer: Callable[[Answer], None] = lambda _answer: None
) -> list[Answer]:
    """In the servers' order. `on_answer` runs in a thread, while slower servers are still starting."""
    one_at_a_time = asyncio.Lock()

    async def ask(server: Server) -> Answer:
        answer = await _answer(server, fetch)
        async with one_at_a_time:
            await asyncio.to_thread(on_answer, answer)
        return answer

    return await asyncio.gather(*map(ask, servers))
