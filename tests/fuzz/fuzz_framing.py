"""Fuzzes SSE framing and the cutting of messages: `python tests/fuzz/fuzz_framing.py -max_total_time=600`."""

import sys

import atheris

with atheris.instrument_imports(include=["mcp_trim"]):
    from mcp_trim.protocol import jsonrpc, sse

WORDS = [
    b"data: ",
    b"\n",
    b"\r",
    b'{"id":1,"result":',
    b'{"tools":',
    b"[",
    b"]",
    b"}",
    b'"',
    b"1e400",
    b",",
    b"\\",
    b'{"arguments":{',
    b'"key":',
    b'"k\\u0065y" : ',
    b'"a":1',
]


def framed(chunks, limit):
    splitter, out, data = sse.Splitter(limit), [], []
    for piece in (piece for chunk in chunks for piece in splitter.feed(chunk)):
        if isinstance(piece, sse.Event):
            if piece.data:
                data.append(piece.data)
                [again] = [e for e in sse.Splitter().feed(piece.with_data(b"x")) if isinstance(e, sse.Event)]
                assert (again.data, again.name, again.values(b"id")) == (
                    b"x",
                    piece.name,
                    piece.values(b"id"),
                )
            piece = piece.as_sent()
        out.append(piece)
    return b"".join(out) + splitter.rest(), data


def check(given):
    step = given[0] % 7 + 1 if given else 1
    stream = b"".join(WORDS[byte] if byte < len(WORDS) else bytes([byte]) for byte in given[1:])
    chunks = [stream[n : n + step] for n in range(0, len(stream), step)]
    assert framed(chunks, 10**7) == framed([stream], 10**7)
    assert framed(chunks, 150)[0] == framed([stream], 10**7)[0] == stream

    for message in jsonrpc.messages(stream):
        jsonrpc.request_id(message)
    jsonrpc.id_near(stream)
    try:
        cut, value = jsonrpc.Cut(stream), jsonrpc.loads(stream)
    except ValueError:
        return
    assert cut.body() == stream
    assert jsonrpc.dumps(jsonrpc.loads(jsonrpc.dumps(value))) == jsonrpc.dumps(value)
    if (index := cut.index(jsonrpc.member(cut.outline, "result"))) is not None:
        assert jsonrpc.dumps(jsonrpc.loads(cut.arrays[index])) == jsonrpc.dumps(value["result"]["tools"])
    if isinstance(value, list) and jsonrpc.is_batch(stream) and b"\0" not in stream:
        assert jsonrpc.dumps([jsonrpc.loads(item) for item in jsonrpc.items(stream)]) == jsonrpc.dumps(value)
    arguments = jsonrpc.member(value, "arguments")
    if isinstance(arguments, dict) and b"\0" not in stream:  # With a zero byte, it is UTF-16 or UTF-32.
        arguments.pop("key", None)
        rest = jsonrpc.without_member(stream, ("arguments", "key"))
        assert jsonrpc.dumps(jsonrpc.loads(rest)) == jsonrpc.dumps(value)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
