"""Fuzzes SSE and stdio framing, and the cutting of messages: `fuzz_framing.py -max_total_time=600`."""

import sys

import atheris

with atheris.instrument_imports(include=["mcp_trim"]):
    from mcp_trim.protocol import jsonrpc, sse
    from mcp_trim.upstream import stdio_lines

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
    b'"jsonrpc":"2.0"',
    b'{"method":"',
    b'"id":',
    b"{",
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


def check_stdio(text):
    for guess in stdio_lines.damaged_messages(text):
        assert guess.keys() <= {"id", "method"}
        jsonrpc.dumps(jsonrpc.error_reply(guess, ""))
    for line in text.split(b"\n"):
        for message, its_bytes in stdio_lines.from_server(line):
            assert its_bytes in line
            assert [each.keys() for each, _ in stdio_lines.from_server(its_bytes)] == [message.keys()]
    try:
        sent = stdio_lines.for_server(text, jsonrpc.messages(text))
    except ValueError:  # The client gets 400.
        return
    for message, line in sent:
        assert len(line.splitlines()) == 1
        assert jsonrpc.first(line).keys() == message.keys()


def check(given):
    step = given[0] % 7 + 1 if given else 1
    stream = b"".join(WORDS[byte] if byte < len(WORDS) else bytes([byte]) for byte in given[1:])
    chunks = [stream[n : n + step] for n in range(0, len(stream), step)]
    assert framed(chunks, 10**7) == framed([stream], 10**7)
    assert framed(chunks, 150)[0] == framed([stream], 10**7)[0] == stream

    check_stdio(stream)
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
