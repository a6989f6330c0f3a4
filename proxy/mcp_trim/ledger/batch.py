"""What has happened since the last write, held in bounded memory."""

import time
from collections import Counter, defaultdict
from typing import NamedTuple

from mcp_trim.base.limits import MB
from mcp_trim.ledger.records import ListRecord, ReplyKind, SessionRecord
from mcp_trim.listing.result import Listing

ENTRIES = 20_000  # Sessions, lists, states and names of called tools. A repeated call takes no room.
LIST_BYTES = 128 * MB  # Of distinct lists, with all that was made from them.


def _size(listing: Listing) -> int:
    texts = listing.original, listing.served, listing.stripped, listing.changes
    return sum(map(len, texts)) + sum(len(tool.text) for tool in listing.definitions.values())


class Activity:
    """Of one session."""

    __slots__ = ("calls", "failures", "last_seen", "lists", "replies", "reply_bytes")

    def __init__(self) -> None:
        self.lists: list[ListRecord] = []
        self.calls: Counter[str] = Counter()
        self.replies: Counter[ReplyKind] = Counter()
        self.reply_bytes: Counter[ReplyKind] = Counter()
        self.failures = 0
        self.last_seen = 0.0


class State(NamedTuple):
    problem: str
    at: float


class Batch:
    """Each `add_` method says whether there was room."""

    def __init__(self) -> None:
        self.sessions: defaultdict[SessionRecord, Activity] = defaultdict(Activity)
        self.listings: set[Listing] = set()  # By identity: a repeated list is the same object.
        self.states: dict[tuple[str, str], State] = {}  # By upstream and client, as in the table.
        self.records = 0
        self._entries = 0
        self._list_bytes = 0

    def add_list(self, record: ListRecord) -> bool:
        is_new = record.listing not in self.listings
        if (is_new and self._list_bytes >= LIST_BYTES) or not self._take_room():
            return False
        if is_new:
            self.listings.add(record.listing)
            self._list_bytes += _size(record.listing)
        self._activity(record.session, record.at).lists.append(record)
        return True

    def add_call(self, session: SessionRecord, tool: str) -> bool:
        is_repeat = session in self.sessions and tool in self.sessions[session].calls
        if not (is_repeat or self._take_room()):
            return False
        self._activity(session, time.time()).calls[tool] += 1
        return True

    def add_failure(self, session: SessionRecord) -> bool:
        if not (session in self.sessions or self._take_room()):
            return False
        self._activity(session, time.time()).failures += 1
        return True

    def add_reply(self, session: SessionRecord, kind: ReplyKind, size: int) -> bool:
        if not (session in self.sessions or self._take_room()):
            return False
        activity = self._activity(session, time.time())
        activity.replies[kind] += 1
        activity.reply_bytes[kind] += size
        return True

    def add_state(self, key: tuple[str, str], state: State) -> bool:
        if not (key in self.states or self._take_room()):
            return False
        self.records += 1
        self.states[key] = state
        return True

    def _take_room(self) -> bool:
        if self._entries >= ENTRIES:
            return False
        self._entries += 1
        return True

    def _activity(self, session: SessionRecord, now: float) -> Activity:
        self.records += 1
        activity = self.sessions[session]
        activity.last_seen = now
        return activity
