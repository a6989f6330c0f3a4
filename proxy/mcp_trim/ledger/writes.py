"""Puts a batch into the ledger."""

import hashlib
import sqlite3
import time
import zlib
from typing import NamedTuple
from weakref import WeakKeyDictionary

from mcp_trim.base.errors import printable
from mcp_trim.ledger.backlog import Activity, Batch
from mcp_trim.ledger.database import transaction
from mcp_trim.ledger.records import UNKNOWN_CLIENT, ListRecord, SessionRecord
from mcp_trim.listing.result import Listing
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import PAGES

CALLED_NAMES = 10_000  # For one upstream. Clients choose them, so the least called go past this.

_Packed = list[tuple[str, bytes]]  # A list's texts, each compressed and under its digest.
_PACKED: WeakKeyDictionary[Listing, _Packed] = WeakKeyDictionary()  # So that a repeated list is packed once.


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


def _packed(listing: Listing) -> _Packed:
    if listing not in _PACKED:
        texts = texts_of(listing)
        packed = {text: (_digest(text), zlib.compress(text, 3)) for text in set(texts)}
        _PACKED[listing] = [packed[text] for text in texts]
    return _PACKED[listing]


def _write_list(db: sqlite3.Connection, listing: Listing, texts: _Packed) -> int:
    """Each distinct list is stored once. Returns its id."""
    names = [digest for digest, _ in texts]
    digest = _digest("".join(names).encode())
    db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts)
    db.execute(
        "INSERT OR IGNORE INTO lists (digest, original, served, stripped, report, tools_before, tools_after) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        [digest, *names, listing.tools_before, listing.tools_after],
    )
    return int(db.execute("SELECT id FROM lists WHERE digest = ?", [digest]).fetchone()[0])


def write(db: sqlite3.Connection, batch: Batch, origin: Origin) -> None:
    """All of it or none. Packing is slow, so it is done before the write lock is taken."""
    packed = {listing: _packed(listing) for listing in batch.listings}
    with transaction(db):
        list_ids = {listing: _write_list(db, listing, texts) for listing, texts in packed.items()}
        for session, activity in batch.sessions.items():
            number, pages = _write_session(db, session, activity, origin)
            _write_counts(db, number, session, activity)
            if activity.lists:
                _write_fetches(db, number, pages.split(), activity.lists, list_ids)
        for upstream in {session.upstream for session, activity in batch.sessions.items() if activity.calls}:
            _forget_least_called(db, printable(upstream))
        _write_states(db, batch)
        db.execute("UPDATE state SET writes = writes + 1")


def _write_session(
    db: sqlite3.Connection, session: SessionRecord, activity: Activity, origin: Origin
) -> tuple[int, str]:
    """Returns its number, and the pages of its latest list so far."""
    values = vars(session) | vars(activity) | origin._asdict()
    db.execute(
        """INSERT INTO sessions (id, upstream, transport, client, client_version, revision, started,
               last_seen, calls, failures, caller, unnamed, alive, config, flags)
           VALUES (:id, :upstream, :transport, :client, :client_version, :revision, :started,
               :last_seen, :calls, :failures, :caller, :unnamed, :last_seen, :config, :flags)
           ON CONFLICT (id) DO UPDATE SET client = :client, client_version = :client_version,
               revision = :revision, last_seen = :last_seen, caller = :caller, alive = :last_seen,
               calls = calls + :calls, failures = failures + :failures""",
        values | {"upstream": printable(session.upstream), "calls": activity.calls.total()},
    )
    number, pages = db.execute("SELECT number, pages FROM sessions WHERE id = ?", [session.id]).fetchone()
    return number, pages


def _write_fetches(
    db: sqlite3.Connection,
    session: int,
    pages: list[str],
    records: list[ListRecord],
    list_ids: dict[Listing, int],
) -> None:
    sizes = [(r.bytes_before, r.bytes_after, r.bytes_saved, r.bytes_would_save) for r in records]
    for record, size in zip(records, sizes, strict=True):
        page = str(list_ids[record.listing])
        fetch = session, page, record.at, record.first_page, *size, record.last_page
        db.execute("INSERT INTO fetches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", fetch)
        if record.first_page:
            pages = [page]
        elif page not in pages and len(pages) < PAGES:
            pages.append(page)
    applied = [record.listing for record in records if record.listing.settings.mode != "observe"]
    settings = records[-1].listing.settings
    db.execute(
        """UPDATE sessions SET listed = ?, mode = ?, level = ?, on_demand = ?, whole_lists = ?, pages = ?,
               lists = lists + ?, bytes_before = bytes_before + ?, bytes_after = bytes_after + ?,
               bytes_saved = bytes_saved + ?, bytes_would_save = bytes_would_save + ?,
               bytes_hidden = bytes_hidden + ?, bytes_described = bytes_described + ? WHERE number = ?""",
        [
            records[-1].at,
            settings.mode,
            settings.level,
            settings.on_demand,
            settings.whole_lists,
            " ".join(pages),
            len(records),
            *map(sum, zip(*sizes, strict=True)),
            sum(listing.hidden_bytes for listing in applied),
            sum(listing.described_bytes for listing in applied),
            session,
        ],
    )


def _write_counts(db: sqlite3.Connection, number: int, session: SessionRecord, activity: Activity) -> None:
    upstream = printable(session.upstream)
    db.executemany(
        """INSERT INTO calls VALUES (?, ?, ?, ?, ?) ON CONFLICT (upstream, tool, client) DO UPDATE
           SET count = count + excluded.count, last_called = max(last_called, excluded.last_called)""",
        [
            (upstream, tool, session.client, count, activity.last_seen)
            for tool, count in activity.calls.items()
        ],
    )
    db.executemany(
        """INSERT INTO replies VALUES (?, ?, ?, ?) ON CONFLICT (session, kind) DO UPDATE
           SET count = count + excluded.count, bytes = bytes + excluded.bytes""",
        [(number, kind, count, activity.reply_bytes[kind]) for kind, count in activity.replies.items()],
    )


def _forget_least_called(db: sqlite3.Connection, upstream: str) -> None:
    db.execute(
        """DELETE FROM calls WHERE upstream = :upstream AND (tool, client) IN (
               SELECT tool, client FROM calls WHERE upstream = :upstream ORDER BY count, last_called
               LIMIT max(0, (SELECT count(*) FROM calls WHERE upstream = :upstream) - :kept))""",
        {"upstream": upstream, "kept": CALLED_NAMES},
    )


def _write_states(db: sqlite3.Connection, batch: Batch) -> None:
    for (name, client, check), (problem, at) in batch.states.items():
        upstream = printable(name)
        # A server may have failed before its client gave a name.
        db.execute(
            "DELETE FROM states WHERE upstream = ? AND client = ? AND client != ? AND kind = ?",
            [upstream, UNKNOWN_CLIENT, client, check],
        )
        db.execute(
            """INSERT INTO states VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (upstream, client, kind) DO UPDATE
               SET since = CASE WHEN (problem = '') = (excluded.problem = '')
                       THEN since ELSE excluded.since END,
                   problem = excluded.problem, checked = excluded.checked
               WHERE excluded.checked >= checked""",
            [upstream, client, check, printable(problem), at, at],
        )


def write_alive(db: sqlite3.Connection, session: SessionRecord, ended: bool) -> None:
    with transaction(db):
        db.execute("UPDATE sessions SET alive = ?, ended = ? WHERE id = ?", [time.time(), ended, session.id])
        db.execute("UPDATE state SET writes = writes + ?", [ended])
