"""Upstreams that fail, clients that vanish or stall, and a proxy that is told to stop."""

import asyncio
import contextlib
import json
import os
import subprocess

import pytest
from aiohttp import web

from harness import (
    LIST,
    MCP_TRIM,
    call,
    event,
    free_port,
    json_reply,
    list_reply,
    next_event,
    open_stream,
    peak_megabytes,
    run,
)
from mcp_trim.commands.app import running
from mcp_trim.config.file import Config
from mcp_trim.net.remote import Remote


async def error_from(http, url, request):
    async with http.post(url, json=request) as response:
        reply = await response.json()
    assert (response.status, reply["id"]) == (502, request["id"])
    return reply["error"]["message"]


async def test_an_upstream_that_is_down_and_then_back(serve, http):
    port = free_port()
    proxy = serve(f"http://127.0.0.1:{port}/hush/mcp?key=hush")

    async def answer(reader, writer):
        await reader.readuntil(b"}")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
        writer.close()  # An idle connection that the upstream has closed.

    for _restart in range(2):
        message = await error_from(http, proxy.mcp, call())
        assert f"127.0.0.1:{port} refused the connection" in message
        async with await asyncio.start_server(answer, "127.0.0.1", port):
            for _ in range(3):
                assert (await http.post(proxy.mcp, json=LIST)).status == 200
                await asyncio.sleep(0.2)
    assert "hush" not in message + proxy.stderr + proxy.banner


async def test_tls_to_a_plain_server(mock, serve, http):
    async def handler(_request):
        return web.Response()

    proxy = serve((await mock(handler)).replace("http:", "https:"))
    assert "refused the TLS handshake" in await error_from(http, proxy.mcp, LIST)


async def test_a_call_is_never_sent_twice(mock, serve, http):
    calls = []

    async def handler(request):
        calls.append(await request.json())
        if len(calls) == 2:
            request.transport.abort()
        return json_reply(b"{}")

    proxy = serve(await mock(handler))
    await (await http.post(proxy.mcp, json=call())).read()
    assert "not sent again" in await error_from(http, proxy.mcp, call())
    assert len(calls) == 2


@pytest.fixture
def dying(mock, serve):
    async def start(kind, sent):
        async def handler(request):
            stream = await open_stream(request, kind)
            await stream.write(sent)
            await asyncio.sleep(0.3)
            request.transport.abort()
            return stream

        return serve(await mock(handler))

    return start


