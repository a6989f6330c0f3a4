"""Reads an upstream's reply: as chunks, decompressed, or as JSON-RPC messages."""

import asyncio
import zlib
from collections.abc import AsyncIterator

from aiohttp import ClientResponse
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import limits
from mcp_trim.net.remote import NETWORK_ERRORS, Upstream
from mcp_trim.protocol import sse

_GZIP = zlib.MAX_WBITS | 16
_STEP = 256 * 1024


def is_event_stream(reply: ClientResponse) -> bool:
    return reply.headers.get("Content-Type", "").lower().startswith("text/event-stream")


def ends_by_closing(reply: ClientResponse) -> bool:
    """Then a server that dies can't be told from one that has finished."""
    return "Transfer-Encoding" not in reply.headers and "Content-Length" not in reply.headers


def encoding(reply: ClientResponse) -> str:
    return reply.headers.get("Content-Encoding", "").lower().replace("identity", "")


async def chunks(upstream: Upstream, reply: ClientResponse) -> AsyncIterator[bytes]:
    """The body as it arrives."""
    try:
        while chunk := await reply.content.readany():
            yield chunk
    except NETWORK_ERRORS as error:
        # aiohttp raises before it hands over what did arrive, and has no public way to get that.
        if rest := reply.content._read_nowait(-1):
            yield rest
        raise upstream.failed(error) from None


async def gunzipped(upstream: Upstream, compressed: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """In small steps, so that a few kilobytes can't become gigabytes in memory."""
    member = None
    try:
        async for chunk in compressed:
            while chunk:
                member = zlib.decompressobj(_GZIP) if member is None or member.eof else member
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
        raise upstream.failed("sent gzip data that is damaged or cut short. Check the server's log") from None


def plain_chunks(upstream: Upstream, reply: ClientResponse) -> AsyncIterator[bytes]:
    raw = chunks(upstream, reply)
    return gunzipped(upstream, raw) if encoding(reply) == "gzip" else raw


def _too_large(upstream: Upstream) -> Exception:
    return upstream.failed(f"sent a message over the limit of {limits.LIST_BYTES // limits.MB} MB")


async def events(upstream: Upstream, reply: ClientResponse) -> AsyncIterator[sse.Event]:
    splitter = sse.Splitter()
    async for chunk in plain_chunks(upstream, reply):
        for piece in splitter.feed(chunk):
            if splitter.overflowing:
                raise _too_large(upstream)
            if isinstance(piece, sse.Event):
                yield piece


async def whole(upstream: Upstream, reply: ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in plain_chunks(upstream, reply):
        body += chunk
        if len(body) > limits.LIST_BYTES:
            raise _too_large(upstream)
    return bytes(body)


async def replies(
    upstream: Upstream, reply: ClientResponse, url: URL, headers: CIMultiDict[str]
) -> AsyncIterator[bytes]:
    """The messages that answer a POST of our own, across resumed streams, until the caller stops."""
    while True:
        last_id, pause = b"", 0.1
        async with reply:
            if not is_event_stream(reply):
                yield await whole(upstream, reply)
                return
            async for event in events(upstream, reply):
                last_id = (event.values(b"id") or [last_id])[-1]
                pause = next((int(ms[:6]) / 1000 for ms in event.values(b"retry") if ms.isdigit()), pause)
                if data := event.data:
                    yield data
        if not last_id:
            return
        await asyncio.sleep(pause)
        resuming = headers.copy()
        resuming["Last-Event-ID"] = last_id.decode(errors="replace")
        reply = await upstream.request("GET", url, resuming)
