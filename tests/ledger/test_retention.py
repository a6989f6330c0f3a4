import time

import pytest

from harness import query, wait_for
from mcp_trim.ledger import retention
from mcp_trim.ledger.database import ledger_path, opened
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.ledger.retention import Retention

DAY = 86400


def test_old_sessions_expire_with_the_lists_that_only_they_had(open_ledger, fetched, monkeypatch):
    monkeypatch.setattr(retention, "_EXPIRED_AT_ONCE", 2)
    ledger, old = open_ledger(1000), time.time() - 91 * DAY
    for name in ["gone", "gone", "gone", "gone", "shared"]:
        ledger.record_list(fetched(SessionRecord("old", "stdio", started=old), name, at=old))
    ledger.record_list(fetched(SessionRecord("still in use", "stdio", started=old), "shared"))
    ledger.close(30)
    assert query("SELECT count(*) FROM texts") == [(6,)]

    open_ledger(90)
    wait_for(lambda: query("SELECT upstream FROM sessions") == [("still in use",)])
    assert [query(f"SELECT count(*) FROM {table}")[0][0] for table in ("fetches", "lists", "texts")] == [
        1,
        1,
        3,
    ]


def test_retention_follows_an_edit_of_the_config(open_ledger, fetched, serve, config_file):
    ledger = open_ledger(90, config_file)
    for days in (2, 20):
        then = time.time() - days * DAY
        ledger.record_list(fetched(SessionRecord(f"{days} days old", "stdio", started=then), "a", at=then))
    ledger.close(30)
    serve(config="retention_days: 10")
    wait_for(lambda: query("SELECT upstream FROM sessions") == [("2 days old",)])
    config_file.write_text("retention_days: 1")
    wait_for(lambda: query("SELECT upstream FROM sessions") == [])


@pytest.fixture
def left_by(open_ledger, fetched, config_file):
    """A session of 200 days ago, kept for 365. `left_by(own)` expires as another process would."""
    config_file.write_text("retention_days: 365")
    ledger, then = open_ledger(365, config_file), time.time() - 200 * DAY
    ledger.record_list(fetched(SessionRecord("old", "stdio", started=then), "a", at=then))
    ledger.close(30)

    def expire(own):
        with opened(ledger_path()) as db:
            retention.expire(db, own)
        return len(query("SELECT 1 FROM sessions"))

    return expire


def test_another_configs_shorter_retention_deletes_nothing(left_by, config_file):
    assert left_by(Retention("other.yaml", 90, time.time())) == 1
    assert left_by(Retention(str(config_file), 90, time.time())) == 0


def test_a_process_that_has_not_seen_an_edit_deletes_nothing(left_by, config_file):
    started = time.time()
    time.sleep(0.02)
    config_file.write_text("retention_days: 500")
    assert left_by(Retention(str(config_file), 90, started)) == 1
    assert query("SELECT days FROM retention") == [(365,)]


def test_a_config_that_is_no_longer_used_does_not_hold_for_ever(left_by):
    with opened(ledger_path()) as db:
        db.execute("UPDATE retention SET lapses = lapses - 366 * 86400")
    assert left_by(Retention("other.yaml", 90, time.time())) == 0
