"""Real clients, set up by `install`, talk to a mock model. Run these with `pytest -m clients`."""

import json

import pytest

from harness import SDK_SERVER, run
from real_clients.clients import Cline, GeminiCli, OpenCode

pytestmark = [pytest.mark.clients, pytest.mark.timeout(900)]
SERVERS = ("http", "sse", "stdio")


@pytest.mark.parametrize(
    ("kind", "client_name"), [(Cline, "cline"), (GeminiCli, "gemini-cli"), (OpenCode, "opencode")]
)
async def test_the_model_gets_trimmed_schemas_and_its_calls_complete(
    settings, serve, server, home, kind, client_name
):
    client = kind(home)
    http, sse = (server([*SDK_SERVER, style, "{port}"]) for style in ("streamable-http", "sse"))
    entries = {
        "sse": {"url": f"{sse.url}/sse", **({} if kind is OpenCode else {"type": "sse"})},
        "stdio": {"command": SDK_SERVER[0], "args": [*SDK_SERVER[1:], "stdio"]},
    }
    if kind is OpenCode:
        entries["stdio"]["timeout"] = 60_000  # On a busy machine the SDK's server is slow to start.
        client.set_servers({**entries, "http": {"url": f"{http.url}/mcp"}})
    else:  # As the client itself writes an entry.
        client.set_servers(entries)
        options = ["--yes"] if kind is Cline else ["--scope", "user", "--trust"]
        await client.command("mcp", "add", "http", f"{http.url}/mcp", "--transport", "http", *options)
    file = settings({}, client_name, serve())  # Only to run our commands, which find the client's own file.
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
