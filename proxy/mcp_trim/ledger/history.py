"""The lists that one client got from one server over time."""

import sqlite3
from collections.abc import Sequence
from itertools import zip_longest

from mcp_trim.ledger.lists import digests
from mcp_trim.ledger.reads import SessionRow


def list_at(db: sqlite3.Connection, of: SessionRow, moment: float) -> list[int]:
    """The pages of the list that this session's client had from its server then, or else of its first."""
    sessions = "SELECT number FROM sessions WHERE client = ? AND upstream = ? AND listed"
    values = [of.client, of.upstream, moment]
    found = db.execute(f"{sessions} <= ? ORDER BY listed DESC LIMIT 1", values).fetchone()
    [number] = found or db.execute(f"{sessions} > ? ORDER BY listed LIMIT 1", values).fetchone()
    pages: list[int] = []
    for page, at, is_first in db.execute(
        "SELECT list, at, first_page FROM fetches WHERE session = ? ORDER BY rowid", [number]
    ):
        if is_first and pages and at > moment:
            break
        pages = [page] if is_first else [*dict.fromkeys([*pages, page])]
    return pages


def differ(db: sqlite3.Connection, earlier: Sequence[int], later: Sequence[int]) -> bool:
    """As the server sent them. A list that is only shorter may not have been read to its end."""
    if not all(map(str.__eq__, digests(db, earlier, "original"), digests(db, later, "original"))):
        return True
    query, shorter = "SELECT 1 FROM fetches WHERE list = ? AND last_page", min(earlier, later, key=len)
    return len(earlier) != len(later) and bool(shorter and db.execute(query, shorter[-1:]).fetchone())


def changed_at(db: sqlite3.Connection, of: SessionRow, earlier: Sequence[int]) -> float:
    """When this session's client first got what its server sends now, after it last got the earlier pages."""
    pages = zip_longest(digests(db, earlier, "original"), digests(db, of.list_ids, "original"))
    old, new = next((then, now) for then, now in pages if then != now)
    fetches = """FROM sessions JOIN fetches ON session = number JOIN lists ON lists.id = list
                 WHERE client = ? AND upstream = ? AND original = ?"""
    pair = [of.client, of.upstream]
    [last] = db.execute(f"SELECT max(at) {fetches} AND at <= ?", [*pair, old, of.listed]).fetchone()
    [first] = db.execute(f"SELECT min(at) {fetches} AND at >= ?", [*pair, new, last or 0]).fetchone()
    return float(first or of.listed or 0)
