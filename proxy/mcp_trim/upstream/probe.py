"""Checks that a URL answers as an MCP server. It asks for no list, so the ledger records nothing."""

import asyncio

from mcp_trim.base.errors import UserError
from mcp_trim.net.remote import Upstream, UpstreamError
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.client_entries import Transport
from mcp_trim.upstream.http import Sse, Streamable

SECONDS = 10  # For each way to ask.


async def _answers(client: Streamable | Sse) -> bool:
    if isinstance(client, Sse):
        (await client.open()).close()
        return True
    async with await client.post(client.greeting()) as reply:
        first = await anext(client.said_in(reply), b"")
    await client.end_session()
    return any(message.keys() & {"jsonrpc", "result"} for message in jsonrpc.messages(first))


def _cause(status: int) -> str:
    if status < 300:
        return "did not answer as an MCP server. Check its URL"
    fix = "the entry's headers" if status in (401, 403) else "its URL, and that it is running"
    return f"answered HTTP {status}. Check {fix}"


async def transport(upstream: Upstream, *, sse_first: bool) -> Transport:
    """The transport that the server speaks. Raises UpstreamError."""
    ways: list[Streamable | Sse] = [Streamable(upstream), Streamable(upstream, "stateless")]
    ways.insert(0 if sse_first else len(ways), Sse(upstream))
    causes = []
    for client in ways:
        try:
            async with asyncio.timeout(SECONDS):
                if await _answers(client):
                    return "sse" if isinstance(client, Sse) else "streamable-http"
        except UpstreamError:
            raise
        except UserError:
            pass  # Another way may work.
        except TimeoutError:
            causes.append(f"gave no answer in {SECONDS} s. Check that it is running")
            if not isinstance(client, Sse):  # Only a stream has a reason to be silent.
                break
            continue
        causes.append(_cause(client.status))
    raise upstream.failed(causes[0])
