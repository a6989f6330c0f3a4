"""The ledgers and logins of released versions open whole. Each file here is what that commit really wrote.

tests/oauth renews a login of 1614067.
"""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from harness import LIST, compact, query, run, run_for_text, tool
from install.samples import report_of
from mcp_trim.base import files
from mcp_trim.oauth import store
from plan.catalogues import entry

HERE = Path(__file__).parent


def sessions():
    return report_of("stats")["sessions"]


@pytest.mark.parametrize("commit", ["1614067", "6cce934"])
def test_a_ledger_keeps_its_figures_and_takes_new_ones(commit, tmp_path, config_file):
    config_file.write_text("retention_days: 36500\n")  # The recording grows older.
    files.data_dir().mkdir()
    with contextlib.closing(sqlite3.connect(files.data_dir() / "ledger.sqlite3")) as db:
        db.executescript((HERE / commit / "ledger.sql").read_text(encoding="utf-8"))
    shown_then = json.loads((HERE / commit / "stats.json").read_bytes())["sessions"]
    for session in shown_then if commit == "1614067" else ():  # It counted no prefix on a name.
        del session["tokens_before"], session["tokens_after"]

    def as_shown_now():
        now = {session["id"]: session for session in sessions()}
        return [{key: now[session["id"]][key] for key in session} for session in shown_then]

    assert as_shown_now() == shown_then
    assert query("SELECT count(*) FROM calls") == [(2,)]
    assert report_of("audit", "shop")["summary"]["tools"] == 2

    new = entry(tmp_path, "new", [tool()])
    run("wrap", "--name", "new", "--", new["command"], *new["args"], stdin=compact(LIST) + b"\n")
    assert (len(sessions()), as_shown_now()) == (3, shown_then)


def test_a_login_of_6cce934_is_found_by_its_url_and_account(config_file, nowhere):
    written = json.loads(content := (HERE / "6cce934/login.json").read_bytes())
    (path := files.data_dir() / "oauth/318024a6db17490c7f91eda06524f113.json").parent.mkdir(parents=True)
    path.write_bytes(content)
    notes = {"url": written["resource"], "oauth": {"account": "work"}}
    config_file.write_text(json.dumps({"upstreams": {"notes": notes}}))
    assert "Stored for notes." in run_for_text("doctor", "--proxy", nowhere)[1]
    assert written.items() <= store.read(path).model_dump(mode="json").items()
