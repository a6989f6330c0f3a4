"""Decodes a compressed request so that it can be read, and compresses again a reply that had to be."""

import asyncio
import contextlib
import zlib
from typing import NamedTuple

from aiohttp import web

from mcp_trim.base import limits

_GZIP = zlib.MAX_WBITS | 16
_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32
_ON_THE_LOOP_BYTES = 32 * 1024  # More is compressed in a thread, so that other calls don't wait.


class RequestBody(NamedTuple):
    as_sent: bytes
    plain: bytes  # The same object, unless it was decompressed.
    problem: tuple[int, str] | None = None  # Why it can't be decompressed, with an HTTP status.


def _decompressed(body: bytes, encoding: str) -> RequestBody:
    if encoding not in ("gzip", "x-gzip", "deflate"):
        return RequestBody(body, body, (415, "its Content-Encoding is neither gzip nor deflate"))
    decompressor = zlib.decompressobj(_GZIP_OR_DEFLATE)
    with contextlib.suppress(zlib.error):
        plain = decompressor.decompress(body, limits.LIST_BYTES + 1)
        if len(plain) > limits.LIST_BYTES:
            return RequestBody(body, body, (413, f"it expands to over {limits.LIST_BYTES // limits.MB} MB"))
        if decompressor.eof and not decompressor.unused_data:
            return RequestBody(body, plain)
    return RequestBody(body, body, (400, f"it is not one whole {encoding} stream"))


async def decoded(body: bytes, content_encodings: list[str]) -> RequestBody:
    encoding = ",".join(content_encodings).lower().replace("identity", "").strip(" ,")
    return (
        await asyncio.to_thread(_decompressed, body, encoding)
        if encoding and body
        else RequestBody(body, body)
    )


def _gzipped(body: bytes, size_to_beat: int) -> bytes:
    usual = zlib.compress(body, wbits=_GZIP)
    return usual if len(usual) <= size_to_beat else zlib.compress(body, zlib.Z_BEST_COMPRESSION, _GZIP)


async def gzipped(body: bytes, size_to_beat: int) -> bytes:
    if len(body) > _ON_THE_LOOP_BYTES:
        return await asyncio.to_thread(_gzipped, body, size_to_beat)
    return _gzipped(body, size_to_beat)


class GzipStream:
    """Each write reaches the client at once. aiohttp's own compression would hold an event back."""

    def __init__(self, response: web.StreamResponse) -> None:
        self._response = response
        self._compressor = zlib.compressobj(zlib.Z_BEST_COMPRESSION, wbits=_GZIP)
        self._in_order = asyncio.Lock()

    def _compress(self, chunk: bytes, flush: int) -> bytes:
        return self._compressor.compress(chunk) + self._compressor.flush(flush)

    async def _write(self, chunk: bytes, flush: int) -> None:
        async with self._in_order:
            if len(chunk) > _ON_THE_LOOP_BYTES:
                await self._response.write(await asyncio.to_thread(self._compress, chunk, flush))
            else:
                await self._response.write(self._compress(chunk, flush))

    async def write(self, chunk: bytes) -> None:
        await self._write(chunk, zlib.Z_SYNC_FLUSH)

    async def write_eof(self, chunk: bytes = b"") -> None:
        await self._write(chunk, zlib.Z_FINISH)
        await self._response.write_eof()
