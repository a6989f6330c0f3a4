"""A finished request leaves no body in memory, even while the cycle collector doesn't run."""

import asyncio
import gc
import json
import sys
import tracemalloc

import pytest

from harness import ROOT, call, compact, event, json_reply, list_reply, open_stream
from mcp_trim.commands.app import running
from mcp_trim.config.file import Config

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
