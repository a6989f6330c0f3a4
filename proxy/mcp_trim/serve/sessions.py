"""Finds the session that an HTTP request belongs to."""

import time
from collections.abc import Hashable

from aiohttp import web
from cachetools import LRUCache

from mcp_trim.base import limits
from mcp_trim.base.errors import label
from mcp_trim.ledger.records import SessionRecord, Transport
from mcp_trim.pipeline.session import Session
from mcp_trim.protocol.jsonrpc import Message, member
from mcp_trim.protocol.revisions import CLIENT_INFO


def new_session(request: web.Request, upstream: str, transport: Transport) -> Session:
    """Until the client names itself, it goes by the first word of its User-Agent."""
    client, _, version = label(request.headers.get("User-Agent")).partition(" ")[0].partition("/")
    revision = label(request.headers.get("MCP-Protocol-Version"))
    return Session(SessionRecord(upstream, transport, client or "unknown", version, revision))


class Sessions:
    """With no session id, a session is one caller's requests up to its next `initialize` or long pause."""

    def __init__(self) -> None:
        self._table: LRUCache[Hashable, Session] = LRUCache(limits.SESSIONS)

    def find(self, request: web.Request, upstream: str, messages: list[Message]) -> Session:
        headers, now = request.headers, time.monotonic()
        first = messages[0] if messages else {}
        caller: Hashable = headers.get("Mcp-Session-Id")
        has_id = bool(caller)
        if not has_id:
            name = label(member(first, "params", "_meta", CLIENT_INFO, "name"))
            caller = request.remote, name, headers.get("User-Agent"), headers.get("Authorization")
        key = upstream, hash(caller)  # Only a number is kept, whatever the size of the headers.
        session = None if first.get("method") == "initialize" else self._table.get(key)
        if session is None or (not has_id and now - session.last_seen > limits.SESSION_IDLE_SECONDS):
            session = self._table[key] = new_session(request, upstream, "streamable-http")
        session.last_seen, session.anonymous = now, not has_id
        return session

    def name(self, session: Session, session_id: str) -> None:
        """The upstream has given the session an id."""
        self._table[session.record.upstream, hash(session_id)] = session