async def received_before_the_break(proxy, request):
    """With a bare socket, since a client library drops what it has not handed over when a body breaks."""
    reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.url.rpartition(":")[2]))
    body = json.dumps(request).encode()
    writer.write(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    received = await reader.read()
    writer.close()
    assert not received.endswith(b"0\r\n\r\n"), "a broken reply was passed off as whole"
    return received


async def test_death_in_mid_list_is_an_error_reply(dying, http):
    proxy = await dying("application/json", list_reply()[:50])
    assert "before its reply was complete" in await error_from(http, proxy.mcp, LIST)


@pytest.mark.parametrize(
    ("kind", "sent", "told"),
    [
        ("application/json", b'{"id":2,"res', False),
        ("text/event-stream", b'data: {"id":2,"res', True),
        ("text/event-stream", b": ping\n", True),
        ("text/event-stream", event(b'{"id":2,"result":{}}'), False),
        ("text/event-stream", event(b'{"method":"notifications/progress"}'), True),
        ("text/event-stream", event(b"", b"id: resume-here\n"), False),
    ],
)
async def test_death_in_mid_reply_breaks_the_connection(dying, http, kind, sent, told):
    proxy = await dying(kind, sent)
    received = await received_before_the_break(proxy, call())
    assert sent in received
    assert (b'"id":2,"error"' in received) == told
    assert [record["upstream"] for record in proxy.records("upstream_failed")]
    assert (await http.get(f"{proxy.url}/healthz")).status == 200


async def test_what_arrived_before_a_break_is_delivered(mock, serve):
    """The second reply and the break both arrive while the first is being trimmed."""

    async def handler(request):
        stream = await open_stream(request)
        await stream.write(event(list_reply(count=8000)))
        await asyncio.sleep(0.05)
        await stream.write(event(b'{"id":2,"result":{}}'))
        request.transport.close()
        return stream

    received = await received_before_the_break(serve(await mock(handler)), [LIST, call()])
    assert event(b'{"id":2,"result":{}}') in received


RESULT, NEWS = event(b'{"id":2,"result":{}}'), event(b'{"method":"notifications/message"}')
LARGE_RESULT = event(b'{"id":2,"result":"%s"}' % (b"x" * 3_000_000))


@contextlib.asynccontextmanager
async def proxy_of_a_closing_server(pieces):
    async def answer(reader, writer):
        await reader.readuntil(b"}}}")
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for piece in pieces:
            await asyncio.sleep(0.1)
            writer.write(piece)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as upstream:
        url = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
        async with running(Config(port=0), url) as proxy:
            yield proxy.site


async def check_closed_stream(http, pieces, told):
    async with proxy_of_a_closing_server(pieces) as proxy:
        if told:
            assert b'"id":2,"error"' in await received_before_the_break(proxy, call())
        else:
            assert await (await http.post(proxy.mcp_url(""), json=call())).read() == b"".join(pieces)
        assert bool(proxy.upstreams()[""].problem) == told


@pytest.mark.parametrize(
    ("pieces", "told"),
    [
        ([b""], True),
        ([LARGE_RESULT[:-9]], True),
        ([RESULT], False),
        ([RESULT, NEWS], False),
        ([LARGE_RESULT], False),
    ],
    ids=["nothing", "half", "result", "news after it", "large"],
)
async def test_a_stream_that_ends_by_closing(http, pieces, told):
    await check_closed_stream(http, pieces, told)


@pytest.mark.parametrize(("sent", "told"), [(NEWS, True), (RESULT, False)], ids=["no result", "result"])
async def test_a_stream_that_has_closed_when_its_headers_are_read(http, monkeypatch, sent, told):
    send = Remote.send

    async def slowly(*arguments):
        response = await send(*arguments)
        await response.content.wait_eof()
        return response

    monkeypatch.setattr(Remote, "send", slowly)
    await check_closed_stream(http, [sent], told)


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_client_that_stops_reading_slows_the_upstream(mock, serve, http, method):
    written = 0

    async def handler(request):
        nonlocal written
        stream = await open_stream(request)
        while written < 500:
            await stream.write(event(b"x" * 2**20))
            written += 1
        return stream

    proxy = serve(await mock(handler))
    before = peak_megabytes(proxy.process)
    async with http.request(method, proxy.mcp, json=call()) as response:
        seen = -1
        while written != seen:
            seen = written
            await asyncio.sleep(0.5)
        assert written < 100
        assert peak_megabytes(proxy.process) - before < 40
        assert await response.content.readexactly(7) == b"data: x"


async def test_sigterm_lets_calls_in_flight_finish(mock, serve, http):
    finish = asyncio.Event()

    async def handler(request):
        if request.method == "POST" and (await request.json()).get("method") != "tools/call":
            return web.Response(status=202)
        stream = await open_stream(request)
        await (finish if request.method == "POST" else asyncio.Event()).wait()
        await stream.write(event(b"done"))
        return stream

    proxy = serve(await mock(handler))
    async with http.get(proxy.mcp), http.post(proxy.mcp, json=call()) as in_flight:
        proxy.ask_to_stop()
        while (await http.post(proxy.mcp, json=LIST)).status != 503:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        assert (await http.post(proxy.mcp, json={"id": 0, "result": {}})).status == 202
        finish.set()
        assert await next_event(in_flight) == event(b"done")
        assert await asyncio.to_thread(proxy.process.wait, 20) == 0
    assert proxy.stderr == ""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("unread_pipe", [False, True])
async def test_logs_that_cannot_be_written_stop_no_traffic(mock, http, unread_pipe):
    async def handler(_request):
        return json_reply(list_reply())

    unread, pipe = os.pipe()
    with open(pipe if unread_pipe else "/dev/full", "wb") as full:  # noqa: PTH123, ASYNC230
        proxy = await asyncio.create_subprocess_exec(
            *MCP_TRIM, "serve", await mock(handler), "--port", "0", stdout=subprocess.PIPE, stderr=full
        )
    try:
        url = (await proxy.stdout.readline()).decode().split()[-1]
        for _ in range(400):
            assert await (await http.post(f"{url}/mcp", json=LIST)).read() == list_reply(filler=False)
    finally:
        proxy.kill()
        await proxy.wait()
        os.close(unread)


async def test_a_request_past_the_limit_is_refused_before_it_is_read(serve):
    proxy = serve("http://127.0.0.1:1/mcp")
    reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.url.rpartition(":")[2]))
    writer.write(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n")
    assert b" 413 " in await reader.readuntil(b"256 MB")
    writer.close()


def test_a_port_in_use(serve):
    port = serve().url.rpartition(":")[2]
    result = run("serve", "--port", port)
    assert (result.returncode, result.stderr.decode().count("\n")) == (2, 1)
    assert f"Port {port} is already in use" in result.stderr.decode()


def test_the_proxy_refuses_to_be_its_own_upstream():
    port = free_port()
    assert b"own address" in run("serve", f"http://localhost:{port}/mcp", "--port", port).stderr


async def test_a_malformed_request_leaves_no_secret_in_the_log(serve):
    proxy = serve("http://127.0.0.1:1/mcp")
    reader, writer = await asyncio.open_connection("127.0.0.1", int(proxy.url.rpartition(":")[2]))
    writer.write(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: hush\x00\r\n\r\n")
    assert b" 400 " in await reader.read()
    writer.close()
    assert "hush" not in proxy.stderr
