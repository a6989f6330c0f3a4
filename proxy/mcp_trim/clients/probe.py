"""Checks that a URL answers as an MCP server. It asks for no list, so the ledger records nothing."""

import asyncio
import contextlib
from importlib.metadata import version

from multidict import CIMultiDict

from mcp_trim import wire
from mcp_trim.clients.table import Transport
from mcp_trim.errors import UserError
from mcp_trim.interceptor import CLIENT_INFO, REVISION
from mcp_trim.oauth.discovery import offers_oauth
from mcp_trim.oauth.transport import transport_for
from mcp_trim.web import bodies
from mcp_trim.web.upstream import Upstream, UpstreamError

SECONDS = 10  # For each way to ask.
_WHO = {"name": "mcp-trim", "version": version("mcp-trim")}
_STATELESS = "2026-07-28"
_GREETINGS: dict[str, tuple[wire.Message, dict[str, str]]] = {  # By method: params and headers.
    "initialize": ({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _WHO}, {}),
    "server/discover": (
        {
            "_meta": {
                REVISION: _STATELESS,
                CLIENT_INFO: _WHO,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        },
        {"MCP-Protocol-Version": _STATELESS, "Mcp-Method": "server/discover"},
    ),
}
_NO_MCP = "did not answer as an MCP server. Check its URL"


class _OtherWayError(Exception):
    """Why one way to ask failed. Another may work."""


def _headers(accept: str, **others: str) -> CIMultiDict[str]:
    return CIMultiDict({"Accept": accept, "User-Agent": "{name}/{version}".format(**_WHO), **others})


def _check(status: int) -> None:
    if status >= 300:
        fix = "the entry's headers" if status in (401, 403) else "its URL, and that it is running"
        raise _OtherWayError(f"answered HTTP {status}. Check {fix}")


async def _greet(upstream: Upstream, method: str) -> None:
    params, routing = _GREETINGS[method]
    headers = _headers("application/json, text/event-stream", **routing)
    request = wire.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    sent = CIMultiDict({**headers, "Content-Type": "application/json"})
    async with await upstream.request("POST", upstream.url, sent, request) as reply:
        _check(reply.status)
        if session := reply.headers.get("Mcp-Session-Id"):
            headers["Mcp-Session-Id"] = session
        async with contextlib.aclosing(bodies.replies(upstream, reply, upstream.url, headers)) as said:  # type: ignore[type-var]
            first = await anext(said, b"")
    if session:
        with contextlib.suppress(UpstreamError):
            (await upstream.request("DELETE", upstream.url, headers)).release()
    if not any(message.keys() & {"jsonrpc", "result"} for message in wire.messages(first)):
        raise _OtherWayError(_NO_MCP)


async def _open_stream(upstream: Upstream) -> None:
    async with await upstream.request("GET", upstream.url, _headers("text/event-stream")) as reply:
        _check(reply.status)
        async for event in bodies.events(upstream, reply):
            if event.name == b"endpoint":
                upstream.own_url(reply.url, event.data.decode(errors="replace").strip())
                return
    raise _OtherWayError(_NO_MCP)


async def transport(upstream: Upstream, *, sse_first: bool) -> Transport:
    """The transport that the server speaks. Raises UpstreamError."""
    causes = []
    for way in ["sse", *_GREETINGS] if sse_first else [*_GREETINGS, "sse"]:
        try:
            async with asyncio.timeout(SECONDS):
                await (_open_stream(upstream) if way == "sse" else _greet(upstream, way))
            return "sse" if way == "sse" else "streamable-http"
        except _OtherWayError as error:
            causes.append(str(error))
        except TimeoutError:
            causes.append(f"gave no answer in {SECONDS} s. Check that it is running")
            if way != "sse":  # Only a stream has a reason to be silent.
                break
    raise upstream.failed(causes[0])


async def offers_sign_in(upstream: Upstream) -> bool:
    with contextlib.suppress(UserError, TimeoutError):
        async with asyncio.timeout(SECONDS), transport_for(upstream) as metadata:
            return await offers_oauth(metadata)
    return False
