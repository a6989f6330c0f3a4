"""A tool list as people save it from curl and from logs."""

import gzip
import io
import json

import pytest

from harness import list_reply, tool
from mcp_trim.base.errors import UserError
from mcp_trim.protocol import sse
from mcp_trim.protocol.saved_list import read_saved_list

REPLY = json.loads(list_reply())
PRETTY = json.dumps(REPLY, indent=2).encode()
EVENT = b"event: message\nid: 7\n" + b"".join(b"data: %s\n" % line for line in PRETTY.splitlines()) + b"\n"
STREAM = b': hello\n\ndata: {"method": "notifications/message"}\n\n' + EVENT
OK = b"HTTP/1.1 200 OK\r\nX-Name: value\r\n\r\n"
REDIRECT = b"HTTP/2 307 \r\nlocation: /mcp/\r\n\r\n"


def read(content):
    return read_saved_list(io.BytesIO(content))


@pytest.mark.parametrize("head", [b"", OK, REDIRECT + OK, OK.replace(b"\r", b""), b"\n" + OK])
@pytest.mark.parametrize(
    "body",
    [
        list_reply(),
        PRETTY,
        *(STREAM.replace(b"\n", ending) for ending in (b"\n", b"\r\n", b"\r")),
        STREAM[:-2],
        EVENT.replace(b"data: {\n", b"data: {\n: ping\nretry: 5\ndata\n"),
        b'data: {"id": 0, "result": {}}\ndata: %s\n' % list_reply(),  # As `grep data:` prints a stream.
    ],
)
def test_the_tools_are_found(head, body):
    saved = read(head + body)
    assert json.loads(saved.array) == REPLY["result"]["tools"]
    assert saved.before.startswith(head)


ONE_LINE = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool()]}}, ensure_ascii=False)


@pytest.mark.parametrize(
    "body",
    [
        ONE_LINE.encode("utf-8-sig"),
        ONE_LINE.encode("utf-16"),
        f"\r\n{ONE_LINE}\r\n\r\n".encode(),
        f"[{ONE_LINE}]".encode(),
        f"event: message\r\ndata: {ONE_LINE}\r\n\r\n".encode(),
        f": hello\n\nid: 0\ndata:\n\nid: 1\ndata: {ONE_LINE}".encode(),
        f'{{"jsonrpc":"2.0","id":0,"result":{{"capabilities":{{"tools":{{}}}}}}}}\n{ONE_LINE}\n'.encode(),
    ],
)
def test_any_encoding_is_read_and_the_text_around_the_tools_is_kept(body):
    saved = read(body)
    assert json.loads(saved.array) == [tool()]
    assert b"".join(saved).strip() == body.decode(json.detect_encoding(body)).encode().strip()


def test_an_event_of_many_lines_stays_one_event():
    [event] = sse.Splitter().feed(b"".join(read(EVENT)))
    assert (event.values(b"id"), json.loads(event.data)) == ([b"7"], REPLY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"HTTP/1.1 401 Unauthorized\r\n\r\nSign in", "an HTTP 401 reply"),
        (b"HTTP/1.1 202 Accepted\r\n\r\n", "with no body"),
        (OK[:-2], "with no body"),
        (OK + gzip.compress(PRETTY, mtime=0), "compressed with gzip"),
        (OK + b'{"tools": [\n,]}', r"is not JSON.*\(line 5\)"),
        (EVENT[:-40], "event stream with no whole tool list"),
        (b'data: {"id": 1, "error": {"code": -32600}}\n\n', "an error reply"),
        (EVENT * 2, "holds 2 tool lists"),
        (b"", "is empty"),
        (b"<html>", "is not JSON"),
        (ONE_LINE[:-9].encode(), "is not JSON"),
        (b'{"mcpServers": {}}', "is not a tool list"),
        (b"[1, 2]", "is not a tool list"),
        (b'{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"x"}}', "an error reply"),
        (f"{ONE_LINE}\n{ONE_LINE}".encode(), "2 tool lists"),
        (ONE_LINE.encode("cp1252"), "UTF-8"),
        (ONE_LINE.replace("inputSchema", "input_schema").encode(), "by_alias"),
    ],
)
def test_the_true_cause_is_named(content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)
