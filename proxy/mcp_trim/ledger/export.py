"""Sessions as JSON or CSV, for `stats` and for the dashboard's downloads."""

import csv
import io
import sqlite3
import sys
import time
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import orjson

from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.database import snapshot
from mcp_trim.ledger.filter import Filter
from mcp_trim.listing.tokens import TOKENIZER

_NAMES = ("id", "upstream", "transport", "client", "client_version", "revision")
_FIGURES = ("mode", "level", *reads.SUMS)
_REPLIES = ("details", "searches", "refusals", "reply_bytes")
COLUMNS = (*_NAMES, "started", "last_seen", *_FIGURES, *lists.Cost._fields, *_REPLIES)
_AT_ONCE = 2_000
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")

_Rows = list[tuple[Any, ...]]


def _iso(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(at))


def _rows(db: sqlite3.Connection, sessions: list[reads.SessionRow]) -> _Rows:
    numbers = ",".join(str(session.number) for session in sessions)
    query = f"""SELECT session, sum(count * (kind = 'details')), sum(count * (kind = 'search')),
                    sum(count * (kind = 'refusal')), sum(bytes)
                FROM replies WHERE session IN ({numbers}) GROUP BY session"""
    replies, no_replies = {number: sums for number, *sums in db.execute(query)}, [0] * len(_REPLIES)
    names, figures = attrgetter(*_NAMES), attrgetter(*_FIGURES)
    return [
        (
            *names(s),
            _iso(s.started),
            _iso(s.last_seen),
            *figures(s),
            *cost,
            *replies.get(s.number, no_replies),
        )
        for s, cost in lists.with_costs(db, sessions)
    ]


def _groups(chosen: Filter, limit: int | None) -> Iterator[_Rows]:
    """Never empty: the first group, even one with no rows, shows that the ledger can be read."""
    last, left = None, limit or sys.maxsize
    while True:
        with snapshot() as db:
            sessions = reads.sessions(db, chosen, min(left, _AT_ONCE), after=last)
            rows = _rows(db, sessions)
        yield rows
        if len(rows) < _AT_ONCE:
            return
        last, left = sessions[-1], left - len(rows)


def as_json(chosen: Filter, limit: int | None = None) -> Iterator[bytes]:
    for number, rows in enumerate(_groups(chosen, limit)):
        opening = b"," if number else b'{"tokenizer":"%s","sessions":[' % TOKENIZER.encode()
        if rows or not number:
            lines = (b"\n" + orjson.dumps(dict(zip(COLUMNS, row, strict=True))) for row in rows)
            yield opening + b",".join(lines)
    yield b"\n]}\n"


def _as_text(name: str) -> str:
    """A client chooses its own name, and a spreadsheet would run one that looks like a formula."""
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name


def as_csv(chosen: Filter, limit: int | None = None) -> Iterator[bytes]:
    for number, rows in enumerate(_groups(chosen, limit)):
        text = io.StringIO()
        if not number:
            csv.writer(text).writerow(COLUMNS)
        cells = ((*map(_as_text, row[: len(_NAMES)]), *row[len(_NAMES) :]) for row in rows)
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
        yield text.getvalue().encode()


FORMATS = {"json": as_json, "csv": as_csv}
