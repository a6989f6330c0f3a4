"""Decodes a compressed request so that it can be read, and compresses again a stream that had to be."""

import asyncio
import contextlib
import zlib
from typing import NamedTuple

from aiohttp import web

from mcp_trim.base import limits
from mcp_trim.net.bodies import GZIP

_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32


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
    if not (encoding and body):
        return RequestBody(body, body)
    return await asyncio.to_thread(_decompressed, body, encoding)


class GzipStream:
    """Each write reaches the client at once. aiohttp's own compression would hold an event back."""

    def __init__(self, response: web.StreamResponse) -> None:
        self._response = response
        self._compressor = zlib.compressobj(zlib.Z_BEST_COMPRESSION, wbits=GZIP)
        self._in_order = asyncio.Lock()

    async def write(self, chunk: bytes, flush: int = zlib.Z_SYNC_FLUSH) -> None:
        async with self._in_order:
            compressed = await asyncio.to_thread(self._compressor.compress, chunk)
            await self._response.write(compressed + self._compressor.flush(flush))

    async def write_eof(self, chunk: bytes = b"") -> None:
        await self.write(chunk, zlib.Z_FINISH)
        await self._response.write_eof()
