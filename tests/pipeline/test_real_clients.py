"""The official SDK's client finds and calls tools on real servers, over each transport."""

import asyncio
import json
import os
import re
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.types import ElicitResult

from harness import MCP_TRIM, PROGRAMS, ROOT, need

SERVER = [sys.executable, str(ROOT / "tests/servers/sdk_catalogue.py")]
SETTINGS = "on_demand: true, guard: true, tools: {hide: '*_admin', pin: count_to}"


def stdio(*command):
    return StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(os.environ))


def atlas(style, settings, server, serve, config_file):
    """What the client connects to, and the proxy unless that is `wrap`."""
    if style == "stdio":
        config_file.write_text(f"upstreams: {{atlas: {{{settings}}}}}")
        return stdio(*MCP_TRIM, "wrap", "--name", "atlas", "--", *SERVER, "stdio"), None
    url = server([*SERVER, style, "{port}"]).url + ("/sse" if style == "sse" else "/mcp")
    proxy = serve(config=f"upstreams: {{atlas: {{url: '{url}', {settings}}}}}")
    return (sse_client if style == "sse" else str)(f"{proxy.mcp}/atlas"), proxy


async def approve(_context, _question):
    return ElicitResult(action="accept", content={"approved": True})


async def through(client, name, arguments=None, **options):
    result = await client.call_tool("call_tool", {"name": name, "arguments": arguments}, **options)
    return result.content[0].text


async def until(client, state):
    async with asyncio.timeout(20):
        while await through(client, "last_wait") != state:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("style", "mode"),
    [
        ("streamable-http", "legacy"),
        ("streamable-http", "2026-07-28"),
        ("json", "legacy"),
        ("sse", "legacy"),
        ("stdio", "legacy"),
        ("stdio", "2026-07-28"),
    ],
)
async def test_a_catalogue_of_1624_tools(server, serve, config_file, style, mode):
    target, proxy = atlas(style, SETTINGS, server, serve, config_file)
    async with Client(target, mode=mode, elicitation_callback=approve) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["count_to", "find_tools", "call_tool"]
        assert "lagoon" in tools[1].description
        assert tools[2].annotations.read_only_hint is False

        found = await client.call_tool("find_tools", {"query": "take a picture: photograph glaciers"})
        best = json.loads(found.content[0].text)["tools"][0]
        assert best["name"].startswith("atlas-glacier-photograph-")
        assert best["inputSchema"]["properties"]["region"] == {"type": "string"}
        assert (
            await through(client, best["name"], {"region": "é"}) == f"{best['name']} ran on {{'region': 'é'}}"
        )

        # Under 2026-07-28 the server refuses these unless the headers mirror the rewritten body.
        assert await through(client, "tide_table", {"port": "Brest"}) == "Brest:1:True"
        assert await through(client, "tide_table", '{"port":" Å","days":2,"metric":false}') == " Å:2:False"
        assert await through(client, "tide_table", {"port": "=?base64?QQ==?="}) == "=?base64?QQ==?=:1:True"

        coerced = {"stops": '["a", "b"]', "crew": "5", "note": None, "extra": 1}
        assert await through(client, "plan_trip", coerced) == "2 stops"
        missing = "missing required property 'stops'. Fix: provide the 'stops' array argument."
        assert (await through(client, "plan_trip")).startswith(f"{missing}\n\n")
        assert "\n# plan_trip\n" in await through(client, "plan_trip")
        assert "hidden" in await through(client, "drain_admin")
        with pytest.raises(MCPError, match="hidden"):
            await client.call_tool("drain_admin")
        assert (await client.call_tool("count_to", {"last": 1})).content[0].text == "counted"

        if style != "json":  # A JSON reply has no room for progress or questions, proxy or not.
            steps = []

            async def note(progress, _total, _message):
                steps.append(progress)

            assert await through(client, "count_to", {"last": 3}, progress_callback=note) == "counted"
            assert steps == [1, 2, 3]
            assert await through(client, "scuttle") == "sunk"  # Under 2026-07-28, an input-required retry.

        waiting = asyncio.create_task(through(client, "wait_forever"))
        await until(client, "waiting")
        waiting.cancel()
        await until(client, "cancelled")
    if style != "stdio":
        (record,) = proxy.records("tools_list")
        assert record["tools"] == 3
        assert record["bytes_after"] < record["bytes_before"] / 100
        assert record["bytes_hidden"] > record["bytes_saved"] * 0.99
        assert "Brest" not in proxy.stderr


@pytest.mark.parametrize(
    ("style", "mode"), [("streamable-http", "2026-07-28"), ("sse", "legacy"), ("stdio", "2026-07-28")]
)
async def test_level_brief(server, serve, config_file, style, mode):
    manual = {"description": "Does it. " + "Mind the rocks. " * 30}
    settings = f"level: brief, describe: {json.dumps({'tide_table': manual, 'scuttle': manual})}"
    target, _ = atlas(style, settings, server, serve, config_file)
    async with Client(target, mode=mode, elicitation_callback=approve) as client:
        await client.list_tools()
        assert (await client.call_tool("tide_table", {"port": "Brest"})).is_error
        details = await client.call_tool("tool_details", {"names": ["tide_table", "scuttle"]})
        keys = [{"details_key": key} for key in re.findall(r"details_key: (\w+)", details.content[0].text)]
        # Under 2026-07-28 the server wants this one mirrored in headers, and the other is sent twice.
        assert (await client.call_tool("tide_table", {"port": "Å", **keys[0]})).content[0].text == "Å:1:True"
        assert (await client.call_tool("scuttle", keys[1])).content[0].text == "sunk"


@pytest.mark.skipif(os.name == "nt", reason=".ci/install has that server only for Linux")
async def test_the_guard_agrees_with_a_typescript_server(config_file):
    command = need(PROGRAMS / "node/node_modules/.bin/mcp-server-everything"), "stdio"
    config_file.write_text("upstreams: {all: {guard: true}}")
    calls = [
        ("echo", {"message": "hi", "unknown": 1}),
        ("echo", {"message": 5}),
        ("echo", {}),
        ("get-sum", {"a": 1, "b": 2.5}),
        ("get-sum", {"a": "one", "b": 2}),
        ("get-resource-links", {}),
        ("get-resource-links", {"count": 99}),
        ("get-annotated-message", {"messageType": "sucess"}),
    ]
    async with Client(stdio(*command)) as client:
        failed = [(await client.call_tool(*call)).is_error for call in calls]
    async with Client(stdio(*MCP_TRIM, "wrap", "--name", "all", "--", *command)) as client:
        results = [await client.call_tool(*call) for call in calls]
    assert failed == [False, True, True, False, True, False, True, True]
    assert [bool(result.is_error and " Fix: " in result.content[0].text) for result in results] == failed
