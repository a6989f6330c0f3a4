"""A finished request leaves nothing in memory."""

import asyncio
import gc
import json
import sys
import tracemalloc

import pytest

from harness import ROOT, call, compact, event, json_reply, list_reply, megabytes, open_stream, tool, wait_for
from mcp_trim.commands.app import running
from mcp_trim.config.file import Config
from mcp_trim.upstream.stdio_reply import Outbox

SIZE, CALLS = 1_000_000, 8
STDIO = [sys.executable, str(ROOT / "tests/servers/stdio_server.py")]


async def answer(request):
    message = json.loads(await request.content.read())  # `request.read` would keep the body.
    if message["method"] == "tools/list":
        return json_reply(list_reply(message["id"]))
    name, text = message["params"]["name"], message["params"]["arguments"]["text"]
    body = compact({"jsonrpc": "2.0", "id": message["id"], "result": {"content": [], "text": text}})
    del message, text
    if name == "crash":
        request.transport.abort()
    if name in ("echo", "crash"):
        return json_reply(body)
    stream = await open_stream(request)
    await stream.write(event(body)[: SIZE // 2 if name == "break" else None])
    del body
    if name == "break":
        request.transport.close()
    return stream


@pytest.mark.parametrize(
    ("transport", "tool", "settings"),
    [
        ("url", "echo", {}),
        ("url", "stream", {}),
        ("url", "stream", {"guard": True, "tools": {"hide": ["other"]}}),
        ("url", "crash", {}),
        ("url", "break", {}),
        ("command", "echo", {}),
        ("command", "crash", {}),
    ],
)
async def test_no_cycle_holds_a_body(mock, config_file, transport, tool, settings):
    """With the cycle collector off, since it may not run for hundreds of calls."""
    where = await mock(answer) if transport == "url" else STDIO
    config_file.write_text(json.dumps({"upstreams": {"big": {transport: where, **settings}}}))
    body = compact(call(tool, text="x" * SIZE))
    head = b"POST /mcp/big HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"

    async def send(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(head % len(body) + body)
        assert (await reader.read()).startswith(b"HTTP/1.1 502" if tool == "crash" else b"HTTP/1.1 200")
        writer.close()

    async with running(Config(port=0)) as proxy:
        await send(proxy.site.port)
        gc.disable()
        tracemalloc.start()
        try:
            for _ in range(CALLS):
                await send(proxy.site.port)
            kept = tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
            gc.enable()
    assert kept < 3 * SIZE


@pytest.mark.parametrize("settings", ["", "guard: true"])
async def test_large_calls_on_connections_that_stay_open_leave_serve_no_larger(mock, serve, http, settings):
    proxy = serve(await mock(answer), config=settings)

    async def echo(size):
        async with http.post(proxy.mcp, json=call("echo", text="x" * size)) as reply:
            assert len(await reply.read()) > size

    await echo(1)
    before = megabytes(proxy.process)
    await asyncio.gather(*(echo(SIZE) for _ in range(40)))
    wait_for(lambda: megabytes(proxy.process) - before < 5)


async def test_read_timeout_keeps_nothing_of_an_answered_call(http, config_file):
    config_file.write_text(json.dumps({"upstreams": {"chess": {"command": STDIO, "read_timeout": 3600}}}))
    async with running(Config(port=0)) as proxy:
        for _ in range(20):
            async with http.post(proxy.site.mcp_url("chess"), json=call("echo")) as reply:
                assert "result" in await reply.json()
        gc.collect()
        assert sum(type(each) is Outbox for each in gc.get_objects()) < 3


async def test_traffic_does_not_load_the_tokenizer(serve, upstream, visit):
    # The variable also rules out a fork, which would have the tokenizer already.
    proxy = serve(await upstream([tool()]), env={"PYTHONPROFILEIMPORTTIME": "1"})
    await visit(proxy.mcp, calls=["play_move"])
    assert proxy.stop() == 0
    assert "mcp_trim_rules" in proxy.stderr
    assert "toktok" not in proxy.stderr
