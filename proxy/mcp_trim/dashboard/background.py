"""Works out what is slow without making a page wait, and keeps the results."""

import pickle
import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from mcp_trim.base.limits import MB, cache_weight
from mcp_trim.base.logs import fault, log

_Value = TypeVar("_Value")
_QUICK_BYTES = 40_000  # Work on lists of this size is worth waiting for.
_KEPT_BYTES = 16 * MB


class Outcome(NamedTuple, Generic[_Value]):
    value: _Value | None = None  # None if the work is pending, or has failed.
    pending: bool = False
    revision: Hashable = None


def _weight(outcome: Outcome[Any]) -> int:
    """A result that is too large still has to fit, with room beside it for the rest of its page."""
    return cache_weight(len(pickle.dumps(outcome)), _KEPT_BYTES * 3 // 4, most=300)


class Background:
    def __init__(self) -> None:
        self.finished = 0  # Pieces of work. After each, open pages are made anew.
        self.wanted: list[Callable[[], object]] = []  # By the page that is being made, and not ready.
        self._lock = threading.Lock()
        self._kept: LRUCache[Hashable, Outcome[Any]] = LRUCache(_KEPT_BYTES, _weight)
        self._worker: threading.Thread | None = None
        self._inline_bytes = 0

    def outcome(
        self, key: Hashable, size: int, work: Callable[[], _Value], revision: Hashable = None
    ) -> Outcome[_Value]:
        """`size` is that of the lists to be worked on. An old revision serves until the new is ready."""
        with self._lock:
            kept = self._kept.get(key)
        if kept and kept.revision == revision:
            return kept
        if self._inline_bytes + size <= _QUICK_BYTES:
            self._inline_bytes += size
            return self._do(key, work, revision)
        self.wanted.append(partial(self._do, key, work, revision))
        return kept or Outcome(pending=True)

    def start_wanted_work(self) -> None:
        """Once the page is made, so as not to slow it. With the worker busy, the page will ask again."""
        jobs, self.wanted, self._inline_bytes = self.wanted, [], 0
        if jobs and not (self._worker and self._worker.is_alive()):
            self._worker = threading.Thread(target=self._work, args=[jobs], name="previews", daemon=True)
            self._worker.start()

    def _work(self, jobs: list[Callable[[], object]]) -> None:
        for job in jobs:
            job()
            self.finished += 1

    def _do(self, key: Hashable, work: Callable[[], _Value], revision: Hashable) -> Outcome[_Value]:
        try:
            outcome = Outcome(work(), revision=revision)
        except Exception as error:  # The rest of the page is still worth showing.
            log.warning("page_work_failed", fault=fault(error))
            outcome = Outcome(revision=revision)
        with self._lock:
            self._kept[key] = outcome
        return outcome
