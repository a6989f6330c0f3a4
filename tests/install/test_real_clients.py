"""Real clients, set up by `install`, talk to a mock model. Run these with `pytest -m clients`."""

import json
import re
from pathlib import Path

import pytest

from harness import SDK_SERVER, run
from mcp_trim.config.file import Config
from mcp_trim.install.servers import list_servers
from real_clients.clients import ClaudeCode, Cline, GeminiCli, OpenCode, merge_into

pytestmark = [pytest.mark.clients, pytest.mark.timeout(900)]
SERVERS = ("http", "sse", "stdio")
NAMES = {Cline: "cline", GeminiCli: "gemini-cli", OpenCode: "opencode", ClaudeCode: "claude-code"}


@pytest.mark.parametrize("kind", NAMES)
async def test_the_model_gets_trimmed_schemas_and_its_calls_complete(settings, serve, server, home, kind):
    client = kind(home)
    http, sse = (server([*SDK_SERVER, style, "{port}"]) for style in ("streamable-http", "sse"))
    entries = {
        "sse": {"url": f"{sse.url}/sse", **({} if kind is OpenCode else {"type": "sse"})},
        "stdio": {"command": SDK_SERVER[0], "args": [*SDK_SERVER[1:], "stdio"]},
    }
    if kind is OpenCode:
        client.set_servers({**entries, "http": {"url": f"{http.url}/mcp"}})
    elif kind is ClaudeCode:
        client.env["ENABLE_TOOL_SEARCH"] = "false"
        client.set_permissions(allow=[f"mcp__{name}" for name in SERVERS])
        client.set_servers({**entries, "http": {"url": f"{http.url}/mcp"}})
    else:  # As the client itself writes an entry.
        client.set_servers(entries)
        options = ["--yes"] if kind is Cline else ["--scope", "user", "--trust"]
        await client.command("mcp", "add", "http", f"{http.url}/mcp", "--transport", "http", *options)
    file = settings({}, NAMES[kind], serve())  # Only to run our commands, which find the client's own file.
    moves = {name: client.tool_name(name, "play_move") for name in SERVERS}

    def play(_model):
        yield [(move, {"board": name, "depth": 7}) for name, move in moves.items()]

    async def boards():
        """What the model is told of each server's `board`."""
        model = await client.run(play)
        for name, result in zip(SERVERS, model.results, strict=True):
            assert f"{name}:7" in result
        parameters = [model.tools[move]["inputSchema"]["properties"] for move in moves.values()]
        assert {each["depth"]["description"] for each in parameters} == {"Half-moves to look ahead"}
        return [each["board"].get("description") for each in parameters]

    await file.run("install", find=True)
    assert (await file.run("doctor", find=True)).count("3 tools through") == 3
    assert await boards() == [None] * 3
    sessions = json.loads(run("stats", "--format", "json").stdout)["sessions"]
    trimmed = [row for row in sessions if row["bytes_after"] < row["bytes_before"]]
    assert {row["upstream"] for row in trimmed if row["client"] != "mcp-trim"} == set(SERVERS)

    await file.run("uninstall", find=True)
    assert await boards() == ["board to process"] * 3


@pytest.mark.parametrize("kind", NAMES)
async def test_the_client_reads_its_rules_as_we_do(home, kind):
    """A ban holds, and so does the rule that we print for an approval."""
    client = kind(home)
    extra = {"trust": False} if kind is GeminiCli else {}
    client.set_servers({"my-game": {"command": SDK_SERVER[0], "args": [*SDK_SERVER[1:], "stdio"], **extra}})
    banned, move = (client.tool_name("my-game", tool) for tool in ("resign", "play_move"))

    def rules():
        return list_servers(NAMES[kind], None, Config())[0].rules

    if kind is OpenCode:
        merge_into(client.settings, permission={"my-game_*": "ask"})
    to_add = rules().rule_to_add(["play_move"])
    printed = None if kind is GeminiCli else json.loads(re.search(r"\[.*\]|\{.*\}", to_add)[0])
    if kind is Cline:
        merge_into(client.settings.with_name("global-settings.json"), disabledTools=[banned])
        entry = json.loads(client.settings.read_bytes())["mcpServers"]["my-game"]
        client.set_servers({"my-game": {**entry, "autoApprove": printed}})
    elif kind is GeminiCli:
        path, _, line = to_add.removeprefix("Save this line as ").partition(": ")
        Path(path).parent.mkdir()
        Path(path).write_text(line)  # noqa: ASYNC240
        merge_into(client.settings, tools={"exclude": [banned]})
    elif kind is OpenCode:
        merge_into(client.settings, tools={banned: False}, permission={"my-game_c*": "ask", **printed})
    else:
        client.env["ENABLE_TOOL_SEARCH"] = "false"
        client.set_permissions(allow=printed, deny=[banned])
    assert [*map(rules().decision, ("play_move", "count_to", "resign"))] == ["allow", "ask", "deny"]

    def play(_model):
        yield [(move, {"board": "e4"})]

    model = await client.run(play)
    assert "e4:3" in model.results[0]
    assert banned not in model.tools
