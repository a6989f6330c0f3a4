"""`trim`, `rules` and `demo`, and what `serve` prints."""

import asyncio
import json
import os
import re
import subprocess
import sys

import pytest
from mcp import Client

from harness import MCP_TRIM, ROOT, ProxyProcess, compact, list_reply, run, tool
from mcp_trim.cli import COMMANDS
from mcp_trim_rules import RULES


@pytest.mark.parametrize(
    "envelope", [b"%s", b'{"tools": %s}\n', b'{"id": 7, "result": {"tools": %s, "n": 1.10}}']
)
def test_trim_keeps_the_envelope(envelope):
    result = run("trim", "-", stdin=envelope % compact([tool()]))
    assert (result.stdout, result.stderr) == (envelope % compact([tool(filler=False)]), b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_an_error_never_goes_to_stdout_which_may_be_a_clients():
    command = ["sh", "-c", '"$@" 2>&-', "sh", *MCP_TRIM, "wrap", "--", "no-such-program"]
    done = subprocess.run(command, input=b"\n", stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (2, b"")


def test_trim_options(tmp_path, config_file):
    file = tmp_path / "list.json"
    file.write_bytes(list_reply())
    config_file.write_text("upstreams: {chess: {rules: {keep: ['*/board']}}}")
    assert run("trim", file).stdout == list_reply(filler=False)
    for options in (["--skip", "filler"], ["--mode", "observe"], ["--name", "chess"]):
        assert run("trim", file, *options).stdout == list_reply()
    refusal = run("trim", file, "--skip", "filer").stderr
    assert (b"there is no rule 'filer'" in refusal, b"Did you mean filler?" in refusal) == (True, True)
    assert b"Did you mean chess?" in run("trim", file, "--name", "ches").stderr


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


@pytest.mark.parametrize("code_page", ["cp1252", "cp437", "cp932"])
def test_a_legacy_code_page_loses_only_the_characters_that_it_lacks(code_page):
    legacy, full = (run("rules", env={"PYTHONIOENCODING": name}) for name in (code_page, "utf-8"))
    assert (legacy.returncode, legacy.stderr) == (0, b"")
    assert legacy.stdout == full.stdout.decode().encode(code_page, "backslashreplace")


def test_a_path_outside_the_code_page_is_printed_escaped(serve, tmp_path):
    config = tmp_path / "設定.yaml"
    config.write_text("level: safe")
    assert r"\u8a2d\u5b9a.yaml" in serve("--config", config, env={"PYTHONIOENCODING": "cp1252"}).banner


def test_no_command_s_report_fails_in_a_legacy_code_page(tmp_path):
    settings = tmp_path / "設定.json"
    server = {"command": sys.executable, "args": [str(ROOT / "tests/servers/stdio_server.py")]}
    settings.write_text(json.dumps({"mcpServers": {"象棋": server}}))
    for command in ("install", "doctor", "plan", "uninstall"):
        done = run(command, "cursor", "--settings", settings, env={"PYTHONIOENCODING": "cp437"})
        assert (done.returncode, b"Traceback" in done.stderr) == (0, False), done.stdout + done.stderr
        assert b"\\u" in done.stdout


def test_help_names_every_command_and_imports_none():
    result = run("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert set(COMMANDS) <= set(result.stdout.decode().split())
    assert (b"mcp_trim.cli" in result.stderr, b"mcp_trim.commands" in result.stderr) == (True, False)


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
async def test_serve_on_a_terminal_logs_for_reading(upstream, visit):
    screen, terminal = os.openpty()
    command = [*MCP_TRIM, "serve", "--port", "0", await upstream([tool()])]
    proxy = await asyncio.create_subprocess_exec(*command, stdout=terminal, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb") as lines:

        async def shown(pattern):
            plain = (re.sub(r"\x1b\[\d+m", "", line.decode()) for line in lines)
            return await asyncio.to_thread(next, filter(None, map(re.compile(pattern).search, plain)), None)

        try:
            await visit((await shown(r"listening on (\S+)"))[1] + "/mcp")
            assert await shown(r"tools_list +upstream=.* bytes_saved=[1-9]")
        finally:
            proxy.terminate()
        assert await proxy.wait() == 0


async def test_demo_shows_a_real_saving_and_keeps_serving(tmp_path, config_file):
    config_file.write_text("not: [the demo's business")
    demo = ProxyProcess(["demo", "--port", "0"], tmp_path / "demo").ready()
    try:
        before, after = (
            int(n.replace(",", "")) for n in re.search(r"games .* (\S+) B +(\S+) B", demo.banner).groups()
        )
        record = next(each for each in demo.records("tools_list") if each["upstream"] == "games")
        assert (record["bytes_before"], record["bytes_after"]) == (before, after)
        assert after < 0.75 * before
        async with Client(demo.mcp) as client:
            assert "resize_image" in (await client.call_tool("resize_image", {})).content[0].text
        assert demo.stop() == 0
    finally:
        demo.kill()
    assert not (tmp_path / "data").exists()
