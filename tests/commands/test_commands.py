"""`trim`, `rules` and `demo`, and what `serve` prints."""

import json
import os
import re
import subprocess

import pytest
from mcp import Client

from harness import MCP_TRIM, ProxyProcess, compact, list_reply, run, tool
from mcp_trim.cli import COMMANDS
from mcp_trim_rules import RULES


@pytest.mark.parametrize(
    "envelope", [b"%s", b'{"tools": %s}\n', b'{"id": 7, "result": {"tools": %s, "n": 1.10}}']
)
def test_trim_keeps_the_envelope(envelope):
    result = run("trim", "-", stdin=envelope % compact([tool()]))
    assert (result.stdout, result.stderr) == (envelope % compact([tool(filler=False)]), b"")


def test_trim_options(tmp_path, config_file):
    file = tmp_path / "list.json"
    file.write_bytes(list_reply())
    config_file.write_text("upstreams: {chess: {rules: {keep: ['*/board']}}}")
    assert run("trim", file).stdout == list_reply(filler=False)
    for options in (["--skip", "filler"], ["--mode", "observe"], ["--name", "chess"]):
        assert run("trim", file, *options).stdout == list_reply()
    assert b"there is no rule 'nope'" in run("trim", file, "--skip", "nope").stderr


def test_the_same_bytes_in_every_process_in_the_upstream_s_order():
    given = compact({"tools": [tool(name) for name in ("zeta", "alpha", "mid")]})
    for level in ("safe", "compact"):
        [output] = {
            run("trim", "--level", level, "-", stdin=given, env={"PYTHONHASHSEED": n}).stdout for n in "12"
        }
        tools = json.loads(output)["tools"]
        assert [t["name"] for t in tools] == ["zeta", "alpha", "mid"]
        assert list(tools[0]) == list(tool())


def test_rules_lists_every_rule():
    assert [line.split()[0] for line in run("rules").stdout.decode().splitlines()] == [
        rule.name for rule in RULES
    ]


def test_help_names_every_command():
    assert set(COMMANDS) <= set(run("--help").stdout.decode().split())


def test_the_banner_s_entries_can_be_pasted(serve):
    proxy = serve("http://127.0.0.1:1/mcp", config="upstreams: {old: {url: 'http://127.0.0.1:1/sse'}}")
    cline, windsurf = (
        json.loads(f"{{{text}}}") for text in re.findall(r'"mcpServers":\n(.*?)\n\n', proxy.banner, re.DOTALL)
    )
    assert cline == {
        "mcp-trim": {"type": "streamableHttp", "url": proxy.mcp},
        "old": {"type": "sse", "url": f"{proxy.mcp}/old"},
    }
    assert windsurf == {"mcp-trim": {"serverUrl": proxy.mcp}, "old": {"serverUrl": f"{proxy.mcp}/old"}}


def test_a_public_url_is_the_one_printed(serve):
    assert (
        '"https://tools.example/trim/mcp"'
        in serve("http://127.0.0.1:1", "--public-url", "https://tools.example/trim/").banner
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_logs_on_a_terminal_are_for_reading():
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*MCP_TRIM, "demo", "--port", "0"], stdout=subprocess.DEVNULL, stderr=terminal
    ) as demo:
        with os.fdopen(screen, "rb") as lines:
            line = re.sub(rb"\x1b\[\d+m", b"", lines.readline())
        demo.terminate()
    os.close(terminal)
    assert re.search(rb"tools_list +upstream=games .* bytes_saved=\d+", line)


async def test_demo_shows_a_real_saving_and_keeps_serving(tmp_path, config_file):
    config_file.write_text("not: [the demo's business")
    demo = ProxyProcess(["demo", "--port", "0"], tmp_path / "demo").ready()
    try:
        before, after = (
            int(n.replace(",", "")) for n in re.search(r"games .* (\S+) B +(\S+) B", demo.banner).groups()
        )
        record = demo.records("tools_list")[0]
        assert (record["bytes_before"], record["bytes_after"]) == (before, after)
        assert after < 0.75 * before
        async with Client(demo.mcp) as client:
            assert "resize_image" in (await client.call_tool("resize_image", {})).content[0].text
        assert demo.stop() == 0
    finally:
        demo.kill()
    assert not (tmp_path / "data").exists()
