"""All that is not a tool list crosses the proxy as it was sent, when it was sent."""

import asyncio
import gzip

import pytest
from aiohttp import web
from yarl import URL

from harness import LIST, call, compact, event, json_reply, list_reply, next_event, open_stream


async def test_bytes_status_and_headers(mock, serve, http):
    sent = b'{ "id": 18446744073709551617, "method":"tools/call", "params":{"n":1.10,"n":"\\ud800"}}'
    seen = []

    async def handler(request):
        seen.append((request.raw_path, await request.read(), dict(request.headers)))
        headers = [
            ("Set-Cookie", "a=1"),
            ("Set-Cookie", "b=2"),
            ("Content-Encoding", "gzip"),
            ("Keep-Alive", "max=1"),
        ]
        return json_reply(gzip.compress(sent, mtime=0), status=418, headers=headers)

    origin = (await mock(handler)).replace("127.0.0.1", "localhost")  # A cookie jar ignores bare addresses.
    proxy = serve(f"{origin}/a%2Fb?key=%7E")
    given = {
        "Authorization": "Bearer " + "x" * 20_000,
        "Accept-Encoding": "br, gzip",
        "Content-Type": "text/plain",
    }
    for _ in range(2):
        url = URL(f"{proxy.mcp}?q=%41+b", encoded=True)
        async with http.post(
            url, data=sent, headers={**given, "Connection": "X-Hop", "X-Hop": "1"}
        ) as response:
            assert (response.status, await response.read()) == (418, gzip.compress(sent, mtime=0))
            assert response.headers.getall("Set-Cookie") == ["a=1", "b=2"]
            assert "Keep-Alive" not in response.headers
    expected = {**given, "Host": origin.removeprefix("http://"), "Content-Length": str(len(sent))}
    assert seen == [("/a%2Fb?key=%7E&q=%41+b", sent, expected)] * 2


@pytest.mark.parametrize(("method", "status"), [("GET", 405), ("POST", 404), ("POST", 202), ("DELETE", 204)])
async def test_the_upstream_s_status_arrives(mock, serve, http, method, status):
    async def handler(request):
        return web.Response(
            status=status, headers={"X-Saw": f"{request.method} {request.headers['Mcp-Session-Id']}"}
        )

    proxy = serve(await mock(handler))
    body = compact(LIST) if method == "POST" else None
    async with http.request(method, proxy.mcp, data=body, headers={"Mcp-Session-Id": "old"}) as response:
        assert (response.status, response.headers["X-Saw"], await response.read()) == (
            status,
            f"{method} old",
            b"",
        )


async def test_a_5_mb_argument(mock, serve, http):
    async def handler(request):
        return json_reply(await request.read())

    body = compact(call(text="é" * 2_600_000))
    async with http.post(serve(await mock(handler)).mcp, data=body) as response:
        assert await response.read() == body


@pytest.mark.parametrize("first", [call(), LIST])
async def test_a_question_in_mid_call_arrives_at_once(mock, serve, http, first):
    question, answered = event(b'{"jsonrpc":"2.0","id":1,"method":"elicitation/create"}'), asyncio.Event()

    async def handler(request):
        if "result" in await request.json():
            answered.set()
            return web.Response(status=202)
        stream = await open_stream(request)
        await stream.write(question)
        await answered.wait()
        await stream.write(event(list_reply(first["id"])))
        return stream

    proxy = serve(await mock(handler))
    async with http.post(proxy.mcp, json=first) as response:
        assert await next_event(response) == question
        await http.post(proxy.mcp, json={"jsonrpc": "2.0", "id": 1, "result": {}})
        assert await next_event(response) == event(list_reply(first["id"], filler=first is not LIST))


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
async def test_half_a_reply_is_not_held_back(mock, serve, http, kind):
    async def handler(request):
        await (await open_stream(request, kind)).write(b"first half")
        await asyncio.Event().wait()

    async with http.post(serve(await mock(handler)).mcp, json=call()) as response:
        assert await response.content.readexactly(10) == b"first half"


