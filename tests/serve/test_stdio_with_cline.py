"""The real Cline CLI, at the URL of a stdio server."""

import pytest

from harness import SDK_SERVER
from real_clients.clients import Cline

pytestmark = [pytest.mark.clients, pytest.mark.timeout(900)]


async def test_the_model_gets_a_trimmed_schema_and_its_call_completes(serve, tmp_path):
    proxy = serve("--", *SDK_SERVER, "stdio")
    cline = Cline(tmp_path / "home")
    cline.set_servers({"chess": {"url": proxy.mcp, "timeout": 60}})
    move = cline.tool_name("chess", "play_move")

    def play(_model):
        yield [(move, {"board": "e4", "depth": 7})]

    model = await cline.run(play)
    assert "e4:7" in model.results[0]
    assert model.tools[move]["inputSchema"]["properties"]["board"] == {"type": "string"}
