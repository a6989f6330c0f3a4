"""Checks that a URL answers as an MCP server. It asks for no list, so the ledger records nothing."""

import asyncio

from mcp_trim.base import limits
from mcp_trim.base.errors import UserError
from mcp_trim.clients.client import HttpTransport
from mcp_trim.net.link import Link, UpstreamError
from mcp_trim.protocol import jsonrpc
from mcp_trim.upstream.client import McpClient, SseClient

SECONDS = 10  # For each way to ask.


async def _answers(client: McpClient) -> bool:
    if isinstance(client, SseClient):
        (await client.open()).close()
        return True
    async with await client.post(client.greeting()) as reply:
        first = await anext(client.messages_in(reply), b"")
    await client.end_session()
    return any(message.keys() & {"jsonrpc", "result"} for message in jsonrpc.messages(first))


def _cause(status: int) -> str:
    if status < 300:
        return "did not answer as an MCP server. Check its URL"
    fix = "the entry's headers" if status in (401, 403) else "its URL, and that it is running"
    return f"answered HTTP {status}. Check {fix}"


async def transport(upstream: Link, *, sse_first: bool) -> HttpTransport:
    """The transport that the server speaks. Raises UpstreamError."""
    ways: list[McpClient] = [McpClient(upstream), McpClient(upstream, "stateless")]
    ways.insert(0 if sse_first else len(ways), SseClient(upstream))
    causes = []
    for client in ways:
        try:
            async with asyncio.timeout(SECONDS):
                if await _answers(client):
                    return "sse" if isinstance(client, SseClient) else "streamable-http"
        except UpstreamError:
            raise
        except UserError:
            pass  # Another way may work.
        except TimeoutError:
            causes.append(f"gave no answer in {SECONDS} s. Check that it is running")
            if not isinstance(client, SseClient):  # Only a stream has a reason to be silent.
                break
            continue
        causes.append(_cause(client.status))
    raise upstream.failed(causes[0])


async def ask_without_token(upstream: Link) -> list[str] | None:
    """For `login`: the WWW-Authenticate headers of the server's refusal, or None if it lets us in."""
    client = McpClient(upstream)
    try:
        async with asyncio.timeout(limits.ASK_SECONDS):
            reply = await client.post(client.request("tools/list", {}))
            reply.close()
            if 400 <= reply.status < 500 and reply.status not in (401, 403):  # It may speak 2024-11-05.
                reply = await upstream.request("GET", upstream.url, client.headers())
                reply.close()
    except TimeoutError:
        raise upstream.failed("did not answer in time. Check its URL, then retry") from None
    if reply.status >= 500:
        raise upstream.failed(f"answered HTTP {reply.status}. Try again later")
    return reply.headers.getall("WWW-Authenticate", []) if reply.status in (401, 403) else None
