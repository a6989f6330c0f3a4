"""The real Cline CLI, set up by `install`, talks to a mock model. Run it with `pytest -m clients`."""

import json

import pytest

from harness import SDK_SERVER, run
from real_clients.clients import Cline

pytestmark = [pytest.mark.clients, pytest.mark.timeout(900)]
SERVERS = ("over_http", "over_sse", "over_stdio")


async def test_the_model_gets_trimmed_schemas_and_its_calls_complete(settings, serve, server, home):
    cline = Cline(home)
    http, sse = (server([*SDK_SERVER, style, "{port}"]) for style in ("streamable-http", "sse"))
    entries = {
        "over_sse": {"url": f"{sse.url}/sse"},
        # The timeout is for a busy machine, where the SDK's own server may take over 3 s to start.
        "over_stdio": {"command": SDK_SERVER[0], "args": [*SDK_SERVER[1:], "stdio"], "timeout": 60},
    }
    file = settings(entries, proxy=serve(), path=cline.settings)
    await cline.command("mcp", "add", "over_http", f"{http.url}/mcp", "--transport", "http", "--yes")
    moves = {name: cline.tool_name(name, "play_move") for name in SERVERS}

    def play(_model):
        yield [(move, {"board": name, "depth": 7}) for name, move in moves.items()]

    async def boards():
        """What the model is told of each server's `board`."""
        model = await cline.run(play)
        for name, result in zip(SERVERS, model.results, strict=True):
            assert f"{name}:7" in result
        parameters = [model.tools[move]["inputSchema"]["properties"] for move in moves.values()]
        assert {each["depth"]["description"] for each in parameters} == {"Half-moves to look ahead"}
        return [each["board"].get("description") for each in parameters]

    await file.run("install", find=True)
    assert await boards() == [None] * 3
    sessions = json.loads(run("stats", "--format", "json").stdout)["sessions"]
    assert {row["upstream"] for row in sessions if row["bytes_after"] < row["bytes_before"]} == set(SERVERS)

    await file.run("uninstall", find=True)
    assert await boards() == ["board to process"] * 3
