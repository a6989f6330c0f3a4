"""The server behind every proxy: `upstream.py LIST stdio`, or `upstream.py LIST json|sse PORT`.

It lists the tools in the file LIST and echoes a call's `text`, and does as little as it can besides.
The word COUNT in that file stands for the number of lists so far.
"""

import itertools
import json
import sys
from pathlib import Path

TOOLS = b'{"tools":%s}' % Path(sys.argv[1]).read_bytes()
CHANGES, LISTS = b"COUNT" in TOOLS, itertools.count()


def answer(body):
    """The reply to one message, or None if it needs none."""
    request = json.loads(body)
    if "id" not in request:
        return None
    start = b'{"jsonrpc":"2.0","id":%s,' % json.dumps(request["id"]).encode()
    match request["method"]:
        case "tools/list":
            tools = TOOLS.replace(b"COUNT", b"%d" % next(LISTS)) if CHANGES else TOOLS
            return b'%s"result":%s}' % (start, tools)
        case "tools/call":
            result = {"content": [{"type": "text", "text": request["params"]["arguments"]["text"]}]}
        case "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "upstream", "version": "1"},
            }
        case _:
            return start + b'"error":{"code":-32601,"message":"Method not found"}}'
    return b'%s"result":%s}' % (start, json.dumps(result).encode())


def serve_stdio():
    for line in sys.stdin.buffer:
        if reply := answer(line):
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.buffer.flush()


def serve_http(style, port):
    import os

    from aiohttp import web

    async def handle(request):
        reply = answer(await request.read())
        if reply is None:
            return web.Response(status=202)
        headers = {"Mcp-Session-Id": request.headers.get("Mcp-Session-Id") or os.urandom(16).hex()}
        if style == "json":
            return web.Response(body=reply, content_type="application/json", headers=headers)
        # As the official SDKs answer by default: the headers, then one event, then the end.
        stream = web.StreamResponse(headers={**headers, "Content-Type": "text/event-stream"})
        await stream.prepare(request)
        await stream.write(b"event: message\ndata: %s\n\n" % reply)
        return stream

    app = web.Application(client_max_size=2**28)
    app.router.add_post("/mcp", handle)
    web.run_app(app, host="127.0.0.1", port=int(port), print=None)


if sys.argv[2] == "stdio":
    serve_stdio()
else:
    serve_http(*sys.argv[2:])
