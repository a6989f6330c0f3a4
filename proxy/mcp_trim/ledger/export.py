"""Sessions as JSON or CSV, for `stats` and for the dashboard's downloads."""

import csv
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import orjson

from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.database import snapshot
from mcp_trim.ledger.filter import Filter
from mcp_trim.listing.tokens import TOKENIZER

_OURS_ALONE = ("number", "listed", "pages", "config", "flags", "unnamed", "on_demand", "alive", "ended")
_REPLIES = {"details": "details", "search": "searches", "refusal": "refusals"}
COLUMNS = [name for name in (*reads.Session._fields, *lists.Cost._fields) if name not in _OURS_ALONE]
COLUMNS += [*_REPLIES.values(), "reply_bytes"]
_exported = attrgetter(*(name for name in reads.Session._fields if name not in _OURS_ALONE))
_AT_ONCE = 2_000
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def _row(session: reads.Session, cost: lists.Cost, replies: dict[str, reads.Replies]) -> dict[str, Any]:
    row = dict(zip(COLUMNS, (*_exported(session), *cost), strict=False))
    for name in ("started", "last_seen"):
        row[name] = datetime.fromtimestamp(row[name], UTC).isoformat(timespec="seconds")
    for kind, column in _REPLIES.items():
        row[column] = replies[kind].calls if kind in replies else 0
    row["reply_bytes"] = sum(each.size for each in replies.values())
    return row


def _groups(path: Path, chosen: Filter, limit: int | None) -> Iterator[list[dict[str, Any]]]:
    """Never empty: the first group, even one with no rows, shows that the ledger can be read."""
    last, left = None, limit
    while True:
        with snapshot(path) as db:
            sessions = reads.sessions(db, chosen, min(left or _AT_ONCE, _AT_ONCE), after=last)
            rows = list(map(_row, sessions, lists.costs(db, sessions), reads.replies_in(db, sessions)))
        yield rows
        left = left and left - len(rows)
        if len(rows) < _AT_ONCE or left == 0:
            return
        last = sessions[-1]


def as_json(path: Path, chosen: Filter, limit: int | None = None) -> Iterator[bytes]:
    for number, rows in enumerate(_groups(path, chosen, limit)):
        opening = b"," if number else b'{"tokenizer":"%s","sessions":[' % TOKENIZER.encode()
        if rows or not number:
            yield opening + b",".join(b"\n" + orjson.dumps(row) for row in rows)
    yield b"\n]}\n"


def _cell(value: object) -> object:
    """A client chooses its own name, and a spreadsheet would run one that looks like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def as_csv(path: Path, chosen: Filter, limit: int | None = None) -> Iterator[bytes]:
    for number, rows in enumerate(_groups(path, chosen, limit)):
        text = io.StringIO()
        if not number:
            csv.writer(text).writerow(COLUMNS)
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row.values()) for row in rows)
        yield text.getvalue().encode()


FORMATS = {"json": as_json, "csv": as_csv}
