"""A stdio server that answers each request badly: `misbehaving_server.py SEED [MOVE...]`.

The seed and the request's id choose one of the moves, which by default are all of them. A request can name
its own in `params._meta.move`. Only a greeting is always answered well. A list has the tools `play` and
`secret`, and any other result's text is the request's `params.arguments.text`, so a mix-up shows.
"""

import json
import os
import queue
import random
import sys
import threading
import time

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("play", "secret")]
NOTE = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "Hello"}}
writing, answers = threading.RLock(), {}


def text(message):
    return json.dumps(message).encode()


def write(*lines, end=b"\n"):
    with writing:
        for line in lines:
            data = memoryview(line + end)
            while data:
                data = data[os.write(1, data) :]


def holding(reply, value):
    """The reply with these bytes as one more value of its result."""
    return text({**reply, "result": {**reply["result"], "extra": "HERE"}}).replace(b'"HERE"', value)


def result_first(reply):
    """As the TypeScript SDK orders it."""
    result = {**reply["result"], "structuredContent": {"result": 1}}
    return {"result": result, "jsonrpc": "2.0", "id": reply["id"]}


def id_last(reply):
    """As the examples of JSON-RPC order it."""
    return {"jsonrpc": "2.0", "result": reply["result"], "id": reply["id"]}


def long(reply):
    """It takes several reads."""
    return {**reply, "result": {**reply["result"], "rows": ["x" * 50] * 4_000}}


def error(reply, code):
    return {"jsonrpc": "2.0", "id": reply["id"], "error": {"code": code, "message": "No"}}


def slowly(reply, *first):
    write(*first)
    time.sleep(float(os.environ.get("SLOW_SECONDS", "0.3")))
    write(text(reply))


def logs_slowly(reply):
    for line in json.dumps({"jsonrpc": "2.0", "id": reply["id"], "method": "tools/call"}, indent=2).split(
        "\n"
    ):
        write(line.encode())
        time.sleep(0.02)
    slowly(reply)


def about_http(reply):
    return {**result_first(reply), "result": {"contents": [{"text": '{"method":"GET"}'}]}}


def in_pieces(reply):
    with writing:
        write(text(reply)[:30], end=b"")
        time.sleep(0.05)
        write(text(reply)[30:])


def ask(reply, spell=text):
    """It answers only once its own question has been."""
    question = {"jsonrpc": "2.0", "id": f"q{reply['id']}", "method": "elicitation/create", "params": {}}
    answers[question["id"]] = queue.Queue()
    write(spell(question))
    answers[question["id"]].get()
    write(text(reply))


def then_exit(line, end):
    write(line, end=end)
    os._exit(3)


