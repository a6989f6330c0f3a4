"""A tools/list result is trimmed however it travels, and nothing else is."""

import asyncio
import gzip
import json

import pytest
from aiohttp import web

from harness import (
    LIST,
    call,
    compact,
    event,
    json_reply,
    list_reply,
    next_event,
    open_stream,
    peak_megabytes,
)


@pytest.fixture
def answering(mock, serve):
    """A proxy whose upstream always sends this JSON body."""

    async def start(body, *arguments, headers=None):
        async def handler(_request):
            return json_reply(body, headers=headers)

        return serve(await mock(handler), *arguments)

    return start


async def post(http, url, message, **headers):
    async with http.post(url, data=compact(message), headers=headers) as response:
        return await response.read()


async def test_a_bare_post_gets_a_shorter_list_under_its_own_length(answering, http):
    proxy = await answering(list_reply(), headers={"ETag": '"old"', "X-Trace": "kept"})
    async with http.post(proxy.mcp, json=LIST) as response:
        body = await response.read()
    assert body == list_reply(filler=False)
    assert response.content_length == len(body)
    assert (response.headers.get("ETag"), response.headers["X-Trace"]) == (None, "kept")
    [record] = proxy.records("tools_list")
    assert (record["tools"], record["bytes_before"], record["bytes_after"]) == (
        1,
        len(list_reply()),
        len(body),
    )


async def test_only_the_array_changes(answering, http):
    def reply(filler):
        tools = compact(json.loads(list_reply(filler=filler))["result"]["tools"])
        return (
            b'\xef\xbb\xbf{ "result" : {"n": 1.50, "tools" :\n%s, "nextCursor": "\\u00e9"},\n "id": 1 }\n'
            % tools
        )

    assert await post(http, (await answering(reply(True))).mcp, LIST) == reply(False)


async def test_a_repeated_list_keeps_each_request_s_id(mock, serve, http):
    async def handler(request):
        return json_reply(list_reply((await request.json())["id"], count=3))

    proxy = serve(await mock(handler))
    ids = [0, 1, "1", "", 2**70, 'a "tools": [']
    for request_id in ids:
        assert await post(http, proxy.mcp, {**LIST, "id": request_id}) == list_reply(
            request_id, 3, filler=False
        )
    saved = len(list_reply(count=3)) - len(list_reply(count=3, filler=False))
    assert [r["session_bytes_saved"] for r in proxy.records("tools_list")] == [saved * n for n in range(1, 7)]


async def test_a_reply_that_only_looks_like_a_list_is_untouched(answering, http):
    proxy = await answering(list_reply(1))
    assert await post(http, proxy.mcp, LIST) == list_reply(filler=False)
    assert await post(http, proxy.mcp, call(request_id=1)) == list_reply(1)
    assert await post(http, proxy.mcp, {**LIST, "id": "1"}) == list_reply(1)


async def test_in_a_batch_the_neighbours_keep_their_bytes(answering, http):
    def batch(filler):
        return b'[ {"id":0,"result":{"n":1e2}} ,%s,\n%s]' % (list_reply(1, filler=filler), list_reply(2))

    proxy = await answering(batch(True))
    assert await post(http, proxy.mcp, [call(request_id=0), LIST, call(request_id=2)]) == batch(False)
    assert proxy.records("tools_list")[0]["bytes_before"] == len(list_reply())


@pytest.mark.parametrize("cursor", ["b", ""])
async def test_pages(mock, serve, http, cursor):
    async def handler(request):
        second = (await request.json()).get("params") == {"cursor": cursor}
        return json_reply(list_reply(count=2) if second else list_reply(count=3, nextCursor=cursor))

    proxy = serve(await mock(handler))
    assert await post(http, proxy.mcp, LIST) == list_reply(count=3, filler=False, nextCursor=cursor)
    assert await post(http, proxy.mcp, {**LIST, "params": {"cursor": cursor}}) == list_reply(
        count=2, filler=False
    )
    assert [record["tools"] for record in proxy.records("tools_list")] == [3, 2]


async def test_the_stateless_revision(mock, serve, http):
    fields = {"resultType": "complete", "ttlMs": 5000, "cacheScope": "private"}

    async def handler(request):
        assert (request.headers["Mcp-Method"], request.headers["MCP-Protocol-Version"]) == (
            "tools/list",
            "2026-07-28",
        )
        return json_reply(list_reply(**fields))

    proxy = serve(await mock(handler))
    for name in ("one", "two", "one"):
        request = {**LIST, "params": {"_meta": {"io.modelcontextprotocol/clientInfo": {"name": name}}}}
        headers = {"Mcp-Method": "tools/list", "MCP-Protocol-Version": "2026-07-28"}
        assert await post(http, proxy.mcp, request, **headers) == list_reply(filler=False, **fields)
    one, two, again = [(record["client"], record["session"]) for record in proxy.records("tools_list")]
    assert one == again
    assert (one[0], two[0]) == ("one", "two")
    assert one[1] != two[1]


@pytest.mark.parametrize(("count", "piece"), [(1100, 2**30), (1100, 8192), (12, 1), (11_000, 65_536)])
async def test_an_event_in_pieces(mock, serve, http, count, piece):
    opening = b"id: p0\nretry: 2000\ndata:\n\n"

    async def handler(request):
        stream, body = await open_stream(request), opening + event(list_reply(count=count), b"id: p1\n")
        for start in range(0, len(body), piece):
            await stream.write(body[start : start + piece])
            await asyncio.sleep(0)
        return stream

    expected = opening + event(list_reply(count=count, filler=False), b"id: p1\n")
    assert await post(http, serve(await mock(handler)).mcp, LIST) == expected


