"""Which catalogue each caller has, and when to ask for it again."""

import asyncio
import hashlib
import math
import time
from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.base.logs import log
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.pipeline.channel import Channel, NoAnswerError
from mcp_trim.pipeline.pages import NoListError, seconds_fresh, whole_list
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.paging import Page

FRESH_SECONDS = 300  # At most, since `list_changed` may never come.
RECHECK_SECONDS = 2  # Between the fetches that bad calls can cause.
PATIENCE_SECONDS = 5  # For a call that can go on without a catalogue.
BACK_OFF_SECONDS = 30  # Before such a call asks again, after a failure.

_Content = tuple[bytes, str]  # A list's digest, and the settings that it was read with.


class Caller:
    """One request's view of who is asking. Two callers with different keys never share what they got."""

    def __init__(self, channel: Channel, request: Message, body_size: int) -> None:
        self.channel = channel
        self.meta = member(request, "params", "_meta")
        self.body_size = body_size
        self.key = channel.session.record.id, channel.credentials()
        self.arrived = time.monotonic()


class Fetched(NamedTuple):
    whole: Page
    catalogue: Catalogue


class _Fetch(NamedTuple):
    task: asyncio.Task[Fetched]
    started: float


@dataclass
class _Known:
    """What one caller last got. It names its catalogue and doesn't hold it, so that memory has one bound."""

    settings: UpstreamSettings
    changes: int
    content: _Content | None = None
    seconds_fresh: float = FRESH_SECONDS
    fetched: float = -math.inf
    rechecked: float = -math.inf
    failed: float = -math.inf
    pending: _Fetch | None = None


class Catalogues:
    def __init__(self, workers: Executor) -> None:
        self._workers = workers
        self._callers: LRUCache[object, _Known] = LRUCache(limits.SESSIONS)
        self._shared: LRUCache[_Content, Catalogue] = LRUCache(limits.CACHE_BYTES, _weight)
        self._changes: Counter[str] = Counter()

    def changed(self, upstream: str) -> None:
        """For all its callers, since those with no open stream aren't told."""
        self._changes[upstream] += 1

    def forget(self, caller: Caller) -> None:
        self._callers.pop(caller.key, None)

    async def fetch(self, caller: Caller) -> Fetched:
        """From the upstream, now. Raises NoAnswerError."""
        return await asyncio.shield(self._pending(caller).task)

    async def for_search(self, caller: Caller) -> Catalogue:
        """Raises NoAnswerError."""
        return self._held(caller, self._known(caller).seconds_fresh) or (await self.fetch(caller)).catalogue

    async def for_call(self, caller: Caller, *, patient: bool) -> Catalogue | None:
        """Many servers send a `ttlMs` of 0. A list before each call would double their work for nothing:
        the upstream judges what passes, and what is refused is `rechecked` first."""
        held = self._held(caller, self._known(caller).seconds_fresh or FRESH_SECONDS)
        return held or await self._if_available(caller, patient)

    async def rechecked(self, caller: Caller, *, patient: bool) -> Catalogue | None:
        """New enough to refuse a call by."""
        known = self._known(caller)
        if max(known.fetched, known.rechecked + RECHECK_SECONDS) > caller.arrived:
            return await self.for_call(caller, patient=patient)
        known.rechecked, known.content = time.monotonic(), None
        return await self._if_available(caller, patient)

    def _known(self, caller: Caller) -> _Known:
        settings, changes = caller.channel.settings, self._changes[caller.channel.session.record.upstream]
        known = self._callers.get(caller.key)
        # Other settings may hold other credentials. A fetch that is under way ends in the entry that goes.
        if known is None or known.settings is not settings or known.changes != changes:
            known = self._callers[caller.key] = _Known(settings, changes)
        return known

    def _held(self, caller: Caller, seconds: float) -> Catalogue | None:
        known = self._known(caller)
        fresh = known.fetched + seconds > caller.arrived
        return self._shared.get(known.content) if known.content and fresh else None

    async def _if_available(self, caller: Caller, patient: bool) -> Catalogue | None:
        if not patient and time.monotonic() < self._known(caller).failed + BACK_OFF_SECONDS:
            return None
        task, started = self._pending(caller)
        await asyncio.wait([task], timeout=None if patient else started + PATIENCE_SECONDS - time.monotonic())
        return task.result().catalogue if task.done() and not task.exception() else None

    def _pending(self, caller: Caller) -> _Fetch:
        """Calls that arrive together wait for one fetch, which outlives any that is cancelled."""
        known = self._known(caller)
        if known.pending is None:
            known.pending = _Fetch(asyncio.create_task(self._load(caller, known)), time.monotonic())
            known.pending.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return known.pending

    async def _load(self, caller: Caller, known: _Known) -> Fetched:
        try:
            whole = await whole_list(caller.channel, caller.meta)
            content = hashlib.sha256(whole.array).digest(), known.settings.list_choices
            catalogue = self._shared.get(content) or await self._read(whole.array, known.settings)
        except NoAnswerError as error:
            known.failed = time.monotonic()
            # What an upstream says in an error may quote a credential.
            reason = "the upstream gave no usable list" if isinstance(error, NoListError) else str(error)
            log.warning(
                "catalogue_unavailable", upstream=caller.channel.session.record.upstream, reason=reason
            )
            raise
        finally:
            known.pending = None
        catalogue = self._shared.setdefault(content, catalogue)
        known.content, known.fetched, known.failed = content, time.monotonic(), -math.inf
        known.seconds_fresh = min(FRESH_SECONDS, math.inf if (ttl := seconds_fresh(whole)) is None else ttl)
        return Fetched(whole, catalogue)

    async def _read(self, array: bytes, settings: UpstreamSettings) -> Catalogue:
        try:
            return await asyncio.wrap_future(self._workers.submit(Catalogue, array, settings))
        except ValueError as error:
            raise NoListError(f"its list can't be read: {error}") from None


def _weight(catalogue: Catalogue) -> int:
    return limits.cache_weight(catalogue.size)
