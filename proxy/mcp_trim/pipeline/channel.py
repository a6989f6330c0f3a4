"""What a relay and the interceptor share: a session, a path to the upstream, and a decision."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.protocol.jsonrpc import Message, RequestId

_Value = TypeVar("_Value")
# Sees a reply and the body that it came in, and returns whether the client should get that body.
ReplyWatch = Callable[[Message, bytes], bool]


class NoAnswerError(Exception):
    """The upstream did not answer a request of our own."""


class Decision(NamedTuple):
    """For a client's message: forward it, forward this instead, or answer it. A batch may need both."""

    forward: bytes | None
    answer: bytes | None = None
    headers: Mapping[str, str] | None = None  # For a rewritten body, in place of the client's routing.


@dataclass
class ListWatch:
    settings: UpstreamSettings
    first_page: bool
    answered: bool = False


@dataclass
class Watches:
    """The requests whose replies matter to us. A list stays here after its reply, which may be replayed."""

    lists: dict[RequestId, ListWatch] = field(default_factory=dict)
    replies: dict[RequestId, ReplyWatch] = field(default_factory=dict)


@dataclass(eq=False)
class Session:
    record: SessionRecord
    watches: Watches = field(default_factory=Watches)
    bytes_saved: int = 0
    matched_entries: set[str] = field(default_factory=set)
    last_seen: float = field(default_factory=time.monotonic)


def remember(table: dict[RequestId, _Value], key: RequestId, value: _Value) -> None:
    """Add to a table of requests, and drop the oldest past the limit."""
    table[key] = value
    if len(table) > limits.WATCHED_REQUESTS:
        del table[next(iter(table))]


class Channel:
    """One path between a client and its upstream: a pipe, a stream, or a single HTTP exchange.

    An exchange has watches of its own, since clients with no session id all count from 0. They are copied to
    the session, because the reply may come on a later stream.
    """

    def __init__(
        self,
        session: Session,
        settings: UpstreamSettings,
        send: Callable[[Message], Awaitable[None]],
        *,
        credentials: Callable[[], bytes] = bytes,
        exchange: bool = False,
    ) -> None:
        self.session = session
        self.settings = settings
        self.credentials = credentials  # A digest of all by which the upstream might tell callers apart.
        self.watches = Watches() if exchange else session.watches
        self._send = send

    @property
    def inspected(self) -> bool:
        """Whether the interceptor needs to see what the upstream sends here."""
        settings = self.settings
        follows_changes = settings.gated and (settings.on_demand or settings.guard)
        return bool(self.watches.lists or self.watches.replies or follows_changes)

    def watch_list(self, key: RequestId, first_page: bool) -> None:
        watch = ListWatch(self.settings, first_page)
        for watches in (self.watches, self.session.watches):
            remember(watches.lists, key, watch)

    def watch_reply(self, key: RequestId, watch: ReplyWatch) -> None:
        for watches in (self.watches, self.session.watches):
            remember(watches.replies, key, watch)

    def forget(self, key: RequestId) -> None:
        """The id now stands for another request."""
        self.session.watches.lists.pop(key, None)
        self.session.watches.replies.pop(key, None)

    def take_reply_watch(self, key: RequestId) -> ReplyWatch | None:
        watch = self.watches.replies.pop(key, None)
        if self.session.watches.replies.get(key) is watch:
            self.session.watches.replies.pop(key, None)
        return watch

    async def ask(self, method: str, params: dict[str, Any]) -> bytes:
        """Send a request of our own, as this client. The reply, which may be an error, never reaches it."""
        reply: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()

        def keep(_message: Message, body: bytes) -> bool:
            if not reply.done():
                reply.set_result(body)
            return False

        key = f"mcp-trim-{os.urandom(8).hex()}"
        self.watch_reply(key, keep)
        try:
            async with asyncio.timeout(limits.ASK_SECONDS):
                await self._send({"jsonrpc": "2.0", "id": key, "method": method, "params": params})
                return await reply
        except TimeoutError:
            raise NoAnswerError(f"no reply to {method} in {limits.ASK_SECONDS} s") from None
