"""A server's tools as one caller has them: the pages that it was given, and any that we fetched since."""

import asyncio
import math
import time
import weakref
from dataclasses import dataclass, field
from typing import Any

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.result import Definition, Listing
from mcp_trim.protocol import paging

FRESH_SECONDS = 300  # At most, since `list_changed` may never come.


@dataclass(eq=False)
class Pages:
    """One reading of a list. The cache owns each page's listing, so that memory has one bound."""

    # As when it was read, since an edit may change the credentials. None if another caller read it.
    settings: UpstreamSettings | None = None
    from_start: bool = False
    complete: bool = False
    at: float = field(default_factory=time.perf_counter)
    details_tool: str = ""
    seconds_fresh: float = FRESH_SECONDS
    catalogue_key: object = None  # Once a catalogue has been made from it.
    matched_entries: set[str] = field(default_factory=set)
    _listings: list[weakref.ref[Listing]] = field(default_factory=list)

    def add(self, listing: Listing, result: dict[str, Any]) -> None:
        if len(self._listings) < paging.PAGES:
            self._listings.append(weakref.ref(listing))
        self.details_tool = self.details_tool or listing.details_tool
        self.complete, self.catalogue_key = self.from_start and result.get("nextCursor") is None, None
        milliseconds = paging.cache_hints(result).get("ttlMs", math.inf)
        self.seconds_fresh = max(0, min(milliseconds, self.seconds_fresh * 1000)) / 1000
        self.matched_entries |= listing.matched

    def listings(self) -> list[Listing]:
        """Empty if any has left the cache."""
        listings = [listing for page in self._listings if (listing := page())]
        return listings if len(listings) == len(self._listings) else []

    def definition(self, name: str) -> Definition | None:
        """Of a tool on one of its pages, at level `brief`."""
        for page in self._listings:
            if (listing := page()) and name in listing.definitions:
                return listing.definitions[name]
        return None


@dataclass(eq=False)
class ToolList:
    settings: UpstreamSettings  # As when the client listed. An edit must not break calls made from its list.
    given: Pages = field(default_factory=Pages)  # Empty if it got them before we were started.
    fetched: Pages | None = None
    # The rest is kept by `ListFetcher`.
    pending: tuple[asyncio.Task[Any], float] | None = None  # With the time of its start.
    failure: Exception | None = None
    failed: float = -math.inf
    rechecked: float = -math.inf
    catalogue_key: object = None

    @property
    def latest(self) -> Pages:
        return self.fetched or self.given

    def start_again(self, settings: UpstreamSettings, given: Pages) -> None:
        self.settings, self.given, self.fetched = settings, given, None
        self.pending, self.failed, self.rechecked = None, -math.inf, -math.inf
