"""Finds the session that an HTTP request belongs to."""

import hashlib
import time
from collections.abc import Hashable, Iterable
from weakref import WeakValueDictionary

from aiohttp import web
from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.base.errors import label
from mcp_trim.ledger.records import UNKNOWN_CLIENT, SessionRecord
from mcp_trim.net.link import Link
from mcp_trim.pipeline.session import Session
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import CLIENT_INFO


def _caller(upstream: str, *marks: str | None) -> str:
    """Fit for the ledger: a session id can't be had back from it."""
    return hashlib.sha256(ascii([upstream, *marks]).encode()).hexdigest()[:20]


class Sessions:
    """With no session id, a session is one caller's requests up to its next `initialize` or long pause.

    A client names itself only once. So a session that begins in mid-conversation, after such a pause or a
    restart of the proxy, takes its client from that caller's session before.
    """

    def __init__(self, earlier: Iterable[SessionRecord]) -> None:
        # A session stays in the table while it has a request or a stream open, or is among the recent ones.
        self._table: WeakValueDictionary[Hashable, Session] = WeakValueDictionary()
        self._recent: dict[Session, None] = {}  # Oldest first. An LRUCache would cost each call 1% more.
        self._by_caller: LRUCache[str, SessionRecord] = LRUCache(limits.SESSIONS)
        for record in earlier:
            self.remember(record)

    def find(self, request: web.BaseRequest, link: Link, messages: list[Message]) -> Session:
        upstream, headers, now = link.name, request.headers, time.perf_counter()
        first = messages[0] if messages else {}
        session_id = headers.get("Mcp-Session-Id")
        marks: tuple[str | None, ...] = (session_id,)
        if not session_id:
            name = label(member(first, "params", "_meta", CLIENT_INFO, "name"))
            marks = request.remote, name, headers.get("User-Agent")
            # Two clients may look alike in all else, but each installed entry has an ID of its own.
            marks += tuple(request.path.rstrip("/").split("/")[3:])
        # Only a number is kept, whatever the size of the headers.
        key = upstream, hash(session_id or (marks, headers.get("Authorization")))
        is_greeting = first.get("method") == "initialize"
        session = None if is_greeting else self._table.get(key)
        if session is None or (not session_id and now - session.last_seen > limits.SESSION_IDLE_SECONDS):
            record = self._new_record(request, upstream, _caller(upstream, *marks), is_greeting)
            record.unnamed = not link.route
            session = self._table[key] = Session(record)
        session.last_seen, session.anonymous = now, not session_id
        self._recent.pop(session, None)
        if not (session_id and request.method == "DELETE"):
            self._recent[session] = None
        if len(self._recent) > limits.SESSIONS:
            del self._recent[next(iter(self._recent))]
        return session

    def name(self, session: Session, session_id: str) -> None:
        """The upstream has given the session an id."""
        record = session.record
        self._table[record.upstream, hash(session_id)] = session
        self._by_caller.pop(record.caller, None)
        record.caller = _caller(record.upstream, session_id)
        self.remember(record)

    def remember(self, record: SessionRecord) -> None:
        self._by_caller[record.caller] = record

    def _new_record(
        self, request: web.BaseRequest, upstream: str, caller: str, is_greeting: bool
    ) -> SessionRecord:
        if not is_greeting and (earlier := self._by_caller.get(caller)):
            record = earlier.followed_by("streamable-http")
        else:  # Until the client names itself, it goes by the first word of its User-Agent.
            client, _, version = label(request.headers.get("User-Agent")).partition(" ")[0].partition("/")
            revision = label(request.headers.get("MCP-Protocol-Version"))
            record = SessionRecord(upstream, "streamable-http", client or UNKNOWN_CLIENT, version, revision)
            record.is_guessed = True
        record.caller = caller
        self.remember(record)
        return record
