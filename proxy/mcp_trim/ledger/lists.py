"""Reads stored lists back, and counts their tokens the first time that they are asked for."""

import contextlib
import os
import sqlite3
import zlib
from pathlib import Path
from typing import NamedTuple

from mcp_trim.ledger.database import LedgerError, opened, transaction
from mcp_trim.ledger.reads import Session
from mcp_trim.listing.token_worker import tool_tokens


class Page(NamedTuple):
    """JSON texts: three arrays of tools, and what was done to them."""

    original: bytes
    served: bytes
    stripped: bytes
    report: bytes


class Cost(NamedTuple):
    """What a session's latest list, with all its pages, adds to each request to the model."""

    tools_before: int = 0
    tools_after: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    tokens_saved: int = 0
    tokens_would_save: int = 0

    @classmethod
    def of(cls, parts: "list[Cost]") -> "Cost":
        return cls(*map(sum, zip(*parts, strict=True)))


def digests(db: sqlite3.Connection, session: Session) -> tuple[str, ...]:
    """Names the session's latest list, in any ledger."""
    query = "SELECT digest FROM lists WHERE id = ?"
    return tuple(digest for page in session.list_ids for [digest] in db.execute(query, [page]))


def page(db: sqlite3.Connection, list_id: int) -> Page:
    bodies = ", ".join(f"(SELECT body FROM texts WHERE digest = lists.{name})" for name in Page._fields)
    return Page(
        *map(zlib.decompress, db.execute(f"SELECT {bodies} FROM lists WHERE id = ?", [list_id]).fetchone())
    )


def costs(db: sqlite3.Connection, sessions: list[Session]) -> list[Cost]:
    """New counts are kept in the ledger, so that most answers need no tokenizer."""
    query = """SELECT tools_before, tools_after, tokens_before, tokens_after, tokens_stripped
               FROM lists WHERE id = ?"""
    figures, counted = {}, []
    for list_id in {list_id for session in sessions for list_id in session.list_ids}:
        figures[list_id] = row = list(db.execute(query, [list_id]).fetchone())
        if row[2] is None:
            arrays = page(db, list_id)[:3]
            tokens = {array: sum(tool_tokens(array)) for array in set(arrays)}
            row[2:] = [tokens[array] for array in arrays]
            counted.append([*row[2:], list_id])
    if counted:
        _keep(db, counted)

    def cost(session: Session) -> Cost:
        pages = [figures[list_id] for list_id in session.list_ids]
        tools_before, tools_after, before, after, stripped = map(sum, zip([0] * 5, *pages, strict=True))
        saving = (before - stripped, 0) if session.mode == "strip" else (0, before - stripped)
        return Cost(tools_before, tools_after, before, after, *saving)

    by_list = {(session.pages, session.mode): session for session in sessions}
    known = {key: cost(session) for key, session in by_list.items()}
    return [known[session.pages, session.mode] for session in sessions]


def _keep(db: sqlite3.Connection, counted: list[list[int]]) -> None:
    """A ledger that can't be written can still be read: the tokens are then counted again next time."""
    path = Path(os.fsdecode(db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]))
    with contextlib.suppress(LedgerError), opened(path, patience=0.05) as writer, transaction(writer):
        writer.executemany(
            "UPDATE lists SET tokens_before = ?, tokens_after = ?, tokens_stripped = ? WHERE id = ?", counted
        )
