"""The official SDK's client, through the proxy or `wrap`, against real servers."""

import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.types import CreateMessageResult, ElicitResult, Implementation, TextContent

from harness import MCP_TRIM, PROGRAMS, SDK_SERVER, compact, need

EVERYTHING = PROGRAMS / "node/node_modules/.bin/mcp-server-everything"


def stdio(command):
    return StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))


def wrapped(command):
    return stdio([*MCP_TRIM, "wrap", "--", *command])


async def approve(_context, _question):
    return ElicitResult(action="accept", content={"approved": True})


async def sample(_context, _request):
    return CreateMessageResult(
        role="assistant", content=TextContent(type="text", text="a reply"), model="mock"
    )


async def call_with_progress(client, name, arguments):
    steps = []

    async def note(progress, _total, _message):
        steps.append(progress)

    result = await client.call_tool(name, arguments, progress_callback=note)
    assert not result.is_error
    return steps


async def listed(client):
    return [tool.model_dump(by_alias=True, exclude_none=True) for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize(
    ("style", "mode"),
    [
        ("streamable-http", "legacy"),
        ("streamable-http", "2026-07-28"),
        ("streamable-http", "auto"),
        ("json", "legacy"),
        ("stateless", "legacy"),
        ("sse", "legacy"),
        ("stdio", "legacy"),
        ("stdio", "auto"),
        ("command", "legacy"),
        ("command", "2026-07-28"),
        ("command", "auto"),
    ],
)
async def test_sdk_server(server, serve, style, mode):
    if style == "stdio":
        target = wrapped([*SDK_SERVER, "stdio"])
    elif style == "command":
        proxy = serve("--", *SDK_SERVER, "stdio")
        target = proxy.mcp
    else:
        proxy = serve(server([*SDK_SERVER, style, "{port}"]).url + ("/sse" if style == "sse" else "/mcp"))
        target = sse_client(proxy.mcp) if style == "sse" else proxy.mcp
    me = Implementation(name="Cline", version="3.0")
    async with Client(target, mode=mode, elicitation_callback=approve, client_info=me) as client:
        properties = (await listed(client))[0]["inputSchema"]["properties"]
        assert "description" not in properties["board"]
        assert properties["depth"]["description"] == "Half-moves to look ahead"
        assert (await client.call_tool("play_move", {"board": "é4"})).content[0].text == "é4:3"
        if style != "json":  # A JSON reply has no room for progress, proxy or not.
            assert await call_with_progress(client, "count_to", {"last": 3}) == [1, 2, 3]
        if style not in ("json", "stateless"):
            assert (await client.call_tool("resign", {})).content[0].text == "resigned"
    if style != "stdio":
        record = proxy.records("tools_list")[0]
        assert (record["client"], record["tools"]) == ("Cline", 3)
        assert record["bytes_saved"] == record["bytes_before"] - record["bytes_after"] > 0


@pytest.mark.parametrize("style", ["streamableHttp", "sse", "stdio", "command"])
async def test_server_everything(server, serve, style):
    command = [need(EVERYTHING), "stdio" if style == "command" else style]
    if style == "stdio":
        direct, proxied = stdio(command), wrapped(command)
    elif style == "command":
        direct, proxied = stdio(command), serve("--", *command).mcp
    else:
        url = server(command).url + ("/sse" if style == "sse" else "/mcp")
        direct, proxied = map(sse_client if style == "sse" else str, (url, serve(url).mcp))
    async with Client(direct, sampling_callback=sample) as client:
        original = await listed(client)
    async with Client(proxied, sampling_callback=sample) as client:
        assert (await client.call_tool("echo", {"message": "héllo"})).content[0].text == "Echo: héllo"
        arguments = {"duration": 0.3, "steps": 3}
        assert (await call_with_progress(client, "trigger-long-running-operation", arguments))[:2] == [1, 2]
        assert (
            "a reply" in (await client.call_tool("trigger-sampling-request", {"prompt": "?"})).content[0].text
        )
        trimmed = {tool["name"]: tool for tool in await listed(client)}
    assert len(compact([trimmed[tool["name"]] for tool in original])) < len(compact(original))


async def test_mcp_server_git(tmp_path, serve):
    subprocess.run(["git", "init", "-q", "-b", "trunk", tmp_path], check=True)  # noqa: ASYNC221
    command = [need(PROGRAMS / "servers/bin/mcp-server-git")]
    async with Client(stdio(command), mode="legacy") as client:
        original = await listed(client)
    for target in (wrapped(command), serve("--", *command).mcp):
        async with Client(target) as client:
            trimmed = await listed(client)
            status = await client.call_tool("git_status", {"repo_path": str(tmp_path)})
        assert "trunk" in status.content[0].text
        assert [tool["name"] for tool in trimmed] == [tool["name"] for tool in original]
        assert len(compact(trimmed)) < len(compact(original))


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_steps_work_on_a_served_command(serve, mode):
    proxy = serve("--", *SDK_SERVER, "stdio", config="{on_demand: true, guard: true}")
    async with Client(proxy.mcp, mode=mode) as client:
        assert (
            "play_move"
            in (await client.call_tool("find_tools", {"query": "strongest reply"})).content[0].text
        )
        right, wrong = [
            await client.call_tool("call_tool", {"name": "play_move", "arguments": {"board": board}})
            for board in ("e4", 5)
        ]
    assert (right.content[0].text, wrong.is_error) == ("e4:3", True)
