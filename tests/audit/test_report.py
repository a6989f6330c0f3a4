"""What `audit` prints, and how it exits."""

import json
import os

import pytest
from click.testing import CliRunner

from harness import compact, run, tool
from mcp_trim.cli import main
from mcp_trim.listing.tokens import tool_tokens


def audit(tools, *arguments):
    return CliRunner().invoke(main, ["audit", "-", *arguments], input=json.dumps(tools, indent=2))


def gateway(count):
    tools = [{**tool(f"play_{n}"), "description": f"Plays opening {n}."} for n in range(count)]
    del tools[0]["inputSchema"]["properties"]["board"]["description"]
    return tools


def test_a_thousand_findings_read_as_one_line_with_examples():
    result = audit(gateway(1201))
    saved = 1200 * len(',"description":"board to process"')
    assert result.exit_code == 1
    assert f"on 1,200 of 2,402 parameters, 50.0% of descriptions: {saved:,} bytes" in result.stdout
    assert f"warning filler (1,200 in 1,200 tools, {saved:,} bytes)" in result.stdout
    assert "and 1,197 more" in result.stdout
    assert len(result.stdout.splitlines()) < 50
    assert audit(gateway(9), "--all").stdout.count("Fix:") == 9


def test_the_figures_are_those_of_trim():
    tools = [
        *gateway(3),
        {**tool("heavy"), "description": "Thinks long and hard about pawns, rooks, knights and bishops."},
    ]
    report = json.loads(audit(tools, "--format", "json").stdout)
    summary = report["summary"]
    assert (summary["bytes"], summary["tokens"]) == (len(compact(tools)), sum(tool_tokens(tools)))
    for level, left in summary["levels"].items():
        trimmed = run("trim", "--level", level, "-", stdin=compact(tools)).stdout
        assert (left["bytes"], left["tokens"]) == (len(trimmed), sum(tool_tokens(json.loads(trimmed))))
        assert sum(left["rules"].values()) == left["bytes_saved"] > 0
    assert summary["filler"]["tokens"] == summary["levels"]["safe"]["tokens_saved"]
    assert summary["costliest"][0]["tool"] == "heavy"
    assert summary["checks"] == {"filler": 3, "no-description": 1}
    assert all(found.keys() >= {"check", "tool", "path", "message", "fix"} for found in report["findings"])


def test_a_saved_page_is_not_passed_off_as_the_whole_list():
    assert "one page of a longer list" in audit({"tools": [tool()], "nextCursor": ""}).stdout
    assert "one page" not in audit({"tools": [tool()], "nextCursor": None}).stdout


CLEAN, WARNED, NOTED = [tool(filler=False)], [tool()], [tool("play.move", filler=False)]
for entry in CLEAN + NOTED:
    del entry["inputSchema"]["properties"]["board"]


@pytest.mark.parametrize(
    ("tools", "arguments", "status"),
    [
        ([], [], 0),
        (CLEAN, [], 0),
        ([{"name": "Ada", "age": 36}], [], 2),
        ({"tools": ["hammer", "saw"]}, [], 2),
        (NOTED, [], 0),
        (NOTED, ["--fail-on", "info"], 1),
        (WARNED, [], 1),
        (WARNED, ["--fail-on", "error"], 0),
        (WARNED * 2, ["--fail-on", "error"], 1),
        (WARNED * 2, ["--fail-on", "never"], 0),
        (WARNED * 2, ["--ignore", "filler,duplicate-name"], 0),
        (WARNED, ["--ignore", "filler:play_*"], 0),
        (WARNED, ["--ignore", "filler:resign"], 1),
        (WARNED, ["--ignore", "filer"], 2),
        (WARNED, ["--only", "filler"], 1),
        (WARNED, ["--only", "no-type,Duplicate-Name"], 0),
        (WARNED, ["--only", "no-type", "--only", "filler"], 1),
        (WARNED, ["--only", "filler", "--ignore", "filler:play_*"], 0),
        (WARNED, ["--only", "filer"], 2),
        (WARNED, ["--only", ""], 2),
        (WARNED, ["--only", "no-type", "--max-tokens", "1"], 1),
        (CLEAN, ["--max-tokens", str(sum(tool_tokens(CLEAN)))], 0),
        (CLEAN, ["--max-tokens", str(sum(tool_tokens(CLEAN)) - 1), "--fail-on", "never"], 1),
        (CLEAN, ["--save", "no/such/folder/list.json"], 2),
        (CLEAN, ["--name", "unknown"], 2),
    ],
)
def test_exit_status(tools, arguments, status):
    result = audit(tools, *arguments)
    assert result.exit_code == status
    assert not isinstance(result.exception, Exception)


@pytest.mark.parametrize("arguments", [[], ["--format", "json"], ["--describe"]])
def test_a_servers_text_cant_drive_the_terminal(arguments):
    name = "é名\x1b]0;x\x07\r\n\x9b\u202e"
    tools = [{"name": name, "inputSchema": {"properties": {name: {}, "\ud800": {}}}}, {"name": "\ud800"}, 7]
    result = run(
        "audit", "-", *arguments, stdin=json.dumps(tools).encode(), env={"PYTHONIOENCODING": "cp1252"}
    )
    assert result.stderr == b""
    assert result.stdout.decode("utf-8" if arguments else "cp1252").replace(os.linesep, "").isprintable()
