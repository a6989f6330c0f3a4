"""Asks servers for their lists, side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.plan.server import Server
from mcp_trim.protocol.paging import Fetched
from mcp_trim.upstream.fetch import from_url


class Question(NamedTuple):
    server: Server  # With no pages yet.
    ask: Callable[[], Awaitable[Fetched]]


class LeftAlone(NamedTuple):
    name: str
    reason: str


def question_for_upstream(name: str, config: Config, seconds: float) -> Question:
    return Question(
        Server(name, (), title=name), lambda: from_url(name, config.remote(name), config.path, seconds)
    )


def _answered(server: Server, fetched: Fetched) -> Server:
    return replace(server, pages=fetched.pages)


def ask_all(
    questions: Sequence[Question], on_answer: Callable[[Server | LeftAlone], None] = lambda _answer: None
) -> list[Server | LeftAlone]:
    """In the questions' order. `on_answer` runs in a thread, while slower servers are still starting."""

    async def one(question: Question) -> Server | LeftAlone:
        answer: Server | LeftAlone
        try:
            answer = _answered(question.server, await question.ask())
        except UserError as error:
            answer = LeftAlone(question.server.title, error.message)
        async with one_at_a_time:
            await asyncio.to_thread(on_answer, answer)
        return answer

    async def all_of_them() -> list[Server | LeftAlone]:
        return await asyncio.gather(*map(one, questions))

    one_at_a_time = asyncio.Lock()
    return asyncio.run(all_of_them())