@pytest.mark.parametrize("session", [{"Mcp-Session-Id": "s1"}, {}])
async def test_a_list_that_arrives_on_a_resumed_stream(mock, serve, http, session):
    async def handler(request):
        stream = await open_stream(request)
        resumed = request.headers.get("Last-Event-ID") == "p0"
        await stream.write(event(list_reply(), b"id: p1\n") if resumed else b"id: p0\ndata:\n\n")
        return stream

    proxy = serve(await mock(handler))
    assert await post(http, proxy.mcp, LIST, **session) == b"id: p0\ndata:\n\n"
    for _replay in range(2):
        async with http.get(proxy.mcp, headers={"Last-Event-ID": "p0", **session}) as response:
            assert await next_event(response) == event(list_reply(filler=False), b"id: p1\n")


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
@pytest.mark.parametrize("compressed", [False, True])
async def test_a_list_past_the_limit_streams_through_in_bounded_memory(mock, serve, http, kind, compressed):
    head, padding, tail = b'data: {"id":1,"result":{"tools":[', b" " * 2**20, b"]}}\n\n"
    pieces = [head if "event" in kind else head[6:], *[padding] * 200, tail]

    async def handler(request):
        stream = await open_stream(request, kind, **({"Content-Encoding": "gzip"} if compressed else {}))
        packed = {piece: gzip.compress(piece) if compressed else piece for piece in set(pieces)}
        for piece in pieces:
            await stream.write(packed[piece])
        return stream

    proxy = serve(await mock(handler))
    before = peak_megabytes(proxy.process)
    async with http.post(proxy.mcp, json=LIST) as response:
        received = await response.read()
        plain = gzip.decompress(received) if "Content-Encoding" in response.headers else received
        assert len(plain) == sum(map(len, pieces))
    assert peak_megabytes(proxy.process) - before < 150
    assert "32 MB" in proxy.records("list_untrimmed")[0]["reason"]


@pytest.mark.parametrize(
    "body",
    [
        list_reply()[:-20],
        list_reply().replace(b"Plays", b"\xff\xfe"),
        b'{"id":1,"result":{"tools":[%s]}}' % (b"[" * 100_000 + b"]" * 100_000),
    ],
    ids=["cut short", "not UTF-8", "too deep"],
)
async def test_a_list_that_cannot_be_read_goes_through(answering, http, body):
    proxy = await answering(body)
    assert await post(http, proxy.mcp, LIST) == body
    assert proxy.records("list_untrimmed")


async def test_the_upstream_is_offered_only_what_the_proxy_decodes(mock, serve, http):
    async def handler(request):
        if "br" in request.headers["Accept-Encoding"]:
            return json_reply(b"\x1b brotli", headers={"Content-Encoding": "br"})
        if "gzip" in request.headers["Accept-Encoding"]:
            return json_reply(gzip.compress(list_reply()), headers={"Content-Encoding": "gzip"})
        return json_reply(list_reply())

    proxy = serve(await mock(handler))
    for accepted, encoding, decode in (
        ("br, zstd", None, bytes),
        ("gzip, br, zstd", "gzip", gzip.decompress),
    ):
        async with http.post(proxy.mcp, json=LIST, headers={"Accept-Encoding": accepted}) as response:
            assert decode(await response.read()) == list_reply(filler=False)
            assert response.headers.get("Content-Encoding") == encoding


async def test_another_encoding_passes_with_its_header(answering, http):
    proxy = await answering(b"\x1b brotli", headers={"Content-Encoding": "br"})
    async with http.post(proxy.mcp, json=LIST) as response:
        assert (response.headers["Content-Encoding"], await response.read()) == ("br", b"\x1b brotli")
    assert "compressed" in proxy.records("list_untrimmed")[0]["reason"]


async def test_observe_only_measures(answering, http):
    proxy = await answering(list_reply(), "--mode", "observe")
    assert await post(http, proxy.mcp, LIST) == list_reply()
    [record] = proxy.records("tools_list")
    assert record["bytes_saved"] == record["session_bytes_saved"] == 0
    assert record["bytes_would_save"] == len(list_reply()) - len(list_reply(filler=False))


async def test_annotate_marks_and_deletes_nothing(answering, http):
    proxy = await answering(list_reply(), "--mode", "annotate")
    [tool] = json.loads(await post(http, proxy.mcp, LIST))["result"]["tools"]
    assert tool["inputSchema"]["properties"]["board"]["description"] == "[filler] board to process"
    assert "/inputSchema/properties/board/description" in json.dumps(tool["_meta"])
    assert proxy.records("tools_list")[0]["bytes_saved"] == 0


async def test_sessions_follow_the_upstream_s_id_and_never_show_it(mock, serve, http):
    async def handler(request):
        message = await request.json()
        if message["method"] != "initialize":
            return json_reply(list_reply())
        return web.json_response({}, headers={"Mcp-Session-Id": f"secret-{message['id']}"})

    proxy = serve(await mock(handler))
    for name in ("cline", "windsurf\x1b[2J"):
        await post(
            http, proxy.mcp, {"id": name[0], "method": "initialize", "params": {"clientInfo": {"name": name}}}
        )
    for session in "cwc":
        await post(http, proxy.mcp, LIST, **{"Mcp-Session-Id": f"secret-{session}"})
    first, second, third = proxy.records("tools_list")
    assert [first["client"], second["client"]] == ["cline", "windsurf\\x1b[2J"]
    assert first["session"] == third["session"] != second["session"]
    assert third["session_bytes_saved"] == 2 * second["session_bytes_saved"]
    assert "secret" not in proxy.stderr
