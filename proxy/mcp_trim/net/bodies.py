"""Reads an upstream's reply: decompressed, as events, or as JSON-RPC messages."""

import asyncio
import zlib
from collections.abc import AsyncIterator

from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import limits
from mcp_trim.net.link import Link, Reply
from mcp_trim.protocol import sse

GZIP = zlib.MAX_WBITS | 16
_STEP = 256 * 1024


async def gunzipped(link: Link, compressed: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """In small steps, so that a few kilobytes can't become gigabytes in memory."""
    member = None
    try:
        async for chunk in compressed:
            while chunk:
                member = zlib.decompressobj(GZIP) if member is None or member.eof else member
                while plain := member.decompress(chunk, _STEP):
                    yield plain
                    chunk = member.unconsumed_tail
                    if member.eof:
                        break
                    await asyncio.sleep(0)
                chunk = member.unused_data
        if member and not member.eof:
            raise zlib.error
    except zlib.error:
        raise link.failed("sent gzip data that is damaged or cut short. Check the server's log") from None


def plain_chunks(reply: Reply) -> AsyncIterator[bytes]:
    return gunzipped(reply.link, reply.chunks()) if reply.encoding == "gzip" else reply.chunks()


def _too_large(link: Link) -> Exception:
    return link.failed(f"sent a message over the limit of {limits.LIST_BYTES // limits.MB} MB")


async def events(reply: Reply) -> AsyncIterator[sse.Event]:
    splitter = sse.Splitter()
    async for chunk in plain_chunks(reply):
        for piece in splitter.feed(chunk):
            if splitter.overflowing:
                raise _too_large(reply.link)
            if isinstance(piece, sse.Event):
                yield piece


async def whole(reply: Reply) -> bytes:
    body = bytearray()
    async for chunk in plain_chunks(reply):
        body += chunk
        if len(body) > limits.LIST_BYTES:
            raise _too_large(reply.link)
    return bytes(body)


async def replies(reply: Reply, url: URL, headers: CIMultiDict[str]) -> AsyncIterator[bytes]:
    """The messages that answer a POST of our own, across resumed streams, until the caller stops."""
    while True:
        last_id, pause = b"", 0.1
        async with reply:
            if not reply.is_event_stream:
                yield await whole(reply)
                return
            async for event in events(reply):
                last_id = (event.values(b"id") or [last_id])[-1]
                pause = next((int(ms[:6]) / 1000 for ms in event.values(b"retry") if ms.isdigit()), pause)
                if data := event.data:
                    yield data
        if not last_id:
            return
        await asyncio.sleep(pause)
        resuming = headers.copy()
        resuming["Last-Event-ID"] = last_id.decode(errors="replace")
        reply = await reply.link.request("GET", url, resuming)
