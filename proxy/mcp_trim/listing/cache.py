"""Trims each distinct list once, away from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.result import ListContext, Listing

MakeListing = Callable[[bytes, UpstreamSettings, ListContext], Listing]
_Key = tuple[bytes, str, ListContext]  # The array, and the settings that it is trimmed with.
_LONG_LIST_BYTES = 256 * 1024


class _Cached(NamedTuple):
    weight: int
    listing: asyncio.Future[Listing]  # Clients that ask at the same time wait for one piece of work.


class ListCache:
    """Keyed by the array's own bytes, so a client only ever gets back what its upstream just sent it."""

    def __init__(self, make_listing: MakeListing) -> None:
        self._make_listing = make_listing
        self._entries: LRUCache[_Key, _Cached] = LRUCache(limits.CACHE_BYTES, lambda entry: entry.weight)
        # One long list at a time bounds the memory. Short ones don't wait behind it.
        self._for_short, self._for_long = ThreadPoolExecutor(1, "trim"), ThreadPoolExecutor(1, "trim-long")

    def known(self) -> list[bytes]:
        return [key[0] for key in self._entries]

    async def listing(self, original: bytes, settings: UpstreamSettings, context: ListContext) -> Listing:
        key = original, settings.list_choices, context
        entry = self._entries.get(key)
        if entry is None:
            worker = self._for_long if len(original) > _LONG_LIST_BYTES else self._for_short
            work = asyncio.wrap_future(worker.submit(self._make_listing, original, settings, context))
            entry = self._entries[key] = _Cached(limits.cache_weight(len(original)), work)
        return entry.listing.result() if entry.listing.done() else await asyncio.shield(entry.listing)
