"""How each server did when it was last tried, as the pages say it."""

import sqlite3
import time
from typing import NamedTuple

from mcp_trim.ledger import reads
from mcp_trim.ledger.records import UNKNOWN_CLIENT
from mcp_trim.protocol.clients import client_called
from mcp_trim.serve.status import Status

_NEWS_SECONDS = 86400  # A wrapped server that has not been tried for longer may well have been removed.


class ServerState(NamedTuple):
    upstream: str
    word: str
    tone: str = ""  # "good" or "bad"
    checked: float = 0
    since: float = 0
    problem: str = ""
    client: str = ""  # The title of the client whose copy of a wrapped server this is.


def _shown(state: reads.State) -> ServerState:
    client = "" if state.client in ("", UNKNOWN_CLIENT) else client_called(state.client).title
    word, tone = ("Failing", "bad") if state.problem else ("Answered", "good")
    return ServerState(state.upstream, word, tone, state.checked, state.since, state.problem, client)


class States:
    def __init__(self, db: sqlite3.Connection, status: Status) -> None:
        self._status = status
        self._served: dict[str, ServerState] = {}
        self._wrapped: dict[tuple[str, str], ServerState] = {}  # The newest first.
        for state in reads.states(db):
            if state.client:
                self._wrapped.setdefault((state.upstream, _shown(state).client), _shown(state))
            else:
                self._served[state.upstream] = _shown(state)

    def of(self, upstream: str, session: reads.Session | None = None) -> ServerState:
        """With a session, as that session's client finds it."""
        if upstream in self._status.served and not (session and session.transport == "stdio"):
            state = self._of_served(upstream)
            return (
                ServerState(upstream, "Last used", checked=session.last_seen)
                if session and not state.tone
                else state
            )
        if session and session.transport != "stdio":
            return ServerState(upstream, "Not served here")
        clients = ("", client_called(session.client).title) if session else None
        found = (
            s
            for s in self._wrapped.values()
            if s.upstream == upstream and (not clients or s.client in clients)
        )
        state = next(found, ServerState(upstream, "Last used", checked=session.last_seen if session else 0))
        if session and session.running and not state.problem:
            return ServerState(upstream, "Running", "good")
        return state

    def _of_served(self, upstream: str) -> ServerState:
        state = self._served.get(upstream, ServerState(upstream, "Not contacted yet"))
        if self._status.served[upstream].mended:
            return ServerState(upstream, "Signed in, and not tried since")
        if not state.problem and (problem := self._status.served[upstream].problem):
            return ServerState(upstream, "Failing", "bad", problem=problem)
        return state

    def failing(self) -> list[ServerState]:
        recent = [state for state in self._wrapped.values() if state.checked > time.time() - _NEWS_SECONDS]
        return [state for state in (*map(self._of_served, self._status.served), *recent) if state.problem]

    def wrapped_names(self) -> set[str]:
        return {upstream for upstream, _ in self._wrapped}
