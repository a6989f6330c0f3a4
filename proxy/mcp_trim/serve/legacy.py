"""The 2024-11-05 transport: POSTs go where the upstream says, and replies come on its open stream."""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

from aiohttp import web
from multidict import CIMultiDict

from mcp_trim.base.errors import printable
from mcp_trim.net.link import Link, Reply, UpstreamError
from mcp_trim.pipeline.session import Session
from mcp_trim.serve.event_stream import EventStream

_REFUSING_SECONDS = 3


class Endpoint(NamedTuple):
    reply: Reply  # The upstream's stream.
    announced: str
    session: Session
    stream: EventStream

    def leads_to(self, upstream: Link) -> bool:
        return (self.reply.link.route, self.reply.link.url) == (upstream.route, upstream.url)


class RefusingStream(Reply):
    """Clients show little of a failed GET. This stands in for it, so that their first POST gets the error."""

    def __init__(self, link: Link, error: UpstreamError) -> None:
        super().__init__(link, 200, CIMultiDict({"Content-Type": "text/event-stream"}))
        self.error = error

    async def chunks(self) -> AsyncIterator[bytes]:
        yield f": {printable(self.error.message)}\nevent: endpoint\ndata: /\n\n".encode()
        await asyncio.sleep(_REFUSING_SECONDS)


def opens_stream(request: web.BaseRequest) -> bool:
    if request.method != "GET" or "Mcp-Session-Id" in request.headers or "Last-Event-ID" in request.headers:
        return False
    return "text/event-stream" in request.headers.get("Accept", "")
