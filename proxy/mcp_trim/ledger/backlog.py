"""Takes records on the request path, and holds them in bounded memory until they are written."""

import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_trim.base.limits import MB
from mcp_trim.clients import OWN_CLIENT
from mcp_trim.ledger.records import UNKNOWN_CLIENT, HealthCheck, ListRecord, ReplyKind, SessionRecord
from mcp_trim.listing.result import Listing

ENTRIES = 20_000  # Sessions, lists, states and names of called tools. A repeated call takes no room.
LIST_BYTES = 128 * MB  # Of distinct lists, with all that was made from them.
_SAME_STATE_SECONDS = 20  # A state that hasn't changed is written no more often.
_STATES = 1_000  # Remembered for that. Each new name of an upstream or a client adds one.


@dataclass
class Activity:
    """Of one session."""

    lists: list[ListRecord] = field(default_factory=list)
    calls: Counter[str] = field(default_factory=Counter)
    replies: Counter[ReplyKind] = field(default_factory=Counter)
    reply_bytes: Counter[ReplyKind] = field(default_factory=Counter)
    failures: int = 0
    last_seen: float = 0


class PendingState(NamedTuple):
    problem: str
    at: float


class Batch:
    """What is written in one transaction."""

    def __init__(self) -> None:
        self.sessions: defaultdict[SessionRecord, Activity] = defaultdict(Activity)
        self.listings: set[Listing] = set()  # By identity: a repeated list is the same object.
        self.states: dict[tuple[str, str, HealthCheck], PendingState] = {}  # By upstream, client and check.
        self.records = self.entries = self.list_bytes = 0


def _size(listing: Listing) -> int:
    texts = listing.original, listing.served, listing.stripped, listing.changes
    return sum(map(len, texts)) + sum(len(tool.text) for tool in listing.definitions.values())


class Backlog:
    def __init__(self) -> None:
        self.dropped = 0  # Records that found no room.
        self._batch = Batch()
        self._has_work = threading.Event()
        self._lock = threading.Lock()
        self._last_states: dict[tuple[str, str, HealthCheck], PendingState] = {}

    def record_list(self, record: ListRecord) -> None:
        if record.session.client == OWN_CLIENT:
            return
        with self._lock:
            batch, listing = self._batch, record.listing
            is_new = listing not in batch.listings
            if is_new and batch.list_bytes >= LIST_BYTES:
                self.dropped += 1
            elif self._admit(is_repeat=False):
                batch.listings.add(listing)
                batch.list_bytes += _size(listing) if is_new else 0
                self._activity(record.session, record.at).lists.append(record)

    def record_call(self, session: SessionRecord, tool: str) -> None:
        with self._lock:
            sessions = self._batch.sessions
            if self._admit(is_repeat=session in sessions and tool in sessions[session].calls):
                self._activity(session, time.time()).calls[tool] += 1

    def record_failure(self, session: SessionRecord) -> None:
        with self._lock:
            if self._admit(is_repeat=session in self._batch.sessions):
                self._activity(session, time.time()).failures += 1

    def record_reply(self, session: SessionRecord, kind: ReplyKind, size: int) -> None:
        with self._lock:
            if self._admit(is_repeat=session in self._batch.sessions):
                activity = self._activity(session, time.time())
                activity.replies[kind] += 1
                activity.reply_bytes[kind] += size

    def record_state(self, session: SessionRecord, check: HealthCheck, problem: str) -> None:
        """What `doctor` or a nameless caller finds is filed under no client, until any client tries."""
        client = UNKNOWN_CLIENT if session.client == OWN_CLIENT or session.is_guessed else session.client
        key, now = (session.upstream, client, check), time.time()
        last = self._last_states.get(key)
        if last and last.problem == problem and 0 <= now - last.at < _SAME_STATE_SECONDS:
            return
        with self._lock:
            if len(self._last_states) >= _STATES:
                self._last_states.clear()
            if self._admit(is_repeat=key in self._batch.states):
                self._last_states[key] = self._batch.states[key] = PendingState(problem, now)

    def take(self) -> Batch:
        with self._lock:
            batch, self._batch = self._batch, Batch()
        return batch

    def _admit(self, is_repeat: bool) -> bool:
        """Counts one more record, as waiting or as dropped, and says whether there is room for it."""
        if not is_repeat:
            if self._batch.entries >= ENTRIES:
                self.dropped += 1
                return False
            self._batch.entries += 1
            self._has_work.set()
        self._batch.records += 1
        return True

    def _activity(self, session: SessionRecord, now: float) -> Activity:
        activity = self._batch.sessions[session]
        activity.last_seen = now
        return activity
