"""Reads stored lists back, and counts their tokens the first time that they are asked for."""

import contextlib
import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cachetools import LRUCache, cached

from mcp_trim.clients import DEFAULT_VIEW, View
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.database import LedgerError, opened
from mcp_trim.ledger.reads import SessionRow
from mcp_trim.ledger.records import saved
from mcp_trim.listing.token_worker import measure
from mcp_trim.protocol import jsonrpc

_USUAL_BYTES_PER_TOKEN = 4.5
_Named = Literal["original", "served", "digest"]


class StoredPage(NamedTuple):
    """JSON texts: three arrays of tools, and what was done to them."""

    original: bytes
    served: bytes
    stripped: bytes
    report: bytes


class Cost(NamedTuple):
    """What a session's latest list, with all its pages, adds to each request of its client to the model."""

    tools_before: int = 0
    tools_after: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    tokens_saved: int = 0
    tokens_would_save: int = 0  # In `strip` mode, on top of that.

    @classmethod
    def of(cls, parts: Iterable["Cost"]) -> "Cost":
        return cls(*map(sum, zip(*parts, strict=True)))


def _rows(db: sqlite3.Connection, columns: str, list_ids: Sequence[int]) -> list[Any]:
    return [
        row for page in list_ids for row in db.execute(f"SELECT {columns} FROM lists WHERE id = ?", [page])
    ]


def digests(db: sqlite3.Connection, list_ids: Sequence[int], of: _Named = "digest") -> tuple[str, ...]:
    """Names a list in any ledger: as the server sent it, as the client got it, or with all that was done."""
    return tuple(digest for [digest] in _rows(db, of, list_ids))


def size(db: sqlite3.Connection, list_ids: Sequence[int]) -> int:
    """The bytes of these pages as they were fetched."""
    query = "SELECT bytes_before FROM fetches WHERE list = ? LIMIT 1"
    return sum(size for page in list_ids for [size] in db.execute(query, [page]))


def _text(db: sqlite3.Connection, digest: str) -> bytes:
    return zlib.decompress(db.execute("SELECT body FROM texts WHERE digest = ?", [digest]).fetchone()[0])


def pages(db: sqlite3.Connection, list_ids: Sequence[int]) -> list[StoredPage]:
    rows = _rows(db, ", ".join(StoredPage._fields), list_ids)
    return [StoredPage(*(_text(db, digest) for digest in row)) for row in rows]


@cached(LRUCache(500), lambda _db, report: report, threading.Lock())
def _settings(db: sqlite3.Connection, report: str) -> UpstreamSettings:
    return UpstreamSettings.of(jsonrpc.first(_text(db, report))["settings"])


def settings(db: sqlite3.Connection, list_ids: Sequence[int]) -> UpstreamSettings:
    """Those that these pages were served under."""
    return next((_settings(db, report) for [report] in _rows(db, "report", list_ids[:1])), UpstreamSettings())


@cached(LRUCache(2_000), lambda _db, digest, view: (digest, view), threading.Lock())
def _tokens_and_bytes(db: sqlite3.Connection, digest: str, view: View) -> tuple[int, int]:
    """A new count is also kept in the ledger if that can be written, so that the next process needs no
    tokenizer. That takes another connection, since `db` is a snapshot."""
    key = digest, str([*view])
    if known := db.execute("SELECT tokens, bytes FROM tokens WHERE text = ? AND view = ?", key).fetchone():
        return known[0], known[1]
    counts, counted_bytes = measure(_text(db, digest), view)
    [file] = db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()
    with contextlib.suppress(LedgerError), opened(Path(os.fsdecode(file)), timeout=0) as writer:
        writer.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)", [*key, sum(counts), counted_bytes])
    return sum(counts), counted_bytes


def cost(db: sqlite3.Connection, session: SessionRow) -> Cost:
    rows = _rows(db, "tools_before, tools_after, original, served, stripped", session.list_ids)
    view = session.view
    by_page = [[*row[:2], *(_tokens_and_bytes(db, digest, view)[0] for digest in row[2:])] for row in rows]
    tools_before, tools_after, before, after, stripped = map(sum, zip([0] * 5, *by_page, strict=True))
    gone = saved(session.mode, before, after)
    return Cost(tools_before, tools_after, before, after, gone, before - stripped - gone)


def with_costs(db: sqlite3.Connection, sessions: Iterable[SessionRow]) -> list[tuple[SessionRow, Cost]]:
    known: dict[tuple[object, ...], Cost] = {}  # Most sessions got the same list as some other.
    found = []
    for session in sessions:
        key = session.pages, session.mode, session.view
        if key not in known:
            known[key] = cost(db, session)
        found.append((session, known[key]))
    return found


def bytes_per_token(db: sqlite3.Connection, list_ids: Sequence[int]) -> float:
    counts = [_tokens_and_bytes(db, page, DEFAULT_VIEW) for page in digests(db, list_ids, "original")]
    tokens, list_bytes = map(sum, zip((0, 0), *counts, strict=True))
    return float(list_bytes / tokens) if tokens else _USUAL_BYTES_PER_TOKEN
