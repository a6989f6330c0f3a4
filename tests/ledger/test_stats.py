import csv
import io
import json
import time
from datetime import UTC, date, datetime, timedelta

import pytest
from click.testing import CliRunner

from harness import run, tool, trimmed_bytes
from mcp_trim.clients import View
from mcp_trim.commands.stats import stats
from mcp_trim.ledger import export, lists
from mcp_trim.ledger.database import ledger_path
from mcp_trim.ledger.filter import ALL, Filter
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing import tokens


def tokens_of(*names, filler, prefix=""):
    return sum(tokens.tool_tokens([tool(prefix + name, filler) for name in names]))


@pytest.fixture
def write(open_ledger):
    def records(*given):
        ledger = open_ledger()
        for record in given:
            ledger.record_list(record)
        ledger.close(30)

    return records


def printed(*options):
    return CliRunner().invoke(stats, [*map(str, options)], catch_exceptions=False).stdout


def exported(chosen=ALL, limit=None):
    return json.loads(b"".join(export.as_json(chosen, limit)))["sessions"]


def test_with_no_ledger():
    assert json.loads(printed("--format", "json")) == {"tokenizer": "o200k_base", "sessions": []}
    assert printed("--format", "csv").split() == [",".join(export.COLUMNS)]
    assert "No sessions yet" in printed()
    assert not ledger_path().exists()


def test_bytes_add_up_and_tokens_are_those_of_the_latest_whole_list(write, fetched):
    session = SessionRecord("chess", "stdio", "Cline")
    later_page = fetched(session, "c", first_page=False)
    records = [fetched(session, "old"), fetched(session, "a", "b"), later_page, later_page]
    write(*records[:2])
    write(*records[2:])
    [row] = json.loads(printed("--format", "JSON"))["sessions"]
    assert [row[key] for key in ("upstream", "client", "lists", "tools_after")] == ["chess", "Cline", 4, 3]
    assert row["bytes_before"] == sum(record.bytes_before for record in records)
    assert row["bytes_after"] == sum(record.bytes_after for record in records)
    assert row["tokens_before"] == tokens_of("a", "b", "c", filler=True, prefix="chess__")
    assert row["tokens_after"] == tokens_of("a", "b", "c", filler=False, prefix="chess__")


@pytest.mark.parametrize("mode", ["annotate", "observe"])
def test_what_would_be_saved_is_never_shown_as_saved(write, fetched, mode):
    write(fetched(SessionRecord("a", "stdio"), "x"), fetched(SessionRecord("b", "stdio"), "x", mode=mode))
    other, stripped = exported()
    assert (other["bytes_saved"], other["tokens_saved"]) == (0, 0)
    assert other["bytes_would_save"] == stripped["bytes_saved"] > 0
    assert other["tokens_would_save"] == stripped["tokens_saved"] > 0
    assert other["tokens_after"] >= other["tokens_before"]
    assert f" 0 [{other['bytes_would_save']}] " in printed("--upstream", "b")


def test_hidden_and_described_bytes_are_kept_apart(write, fetched):
    choices = {"tools": {"hide": "b"}, "describe": {"a": {"description": "Replies with a move. " * 5}}}
    record = fetched(SessionRecord("chess", "stdio"), "a", "b", **choices)
    write(record)
    [row] = exported()
    assert min(row["bytes_hidden"], row["bytes_described"]) > 0
    assert row["bytes_saved"] == trimmed_bytes(record.listing) + row["bytes_hidden"] - row["bytes_described"]


def test_the_notes_have_no_negative_figure(write, fetched):
    choices = {"on_demand": True, "tools": {"pin": "a"}, "describe": {"a": {"description": "Plays."}}}
    record = fetched(SessionRecord("chess", "stdio"), "a", "b", **choices)
    write(record)
    assert printed().splitlines()[-2:] == [
        f"`on_demand` added {-record.listing.hidden_bytes} bytes more than it hid.",
        f"{len(' the strongest reply')} of the bytes saved are text that `describe:` replaced.",
    ]


def test_a_lists_tokens_are_counted_once(write, fetched, monkeypatch):
    write(fetched(SessionRecord("chess", "stdio"), "in_no_other_test"))
    first = json.loads(run("stats", "--format", "json").stdout)["sessions"]
    monkeypatch.delattr(lists, "measure")
    assert exported() == first


