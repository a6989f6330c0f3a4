"""Which catalogue each caller has, and when to ask the upstream for it again."""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.base.logs import log
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.channel import NoAnswerError, on_event_loop
from mcp_trim.pipeline.request import Request
from mcp_trim.pipeline.session import GivenList
from mcp_trim.pipeline.whole_list import NoListError, ask_for_list, given_list
from mcp_trim.protocol.paging import Page, cache_hints

FRESH_SECONDS = 300  # At most, since `list_changed` may never come.
RECHECK_SECONDS = 2  # Between the fetches that bad calls can cause.
PATIENCE_SECONDS = 5  # For a call that can go on without a new catalogue.
BACK_OFF_SECONDS = 30  # Before such a call asks again, after a failure.

_Result = TypeVar("_Result")
_Content = tuple[bytes, str]  # A list's digest, and the settings that it was read with.


class Loaded(NamedTuple):
    whole: Page
    catalogue: Catalogue


class _Fetch(NamedTuple):
    task: asyncio.Task[Loaded]
    started: float


@dataclass
class _Known:
    """What one caller last got. It names its catalogue and doesn't hold it, so that memory has one bound."""

    settings: UpstreamSettings
    created: float
    content: _Content | None = None
    seconds_fresh: float = FRESH_SECONDS
    fetched: float = -math.inf
    rechecked: float = -math.inf
    failed: float = -math.inf
    failure: NoAnswerError | None = None
    pending: _Fetch | None = None