async def test_only_connecting_has_a_deadline(mock, serve, http):
    async def handler(request):
        await asyncio.sleep(60 if request.path == "/hasty" else 1)
        return json_reply(b"{}")

    url = await mock(handler)
    upstreams = f"upstreams: {{patient: {{url: '{url}'}}, hasty: {{url: '{url}/hasty', read_timeout: 0.2}}}}"
    proxy = serve(config=f"connect_timeout: 0.5\n{upstreams}")
    async with http.post(f"{proxy.mcp}/patient", json=call()) as response:
        assert (response.status, await response.read()) == (200, b"{}")
    async with http.post(f"{proxy.mcp}/hasty", json=call()) as response:
        assert response.status == 504
        assert "read_timeout" in (await response.json())["error"]["message"]


async def test_the_library_s_total_timeout_is_off():
    from mcp_trim.config.file import Config
    from mcp_trim.net.remote import Remote, http_client

    async with http_client() as client:
        timeout = Remote("", Config().given_url("http://127.0.0.1:1", {}), client)._timeout
    assert (timeout.total, timeout.sock_read, timeout.connect) == (None, None, 10)


@pytest.mark.parametrize("streaming", [False, True])
async def test_a_client_s_disconnect_reaches_the_upstream(mock, serve, http, streaming):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def handler(request):
        if streaming:
            await open_stream(request)
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async def client():
        async with http.post(proxy.mcp, json=call()) as response:
            await response.read()

    proxy = serve(await mock(handler))
    task = asyncio.create_task(client())
    await started.wait()
    task.cancel()
    await asyncio.wait_for(cancelled.wait(), 20)
    assert proxy.stderr == ""


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_silent_stream_gets_comments_between_events_only(mock, serve, http, method):
    proceed = asyncio.Event()

    async def handler(request):
        stream = await open_stream(request)
        await proceed.wait()
        await stream.write(b"data: one")
        await asyncio.sleep(0.3)
        await stream.write(b" piece\n\n")
        return stream

    proxy = serve(await mock(handler), config="keepalive_seconds: 0.05")
    async with http.request(method, proxy.mcp, json=call() if method == "POST" else None) as response:
        assert [await next_event(response) for _ in range(2)] == [b": keep-alive\n\n"] * 2
        proceed.set()
        assert b"data: one piece\n\n" in await response.read()


async def test_redirects(mock, serve, http):
    reached_elsewhere = []

    async def elsewhere(request):
        reached_elsewhere.append(request.headers)
        return web.Response()

    async def handler(request):
        if request.path == "/mcp/":
            assert (request.method, await request.json()) == ("POST", LIST)
            return json_reply(list_reply())
        target = {"/mcp": f"{origin}/mcp/", "/loop": "/loop", "/away": f"{other}/?key=hush"}[request.path]
        return web.Response(status=307, headers={"Location": target})

    origin, other = await mock(handler), await mock(elsewhere)
    upstreams = "".join(
        f"\n  {name}: {{url: '{origin}/{name}', headers: {{X-Key: k}}}}" for name in ("mcp", "loop", "away")
    )
    proxy = serve(config=f"upstreams:{upstreams}")
    async with http.post(f"{proxy.mcp}/mcp", json=LIST, allow_redirects=False) as response:
        assert await response.read() == list_reply(filler=False)
    for name, cause in (("loop", "more than 5 times"), ("away", f"pointed to {other},")):
        async with http.post(f"{proxy.mcp}/{name}", json=LIST, allow_redirects=False) as response:
            assert response.status == 502
            assert cause in (await response.json())["error"]["message"]
    assert not reached_elsewhere
    assert "hush" not in proxy.stderr


async def test_a_header_byte_that_is_not_utf8_passes_both_ways(serve):
    async def mirror(reader, writer):
        sent = await reader.readuntil(b"\r\n\r\n")
        user = next(line for line in sent.splitlines(keepends=True) if line.startswith(b"X-User"))
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n%s\r\n" % user)
        writer.close()

    user = b"X-User: M\xfcller caf\xc3\xa9\r\n"
    async with await asyncio.start_server(mirror, "127.0.0.1", 0) as upstream:
        proxy = serve(f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}")
        reader, writer = await asyncio.open_connection("127.0.0.1", proxy.url.rpartition(":")[2])
        writer.write(b"GET /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n%s\r\n" % user)
        assert user in await reader.read()
        writer.close()


async def test_a_client_that_waits_for_100_continue_gets_it(upstream, serve, http):
    async with http.post(serve(await upstream([])).mcp, json=LIST, expect100=True) as response:
        assert (await response.json())["result"] == {"tools": []}
