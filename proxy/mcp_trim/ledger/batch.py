"""What has happened since the last write, held in bounded memory."""

import time
from collections import Counter, defaultdict

from mcp_trim.base.limits import MB
from mcp_trim.ledger.records import ListRecord, SessionRecord
from mcp_trim.listing.result import Listing

ENTRIES = 20_000  # Sessions, lists and names of called tools. A repeated call takes no room.
LIST_BYTES = 64 * MB  # Of distinct lists.


class Activity:
    """Of one session."""

    __slots__ = ("calls", "failures", "last_seen", "lists")

    def __init__(self) -> None:
        self.lists: list[ListRecord] = []
        self.calls: Counter[str] = Counter()
        self.failures = 0
        self.last_seen = 0.0


class Batch:
    """Each `add_` method says whether there was room."""

    def __init__(self) -> None:
        self.sessions: defaultdict[SessionRecord, Activity] = defaultdict(Activity)
        self.listings: set[Listing] = set()  # By identity: a repeated list is the same object.
        self.records = 0
        self._entries = 0
        self._list_bytes = 0

    def add_list(self, record: ListRecord) -> bool:
        is_new = record.listing not in self.listings
        if self._entries >= ENTRIES or (is_new and self._list_bytes >= LIST_BYTES):
            return False
        if is_new:
            self.listings.add(record.listing)
            self._list_bytes += len(record.listing.original)
        self._entries += 1
        self._activity(record.session, record.at).lists.append(record)
        return True

    def add_call(self, session: SessionRecord, tool: str) -> bool:
        if session not in self.sessions or tool not in self.sessions[session].calls:
            if self._entries >= ENTRIES:
                return False
            self._entries += 1
        self._activity(session, time.time()).calls[tool] += 1
        return True

    def add_failure(self, session: SessionRecord) -> bool:
        if session not in self.sessions:
            if self._entries >= ENTRIES:
                return False
            self._entries += 1
        self._activity(session, time.time()).failures += 1
        return True

    def _activity(self, session: SessionRecord, now: float) -> Activity:
        self.records += 1
        activity = self.sessions[session]
        activity.last_seen = now
        return activity
