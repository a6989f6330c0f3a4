"""What the dashboard and `stats` ask of the ledger."""

import itertools
import sqlite3
import time
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple, get_args

from mcp_trim.clients import Client, View, client_called
from mcp_trim.ledger.filter import ALL, CLIENT_NAMES, Filter
from mcp_trim.ledger.records import ALIVE_SECONDS, UNKNOWN_CLIENT, HealthCheck, SessionRecord


class SessionRow(NamedTuple):
    number: int
    id: str
    upstream: str
    transport: str
    client: str
    client_version: str
    revision: str
    started: float
    last_seen: float
    listed: float | None
    mode: str
    level: str
    pages: str
    calls: int
    failures: int
    lists: int
    bytes_before: int
    bytes_after: int
    bytes_saved: int
    bytes_would_save: int
    bytes_hidden: int
    bytes_described: int
    config: str
    flags: str
    unnamed: bool
    on_demand: bool
    alive: float
    ended: bool
    whole_lists: bool

    @property
    def running(self) -> bool:
        """Whether its `wrap` still runs. One that was killed is missed at its next sign of life."""
        return self.transport == "stdio" and not self.ended and time.time() < self.alive + ALIVE_SECONDS + 30

    @property
    def known_client(self) -> Client:
        return client_called(self.client, self.client_version)

    @property
    def view(self) -> View:
        """What its client hands the model. `install` gives an upstream its entry's name."""
        return self.known_client.view("" if self.unnamed else self.upstream, whole_lists=self.whole_lists)

    @property
    def list_ids(self) -> list[int]:
        """The pages of its latest list."""
        return [int(page) for page in self.pages.split()]


class Totals(NamedTuple):
    """Sums over sessions."""

    last_seen: float = 0
    sessions: int = 0
    calls: int = 0
    failures: int = 0
    lists: int = 0
    bytes_before: int = 0
    bytes_after: int = 0
    bytes_saved: int = 0
    bytes_would_save: int = 0
    bytes_hidden: int = 0
    bytes_described: int = 0

    @classmethod
    def of(cls, parts: Sequence["Totals"]) -> "Totals":
        columns: list[Any] = list(zip(cls(), *parts, strict=True))
        return cls(max(columns[0]), *map(sum, columns[1:]))


class CheckResult(NamedTuple):
    upstream: str
    client: str
    kind: HealthCheck
    problem: str
    since: float
    checked: float

    @property
    def is_failing(self) -> bool:
        """A client that has not tried a server for a day may have dropped it."""
        return bool(self.problem) and self.checked > time.time() - 86400

    @property
    def client_title(self) -> str:
        return "" if self.client == UNKNOWN_CLIENT else client_called(self.client).title


SUMS = Totals._fields[2:]  # Columns of `sessions`.


def _sessions(db: sqlite3.Connection, clauses: str, values: Sequence[object]) -> list[SessionRow]:
    query = f"SELECT {', '.join(SessionRow._fields)} FROM sessions {clauses}"
    return list(map(SessionRow._make, db.execute(query, values)))


