"""Puts a batch into the ledger."""

import hashlib
import sqlite3
import time
import zlib
from collections import Counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from mcp_trim.base.errors import printable
from mcp_trim.ledger.batch import Activity, Batch
from mcp_trim.ledger.database import transaction
from mcp_trim.ledger.records import UNKNOWN_CLIENT, ListRecord, SessionRecord
from mcp_trim.listing.result import Listing
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import PAGES

CALLED_NAMES = 10_000  # For one upstream. Clients choose them, so the least called go past this.

_digests: WeakKeyDictionary[Listing, str] = WeakKeyDictionary()


class Origin(NamedTuple):
    """How the writing process was started, as the columns of `sessions` have it."""

    config: str = ""
    flags: str = "{}"


def texts_of(listing: Listing) -> list[bytes]:
    """In the order of the columns: original, served, stripped, report."""
    report = {
        "settings": jsonrpc.loads(listing.settings.list_choices.encode()),
        "failures": listing.failures,
        "matched": sorted(listing.matched),
        "hidden_bytes": listing.hidden_bytes,
        "described_bytes": listing.described_bytes,
        "server": listing.server,
    }
    with_changes = b'%s,"changes":%s}' % (jsonrpc.dumps(report)[:-1], listing.changes)
    return [listing.original, listing.served, listing.stripped, with_changes]


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


class _Lists:
    """Stores each distinct list once. The slow part is done here, before the write lock is taken."""

    def __init__(self, db: sqlite3.Connection, listings: set[Listing]) -> None:
        self._db = db
        self._packed: dict[Listing, list[tuple[str, bytes]]] = {}
        for listing in listings:
            if listing not in _digests or self._stored_id(listing) is None:
                self._pack(listing)

    def _pack(self, listing: Listing) -> list[tuple[str, bytes]]:
        if listing not in self._packed:
            texts = texts_of(listing)
            packed = {text: (_digest(text), zlib.compress(text, 3)) for text in set(texts)}
            self._packed[listing] = [packed[text] for text in texts]
            _digests[listing] = _digest("".join(packed[text][0] for text in texts).encode())
        return self._packed[listing]

    def _stored_id(self, listing: Listing) -> int | None:
        row = self._db.execute("SELECT id FROM lists WHERE digest = ?", [_digests[listing]]).fetchone()
        return row[0] if row else None

    def store(self, listing: Listing) -> int | None:
        if (stored := self._stored_id(listing)) is not None:
            return stored
        texts = self._pack(listing)
        self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts)
        return self._db.execute(
            "INSERT INTO lists (digest, original, served, stripped, report, tools_before, tools_after) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            [_digests[listing], *(digest for digest, _ in texts), listing.tools_before, listing.tools_after],
        ).lastrowid


def write(db: sqlite3.Connection, batch: Batch, origin: Origin) -> None:
    """All of it or none."""
    lists = _Lists(db, batch.listings)
    with transaction(db):
        list_ids = {listing: lists.store(listing) for listing in batch.listings}
        for session, activity in batch.sessions.items():
            number, pages = _write_session(db, session, activity, origin)
            _write_replies(db, number, activity)
            if activity.lists:
                _write_fetches(db, number, pages.split(), activity.lists, list_ids)
        _write_calls(db, batch)
        _write_states(db, batch)
        db.execute("UPDATE state SET writes = writes + 1")


def _write_session(
    db: sqlite3.Connection, session: SessionRecord, activity: Activity, origin: Origin
) -> tuple[int, str]:
    db.execute(
        """INSERT INTO sessions (id, upstream, transport, client, client_version, revision, started,
               last_seen, calls, failures, caller, unnamed, alive, config, flags)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET client = excluded.client, client_version = excluded.client_version,
               revision = excluded.revision, last_seen = excluded.last_seen, caller = excluded.caller,
               alive = excluded.alive, calls = calls + excluded.calls,
               failures = failures + excluded.failures""",
        [
            session.id,
            printable(session.upstream),
            session.transport,
            session.client,
            session.client_version,
            session.revision,
            session.started,
            activity.last_seen,
            activity.calls.total(),
            activity.failures,
            session.caller,
            session.unnamed,
            activity.last_seen,
            *origin,
        ],
    )
    number, pages = db.execute("SELECT number, pages FROM sessions WHERE id = ?", [session.id]).fetchone()
    return number, pages


