"""SSE framing and the JSON codec, on any input cut at any place."""

import json
import re
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcp_trim.protocol import jsonrpc, sse
from mcp_trim.upstream.stdio_lines import damaged_messages

seeded = settings(derandomize=True, deadline=None, max_examples=300)
LINES = [
    b"data: a",
    b"data:\xc3\xa9",
    b"data",
    b"data:  b",
    b"datum: c",
    b"id: 7",
    b"event: x",
    b": note",
    b"",
]
streams = st.lists(
    st.tuples(st.sampled_from(LINES), st.sampled_from([b"\n", b"\r\n", b"\r"])), max_size=12
).map(lambda lines: b"".join(line + ending for line, ending in lines))


def data_by_the_standard(stream):
    found, data = [], []
    for line in re.split(rb"\r\n|\n|\r", stream)[:-1]:
        name, _, value = line.partition(b":")
        if not line and data:
            found.append(b"\n".join(data))
            data = []
        elif name == b"data":
            data.append(value.removeprefix(b" "))
    return found


def relayed(chunks, rewrite=None, limit=10**6):
    splitter, out, data = sse.Splitter(limit), [], []
    for piece in (piece for chunk in chunks for piece in splitter.feed(chunk)):
        if isinstance(piece, sse.Event) and piece.values(b"data"):
            data.append(piece.data)
            piece = piece.with_data(rewrite) if rewrite else piece
        out.append(piece.as_sent() if isinstance(piece, sse.Event) else piece)
    return b"".join(out) + splitter.rest(), data


def cuttings(stream):
    yield [bytes([byte]) for byte in stream]
    yield from ([stream[:n], stream[n:]] for n in range(len(stream) + 1))


@seeded
@given(streams)
@example(b"data: a\rdata: b\n\n")
@example(b"data: a\nid: 7\rdata: b\n\n")
def test_events_are_the_standard_s_wherever_the_stream_is_cut(stream):
    rewritten = relayed([stream], b"new\nlines")[0]
    assert data_by_the_standard(rewritten) == [b"new\nlines"] * len(data_by_the_standard(stream))
    for chunks in cuttings(stream):
        assert relayed(chunks) == (stream, data_by_the_standard(stream))
        assert relayed(chunks, b"new\nlines")[0] == rewritten


@seeded
@given(streams)
def test_past_the_limit_no_byte_is_lost_and_the_next_event_is_whole(stream):
    stream = b"data: " + b"x" * 300 + b"\n" + stream + b"\r\n\r\ndata: after\n\n"
    for chunks in cuttings(stream):
        out, data = relayed(chunks, limit=200)
        assert (out, data[-1]) == (stream, b"after")


def test_a_comment_is_not_held_back():
    assert list(sse.Splitter().feed(b": ping\ndata: half")) == [b": ping\n"]


def test_a_stream_may_begin_with_a_byte_order_mark():
    assert relayed([b"\xef\xbb\xbfdata: a\n\n"])[1] == [b"a"]


@pytest.mark.parametrize(
    "text",
    [
        "1000000000000000000000001",
        "0.12345678901234567890123",
        "1e400",
        "-0.0",
        "1.10",
        "1E-7",
        '"\\ud800 é \\u2028"',
    ],
)
def test_numbers_and_strings_keep_their_value(text):
    again = jsonrpc.dumps(jsonrpc.loads(f"[{text}]".encode()))
    assert json.loads(again.decode(), parse_float=Decimal) == [json.loads(text, parse_float=Decimal)]


values = st.recursive(
    st.none() | st.integers() | st.sampled_from(['"tools":[', "tools", "\\", "é"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["tools", "result", 'a"tools']), inner)
    ),
)


@seeded
@given(values, st.sampled_from([None, 2]))
def test_a_cut_finds_the_result_s_array_and_keeps_every_byte(value, indent):
    body = json.dumps(value, indent=indent, ensure_ascii=False).encode()
    tools = jsonrpc.member(value, "result", "tools")
    for cut in (first := jsonrpc.Cut(body), jsonrpc.Cut(body, first.arrays)):
        assert cut.body() == body
        index = cut.index(jsonrpc.member(cut.outline, "result"))
        assert (json.loads(cut.arrays[index]) if index is not None else None) == (
            tools if isinstance(tools, list) else None
        )


def test_ids_of_different_kinds_stay_apart():
    keys = [
        jsonrpc.request_id(jsonrpc.messages(b'{"id":%s}' % text)[0])
        for text in (b"0", b"1", b'"1"', b"null", b"[1]")
    ]
    assert keys == [0, 1, "1", None, None]
    assert jsonrpc.request_id({"id": 10**400}) is not None


def test_long_ids_stay_apart_and_take_little_room():
    first, second = (jsonrpc.request_id({"id": "x" * 10**6 + end}) for end in "ab")
    assert first != second
    assert len(first) < 100


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (b'Sent {"jsonrpc":"2.0","id":"a","result":{"method":"GET"}}', [("a", "")]),
        (b'{"result":{"content":["a\nb"]},"jsonrpc":"2.0","id":7}', [(7, "")]),
        (
            b'{"result":{"content":[\nAsking {"jsonrpc":"2.0","id":1,"method":"ping"}',
            [(1, "ping"), (None, "")],
        ),
        (b"Got { method: 'tools/call', params: {}, jsonrpc: '2.0', id: 7 }", [(7, "tools/call")]),
        (b'{"method":"a"}{"jsonrpc":"2.0","id":7,"result":{', [(7, "")]),
        (b'Sent {"jsonrpc":"2.0","result":{"id":1},"id":7}', [(7, "")]),
        (b'Got {"method":"a","params":{"b":{"result":{}}},"jsonrpc":"2.0","id":7}', [(7, "a")]),
        (b"{'result': {}}\nThe API said {\"error\": {}}\nStarting the jsonrpc server", []),
    ],
)
def test_damaged_messages_are_told_from_other_text(text, found):
    assert [(each.get("id"), each.get("method", "")) for each in damaged_messages(text)] == found
