"""A compressed reply stays compressed, and a compressed request is read."""

import asyncio
import gzip
import json
import zlib

import pytest
from aiohttp import web

from harness import LIST, call, compact, event, json_reply, list_reply, open_stream

GZIP = {"Content-Encoding": "gzip"}
ACCEPTS = {"Accept-Encoding": "gzip, deflate"}
HIDING = "upstreams: {db: {url: '%s', tools: {hide: [drop_db]}}}"


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
@pytest.mark.parametrize("count", [20, 2_000])
async def test_a_gzipped_list_takes_no_more_bytes_than_direct(mock, serve, http, content_type, count):
    framed = event if "event" in content_type else bytes
    direct = gzip.compress(framed(list_reply(count=count)))

    async def handler(_request):
        return web.Response(body=direct, content_type=content_type, headers=GZIP)

    proxy = serve(await mock(handler))
    async with http.post(proxy.mcp, json=LIST, headers=ACCEPTS) as response:
        encoding, wire = response.headers["Content-Encoding"], await response.read()
    assert (encoding, gzip.decompress(wire)) == ("gzip", framed(list_reply(count=count, filler=False)))
    assert len(wire) <= len(direct)
    async with http.post(proxy.mcp, json=LIST, headers={"Accept-Encoding": "gzip;q=0"}) as response:
        assert await response.read() == framed(list_reply(count=count, filler=False))


async def test_a_gzipped_reply_that_is_read_but_not_changed_keeps_its_bytes(mock, serve, http):
    direct = gzip.compress(list_reply(filler=False), 1)

    async def handler(_request):
        return json_reply(direct, headers=GZIP)

    async with http.post(serve(await mock(handler)).mcp, json=LIST, headers=ACCEPTS) as response:
        assert (response.headers["Content-Encoding"], await response.read()) == ("gzip", direct)


async def test_each_event_of_a_gzipped_stream_arrives_at_once(mock, serve, http):
    news = event(compact({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))

    async def handler(request):
        stream = await open_stream(request, **GZIP)
        compressor = zlib.compressobj(wbits=31)
        await stream.write(compressor.compress(news) + compressor.flush(zlib.Z_SYNC_FLUSH))
        await asyncio.Future()

    async with http.get(serve(await mock(handler)).mcp, headers=ACCEPTS) as response:
        decompressor, plain = zlib.decompressobj(31), b""
        while len(plain) < len(news):
            plain += decompressor.decompress(await response.content.readany())
    assert plain == news


@pytest.fixture
async def recording(mock):
    """An upstream's URL, and the encoding and decoded body of each request that reached it."""
    seen = []

    async def handler(request):
        seen.append((request.headers.get("Content-Encoding"), await request.read()))
        return json_reply(list_reply())

    return await mock(handler), seen


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("Deflate", zlib.compress)])
async def test_a_compressed_call_to_a_hidden_tool_is_not_run(recording, serve, http, encoding, compress):
    url, seen = recording
    proxy = serve(config=HIDING % url)
    for name in ("drop_db", "play_move"):
        body, headers = compress(compact(call(name))), {"Content-Encoding": encoding}
        async with http.post(f"{proxy.mcp}/db", data=body, headers=headers) as response:
            assert response.status == 200
    assert seen == [(None, compact(call("play_move")))]


@pytest.mark.parametrize(
    ("encoding", "body", "status"),
    [
        ("br", b"\x1b brotli", 415),
        ("gzip, gzip", gzip.compress(gzip.compress(compact(call("drop_db")))), 415),
        ("gzip", compact(call("play_move")), 400),
        ("gzip", gzip.compress(b" ") + gzip.compress(compact(call("drop_db"))), 400),
        ("gzip", gzip.compress(b" " * 40_000_000 + compact(call("drop_db")), 1), 413),
    ],
    ids=["unknown", "twice", "not gzip", "two members", "too large"],
)
async def test_a_request_that_cannot_be_decoded_is_refused_under_steps(
    recording, serve, http, encoding, body, status
):
    url, seen = recording
    proxy = serve(config=HIDING % url)
    async with http.post(f"{proxy.mcp}/db", data=body, headers={"Content-Encoding": encoding}) as response:
        assert response.status == status
        assert "Send it uncompressed" in json.loads(await response.read())["error"]["message"]
    assert seen == []


async def test_with_no_steps_a_compressed_request_passes_and_its_list_is_trimmed(recording, serve, http):
    url, seen = recording
    proxy = serve(url)
    async with http.post(proxy.mcp, data=gzip.compress(compact(LIST)), headers=GZIP) as response:
        assert await response.read() == list_reply(filler=False)
    async with http.post(proxy.mcp, data=b"?", headers={"Content-Encoding": "x-new"}) as response:
        assert response.status == 200
    assert seen == [("gzip", compact(LIST)), ("x-new", b"?")]