def writes(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT writes FROM state").fetchone()[0])


def totals(db: sqlite3.Connection, chosen: Filter = ALL) -> dict[str, Totals]:
    """By upstream, in the order of their names."""
    where, values = chosen.where()
    sums = ", ".join(f"sum({column})" for column in SUMS)
    query = f"SELECT upstream, max(last_seen), count(*), {sums} FROM sessions WHERE {where} GROUP BY upstream"
    return {upstream: Totals(*row) for upstream, *row in db.execute(query, values)}


def upstreams(db: sqlite3.Connection) -> list[str]:
    return [name for [name] in db.execute("SELECT DISTINCT upstream FROM sessions ORDER BY upstream")]


def clients(db: sqlite3.Connection, client: str = "") -> list[str]:
    """The names that this client goes by, or else those of all clients."""
    where, values = Filter(client=client).where()
    query = f"SELECT name AS client FROM ({CLIENT_NAMES}) WHERE {where}"
    return [name for [name] in db.execute(query, values)]


def count(db: sqlite3.Connection, chosen: Filter) -> int:
    where, values = chosen.where()
    return int(db.execute(f"SELECT count(*) FROM sessions WHERE {where}", values).fetchone()[0])


def sessions(
    db: sqlite3.Connection, chosen: Filter, limit: int, offset: int = 0, after: SessionRow | None = None
) -> list[SessionRow]:
    """The newest first. `after` continues an earlier answer, whatever has been written since."""
    where, values = chosen.where()
    if after:
        where += " AND (started, number) < (?, ?)"
        values += [after.started, after.number]
    order = "ORDER BY started DESC, number DESC"
    numbers = f"SELECT number FROM sessions INDEXED BY sessions_by_start WHERE {where} {order}"
    return _sessions(db, f"WHERE number IN ({numbers} LIMIT ? OFFSET ?) {order}", [*values, limit, offset])


def session(db: sqlite3.Connection, session_id: str) -> SessionRow | None:
    return next(iter(_sessions(db, "WHERE id = ?", [session_id])), None)


def latest(db: sqlite3.Connection, upstream: str, client: str = "") -> SessionRow | None:
    """The session that last fetched this upstream's tools or, if none has, any of its sessions."""
    where, values = Filter(upstream, client).where()
    return next(iter(_sessions(db, f"WHERE {where} ORDER BY listed DESC LIMIT 1", values)), None)


def last_listings(db: sqlite3.Connection, chosen: Filter) -> list[SessionRow]:
    """For each client's name and each upstream, the session that last listed. The newest first."""
    where, values = chosen._replace(client="").where()
    next_upstream = "SELECT min(upstream) FROM sessions WHERE client = ? AND upstream > ?"
    last = f"""INDEXED BY sessions_by_client
               WHERE client = ? AND upstream = ? AND listed > 0 AND {where} ORDER BY listed DESC LIMIT 1"""
    found = []
    for client in clients(db, chosen.client):
        upstream = ""
        while upstream := db.execute(next_upstream, [client, upstream]).fetchone()[0]:
            found += _sessions(db, last, [client, upstream, *values])
    return sorted(found, key=attrgetter("listed"), reverse=True)


def running(db: sqlite3.Connection, like: SessionRow) -> SessionRow | None:
    """Of the same client's `wrap`s of the same server, one that still runs."""
    clauses = """INDEXED BY sessions_not_ended WHERE client = ? AND upstream = ? AND transport = 'stdio'
                 AND NOT ended AND listed ORDER BY alive DESC LIMIT 1"""
    return next((s for s in _sessions(db, clauses, [like.client, like.upstream]) if s.running), None)


def callers(db: sqlite3.Connection, limit: int) -> list[SessionRecord]:
    """Who was behind each of the latest sessions over HTTP, the newest last."""
    query = """SELECT upstream, transport, client, client_version, revision, caller FROM
               (SELECT * FROM sessions ORDER BY number DESC LIMIT ?) WHERE caller != '' ORDER BY number"""
    return [
        SessionRecord(upstream, transport, client, version, revision, caller=caller)
        for upstream, transport, client, version, revision, caller in db.execute(query, [limit])
    ]


def states(db: sqlite3.Connection) -> list[CheckResult]:
    """For each client's server, its first check that fails, or else its latest. The newest first."""
    found: dict[tuple[str, str], dict[HealthCheck, CheckResult]] = {}
    for state in map(CheckResult._make, db.execute("SELECT * FROM states ORDER BY checked DESC")):
        client = client_called(state.client).name
        found.setdefault((state.upstream, client), {}).setdefault(state.kind, state._replace(client=client))
    order = get_args(HealthCheck)
    return [
        min(checks.values(), key=lambda s: order.index(s.kind) if s.problem else len(order))
        for checks in found.values()
    ]


def replies(db: sqlite3.Connection, chosen: Filter) -> tuple[int, int]:
    """The calls that we answered ourselves, and the bytes of all the text that we gave the model."""
    where, values = chosen.where()
    query = f"""SELECT total(count * (kind != 'hint')), total(replies.bytes) FROM replies
                CROSS JOIN sessions ON number = session WHERE {where}"""
    calls, size = db.execute(query, values).fetchone()
    return int(calls), int(size)


def fetches(db: sqlite3.Connection, of: SessionRow, limit: int) -> list[sqlite3.Row]:
    """With the columns of `fetches` and of `lists`. The newest first."""
    query = (
        "SELECT * FROM fetches JOIN lists ON id = list WHERE session = ? ORDER BY fetches.rowid DESC LIMIT ?"
    )
    cursor = db.execute(query, [of.number, limit])
    return [sqlite3.Row(cursor, row) for row in cursor]


def first_fetch(db: sqlite3.Connection) -> float:
    return db.execute("SELECT min(at) FROM fetches").fetchone()[0] or time.time()


def savings(db: sqlite3.Connection, edges: Sequence[float]) -> list[tuple[int, int]]:
    """Between each two times, the bytes saved and the bytes that would have been."""
    query = """SELECT coalesce(sum(bytes_saved), 0), coalesce(sum(bytes_would_save), 0)
               FROM fetches WHERE at >= ? AND at < ?"""
    return [db.execute(query, span).fetchone() for span in itertools.pairwise(edges)]


def calls(db: sqlite3.Connection, upstream: str, client: str = "") -> dict[str, int]:
    """By tool."""
    where, values = Filter(client=client).where()
    query = (
        f"SELECT tool, sum(count) FROM calls WHERE upstream = ? AND (client = '' OR {where}) GROUP BY tool"
    )
    return dict(db.execute(query, [upstream, *values]))
