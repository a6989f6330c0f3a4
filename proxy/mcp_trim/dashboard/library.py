"""Keeps the lists that were last looked at, and works out their advice without making a page wait."""

import sqlite3
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import LRUCache

from mcp_trim.base.limits import MB
from mcp_trim.base.logs import fault, log
from mcp_trim.ledger import lists
from mcp_trim.ledger.reads import Session
from mcp_trim.ledger.stored_list import StoredList

if TYPE_CHECKING:
    from mcp_trim.dashboard.advice import Advice

_KEPT_BYTES = 2 * MB  # As JSON. Parsed, a list takes some twenty times as much.
_KEPT_ADVICE = 16
_QUICK_BYTES = 40_000  # The advice for a list of this size is worth waiting for.


@dataclass
class Outcome:
    advice: "Advice | None" = None
    failed: bool = False

    def work_out(self, listed: StoredList) -> None:
        try:
            from mcp_trim.dashboard.advice import advise  # Only this page needs the audit's checks.

            self.advice = advise(listed)
        except Exception as error:  # The savings are still worth showing.
            log.warning("advice_failed", fault=fault(error))
            self.failed = True


def _weight(listed: StoredList) -> int:
    return min(max(listed.bytes_before, _QUICK_BYTES), _KEPT_BYTES)


class Library:
    def __init__(self) -> None:
        self.finished = 0  # Pieces of work. After each, open pages are made anew.
        self._started = 0
        self._lists: LRUCache[tuple[str, ...], StoredList] = LRUCache(_KEPT_BYTES, _weight)
        self._outcomes: LRUCache[tuple[str, ...], Outcome] = LRUCache(_KEPT_ADVICE)
        self._wanted: StoredList | None = None

    def latest_list(self, db: sqlite3.Connection, session: Session) -> StoredList:
        key = lists.digests(db, session.list_ids)
        if key not in self._lists:
            self._lists[key] = StoredList(key, [lists.page(db, page) for page in session.list_ids])
        return self._lists[key]

    def advice(self, listed: StoredList) -> Outcome:
        """For a large list it is empty at first."""
        if listed.key not in self._outcomes:
            if listed.bytes_before > _QUICK_BYTES:
                self._wanted = listed
                return Outcome()
            self._outcomes.setdefault(listed.key, Outcome()).work_out(listed)
        outcome = self._outcomes[listed.key]
        return Outcome(outcome.advice, outcome.failed)  # A copy, which stays as it is while a page is made.

    def start_wanted_work(self) -> None:
        """Once the page is made, so as not to slow it. With the worker busy, the page will ask again."""
        listed, self._wanted = self._wanted, None
        if listed is None or self._started > self.finished:
            return
        outcome = self._outcomes[listed.key] = Outcome()

        def work() -> None:
            outcome.work_out(listed)
            self.finished += 1

        self._started += 1
        threading.Thread(target=work, name="advice", daemon=True).start()
