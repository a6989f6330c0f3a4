"""Keeps the lists that were last looked at, and works out their advice without making a page wait."""

import sqlite3
import threading
from dataclasses import dataclass

from cachetools import LRUCache

from mcp_trim.dashboard.advice import Advice, advise
from mcp_trim.dashboard.whole_list import WholeList
from mcp_trim.ledger import lists
from mcp_trim.ledger.reads import Session
from mcp_trim.limits import MB
from mcp_trim.logs import fault, log

_KEPT_BYTES = 4 * MB  # As JSON. Parsed, a list takes some twenty times as much.
_QUICK_BYTES = 40_000  # The advice for a list of this size is worth waiting for.


@dataclass
class Entry:
    listed: WholeList
    advice: Advice | None = None
    failed: bool = False
    started: bool = False


def _weight(entry: Entry) -> int:
    return min(max(entry.listed.bytes_before, _QUICK_BYTES), _KEPT_BYTES)


class Library:
    def __init__(self) -> None:
        self.finished = 0  # Pieces of advice. Each may change a page.
        self._entries: LRUCache[tuple[str, ...], Entry] = LRUCache(_KEPT_BYTES, _weight)
        self._waiting: Entry | None = None
        self._worker = threading.Thread()

    def entry(self, db: sqlite3.Connection, session: Session) -> Entry:
        """For the session's latest list."""
        key = lists.digests(db, session)
        if key not in self._entries:
            self._entries[key] = Entry(WholeList([lists.page(db, page) for page in session.list_ids]))
        return self._entries[key]

    def want_advice(self, entry: Entry) -> None:
        if entry.started:
            return
        if entry.listed.bytes_before <= _QUICK_BYTES:
            entry.started = True
            self._advise(entry)
        else:
            self._waiting = entry

    def start_waiting_work(self) -> None:
        """One list at a time. A page that has to wait its turn asks again when the one before is finished."""
        if self._waiting and not self._worker.is_alive():
            entry, self._waiting = self._waiting, None
            entry.started = True
            self._worker = threading.Thread(
                target=self._advise_later, args=[entry], name="advice", daemon=True
            )
            self._worker.start()

    def _advise_later(self, entry: Entry) -> None:
        self._advise(entry)
        self.finished += 1

    def _advise(self, entry: Entry) -> None:
        try:
            entry.advice = advise(entry.listed)
        except Exception as error:  # The savings are still worth showing.
            log.warning("advice_failed", fault=fault(error))
            entry.failed = True
