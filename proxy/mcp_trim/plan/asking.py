"""Asks servers for their lists, side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.listing.result import ServerInfo
from mcp_trim.plan.server import Server
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import Fetched
from mcp_trim.upstream.fetch import from_upstream


class LeftAlone(NamedTuple):
    title: str
    reason: str
    is_used: bool = True  # Whether the client may still get tools from it.


@dataclass
class Survey:
    servers: list[Server] = field(default_factory=list)  # Those that gave their lists.
    left_alone: list[LeftAlone] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def uncounted(self) -> list[str]:
        """The servers whose tools the client gets on top of the plan's."""
        return [each.title for each in self.left_alone if each.is_used]


Fetch = Callable[[str], Awaitable[Fetched]]  # By a server's name. Raises UserError.


def from_config(config: Config, seconds: float) -> Fetch:
    return lambda name: from_upstream(name, config.remote(name), config.path, seconds)


async def _answer(server: Server, fetch: Fetch) -> Server | LeftAlone:
    try:
        fetched = await fetch(server.name)
    except UserError as error:
        return LeftAlone(server.title, error.message)
    try:
        jsonrpc.loads(fetched.array)
    except ValueError as error:
        return LeftAlone(server.title, f"its list can't be read, so it would pass untrimmed: {error}.")
    return replace(server, pages=fetched.pages, info=ServerInfo.of(fetched.server, fetched.instructions))


def ask_all(
    servers: Sequence[Server],
    fetch: Fetch,
    show_progress: Callable[[list[str], int], None] = lambda _waiting, _total: None,
    prepare: Callable[[Server], object] = lambda _server: None,
) -> Survey:
    """In the servers' order. `prepare` gets each list in a thread, while slower servers still start."""
    waiting, one_at_a_time = [server.title for server in servers], asyncio.Lock()

    async def ask(server: Server) -> Server | LeftAlone:
        answer = await _answer(server, fetch)
        waiting.remove(server.title)
        show_progress(waiting, len(servers))
        if isinstance(answer, Server):
            async with one_at_a_time:
                await asyncio.to_thread(prepare, answer)
        return answer

    async def ask_each() -> list[Server | LeftAlone]:
        return await asyncio.gather(*map(ask, servers))

    show_progress(waiting, len(servers))
    answers = asyncio.run(ask_each())
    silent = [answer for answer in answers if isinstance(answer, LeftAlone)]
    return Survey([answer for answer in answers if isinstance(answer, Server)], silent)
