"""Several processes may meet a new ledger at once."""

import contextlib
import sqlite3
import threading

from mcp_trim.ledger.database import opened


def test_a_new_ledger_that_another_process_is_setting_up_is_waited_for(tmp_path):
    path = tmp_path / "ledger.sqlite3"
    with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        done = threading.Timer(0.2, other.rollback)
        done.start()
        try:
            with opened(path, timeout=30) as db:
                assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        finally:
            done.join()
