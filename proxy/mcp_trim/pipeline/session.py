"""What the pipeline remembers about one client's conversation with one server."""

import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing.result import Listing, ServerInfo
from mcp_trim.protocol.jsonrpc import Message, RequestId

_Value = TypeVar("_Value")
# Sees a reply and the body that it came in, and returns whether the client should get that body.
ReplyWatch = Callable[[Message, bytes], bool]


def remember(table: dict[RequestId, _Value], key: RequestId, value: _Value) -> None:
    """Add to a table of requests, and drop the oldest past the limit."""
    table[key] = value
    if len(table) > limits.WATCHED_REQUESTS:
        del table[next(iter(table))]


class ListRequest(NamedTuple):
    id: object  # As the client wrote it.
    first_page: bool
    caller: bytes


@dataclass
class Watches:
    """The requests whose replies matter to us."""

    lists: dict[RequestId, ListRequest] = field(default_factory=dict)  # Kept, since a reply may be replayed.
    unanswered_lists: dict[RequestId, ListRequest] = field(default_factory=dict)
    replies: dict[RequestId, list[ReplyWatch]] = field(default_factory=dict)


@dataclass
class GivenList:
    """The latest list that the client got. The cache owns its pages, so that memory has one bound."""

    settings: UpstreamSettings
    caller: bytes
    at: float = field(default_factory=time.monotonic)
    pages: list[tuple[weakref.ref[Listing], dict[str, Any]]] = field(
        default_factory=list
    )  # With cache hints.
    from_start: bool = True  # We saw its first page.
    complete: bool = False
    details_tool: str = ""

    def listings(self) -> list[Listing]:
        """Empty if any page has left the cache."""
        listings = [listing for page, _ in self.pages if (listing := page())]
        return listings if len(listings) == len(self.pages) else []


@dataclass(eq=False)
class Session:
    record: SessionRecord
    anonymous: bool = False  # It has no id or connection of its own, so several callers may share it.
    settings: UpstreamSettings = field(init=False)  # The current ones, for this client.
    server: ServerInfo = field(default_factory=ServerInfo)
    given: GivenList | None = None
    got_untrimmed: bool = False  # A page of its latest list passed as it was.
    may_hold_keys: bool = False  # Its model has had a list at level `brief`, now or earlier.
    watches: Watches = field(default_factory=Watches)
    bytes_saved: int = 0
    matched_entries: set[str] = field(default_factory=set)
    last_seen: float = field(default_factory=time.monotonic)

    @property
    def listed_with(self) -> UpstreamSettings:
        """The settings behind the list that the client has. An edit must not break calls made from it."""
        return self.given.settings if self.given else self.settings

    @property
    def has_steps(self) -> bool:
        """Whether calls need a look, and not only lists."""
        return self.settings.gated or self.listed_with.gated or self.may_hold_keys

    @property
    def hides_tools(self) -> bool:
        settings = self.settings
        return settings.gated and bool(settings.tools.only or settings.tools.hide)
