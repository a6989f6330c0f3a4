"""A bare client for each transport, connected through the product to a scripted upstream."""

import asyncio
import contextlib
import json
import sys

import pytest

from harness import MCP_TRIM, call, compact
from pipeline import scripted


class Link:
    def __init__(self):
        self.received = asyncio.Queue()
        self.notes = []

    def take(self, data):
        parsed = json.loads(data)
        for message in parsed if isinstance(parsed, list) else [parsed]:
            if "method" in message:
                self.notes.append(message["method"])
            else:
                self.received.put_nowait(message)

    async def read(self, lines, prefix=b""):
        async for line in lines:
            if line.startswith(prefix):
                self.take(line.removeprefix(prefix))

    async def replies(self, body, count, **headers):
        await self.send(body if isinstance(body, bytes) else compact(body), headers)
        return [await asyncio.wait_for(self.received.get(), 20) for _ in range(count)]

    async def ask(self, body, **headers):
        return (await self.replies(body, 1, **headers))[0]

    async def text(self, request, **headers):
        return (await self.ask(request, **headers))["result"]["content"][0]["text"]

    async def find(self, query, **headers):
        reply = json.loads(await self.text(call("find_tools", query=query), **headers))
        return [tool["name"] for tool in reply["tools"]]


class HttpLink(Link):
    def __init__(self, http, proxy, upstream):
        super().__init__()
        self.http, self.proxy, self.upstream, self.url = http, proxy, upstream, f"{proxy.mcp}/books"

    async def send(self, body, headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        async with self.http.post(self.url, data=body, headers=headers) as reply:
            self.status = reply.status
            if reply.content_type == "text/event-stream":
                await self.read(reply.content, b"data:")
            elif data := await reply.read():
                self.take(data)


class PipeLink(Link):
    def __init__(self, process):
        super().__init__()
        self.process = process

    async def send(self, body, _headers):
        self.process.stdin.write(body + b"\n")
        await self.process.stdin.drain()


@pytest.fixture
async def connect(serve, mock, http, config_file):
    """`await connect(settings, style)`, where the style is json, events, 2024-11-05 or stdio."""

    async def over_pipes(settings):
        config_file.write_text(f"upstreams: {{books: {{{settings}}}}}")
        command = [*MCP_TRIM, "wrap", "--name", "books", "--", sys.executable, scripted.__file__]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        stack.push_async_callback(process.wait)
        stack.callback(process.stdin.close)
        link = PipeLink(process)
        stack.callback(asyncio.create_task(link.read(process.stdout)).cancel)
        return link

    async def start(settings, style="json"):
        if style == "stdio":
            return await over_pipes(settings)
        upstream = scripted.Scripted(style)
        url = await mock(upstream.handle)
        link = HttpLink(http, serve(config=f"upstreams: {{books: {{url: '{url}', {settings}}}}}"), upstream)
        if style == "2024-11-05":
            stream = await stack.enter_async_context(http.get(link.url))
            link.url = link.proxy.url + (await stream.content.readuntil(b"\n\n")).split()[-1].decode()
            stack.callback(asyncio.create_task(link.read(stream.content, b"data:")).cancel)
        return link

    async with contextlib.AsyncExitStack() as stack:
        yield start
