"""Keeps a caller's list up to date for the steps, and asks the upstream only when it has to."""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.base.logs import log
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.cache import ListCache
from mcp_trim.listing.result import Listing, list_context
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.channel import NoAnswerError, on_event_loop
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.tool_list import FRESH_SECONDS, Pages, ToolList
from mcp_trim.pipeline.whole_list import NoListError, ask_for_pages
from mcp_trim.protocol.paging import Page, as_one_page, joined

RECHECK_SECONDS = 2  # Between the fetches that bad calls can cause.
PATIENCE_SECONDS = 5  # For a call that can go on without a new list.
BACK_OFF_SECONDS = 30  # Before such a call asks again, after a failure.

_Result = TypeVar("_Result")


class NewList(NamedTuple):
    pages: Pages
    listings: list[Listing]  # Held here, since the cache may drop them.
    result: dict[str, Any]  # Without its tools, as if they were all on one page.


class ListFetcher:
    """Two callers never share what they got, unless each was sent the same bytes."""

    def __init__(self, listings: ListCache) -> None:
        self._listings = listings
        self._workers = ThreadPoolExecutor(4, "search")
        self._catalogues: LRUCache[object, Catalogue] = LRUCache(limits.CACHE_BYTES, lambda each: each.weight)
        self._changed: dict[str, float] = {}

    async def in_thread(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        """For a catalogue's slow methods."""
        await on_event_loop()
        return await asyncio.wrap_future(self._workers.submit(work, *arguments))

    def changed(self, upstream: str) -> None:
        """For all its callers, since those with no open stream aren't told."""
        self._changed[upstream] = time.perf_counter()

    def current(self, tools: ToolList, request: Request) -> Pages:
        """Its latest pages, or empty ones if the upstream has said since that its list has changed."""
        pages, upstream = tools.latest, request.channel.session.record.upstream
        return pages if pages.at > self._changed.get(upstream, -math.inf) else Pages()

    async def listings(
        self, arrays: Iterable[bytes], settings: UpstreamSettings, request: Request
    ) -> list[Listing]:
        """Each page as the client would get it. Raises ValueError if one can't be read."""
        await on_event_loop()
        session, made = request.channel.session, list[Listing]()
        for array in arrays:
            details_tool = made[0].details_tool if made else ""
            context = list_context(settings, not made, details_tool, session.server, *session.taken)
            made.append(await self._listings.listing(array, settings, context))
        return made

    async def fetch(self, request: Request) -> NewList:
        """From the upstream, now. Raises NoAnswerError."""
        await on_event_loop()
        tools = request.tools
        if isinstance(failure := tools.failure, NoAnswerError) and tools.failed > request.arrived:
            raise NoAnswerError(str(failure), failure.refusal)  # An earlier step has just tried.
        return await asyncio.shield(self._pending(request)[0])

    async def required(self, request: Request) -> Catalogue:
        """For a call that can't go on without one. Raises NoAnswerError."""
        if held := await self._held(request, request.tools.latest.seconds_fresh):
            return held
        new = await self.fetch(request)
        return await self._catalogue(request, new.pages, new.listings)

    async def for_call(self, request: Request, *, patient: bool) -> Catalogue | None:
        """None if the upstream gives no list or, unless the call is `patient`, is slow to.

        A `ttlMs` of 0, which many servers send, is ignored: a list before each call would double their work.
        """
        held = await self._held(request, request.tools.latest.seconds_fresh or FRESH_SECONDS)
        return held or await self._if_available(request, patient)

    async def rechecked(self, request: Request, *, patient: bool) -> Catalogue | None:
        """New enough to refuse a call by."""
        await on_event_loop()
        tools = request.tools
        if max(tools.latest.at, tools.rechecked + RECHECK_SECONDS) > request.arrived:
            return await self.for_call(request, patient=patient)
        tools.rechecked, tools.fetched = time.perf_counter(), Pages(at=-math.inf)
        return await self._if_available(request, patient)

    async def _held(self, request: Request, seconds: float) -> Catalogue | None:
        """Of the list at hand, if that is whole, unchanged and at most this old."""
        await on_event_loop()
        pages = self.current(request.tools, request)
        is_whole = pages.complete and pages.settings is request.channel.session.settings
        if not (is_whole and pages.at + seconds > request.arrived):
            return None
        if catalogue := self._catalogues.get(pages.catalogue_key):
            return catalogue
        return await self._catalogue(request, pages, listings) if (listings := pages.listings()) else None

    async def _catalogue(self, request: Request, pages: Pages, listings: list[Listing]) -> Catalogue:
        array, tools = joined(listing.original for listing in listings), request.tools
        settings = request.channel.session.settings
        key = pages.catalogue_key = hashlib.sha256(array).digest(), settings.list_choices
        catalogue = self._catalogues.get(key) or await self.in_thread(Catalogue, array, settings)
        # Evict the caller's last catalogue: a list that holds a timestamp never repeats.
        if tools.catalogue_key != key:
            self._catalogues.pop(tools.catalogue_key, None)
        tools.catalogue_key = key
        return self._catalogues.setdefault(key, catalogue)

    async def _if_available(self, request: Request, patient: bool) -> Catalogue | None:
        failed = request.tools.failed
        if failed > request.arrived or (not patient and time.perf_counter() < failed + BACK_OFF_SECONDS):
            return None
        task, started = self._pending(request)
        await asyncio.wait(
            [task], timeout=None if patient else started + PATIENCE_SECONDS - time.perf_counter()
        )
        if not task.done() or task.exception():
            return None
        return await self._catalogue(request, task.result().pages, task.result().listings)

    def _pending(self, request: Request) -> tuple[asyncio.Task[NewList], float]:
        """Calls that arrive together wait for one fetch, which outlives any that is cancelled."""
        tools = request.tools
        if tools.pending is None:
            tools.pending = asyncio.create_task(self._load(request)), time.perf_counter()
            tools.pending[0].add_done_callback(lambda task: task.cancelled() or task.exception())
        return tools.pending

    async def _load(self, request: Request) -> NewList:
        tools, session = request.tools, request.channel.session
        pages, given = Pages(session.settings, from_start=True), tools.given
        # The answer to the client's own tools/list is made with the current settings.
        settings = tools.settings if request.is_call else session.settings
        try:
            sent = await self._sent_pages(request)
            whole = as_one_page(sent)
            arrays = [whole.array] if settings.serves_on_demand else [page.array for page in sent]
            try:
                listings = await self.listings(arrays, settings, request)
            except ValueError as error:
                raise NoListError(f"its list can't be read: {error}") from None
        except NoAnswerError as error:
            tools.failed, tools.failure = time.perf_counter(), NoAnswerError(str(error), error.refusal)
            # What an upstream says in an error may quote a credential.
            reason = "the upstream gave no usable list" if isinstance(error, NoListError) else str(error)
            log.warning("catalogue_unavailable", upstream=session.record.upstream, reason=reason)
            raise
        finally:
            tools.pending = None
        for listing in listings:
            pages.add(listing, whole.result)
        if tools.given is given:  # Or else the client has been given a newer one meanwhile.
            tools.fetched, tools.failed = pages, -math.inf
        return NewList(pages, listings, whole.result)

    async def _sent_pages(self, request: Request) -> list[Page]:
        """For a call, the pages that the client got stand in if the upstream won't give us its list."""
        given = request.tools.given
        is_theirs = request.is_call and request.channel.session.settings.is_same_server(given.settings)
        stand_in = [Page(listing.original, {}) for listing in given.listings() if is_theirs]
        try:
            async with asyncio.timeout(PATIENCE_SECONDS if stand_in else None):
                return await ask_for_pages(request)
        except (NoAnswerError, TimeoutError) as error:
            if not stand_in or getattr(error, "refusal", None):
                raise
            return stand_in