def _write_fetches(
    db: sqlite3.Connection,
    session: int,
    pages: list[str],
    records: list[ListRecord],
    list_ids: dict[Listing, int | None],
) -> None:
    sizes = [(r.bytes_before, r.bytes_after, r.bytes_saved, r.bytes_would_save) for r in records]
    db.executemany(
        "INSERT INTO fetches VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (session, list_ids[record.listing], record.at, record.first_page, *size)
            for record, size in zip(records, sizes, strict=True)
        ],
    )
    for record in records:
        page = str(list_ids[record.listing])
        if record.first_page:
            pages = [page]
        elif page not in pages and len(pages) < PAGES:
            pages.append(page)
    applied = [record.listing for record in records if record.listing.settings.mode != "observe"]
    settings = records[-1].listing.settings
    db.execute(
        """UPDATE sessions SET listed = ?, mode = ?, level = ?, on_demand = ?, pages = ?,
               lists = lists + ?, bytes_before = bytes_before + ?, bytes_after = bytes_after + ?,
               bytes_saved = bytes_saved + ?, bytes_would_save = bytes_would_save + ?,
               bytes_hidden = bytes_hidden + ?, bytes_described = bytes_described + ? WHERE number = ?""",
        [
            records[-1].at,
            settings.mode,
            settings.level,
            settings.on_demand,
            " ".join(pages),
            len(records),
            *map(sum, zip(*sizes, strict=True)),
            sum(listing.hidden_bytes for listing in applied),
            sum(listing.described_bytes for listing in applied),
            session,
        ],
    )


def _write_replies(db: sqlite3.Connection, session: int, activity: Activity) -> None:
    db.executemany(
        """INSERT INTO replies VALUES (?, ?, ?, ?) ON CONFLICT (session, kind) DO UPDATE
           SET count = count + excluded.count, bytes = bytes + excluded.bytes""",
        [(session, kind, count, activity.reply_bytes[kind]) for kind, count in activity.replies.items()],
    )


def _write_states(db: sqlite3.Connection, batch: Batch) -> None:
    for (name, client), (problem, at) in batch.states.items():
        upstream = printable(name)
        # A wrapped server may have failed before its client gave a name.
        db.execute(
            "DELETE FROM states WHERE upstream = ? AND client = ? AND client != ?",
            [upstream, UNKNOWN_CLIENT, client],
        )
        db.execute(
            """INSERT INTO states VALUES (?, ?, ?, ?, ?) ON CONFLICT (upstream, client) DO UPDATE
               SET since = CASE WHEN (problem = '') = (excluded.problem = '')
                       THEN since ELSE excluded.since END,
                   problem = excluded.problem, checked = excluded.checked
               WHERE excluded.checked >= checked""",
            [upstream, client, printable(problem), at, at],
        )


def write_alive(db: sqlite3.Connection, session: SessionRecord, ended: bool) -> None:
    with transaction(db):
        db.execute("UPDATE sessions SET alive = ?, ended = ? WHERE id = ?", [time.time(), ended, session.id])
        db.execute("UPDATE state SET writes = writes + ?", [ended])


def _write_calls(db: sqlite3.Connection, batch: Batch) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    latest: dict[tuple[str, str], float] = {}
    for session, activity in batch.sessions.items():
        for tool, count in activity.calls.items():
            key = printable(session.upstream), tool
            counts[key] += count
            latest[key] = max(latest.get(key, 0), activity.last_seen)
    db.executemany(
        """INSERT INTO calls VALUES (?, ?, ?, ?) ON CONFLICT (upstream, tool) DO UPDATE
           SET count = count + excluded.count, last_called = max(last_called, excluded.last_called)""",
        [(*key, count, latest[key]) for key, count in counts.items()],
    )
    for upstream in {upstream for upstream, _ in counts}:
        [names] = db.execute("SELECT count(*) FROM calls WHERE upstream = ?", [upstream]).fetchone()
        if names > CALLED_NAMES:
            db.execute(
                """DELETE FROM calls WHERE upstream = :upstream AND tool IN (SELECT tool FROM calls
                   WHERE upstream = :upstream ORDER BY count, last_called LIMIT :n)""",
                {"upstream": upstream, "n": names - CALLED_NAMES},
            )
