"""The official SDK at both ends: its authorization server, its MCP server and its client."""

import json
import sys
from pathlib import Path

import pytest
from mcp import Client, MCPError
from mcp.client.sse import sse_client

SERVER = [sys.executable, Path(__file__).with_name("sdk_oauth_server.py")]


async def shown_by_the_client(url, mode):
    with pytest.RaisesGroup(MCPError, flatten_subgroups=True, allow_unwrapped=True) as raised:
        async with Client(url, mode=mode) as client:
            await client.list_tools()
    return repr(raised.value)


@pytest.mark.parametrize("style", ["streamable-http", "sse"])
async def test_sign_in_then_list_and_call_across_an_expiry(server, serve, command, http, store, style):
    origin = server([*SERVER, style, "{port}"]).url
    path = "/sse" if style == "sse" else "/mcp"
    proxy = serve(config=json.dumps({"upstreams": {"chess": {"url": origin + path}}}))

    def target():
        return (sse_client if style == "sse" else str)(f"{proxy.mcp}/chess")

    async def issued():
        async with http.get(f"{origin}/issued") as reply:
            return await reply.json()

    async def accepts(token):
        async with http.get(origin + path, headers={"Authorization": f"Bearer {token}"}) as reply:
            return reply.status != 401

    for mode in ("legacy",) if style == "sse" else ("legacy", "auto", "2026-07-28"):
        assert "Run `mcp-trim login chess`" in await shown_by_the_client(target(), mode)

    login = await command("login", "chess", env={})
    assert (login.code, "Signed in" in login.page) == (0, True)
    first = store.tokens["access"]
    async with Client(target(), mode="legacy") as client:
        (tool,) = (await client.list_tools()).tools
        assert "description" not in tool.input_schema["properties"]["board"]
        assert (await client.call_tool("play_move", {"board": "e4"})).content[0].text == "e4"
        assert store.tokens["expires_at"] == store.tokens["issued_at"] + 3600
        await http.post(f"{origin}/expire")
        store.expire_in(-1)
        assert not await accepts(first)
        assert (await client.call_tool("play_move", {"board": "d4"})).content[0].text == "d4"
        assert len((await client.list_tools()).tools) == 1
        tokens = await issued()
        assert tokens["refresh"] == [store.tokens["refresh"]]
        assert tokens["access"][-1] == store.tokens["access"] != first

        assert (await command("logout", "chess", env={})).output == "Signed out of chess.\n"
        assert (await issued())["refresh"] == []
        with pytest.raises(MCPError, match="Run `mcp-trim login chess`"):
            await client.call_tool("play_move", {"board": "c4"})
