"""How each client's servers did when they were last tried, as the pages say it."""

import sqlite3
from typing import NamedTuple

from mcp_trim.clients import client_called
from mcp_trim.ledger import reads
from mcp_trim.ledger.records import SESSION_LOST, UNKNOWN_CLIENT
from mcp_trim.serve.status import Status


class ServerState(NamedTuple):
    upstream: str
    word: str
    tone: str = ""  # "good", "warn" or "bad"
    checked: float = 0
    since: float = 0
    problem: str = ""
    client: str = ""  # Its title, if it is known.


class States:
    def __init__(self, db: sqlite3.Connection, status: Status) -> None:
        self._served = status.served
        results = reads.states(db)
        self._all = {(each.upstream, each.client): self._shown(each) for each in results}
        self.failing = [shown for each in results if each.is_failing and (shown := self._shown(each)).problem]

    def _shown(self, state: reads.CheckResult) -> ServerState:
        if state.problem and state.upstream in self._served and self._served[state.upstream].mended:
            return ServerState(state.upstream, "Signed in, and not tried since")
        words = {"": ("Answered", "good"), SESSION_LOST: ("Needs a reconnect", "warn")}
        word, tone = words.get(state.problem, ("Failing", "bad"))
        return ServerState(
            state.upstream, word, tone, state.checked, state.since, state.problem, state.client_title
        )

    def of(self, session: reads.SessionRow) -> ServerState:
        """As that session's client finds its server."""
        name = session.upstream
        state = self._all.get((name, session.known_client.name))
        if session.transport != "stdio":
            if name not in self._served:
                return ServerState(name, "Not served here")
            state = state or self._all.get((name, UNKNOWN_CLIENT))
        if session.running and not (state and state.problem):
            return ServerState(name, "Running", "good")
        return state or ServerState(name, "Last used", checked=session.last_seen)

    def latest(self, upstream: str, client: str = "") -> ServerState | None:
        """For a server with no session to go by."""
        untried = ServerState(upstream, "Not contacted yet") if upstream in self._served else None
        newest = next((state for state in self._all.values() if state.upstream == upstream), untried)
        return self._all.get((upstream, client_called(client).name), newest)
