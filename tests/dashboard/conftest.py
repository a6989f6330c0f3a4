import asyncio

import pytest

from harness import LIST, call, compact, json_reply


@pytest.fixture
async def upstream(mock):
    """`await upstream(tools)` is the URL of a server with these tools. `upstream.sent` is its last list."""

    async def start(tools):
        async def answer(request):
            message = await request.json()
            is_list = message["method"] == "tools/list"
            body = compact(
                {"jsonrpc": "2.0", "id": message["id"], "result": {"tools": tools} if is_list else {}}
            )
            start.sent = body if is_list else start.sent
            return json_reply(body)

        return await mock(answer)

    start.sent = b""
    return start


@pytest.fixture
def visit(http):
    """`await visit(url, client, calls)` is one session. It returns the list as the client got it."""

    async def session(url, client="Cline", calls=(), headers=None):
        async def send(message):
            async with http.post(url, json=message, headers=headers) as reply:
                assert reply.status == 200
                return await reply.read()

        await send(
            {**LIST, "method": "initialize", "params": {"clientInfo": {"name": client, "version": "1"}}}
        )
        received = await send(LIST)
        for name in calls:
            await send(call(name))
        return received

    return session


@pytest.fixture
def read(http):
    """`await read(url, text)` is a page, once it holds that text."""

    async def page(url, text="", headers=None):
        async with asyncio.timeout(30):
            while True:
                reply = await http.get(url, headers=headers)
                assert reply.status != 500
                if text in (html := await reply.text()):
                    return html
                await asyncio.sleep(0.05)

    return page