# A client that reads lines gets its result.
HARMLESS = {
    "plain": lambda reply: write(text(reply)),
    "slow": slowly,
    "pieces": in_pieces,
    "crlf": lambda reply: write(b"", b"\xef\xbb\xbf " + text(reply), end=b"\r\n"),
    "batch": lambda reply: write(text([NOTE, reply])),
    "huge": lambda reply: write(holding(reply, b'"%s"' % (b"x" * 2_000_000))),
    "not utf-8": lambda reply: write(holding(reply, b'"caf\xe9"')),
    "long number": lambda reply: write(holding(reply, b"9" * 5_000)),
    "id as text": lambda reply: write(text({**reply, "id": str(reply["id"])})),
    "twice": lambda reply: write(text(reply) + b"\n" + text(reply)),
    "banner": lambda reply: slowly(reply, b"Working...", b"\x00\xff{[", b"{'error': {}}"),
    "json log": lambda reply: slowly(reply, b'{"error": "retrying"}', b'{\n  "result": 1\n}', b"[1]"),
    "logs an api's error": lambda reply: slowly(
        reply,
        b'{"error": {"code": 429, "message": "Slow down"}}',
        b'{"error":{"message":"Rate limit reached"}} retrying in 3s',
        b'API said: {"result": {"content": "draft"}}',
        b'{"result":{"items":[... (truncated)',
    ),
    "logs the reply, id last": lambda reply: write(b"Sending " + text(id_last(reply)) + b"\n" + text(reply)),
    "logs the request": lambda reply: slowly(
        reply, b"Got " + text({"method": "tools/call", "params": {}, "jsonrpc": "2.0", "id": reply["id"]})
    ),
    "logs the reply": lambda reply: write(b"Sending " + text(reply) + b"\n" + text(reply)),
    "logs the request slowly": logs_slowly,
    "logs another service": lambda reply: slowly(
        reply,
        b'node said: {"jsonrpc":"2.0","id":983,"result":"0x4b7"}',
        b'node said: {"jsonrpc":"2.0","id":%d,"result":"0x4b7"}' % reply["id"],
        b"POST {'jsonrpc': '2.0', 'params': [], 'method': 'eth_call', 'id': 983}",
        b'node said: {"jsonrpc":"2.0","result":{},"id":983}',
    ),
    "logs its settings": lambda reply: slowly(
        reply,
        b"config {'transport': 'stdio', 'jsonrpc': '2.0'}",
        b"using jsonrpc: true",
        b'{"jsonrpc":"2.0"}',
    ),
    "logs a job": lambda reply: slowly(
        reply, b'{"id":"job_81","result":null}', text({"level": "info", "id": reply["id"], "error": None})
    ),
    "asks": ask,
}
# It would wait for ever.
BROKEN = {
    "null id": lambda reply: write(text({**reply, "id": None})),
    "parse error": lambda reply: write(text({**error(reply, -32700), "id": None})),
    "error, null id": lambda reply: write(text({**error(reply, -32600), "id": None})),
    "bare error": lambda reply: write(text({"error": error(reply, -32603)["error"]})),
    "no id": lambda reply: write(text({"jsonrpc": "2.0", "result": reply["result"]})),
    "wrong id": lambda reply: write(text({**reply, "id": f"not {reply['id']}"})),
    "id in a list": lambda reply: write(text({**reply, "id": [reply["id"]]})),
    "no result": lambda reply: write(text({"jsonrpc": "2.0", "id": reply["id"]})),
    "method too": lambda reply: write(text({**reply, "method": "tools/call"})),
    "raw tab": lambda reply: write(holding(reply, b'"a\tb"')),
    "raw line break": lambda reply: write(holding(result_first(reply), b'"a\nb"')),
    "bad escape": lambda reply: write(holding(reply, rb'"C:\Users"')),
    "trailing comma": lambda reply: write(holding(result_first(reply), b"1,")),
    "deep": lambda reply: write(holding(reply, b"[" * 1_100 + b"]" * 1_100)),
    "deep batch": lambda reply: write(b"[%s]" % holding(reply, b"[" * 1_010 + b"]" * 1_010)),
    "repr": lambda reply: write(repr(reply).encode()),
    "json twice": lambda reply: write(text(json.dumps(reply))),
    "utf-16": lambda reply: write(json.dumps(reply).encode("utf-16")),
    "indented": lambda reply: write(json.dumps(reply, indent=2).encode()),
    "indented, about http": lambda reply: write(json.dumps(about_http(reply), indent=2).encode()),
    "after text, about http": lambda reply: write(b"Working..." + text(about_http(reply))),
    "console.log": lambda reply: write(b"{ jsonrpc: '2.0', id: %r, result: {} }" % reply["id"]),
    "after text": lambda reply: write(b"Working..." + text(reply)),
    "before text": lambda reply: write(text(result_first(reply)) + b" done"),
    "glued": lambda reply: write(text(NOTE) + text(reply)),
    "id last, then a log": lambda reply: write(
        b"Working..." + text(id_last(reply)) + b'\nsaved {"id": 991, "n": 1}'
    ),
    "id last, cut": lambda reply: write(text(id_last(reply))[:-12]),
    "id last, long and indented": lambda reply: write(json.dumps(id_last(long(reply)), indent=2).encode()),
    "cut": lambda reply: write(text(reply)[:-9]),
    "cut before its id": lambda reply: write(text(result_first(reply))[:30]),
    "asks badly": lambda reply: ask(reply, lambda question: b"Asking..." + text(question)),
}
# These may spoil the replies to other requests too.
SPOILING = {
    "no line end": lambda reply: write(text(reply), end=b""),
    "half a line": lambda reply: write(text(reply)[:-9], end=b""),
    "exit": lambda _reply: os._exit(3),
    "reply and exit": lambda reply: then_exit(text(reply), b""),
    "half and exit": lambda reply: then_exit(text(reply)[:-9], b""),
    "close stdout": lambda _reply: os.dup2(os.open(os.devnull, os.O_WRONLY), 1),
    "close stdin": lambda reply: write(text(reply)),  # See `main`.
}
# Nothing tells these from a slow call, so only a timeout ends them.
SILENT = {
    "silence": lambda _reply: None,
    "only text": lambda _reply: write(b"Oops"),
    "null id, empty": lambda reply: write(text({**reply, "id": None, "result": {}})),  # After a notification.
    "stop reading": lambda _reply: None,  # See `main`.
}
MOVES = HARMLESS | BROKEN | SPOILING | SILENT


def move_for(seed, request_id, moves):
    return random.Random(f"{seed} {request_id}").choice(sorted(moves))


def main(seed, *moves):
    for line in sys.stdin.buffer:
        message = json.loads(line)
        method, params = message.get("method"), message.get("params", {})
        if not method and message["id"] in answers:
            answers[message["id"]].put(message)
        if not method or "id" not in message:
            continue
        move = params.get("_meta", {}).get("move") or move_for(seed, message["id"], moves or MOVES)
        result = {"content": [{"type": "text", "text": params.get("arguments", {}).get("text")}]}
        if method in ("initialize", "server/discover"):
            move, result = "plain", {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        elif method == "tools/list":
            result = {"tools": TOOLS}
        if move == "close stdin":
            os.close(0)
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        threading.Thread(target=MOVES[move], args=[reply], daemon=True).start()
        if move in ("close stdin", "stop reading"):
            time.sleep(60)
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