def test_filters_and_limits_hold_across_the_pieces_of_an_export(write, fetched, monkeypatch):
    monkeypatch.setattr(export, "_AT_ONCE", 2)
    now = time.time()
    given = [
        ("a", "Cline", 9),
        ("a", "cursor", 3),
        ("b", "CLINE cli", 3),
        ("b", "x", 3),
        ("a", "%", 1),
        ("a", "y", 0),
    ]
    write(*(fetched(SessionRecord(u, "stdio", c, started=now - days * 86400), "t") for u, c, days in given))

    def clients(limit=None, **chosen):
        return [row["client"] for row in exported(Filter(**chosen), limit)]

    assert clients() == ["y", "%", "x", "CLINE cli", "cursor", "Cline"]
    assert clients(limit=3) == clients()[:3]
    assert clients(limit=4) == clients()[:4]
    assert clients(client="cline") == ["Cline"]
    assert clients(client="clin") == ["CLINE cli", "Cline"]
    assert clients(client="%") == ["%"]
    assert clients(upstream="a", days=4) == ["y", "%", "cursor"]
    text = printed("--upstream", "a", "--days", "4", "--limit", "1")
    assert "the latest 1 of 3 sessions" in text


def test_dates_are_whole_local_days_and_a_client_goes_by_any_of_its_names(write, fetched):
    day = datetime.combine(date.today() - timedelta(days=3), datetime.min.time())
    given = [("@cline/core", -1), ("Cline", 0), ("Roo-Cline", 50), ("@cline/core", 86_399), ("Cline", 86_400)]
    starts = [(client, (day + timedelta(seconds=seconds)).timestamp()) for client, seconds in given]
    write(*(fetched(SessionRecord(str(n), "stdio", c, started=at), "t") for n, (c, at) in enumerate(starts)))

    def found(*options):
        rows = json.loads(printed("--format", "json", *options))["sessions"]
        return "".join(sorted(row["upstream"] for row in rows))

    assert found("--since", day.date(), "--until", day.date(), "--client", "cline") == "13"
    assert found("--until", day + timedelta(seconds=50)) == "012"
    assert found("--since", (day + timedelta(seconds=1)).astimezone(UTC).isoformat()) == "234"
    for options, cause in [
        (["--since", "monday"], b"not a date"),
        (["--since", "2027-01-02", "--until", "2026-01-02"], b"Swap"),
    ]:
        refused = run("stats", "--format", "json", *options)
        assert (refused.returncode, refused.stdout, cause in refused.stderr) == (2, b"", True)


def test_each_client_is_charged_for_what_it_hands_its_model(write, fetched):
    write(
        *(fetched(SessionRecord("chess", "stdio", client), "a") for client in ("@cline/core", "claude-code"))
    )
    claude, cline = exported()
    assert cline["tokens_saved"] == tokens_of("a", filler=True) - tokens_of("a", filler=False)
    assert (
        claude["tokens_before"]
        == claude["tokens_after"]
        == sum(tokens.tool_tokens([tool("mcp__chess__a")], View("names")))
    )
    lines = printed().splitlines()
    assert [line.split("  ")[0] for line in lines[:4]] == ["On every request", "Claude Code", "", "Cline"]


def test_a_name_that_the_client_never_saw_is_not_charged_to_it(write, fetched):
    write(*(fetched(SessionRecord("chess", "sse", "Cline", unnamed=each), "a") for each in (True, False)))
    assert [row["tokens_before"] for row in exported()] == [
        tokens_of("a", filler=True, prefix=prefix) for prefix in ("chess__", "")
    ]


def test_what_annotate_hides_is_saved(write, fetched):
    write(fetched(SessionRecord("chess", "stdio"), "a", "b", "c", mode="annotate", tools={"only": ["a"]}))
    [row] = exported()
    for unit in ("bytes", "tokens"):
        assert row[f"{unit}_saved"] == row[f"{unit}_before"] - row[f"{unit}_after"] > 0
    assert row["tokens_after"] - row["tokens_would_save"] == tokens_of("a", filler=False)


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(write, fetched):
    names = ["=1+1", "+1", "-1", " @SUM(A1)", 'a,"b";=c']
    write(*(fetched(SessionRecord("red\x1b[31m", "stdio", name), "t") for name in names))
    rows = list(csv.DictReader(io.StringIO(printed("--format", "csv"))))
    assert [row["client"] for row in reversed(rows)] == [*(f"'{name}" for name in names[:4]), names[4]]
    assert int(rows[0]["bytes_after"]) == exported()[0]["bytes_after"]
    assert "red\\x1b[31m" in printed()
