"""A textbook aiohttp reverse proxy that inspects nothing: `bare_relay.py ORIGIN PORT`.

It streams each reply, as any relay must that carries SSE.
"""

import sys

from aiohttp import ClientSession, web

HOP_BY_HOP = {"connection", "host", "keep-alive", "transfer-encoding"}
CLIENT = web.AppKey("client", ClientSession)
origin, port = sys.argv[1:]


def end_to_end(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in HOP_BY_HOP]


async def relay(request):
    async with request.app[CLIENT].request(
        request.method,
        origin + request.path_qs,
        headers=end_to_end(request.headers),
        data=await request.read(),
        allow_redirects=False,
    ) as reply:
        response = web.StreamResponse(status=reply.status, headers=end_to_end(reply.headers))
        await response.prepare(request)
        async for chunk in reply.content.iter_any():
            await response.write(chunk)
        await response.write_eof()
        return response


async def client(app):
    async with ClientSession(auto_decompress=False) as app[CLIENT]:
        yield


app = web.Application()
app.cleanup_ctx.append(client)
app.router.add_route("*", "/{path:.*}", relay)
web.run_app(app, host="127.0.0.1", port=int(port), print=None)
