"""Requests for metadata and tokens, sent with the upstream's network proxy and trusted CAs."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from mcp_trim.base import limits
from mcp_trim.base.errors import UserError, printable
from mcp_trim.net.remote import (
    NETWORK_ERRORS,
    REDIRECTS,
    Remote,
    address,
    cause_of,
    http_client,
    is_loopback,
    network_proxy,
    tls_context,
)

_SECONDS = 30
_BYTES = limits.MB


class OAuthError(UserError):
    """`code` is the issuer's `error`, if it gave one."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Response(NamedTuple):
    status: int
    body: bytes
    location: str  # Of a redirect.

    @property
    def is_temporary_failure(self) -> bool:
        """Whether this says nothing about the request, so that a later one may work."""
        return self.status >= 500 or self.status in (408, 429)

    def json(self) -> dict[str, Any]:
        """Empty unless the body is a JSON object."""
        try:
            parsed = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return parsed if isinstance(parsed, dict) else {}


def parsed_url(text: str) -> URL:
    try:
        url = URL(text, encoded=True)
        if url.host and url.port and text.isascii() and text.isprintable() and " " not in text:
            return url
    except ValueError:
        pass
    raise OAuthError("The server's sign-in metadata holds an address that is no web URL. Tell its operator.")


def same_origin(one: URL, other: URL) -> bool:
    return len({(url.scheme, (url.host or "").lower(), url.port) for url in (one, other)}) == 1


def server_at(url: URL | str) -> str:
    return f"The sign-in server at {printable(address(URL(url)))}"


def checked_url(upstream: Remote, text: str) -> URL:
    """An address that may be used. A remote server can't direct us at a plain port of this machine."""
    url = parsed_url(text)
    local = is_loopback((url.host or "").lower()) and is_loopback((upstream.url.host or "").lower())
    if url.scheme != "https" and not (url.scheme == "http" and local):
        raise OAuthError(
            f"Signing in would use {url.scheme}://{printable(address(url))}, but only https is safe for "
            "that, unless the server is on this machine. Use its https:// URL, or tell its operator."
        )
    return url


async def request(
    upstream: Remote, text: str, body: str = "", headers: Mapping[str, str] | None = None
) -> Response:
    """A POST if there is a body, and otherwise a GET. It follows redirects."""
    url = checked_url(upstream, text)
    try:
        async with asyncio.timeout(_SECONDS):
            for _ in range(limits.REDIRECTS + 1):
                reply = await _send(upstream, url, body, headers or {})
                if not reply.location:
                    return reply
                target = checked_url(upstream, str(url.join(URL(reply.location))))
                if body and not (reply.status in (307, 308) and same_origin(url, target)):
                    return reply  # A code or a token goes to no other server.
                url = target
        cause = f"redirected more than {limits.REDIRECTS} times"
    except TimeoutError:
        cause = "did not answer in time. Check the network, then retry"
    except NETWORK_ERRORS as error:
        cause = cause_of(error)
    except ValueError:
        cause = "redirected to an address that can't be read"
    raise OAuthError(f"{server_at(url)} {cause}.")


async def _send(upstream: Remote, url: URL, body: str, headers: Mapping[str, str]) -> Response:
    """With a client of its own, so that it works in any thread and outlasts the relay's."""
    settings = upstream.settings
    # A gateway before the upstream may want its headers on these paths too. No other host sees them.
    sent = CIMultiDict(settings.headers if same_origin(url, upstream.url) else {})
    sent.setdefault("User-Agent", "mcp-trim")
    sent.update({"Accept": "application/json", "Accept-Encoding": "identity", **headers})
    async with http_client() as client:
        reply = await client.request(
            "POST" if body else "GET",
            url.with_user(None),
            headers=sent,
            data=body.encode() or None,
            allow_redirects=False,
            proxy=network_proxy(url),
            ssl=tls_context(settings.ca_file) if url.scheme == "https" else True,
            timeout=aiohttp.ClientTimeout(connect=settings.connect_timeout),
        )
        async with reply:
            location = reply.headers.get("Location", "") if reply.status in REDIRECTS else ""
            return Response(reply.status, b"" if location else await _read_body(reply), location)


async def _read_body(reply: aiohttp.ClientResponse) -> bytes:
    if reply.content_type == "text/event-stream":  # An MCP server that answers every path. It would not end.
        return b""
    try:
        await reply.content.readexactly(_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise OAuthError(f"{server_at(reply.url)} sent a reply over the limit of {_BYTES // limits.MB} MB.")
