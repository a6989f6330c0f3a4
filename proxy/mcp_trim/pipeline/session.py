"""What the pipeline remembers about one client's conversation with one server."""

import time
import weakref
from dataclasses import dataclass, field
from typing import Any

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing.choices import unmatched
from mcp_trim.listing.result import Definition, Listing, ServerInfo
from mcp_trim.pipeline.watches import ListRequest, Watches
from mcp_trim.protocol import paging
from mcp_trim.protocol.jsonrpc import Message


@dataclass
class GivenList:
    """The latest list that the client got. The cache owns its pages, so that memory has one bound."""

    settings: UpstreamSettings
    caller: bytes
    from_start: bool  # We saw its first page.
    details_tool: str
    complete: bool = False
    at: float = field(default_factory=time.monotonic)
    # Each page with its cache hints.
    pages: list[tuple[weakref.ref[Listing], dict[str, Any]]] = field(default_factory=list)
    matched_entries: set[str] = field(default_factory=set)

    def listings(self) -> list[Listing]:
        """Empty if any page has left the cache."""
        listings = [listing for page, _ in self.pages if (listing := page())]
        return listings if len(listings) == len(self.pages) else []

    def definition(self, name: str) -> Definition | None:
        """Of a tool on one of its pages, at level `brief`."""
        for page, _ in self.pages:
            if (listing := page()) and name in listing.definitions:
                return listing.definitions[name]
        return None

    def unmatched_entries(self) -> list[str]:
        """Those of the config that name no tool or parameter, once the last page has come."""
        return unmatched(self.settings, self.matched_entries) if self.complete else []


@dataclass(eq=False)
class Session:
    record: SessionRecord
    anonymous: bool = False  # It has no id or connection of its own, so several callers may share it.
    settings: UpstreamSettings = field(init=False)  # The current ones, for this client.
    server: ServerInfo = field(default_factory=ServerInfo)
    given: GivenList | None = None
    got_untrimmed: bool = False  # A page of its latest list passed as it was.
    may_hold_keys: bool = False  # Its model has had a list at level `brief`, now or earlier.
    taken: set[str] = field(default_factory=set)  # Names of ours that turned up on a later page.
    watches: Watches = field(default_factory=Watches)
    bytes_saved: int = 0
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

    def add_page(self, listing: Listing, request: ListRequest, result: Message) -> GivenList:
        """The client is about to get this page."""
        if request.first_page or not self.given:
            self.given = GivenList(self.settings, request.caller, request.first_page, listing.details_tool)
            self.got_untrimmed = False
            self.may_hold_keys |= self.settings.serves_brief
        given = self.given
        if given.caller != request.caller:  # Pages of two callers must not be taken for one list.
            given.caller = b"mixed"
        if len(given.pages) < paging.PAGES:
            given.pages.append((weakref.ref(listing), paging.cache_hints(result)))
        given.complete = given.from_start and result.get("nextCursor") is None
        given.matched_entries |= listing.matched
        if given.details_tool in listing.definitions and given.settings.serves_brief:
            self.taken.add(given.details_tool)
        return given
