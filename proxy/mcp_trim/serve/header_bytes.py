"""Lets a header that is not UTF-8 cross the proxy.

HTTP allows any byte past 127 in a value, and Node sends ü as the one byte FC. aiohttp reads such a byte, but
drops it when it writes, and has no setting or hook for that. So its function that writes headers is wrapped.
"""

from aiohttp import http_writer
from multidict import CIMultiDict

_aiohttp_serialize = getattr(http_writer, "_serialize_headers", None)


def _serialize(status_line: str, headers: CIMultiDict[str]) -> bytes:
    assert _aiohttp_serialize
    checked: bytes = _aiohttp_serialize(status_line, headers)  # It refuses a line break in a value.
    if "".join(headers.values()).isascii():
        return checked
    lines = [status_line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode(errors="surrogateescape")


def keep_header_bytes() -> None:
    if _aiohttp_serialize:
        http_writer._serialize_headers = _serialize
