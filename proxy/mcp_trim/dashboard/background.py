"""Works out what is slow without making a page wait, and keeps the results."""

import pickle
import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from mcp_trim.base.limits import MB
from mcp_trim.base.logs import fault, log

_Value = TypeVar("_Value")
_QUICK_BYTES = 40_000  # Work on lists of this size is worth waiting for.
_KEPT_BYTES = 16 * MB


class Outcome(NamedTuple, Generic[_Value]):
    value: _Value | None = None
    failed: bool = False

    @property
    def pending(self) -> bool:
        return self.value is None and not self.failed


class _Job(NamedTuple):
    key: Hashable
    work: Callable[[], Any]
    revision: Hashable


class _Kept(NamedTuple):
    outcome: Outcome[Any]
    size: int
    revision: Hashable


def _weight(key: Hashable, outcome: Outcome[Any]) -> int:
    """A result that is too large still has to fit, with room beside it for the rest of its page."""
    return min(max(len(pickle.dumps((key, outcome))), _KEPT_BYTES // 400), _KEPT_BYTES * 3 // 4)


class Background:
    def __init__(self) -> None:
        self.finished = 0  # Pieces of work. After each, open pages are made anew.
        self._lock = threading.Lock()
        self._kept: LRUCache[Hashable, _Kept] = LRUCache(_KEPT_BYTES, lambda kept: kept.size)
        self._wanted: list[_Job] = []
        self._worker: threading.Thread | None = None
        self._inline_bytes = 0

    @property
    def is_behind(self) -> bool:
        """Whether the page that is being made asked for something that isn't ready."""
        return bool(self._wanted)

    def outcome(
        self, key: Hashable, size: int, work: Callable[[], _Value], revision: Hashable = None
    ) -> Outcome[_Value]:
        """`size` is that of the lists to be worked on. An old revision serves until the new is ready."""
        job = _Job(key, work, revision)
        with self._lock:
            kept = self._kept.get(key)
        if kept and kept.revision == revision:
            return kept.outcome
        if self._inline_bytes + size <= _QUICK_BYTES:
            self._inline_bytes += size
            return self._do(job)
        self._wanted.append(job)
        return kept.outcome if kept else Outcome()

    def start_wanted_work(self) -> None:
        """Once the page is made, so as not to slow it. With the worker busy, the page will ask again."""
        jobs, self._wanted, self._inline_bytes = self._wanted, [], 0
        if jobs and not (self._worker and self._worker.is_alive()):
            self._worker = threading.Thread(
                target=self._work, args=[jobs], name="dashboard-work", daemon=True
            )
            self._worker.start()

    def _work(self, jobs: list[_Job]) -> None:
        for job in jobs:
            self._do(job)
            self.finished += 1

    def _do(self, job: _Job) -> Outcome[Any]:
        try:
            outcome = Outcome(job.work())
            size = _weight(job.key, outcome)
        except Exception as error:  # The rest of the page is still worth showing.
            log.warning("page_work_failed", fault=fault(error))
            outcome = Outcome(failed=True)
            size = _weight(job.key, outcome)
        with self._lock:
            self._kept[job.key] = _Kept(outcome, size, job.revision)
        return outcome
