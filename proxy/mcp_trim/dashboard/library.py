"""Keeps the lists that were last looked at, taken apart."""

import sqlite3
from collections.abc import Callable, Hashable, Sequence

from cachetools import LRUCache

from mcp_trim.base.limits import MB
from mcp_trim.ledger import lists
from mcp_trim.ledger.reads import Session
from mcp_trim.ledger.stored_list import StoredList
from mcp_trim.protocol.clients import View

_KEPT_BYTES = 12 * MB  # As JSON. Parsed, that takes about four times as much.


def _weight(listed: StoredList) -> int:
    """At most a hundred fit, and any one does."""
    size = sum(len(text) for page in listed.pages for text in page)
    return min(max(size, _KEPT_BYTES // 100), _KEPT_BYTES)


class Library:
    def __init__(self) -> None:
        self._lists: LRUCache[Hashable, StoredList] = LRUCache(_KEPT_BYTES, _weight)

    def get(self, key: Hashable, view: View, pages: Callable[[], Sequence[lists.Page]]) -> StoredList:
        if (key, view) not in self._lists:
            self._lists[key, view] = StoredList((key, view), pages(), view)
        return self._lists[key, view]

    def latest_list(self, db: sqlite3.Connection, session: Session) -> StoredList:
        key, view = lists.digests(db, session.list_ids), session.view
        return self.get(key, view, lambda: lists.pages(db, session.list_ids))