class CatalogueCache:
    """Two callers never share what they got, unless each was sent the same bytes."""

    def __init__(self) -> None:
        self._workers = ThreadPoolExecutor(4, "search")
        self._callers: LRUCache[object, _Known] = LRUCache(limits.SESSIONS)
        self._shared: LRUCache[_Content, Catalogue] = LRUCache(limits.CACHE_BYTES, lambda each: each.weight)
        self._last_read: LRUCache[object, _Content] = LRUCache(limits.SESSIONS)  # By caller.
        self._changed: dict[str, float] = {}

    async def in_thread(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        """For a catalogue's slow methods."""
        await on_event_loop()
        return await asyncio.wrap_future(self._workers.submit(work, *arguments))

    def changed(self, upstream: str) -> None:
        """For all its callers, since those with no open stream aren't told."""
        self._changed[upstream] = time.monotonic()

    def current_list(self, request: Request) -> GivenList | None:
        """The latest that the session was given, unless its tools have changed since."""
        given = request.channel.session.given
        return given if given and given.at > self._last_change(request) else None

    async def forget(self, request: Request) -> None:
        await on_event_loop()
        self._callers.pop(_key(request), None)

    async def fetch(self, request: Request) -> Loaded:
        """From the upstream, now. Raises NoAnswerError."""
        await on_event_loop()
        known = self._known(request)
        if known.failure and known.failed > request.arrived:  # An earlier step has just tried.
            raise NoAnswerError(str(known.failure), known.failure.refusal)
        return await asyncio.shield(self._pending(request, reuse=False).task)

    async def for_search(self, request: Request) -> Catalogue:
        """Raises NoAnswerError."""
        await on_event_loop()
        held = self._held(request, self._known(request).seconds_fresh)
        return held or (await self.fetch(request)).catalogue

    async def for_call(self, request: Request, *, patient: bool) -> Catalogue | None:
        """Many servers send a `ttlMs` of 0. A list before each call would double their work for nothing:
        the upstream judges what passes, and what is refused is `rechecked` first."""
        await on_event_loop()
        known = self._known(request)
        held = self._held(request, known.seconds_fresh or FRESH_SECONDS)
        return held or await self._if_available(request, patient, reuse=known.fetched == -math.inf)

    async def required(self, request: Request) -> Catalogue:
        """For a call that can't go on without one. Raises NoAnswerError."""
        return await self.for_call(request, patient=True) or (await self.fetch(request)).catalogue

    async def rechecked(self, request: Request, *, patient: bool) -> Catalogue | None:
        """New enough to refuse a call by."""
        await on_event_loop()
        known = self._known(request)
        if max(known.fetched, known.rechecked + RECHECK_SECONDS) > request.arrived:
            return await self.for_call(request, patient=patient)
        known.rechecked, known.content = time.monotonic(), None
        return await self._if_available(request, patient, reuse=False)

    def _last_change(self, request: Request) -> float:
        return self._changed.get(request.channel.session.record.upstream, -math.inf)

    def _known(self, request: Request) -> _Known:
        settings, known = request.channel.session.settings, self._callers.get(_key(request))
        # Other settings may hold other credentials. A fetch that is under way ends in the entry that goes.
        if known is None or known.settings is not settings or known.created < self._last_change(request):
            known = self._callers[_key(request)] = _Known(settings, time.monotonic())
        return known

    def _held(self, request: Request, seconds: float) -> Catalogue | None:
        known = self._known(request)
        fresh = known.fetched + seconds > request.arrived
        return self._shared.get(known.content) if known.content and fresh else None

    async def _if_available(self, request: Request, patient: bool, *, reuse: bool) -> Catalogue | None:
        failed = self._known(request).failed
        if failed > request.arrived or (not patient and time.monotonic() < failed + BACK_OFF_SECONDS):
            return None
        task, started = self._pending(request, reuse=reuse)
        await asyncio.wait([task], timeout=None if patient else started + PATIENCE_SECONDS - time.monotonic())
        return task.result().catalogue if task.done() and not task.exception() else None

    def _pending(self, request: Request, *, reuse: bool) -> _Fetch:
        """Calls that arrive together wait for one fetch, which outlives any that is cancelled."""
        known = self._known(request)
        if known.pending is None:
            known.pending = _Fetch(asyncio.create_task(self._load(request, known, reuse)), time.monotonic())
            known.pending.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return known.pending

    async def _load(self, request: Request, known: _Known, reuse: bool) -> Loaded:
        try:
            whole, fetched = await self._whole_list(request, reuse)
            content = hashlib.sha256(whole.array).digest(), known.settings.list_choices
            catalogue = self._shared.get(content) or await self._read(whole.array, known.settings)
        except NoAnswerError as error:
            known.failed, known.failure = time.monotonic(), NoAnswerError(str(error), error.refusal)
            # What an upstream says in an error may quote a credential.
            reason = "the upstream gave no usable list" if isinstance(error, NoListError) else str(error)
            upstream = request.channel.session.record.upstream
            log.warning("catalogue_unavailable", upstream=upstream, reason=reason)
            raise
        finally:
            known.pending = None
        # A list with the time in it never comes back, and with its index it takes ten times its size.
        if (before := self._last_read.get(_key(request), content)) != content:
            self._shared.pop(before, None)
        self._last_read[_key(request)] = content
        catalogue = self._shared.setdefault(content, catalogue)
        known.content, known.fetched, known.failed = content, fetched, -math.inf
        known.seconds_fresh = _seconds_fresh(whole)
        return Loaded(whole, catalogue)

    async def _whole_list(self, request: Request, reuse: bool) -> tuple[Page, float]:
        """With the time of its fetch. The list that the client got saves a request, or stands in for one."""
        given = _given_to(request)
        theirs = given and given_list(given)
        if reuse and given and theirs and given.complete:
            oldest = request.arrived - (_seconds_fresh(theirs) or FRESH_SECONDS)
            if given.at > max(oldest, self._last_change(request)):
                return theirs, given.at
        # The client's own tools/list must not be answered with an old one.
        stand_in = theirs if request.message["method"] == "tools/call" else None
        try:
            async with asyncio.timeout(PATIENCE_SECONDS if stand_in else None):
                return await ask_for_list(request), time.monotonic()
        except (NoAnswerError, TimeoutError) as error:
            if not stand_in or getattr(error, "refusal", None):
                raise
            return stand_in, time.monotonic()

    async def _read(self, array: bytes, settings: UpstreamSettings) -> Catalogue:
        try:
            return await self.in_thread(Catalogue, array, settings)
        except ValueError as error:
            raise NoListError(f"its list can't be read: {error}") from None


def _key(request: Request) -> tuple[str, bytes]:
    return request.channel.session.record.id, request.caller


def _given_to(request: Request) -> GivenList | None:
    session = request.channel.session
    given = session.given
    return given if given and given.caller == request.caller and given.settings is session.settings else None


def _seconds_fresh(whole: Page) -> float:
    milliseconds: float = cache_hints(whole.result).get("ttlMs", math.inf)
    return max(0, min(milliseconds, FRESH_SECONDS * 1000)) / 1000
