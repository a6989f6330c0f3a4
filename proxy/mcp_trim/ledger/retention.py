"""Takes old sessions out. Many processes share a ledger, and the longest retention among them holds."""

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from mcp_trim.ledger.database import transaction

_DAY = 86400
_LONGEST_DAYS = 36_500
_EXPIRED_AT_ONCE = 2_000  # Keeps the write lock short.


class Retention(NamedTuple):
    """The `retention_days` of one config file."""

    config: str
    days: int
    read: float  # When this process last knew that the file said so.

    def is_outdated(self) -> bool:
        """An idle `wrap` has not seen the latest edit."""
        try:
            return bool(self.config) and self.read < Path(self.config).stat().st_mtime < time.time()
        except OSError:
            return False


def register(db: sqlite3.Connection, own: Retention) -> None:
    """It lapses once it has gone unrenewed for its own number of days."""
    days = min(own.days, _LONGEST_DAYS)
    db.execute(
        """INSERT INTO retention VALUES (?, ?, ?, ?) ON CONFLICT (config) DO UPDATE
           SET days = excluded.days, read = excluded.read, lapses = excluded.lapses
           WHERE excluded.read >= read""",
        [own.config, days, own.read, time.time() + days * _DAY],
    )


def longest(db: sqlite3.Connection) -> tuple[int, str]:
    """The days that hold, and the config file that asks for them."""
    query = "SELECT days, config FROM retention WHERE lapses > ? ORDER BY days DESC"
    days, config = db.execute(query, [time.time()]).fetchone() or (0, "")
    return days, config


def expire(db: sqlite3.Connection, own: Retention) -> bool:
    """Remove some of what no process wants any more, and say whether that was all of it."""
    if own.is_outdated():
        return True
    with transaction(db):
        db.execute("DELETE FROM retention WHERE lapses < ?", [time.time()])
        register(db, own)
        cutoff = time.time() - longest(db)[0] * _DAY
        sessions = db.execute(
            """DELETE FROM sessions WHERE number IN
               (SELECT number FROM sessions WHERE started < :cutoff AND last_seen < :cutoff LIMIT :n)""",
            {"cutoff": cutoff, "n": _EXPIRED_AT_ONCE},
        ).rowcount
        others = db.execute("DELETE FROM calls WHERE last_called < ?", [cutoff]).rowcount
        others += db.execute("DELETE FROM states WHERE checked < ?", [cutoff]).rowcount
        if sessions:
            db.execute("DELETE FROM lists WHERE NOT EXISTS (SELECT 1 FROM fetches WHERE list = lists.id)")
            db.execute(
                """DELETE FROM texts WHERE digest NOT IN (SELECT original FROM lists UNION SELECT served
                   FROM lists UNION SELECT stripped FROM lists UNION SELECT report FROM lists)"""
            )
        if sessions or others:
            db.execute("UPDATE state SET writes = writes + 1")
    return sessions < _EXPIRED_AT_ONCE
