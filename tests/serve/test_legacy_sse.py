"""The 2024-11-05 transport: POSTs go where the stream's first event says, and replies come on the stream."""

import asyncio

import pytest
from aiohttp import web

from harness import LIST, call, event, list_reply, next_event, open_stream


class LegacyServer:
    def __init__(self, announced, reply_first=True):
        self.announced, self.reply_first = announced, reply_first
        self.posts, self.streams = [], []

    async def __call__(self, request):
        if request.method == "GET":
            self.streams.append(await open_stream(request))
            self.transport = request.transport
            address = self.announced.format(origin=f"http://{request.host}", n=len(self.streams) - 1)
            await self.streams[-1].write(event(address.encode(), b"event: endpoint\n"))
            await asyncio.Event().wait()
        self.posts.append(request.raw_path)
        if self.reply_first:
            await self.reply(int(request.query["sid"]), (await request.json())["id"])
            await asyncio.sleep(0.05)
        return web.Response(status=202)

    async def reply(self, stream, request_id):
        await self.streams[stream].write(event(list_reply(request_id), b"event: message\n"))


async def connect(http, proxy):
    stream = await http.get(proxy.mcp)
    return stream, proxy.url + (await next_event(stream)).decode().partition("data: ")[2].strip()


@pytest.mark.parametrize("reply_first", [True, False])
@pytest.mark.parametrize(
    ("announced", "reached"),
    [
        ("/shop/messages?sid={n}&x=%2F", "/shop/messages?sid=0&x=%2F"),
        ("messages?sid={n}", "/shop/messages?sid=0"),
        ("{origin}/shop/messages?sid={n}", "/shop/messages?sid=0"),
        ("/messages?sid={n}", "/messages?sid=0"),
    ],
)
async def test_the_list_is_trimmed_before_or_after_the_202(
    mock, serve, http, announced, reached, reply_first
):
    upstream = LegacyServer(announced, reply_first)
    proxy = serve(await mock(upstream.__call__) + "/shop/sse")
    stream, endpoint = await connect(http, proxy)
    assert (await http.post(endpoint, json={**LIST, "id": 4})).status == 202
    if not reply_first:
        await upstream.reply(0, 4)
    assert await next_event(stream) == event(list_reply(4, filler=False), b"event: message\n")
    assert upstream.posts == [reached]
    assert '"type": "sse"' in proxy.banner


async def test_read_timeout_spares_an_idle_stream(mock, serve, http):
    proxy = serve(await mock(LegacyServer("/messages?sid={n}").__call__), config="read_timeout: 1.5")
    stream, endpoint = await connect(http, proxy)
    await asyncio.sleep(1.8)
    await http.post(endpoint, json=LIST)
    assert list_reply(filler=False) in await next_event(stream)


async def test_two_streams_are_two_sessions(mock, serve, http):
    proxy = serve(await mock(LegacyServer("/messages?sid={n}").__call__))
    clients = [await connect(http, proxy) for _ in range(2)]
    for (stream, endpoint), request in [
        (clients[0], LIST),
        (clients[1], call(request_id=1)),
        (clients[1], LIST),
    ]:
        await http.post(endpoint, json=request)
        assert list_reply(filler=request is not LIST) in await next_event(stream)
    assert len({record["session"] for record in proxy.records("tools_list")}) == 2


async def test_an_endpoint_on_another_origin_is_refused(mock, serve, http):
    other = LegacyServer("")
    proxy = serve(await mock(LegacyServer(await mock(other.__call__) + "/messages?sid=0").__call__))
    _stream, endpoint = await connect(http, proxy)
    async with http.post(endpoint, json=LIST) as response:
        assert response.status == 502
        assert "only forwards to configured upstreams" in await response.text()
    assert not other.posts


async def test_when_the_stream_dies_each_waiting_call_is_told(mock, serve, http):
    upstream = LegacyServer("/messages?sid={n}", reply_first=False)
    proxy = serve(await mock(upstream.__call__))
    stream, endpoint = await connect(http, proxy)
    for request_id in (7, 8):
        await http.post(endpoint, json=call(request_id=request_id))
    await upstream.reply(0, 7)
    await next_event(stream)
    reading = asyncio.create_task(next_event(stream))
    upstream.transport.abort()
    assert b'"id":8,"error"' in await reading
    assert (await http.post(endpoint, json=call())).status == 404


async def test_an_answer_of_ours_does_not_wait_behind_a_comment(mock, serve, http):
    upstream = LegacyServer("/messages?sid={n}")
    url = await mock(upstream.__call__)
    proxy = serve(config=f"upstreams: {{old: {{url: '{url}', tools: {{hide: [play_move]}}}}}}")
    proxy.mcp += "/old"
    stream, endpoint = await connect(http, proxy)
    await upstream.streams[0].write(b": no blank line follows\n")
    await stream.content.readline()
    await http.post(endpoint, json=call())
    assert b"hidden" in await next_event(stream)


async def test_a_list_that_the_post_repeats_has_no_hidden_tool(mock, serve, http):
    async def handler(request):
        response = await upstream(request)
        response.body = list_reply(count=2)
        return response

    upstream = LegacyServer("/messages?sid={n}")
    proxy = serve(config=f"upstreams: {{a: {{url: '{await mock(handler)}', tools: {{hide: '*_1'}}}}}}")
    proxy.mcp += "/a"
    stream, endpoint = await connect(http, proxy)
    assert await (await http.post(endpoint, json=LIST)).read() == list_reply(filler=False)
    assert list_reply(filler=False) in await next_event(stream)
