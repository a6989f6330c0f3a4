import csv
import io
import json
import time

import pytest

from harness import run, tool
from mcp_trim.ledger import export, lists, reads
from mcp_trim.ledger.database import ledger_path
from mcp_trim.ledger.records import SessionRecord
from mcp_trim.listing import tokens


def tokens_of(*names, filler):
    return sum(tokens.tool_tokens([tool(name, filler) for name in names]))


@pytest.fixture
def write(open_ledger):
    def records(*given):
        ledger = open_ledger()
        for record in given:
            ledger.record_list(record)
        ledger.close(30)

    return records


def exported(chosen=reads.ALL, limit=None):
    return json.loads(b"".join(export.as_json(ledger_path(), chosen, limit)))["sessions"]


def test_with_no_ledger():
    assert json.loads(run("stats", "--format", "json").stdout) == {"tokenizer": "o200k_base", "sessions": []}
    assert run("stats", "--format", "csv").stdout.decode().split() == [",".join(export.COLUMNS)]
    assert b"No sessions yet" in run("stats").stdout
    assert not ledger_path().exists()


def test_bytes_add_up_and_tokens_are_those_of_the_latest_whole_list(write, fetched):
    session = SessionRecord("chess", "stdio", "Cline")
    later_page = fetched(session, "c", first_page=False)
    records = [fetched(session, "old"), fetched(session, "a", "b"), later_page, later_page]
    write(*records[:2])
    write(*records[2:])
    [row] = json.loads(run("stats", "--format", "JSON").stdout)["sessions"]
    assert [row[key] for key in ("upstream", "client", "lists", "tools_after")] == ["chess", "Cline", 4, 3]
    assert row["bytes_before"] == sum(record.bytes_before for record in records)
    assert row["bytes_after"] == sum(record.bytes_after for record in records)
    assert row["tokens_before"] == tokens_of("a", "b", "c", filler=True)
    assert row["tokens_after"] == tokens_of("a", "b", "c", filler=False)


@pytest.mark.parametrize("mode", ["annotate", "observe"])
def test_what_would_be_saved_is_never_shown_as_saved(write, fetched, mode):
    write(fetched(SessionRecord("a", "stdio"), "x"), fetched(SessionRecord("b", "stdio"), "x", mode=mode))
    other, stripped = exported()
    assert (other["bytes_saved"], other["tokens_saved"]) == (0, 0)
    assert other["bytes_would_save"] == stripped["bytes_saved"] > 0
    assert other["tokens_would_save"] == stripped["tokens_saved"] > 0
    assert other["tokens_after"] >= other["tokens_before"]
    assert f" 0 [{other['bytes_would_save']}] " in run("stats", "--upstream", "b").stdout.decode()


def test_hidden_and_described_bytes_are_kept_apart(write, fetched):
    choices = {"tools": {"hide": "b"}, "describe": {"a": {"description": "Replies with a move. " * 5}}}
    record = fetched(SessionRecord("chess", "stdio"), "a", "b", **choices)
    write(record)
    [row] = exported()
    assert min(row["bytes_hidden"], row["bytes_described"]) > 0
    assert row["bytes_saved"] == record.listing.trimmed_bytes + row["bytes_hidden"] - row["bytes_described"]


def test_the_notes_have_no_negative_figure(write, fetched):
    choices = {"on_demand": True, "tools": {"pin": "a"}, "describe": {"a": {"description": "Plays."}}}
    record = fetched(SessionRecord("chess", "stdio"), "a", "b", **choices)
    write(record)
    assert run("stats").stdout.decode().splitlines()[-2:] == [
        f"`on_demand` added {-record.listing.hidden_bytes} bytes more than it hid.",
        f"{len(' the strongest reply')} of the bytes saved are text that `describe:` replaced.",
    ]


def test_a_lists_tokens_are_counted_once(write, fetched, monkeypatch):
    write(fetched(SessionRecord("chess", "stdio"), "a"))
    first = exported()
    monkeypatch.delattr(lists, "tool_tokens")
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
        return [row["client"] for row in exported(reads.Filter(**chosen), limit)]

    assert clients() == ["y", "%", "x", "CLINE cli", "cursor", "Cline"]
    assert clients(limit=3) == clients()[:3]
    assert clients(limit=4) == clients()[:4]
    assert clients(client="cline") == ["CLINE cli", "Cline"]
    assert clients(client="%") == ["%"]
    assert clients(upstream="a", days=4) == ["y", "%", "cursor"]
    text = run("stats", "--upstream", "a", "--days", "4", "--limit", "1").stdout.decode()
    assert "the latest 1 of 3 sessions" in text


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(write, fetched):
    names = ["=1+1", "+1", "-1", " @SUM(A1)", 'a,"b";=c']
    write(*(fetched(SessionRecord("red\x1b[31m", "stdio", name), "t") for name in names))
    rows = list(csv.DictReader(io.StringIO(run("stats", "--format", "csv").stdout.decode())))
    assert [row["client"] for row in reversed(rows)] == [*(f"'{name}" for name in names[:4]), names[4]]
    assert int(rows[0]["bytes_after"]) == exported()[0]["bytes_after"]
    assert "red\\x1b[31m" in run("stats").stdout.decode()
