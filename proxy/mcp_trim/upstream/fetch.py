"""Gets a server's whole tool list, in whichever dialect it speaks. Many may run side by side."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.protocol.paging import Fetched
from mcp_trim.upstream.client import McpClient, RefusedError, SseClient
from mcp_trim.upstream.stdio_link import StdioLink


async def _first_understood(clients: Sequence[McpClient], seconds: float) -> Fetched:
    """If none is understood, the first refusal is the one that says most."""
    refusals = []
    try:
        async with asyncio.timeout(seconds):
            for client in clients:
                try:
                    return await client.tools()
                except RefusedError as refusal:
                    if client.understood:
                        raise
                    refusals.append(refusal)
    except TimeoutError:
        fix = "Check that it is an MCP server, or raise --timeout."
        refusals.append(client.refused(f"gave no whole tool list in {seconds:g} s. {fix}"))
    finally:
        for client in clients:
            await client.end_session()
        await clients[0].link.close()
    raise refusals[0]


async def from_upstream(name: str, settings: UpstreamSettings, config_file: Path, seconds: float) -> Fetched:
    """By its URL or its command, as `serve` would. `name` is empty if it has none. Raises UserError."""
    if settings.command:
        return await from_command(name, settings, seconds, inherit_all=False)

    from mcp_trim.net.remote import http_client  # aiohttp is slow to import, and a command needs none of it.
    from mcp_trim.upstream.http import HttpLink

    async with http_client() as http:
        remote = HttpLink(name, settings, http, config_file)
        clients = [McpClient(remote), McpClient(remote, "stateless"), McpClient(remote, "bare")]
        clients.insert(0 if settings.speaks_sse else len(clients), SseClient(remote))
        return await _first_understood(clients, seconds)


async def from_command(
    name: str,
    settings: UpstreamSettings,
    seconds: float,
    on_stderr: Callable[[bytes], None] | None = None,
    *,
    inherit_all: bool = True,
) -> Fetched:
    """By default the server has our environment and stderr, as it would have a client's. Raises UserError."""
    settings = replace(settings, connect_timeout=seconds, log_stderr=True)
    link = StdioLink(name, settings, on_stderr, inherit_all=inherit_all)
    return await _first_understood([McpClient(link), McpClient(link, "stateless")], seconds)
