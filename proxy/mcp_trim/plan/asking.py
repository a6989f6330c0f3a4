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


Answer = Server | LeftAlone


class Question(NamedTuple):
    title: str
    ask: Callable[[], Awaitable[Server]]  # Raises UserError.


def with_list(server: Server, fetched: Fetched) -> Server:
    try:
        jsonrpc.loads(fetched.array)
    except ValueError as error:
        raise UserError(f"its list can't be read, so it would pass untrimmed: {error}.") from None
    return replace(server, pages=fetched.pages, info=ServerInfo.of(fetched.server, fetched.instructions))


def question_for_upstream(name: str, config: Config, seconds: float) -> Question:
    async def ask() -> Server:
        fetched = await from_url(name, config.remote(name), config.path, seconds)
        return with_list(Server(name, (), title=name), fetched)

    return Question(name, ask)


def ask_all(
    questions: Sequence[Question], on_answer: Callable[[Answer], None] = lambda _answer: None
) -> list[Answer]:
    """In the questions' order. `on_answer` runs in a thread, while slower servers are still starting."""

    async def one(question: Question) -> Answer:
        answer: Answer
        try:
            answer = await question.ask()
        except UserError as error:
            answer = LeftAlone(question.title, error.message)
        async with one_at_a_time:
            await asyncio.to_thread(on_answer, answer)
        return answer

    async def all_of_them() -> list[Answer]:
        return await asyncio.gather(*map(one, questions))

    one_at_a_time = asyncio.Lock()
    return asyncio.run(all_of_them())
