"""Reads stored lists back, and counts their tokens the first time that they are asked for."""

import contextlib
import os
import sqlite3
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mcp_trim.ledger.database import LedgerError, opened, transaction
from mcp_trim.ledger.reads import Session
from mcp_trim.ledger.records import saved
from mcp_trim.listing.token_worker import measure
from mcp_trim.protocol.clients import SURE, View

_USUAL_BYTES_PER_TOKEN = 4.5


class Page(NamedTuple):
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
    def of(cls, parts: "list[Cost]") -> "Cost":
        return cls(*map(sum, zip(*parts, strict=True)))


def digests(db: sqlite3.Connection, list_ids: Sequence[int]) -> tuple[str, ...]:
    """Names a list and what became of it, in any ledger."""
    query = "SELECT digest FROM lists WHERE id = ?"
    return tuple(digest for page in list_ids for [digest] in db.execute(query, [page]))


def originals(db: sqlite3.Connection, list_ids: Sequence[int]) -> tuple[str, ...]:
    """Names a list as the server sent it."""
    query = "SELECT original FROM lists WHERE id = ?"
    return tuple(digest for page in list_ids for [digest] in db.execute(query, [page]))


def size(db: sqlite3.Connection, list_ids: Sequence[int]) -> int:
    """The bytes of these pages as they were fetched."""
    query = "SELECT bytes_before FROM fetches WHERE list = ? LIMIT 1"
    return sum(size for page in list_ids for [size] in db.execute(query, [page]))


def text(db: sqlite3.Connection, digest: str) -> bytes:
    return zlib.decompress(db.execute("SELECT body FROM texts WHERE digest = ?", [digest]).fetchone()[0])


def page(db: sqlite3.Connection, list_id: int) -> Page:
    row = db.execute(f"SELECT {', '.join(Page._fields)} FROM lists WHERE id = ?", [list_id]).fetchone()
    return Page(*(text(db, digest) for digest in row))


class _Counter:
    """New counts are kept in the ledger, so that most answers need no tokenizer."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._new: dict[tuple[str, View], tuple[int, int]] = {}

    def tokens_and_bytes(self, digest: str, view: View) -> tuple[int, int]:
        query = "SELECT tokens, bytes FROM tokens WHERE text = ? AND view = ?"
        known = self._new.get((digest, view)) or self._db.execute(query, [digest, str([*view])]).fetchone()
        if known is None:
            counts, size = measure(text(self._db, digest), view)
            known = self._new[digest, view] = sum(counts), size
        return known

    def cost(self, list_ids: Sequence[int], mode: str, view: View) -> Cost:
        query = "SELECT tools_before, tools_after, original, served, stripped FROM lists WHERE id = ?"
        rows = [self._db.execute(query, [list_id]).fetchone() for list_id in list_ids]
        pages = [[*row[:2], *(self.tokens_and_bytes(digest, view)[0] for digest in row[2:])] for row in rows]
        tools_before, tools_after, before, after, stripped = map(sum, zip([0] * 5, *pages, strict=True))
        gone = saved(mode, before, after)
        return Cost(tools_before, tools_after, before, after, gone, before - stripped - gone)

    def keep(self) -> None:
        """A ledger that can't be written can still be read: the tokens are then counted again next time."""
        if not self._new:
            return
        [file] = self._db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()
        with (
            contextlib.suppress(LedgerError),
            opened(Path(os.fsdecode(file)), timeout=0.05) as writer,
            transaction(writer),
        ):
            rows = [(digest, str([*view]), *counts) for (digest, view), counts in self._new.items()]
            writer.executemany("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)", rows)


def costs(db: sqlite3.Connection, sessions: list[Session]) -> list[Cost]:
    counter, known, found = _Counter(db), {}, []
    for session in sessions:
        if (key := (session.pages, session.mode, session.client, session.upstream)) not in known:
            known[key] = counter.cost(session.list_ids, session.mode, session.view)
        found.append(known[key])
    counter.keep()
    return found


def reply_tokens(db: sqlite3.Connection, session: Session, size: int) -> int:
    """An estimate. Our replies may quote a query, so only their size is kept, and never their text.

    They are mostly this server's definitions, so they take as many bytes for a token as its list does.
    """
    counter = _Counter(db)
    pages = [counter.tokens_and_bytes(digest, SURE) for digest in originals(db, session.list_ids)]
    counter.keep()
    tokens, list_size = map(sum, zip((0, 0), *pages, strict=True))
    return round(size * tokens / list_size if tokens else size / _USUAL_BYTES_PER_TOKEN)
