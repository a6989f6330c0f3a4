"""What the dashboard and `stats` ask of the ledger."""

import itertools
import sqlite3
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

_SUMS = (
    "calls", "failures", "lists", "bytes_before", "bytes_after",
    "bytes_saved", "bytes_would_save", "bytes_hidden", "bytes_described",
)  # fmt: skip


class Filter(NamedTuple):
    upstream: str = ""
    client: str = ""  # Any part of its name, in any case.
    days: int = 0  # Started within this many.

    def where(self) -> tuple[str, list[object]]:
        tests = {
            "upstream = ?": self.upstream,
            "instr(lower(client), lower(?))": self.client,
            "started >= ?": self.days and time.time() - min(self.days, 36_500) * 86400,
        }
        used = {test: value for test, value in tests.items() if value}
        return " AND ".join(used) or "1", list(used.values())


ALL = Filter()


class Session(NamedTuple):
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


class Fetch(NamedTuple):
    at: float
    first_page: bool
    tools_before: int
    tools_after: int
    bytes_before: int
    bytes_after: int
    bytes_saved: int
    bytes_would_save: int


_SESSIONS = f"SELECT {', '.join(Session._fields)} FROM sessions"


def writes(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT writes FROM state").fetchone()[0])


def totals(db: sqlite3.Connection, chosen: Filter = ALL) -> dict[str, Totals]:
    """By upstream, in the order of their names."""
    where, values = chosen.where()
    sums = ", ".join(f"sum({column})" for column in _SUMS)
    query = f"SELECT upstream, max(last_seen), count(*), {sums} FROM sessions WHERE {where} GROUP BY upstream"
    return {upstream: Totals(*row) for upstream, *row in db.execute(query, values)}


def upstreams(db: sqlite3.Connection) -> list[str]:
    return [name for [name] in db.execute("SELECT DISTINCT upstream FROM sessions ORDER BY upstream")]


def count(db: sqlite3.Connection, chosen: Filter) -> int:
    where, values = chosen.where()
    return int(db.execute(f"SELECT count(*) FROM sessions WHERE {where}", values).fetchone()[0])


def sessions(
    db: sqlite3.Connection, chosen: Filter, limit: int, offset: int = 0, after: Session | None = None
) -> list[Session]:
    """The newest first. `after` continues an earlier answer, whatever has been written since."""
    where, values = chosen.where()
    if after:
        where += " AND (started, number) < (?, ?)"
        values += [after.started, after.number]
    order = "ORDER BY started DESC, number DESC"
    numbers = f"SELECT number FROM sessions INDEXED BY sessions_by_start WHERE {where} {order}"
    query = f"{_SESSIONS} WHERE number IN ({numbers} LIMIT ? OFFSET ?) {order}"
    return list(map(Session._make, db.execute(query, [*values, limit, offset])))


def _one(db: sqlite3.Connection, condition: str, *values: object) -> Session | None:
    row = db.execute(f"{_SESSIONS} WHERE {condition} LIMIT 1", values).fetchone()
    return Session._make(row) if row else None


def session(db: sqlite3.Connection, session_id: str) -> Session | None:
    return _one(db, "id = ?", session_id)


def latest(db: sqlite3.Connection, upstream: str, chosen: Filter = ALL) -> Session | None:
    """The session that last fetched this upstream's tools or, if none has, any of its sessions."""
    where, values = chosen._replace(upstream=upstream).where()
    return _one(db, f"{where} ORDER BY listed DESC", *values)


def tools_given(db: sqlite3.Connection, client: str, days: int) -> dict[str, int]:
    """By upstream, how many tools the latest list for this client held."""
    where, values = Filter(client=client, days=days).where()
    rows = db.execute(
        f"""SELECT upstream, pages, max(listed) FROM sessions INDEXED BY sessions_by_start
            WHERE {where} AND listed GROUP BY upstream""",
        values,
    )
    query = "SELECT tools_after FROM lists WHERE id = ?"
    return {
        upstream: sum(tools for page in pages.split() for [tools] in db.execute(query, [page]))
        for upstream, pages, _ in rows
    }


def fetches(db: sqlite3.Connection, of: Session, limit: int) -> list[Fetch]:
    """The newest first."""
    query = f"""SELECT {", ".join(Fetch._fields)} FROM fetches JOIN lists ON lists.id = list
                WHERE session = ? ORDER BY fetches.rowid DESC LIMIT ?"""
    return list(map(Fetch._make, db.execute(query, [of.number, limit])))


def first_fetch(db: sqlite3.Connection) -> float:
    return db.execute("SELECT min(at) FROM fetches").fetchone()[0] or time.time()


def savings(db: sqlite3.Connection, edges: Sequence[float]) -> list[tuple[int, int]]:
    """Between each two times, the bytes saved and the bytes that would have been."""
    query = """SELECT coalesce(sum(bytes_saved), 0), coalesce(sum(bytes_would_save), 0)
               FROM fetches WHERE at >= ? AND at < ?"""
    return [db.execute(query, span).fetchone() for span in itertools.pairwise(edges)]


def calls(db: sqlite3.Connection, upstream: str) -> dict[str, int]:
    return dict(db.execute("SELECT tool, count FROM calls WHERE upstream = ?", [upstream]))
