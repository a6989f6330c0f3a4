"""Which headers cross the proxy."""

import hashlib
import re
from collections.abc import Mapping

from multidict import CIMultiDict, istr

from mcp_trim.net.link import Headers, Reply

_ONE_HOP = tuple(
    map(
        istr,
        "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
        "transfer-encoding upgrade alt-svc".split(),
    )
)
_NOT_FORWARDED = (*_ONE_HOP, *map(istr, ("host", "content-length", "expect", "x-mcp-trim-token")))
_OF_THE_OLD_BODY = ("Content-Length", "Content-Encoding", "ETag", "Content-MD5", "Digest", "Content-Digest")
_GZIP_OFFER = re.compile(r"gzip(?P<refused>\s*;\s*q=0(\.0*)?(?![.\d]))?", re.IGNORECASE)
_ROUTING = ("mcp-method", "mcp-name", "mcp-param-")
_NO_CREDENTIAL = (*_ROUTING, "accept", "content-", "last-event-id", "traceparent", "tracestate", "baggage")


def _without(headers: Headers, names: tuple[str, ...]) -> CIMultiDict[str]:
    kept = headers.copy()
    if "Connection" in headers:
        names = (*names, *headers["Connection"].replace(",", " ").split())
    for name in filter(kept.__contains__, names):
        del kept[name]
    return kept


def for_upstream(headers: Headers) -> CIMultiDict[str]:
    return _without(headers, _NOT_FORWARDED)


def for_client(reply: Reply, *, new_body: bool) -> CIMultiDict[str]:
    headers = _without(reply.headers, _ONE_HOP)
    if new_body:
        forget_old_body(headers)
    if not headers.get("Content-Type", "").startswith(("application/json", "text/event-stream")):
        # A page from an upstream must not run beside the dashboard and the other upstreams.
        headers.add("Content-Security-Policy", "sandbox")
    return headers


def accepts_gzip(headers: Mapping[str, str]) -> bool:
    offer = _GZIP_OFFER.search(headers.get("Accept-Encoding", ""))
    return offer is not None and not offer["refused"]


def offer_what_we_decode(headers: CIMultiDict[str]) -> None:
    if "Accept-Encoding" in headers:
        headers["Accept-Encoding"] = "gzip" if accepts_gzip(headers) else "identity"


def forget_old_body(headers: CIMultiDict[str]) -> None:
    """For a body that has changed, or was decoded."""
    for name in _OF_THE_OLD_BODY:
        headers.popall(name, None)


def rerouted(headers: CIMultiDict[str], routing: Mapping[str, str]) -> CIMultiDict[str]:
    """For another body. Only a client that sends 2026-07-28's routing headers has them replaced."""
    kept = CIMultiDict(
        [(name, value) for name, value in headers.items() if not name.lower().startswith(_ROUTING)]
    )
    if "Mcp-Method" in headers:
        kept.update(routing)
    return kept


def credentials(headers: CIMultiDict[str], url: object) -> bytes:
    """Any header may be an API key, so all count but those that are known to vary from request to request."""
    counted = sorted((n.lower(), v) for n, v in headers.items() if not n.lower().startswith(_NO_CREDENTIAL))
    return hashlib.sha256(ascii((str(url), counted)).encode()).digest()
