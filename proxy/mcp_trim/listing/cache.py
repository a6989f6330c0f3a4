"""Trims each distinct list once, away from the event loop."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.result import Listing


class _Entry(NamedTuple):
    weight: int
    listing: asyncio.Future[Listing]  # Clients that ask at the same time wait for one piece of work.


class ListCache:
    """Keyed by the array's own bytes, so a client only ever gets back what its upstream just sent it."""

    def __init__(self) -> None:
        self._entries: LRUCache[tuple[bytes, str], _Entry] = LRUCache(limits.CACHE_BYTES, lambda e: e.weight)
        self._worker = ThreadPoolExecutor(1, "trim")

    def known(self) -> list[bytes]:
        return [original for original, _ in self._entries]

    async def listing(self, original: bytes, settings: UpstreamSettings) -> Listing:
        key = original, settings.list_choices
        entry = self._entries.get(key)
        if entry is None:
            work = asyncio.wrap_future(self._worker.submit(make_listing, original, settings))
            entry = self._entries[key] = _Entry(limits.cache_weight(len(original)), work)
        return await asyncio.shield(entry.listing)
