import os
import socket
import tempfile
from pathlib import Path

import aiohttp
import click
from aiohttp import web

from mcp_trim.commands.app import Proxy, StopSignal, run, running
from mcp_trim.config.file import Config
from mcp_trim.config.settings import Settings, UpstreamSettings
from mcp_trim.net.remote import Remote, http_client
from mcp_trim.protocol import jsonrpc
from mcp_trim.sample_server import GROUPS, note_tool, sample_app
from mcp_trim.upstream import own_client
from mcp_trim.upstream.client import McpClient

_SETTINGS = {"notes": {"level": "brief", "clients": {"claude-code": {"level": "safe"}}}}


async def _session(http: aiohttp.ClientSession, url: str, client_name: str, calls: int) -> int:
    """Connects, lists and calls as that client does. Returns the size of the list that it got."""
    client = McpClient(Remote("", UpstreamSettings(url=url), http))
    me = {"name": client_name, "version": "demo"}
    await client.shake_hands(client.request("initialize", {**own_client.GREETING, "clientInfo": me}))
    listed = await client.ask(client.request("tools/list", {}))
    size = client.reply_bytes
    for tool in jsonrpc.loads(listed.array)[:calls]:  # At level `brief`, such a call gets the tool's details.
        await client.ask(client.request("tools/call", {"name": tool["name"], "arguments": {}}))
    return size


async def _savings(proxy: Proxy, sample: str) -> str:
    lines = [f"  {'upstream':10}{'level':9}{'tools':>6}{'direct':>12}{'via mcp-trim':>15}{'saved':>8}"]
    async with http_client() as http:
        for name in ("tracker", "notes"):
            await _session(http, proxy.site.mcp_url(name), "claude-code", calls=1)
        await _session(http, proxy.site.mcp_url("notes"), "Cline", calls=1)
        # A change to the list, for the dashboard to flag.
        GROUPS["notes"].append(note_tool("delete_all", "Deletes notes for good."))
        for name, tools in GROUPS.items():
            before = await _session(http, f"{sample}/{name}", "Cline", calls=0)
            after = await _session(http, proxy.site.mcp_url(name), "Cline", calls=2)
            level = proxy.site.upstreams()[name].settings.level
            lines.append(
                f"  {name:10}{level:9}{len(tools):6}{before:10,} B{after:13,} B{1 - after / before:8.1%}"
            )
    return "\n".join(lines)


def _usual_port_if_free() -> int:
    port = Settings().port
    with socket.socket() as probe:
        return 0 if probe.connect_ex(("127.0.0.1", port)) == 0 else port


async def _demo(folder: Path, port: int) -> None:
    stop = StopSignal()
    runner = web.AppRunner(sample_app())
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        sample = f"http://127.0.0.1:{runner.addresses[0][1]}/mcp"
        config = folder / "config.yaml"
        upstreams = {name: {"url": f"{sample}/{name}", **_SETTINGS.get(name, {})} for name in GROUPS}
        config.write_bytes(jsonrpc.dumps({"upstreams": upstreams}))
        async with running(Config(config, port=port), sample, is_demo=True) as proxy:
            savings = await _savings(proxy, sample)
            click.echo(
                "\nBytes of tools/list from made-up servers, three of which have more filler than most:\n\n"
                f"{savings}\n\n"
                f"mcp-trim is listening on {proxy.site.url}\n\n"
                f"  Dashboard  {proxy.site.url}/\n"
                f"  MCP        {proxy.site.mcp_url('')}\n\n"
                "The dashboard's sessions are the demo's own, under the names of Cline and Claude Code.\n"
                "To measure a server of your own, run `mcp-trim audit URL`. Ctrl-C stops the demo."
            )
            await stop.serve_until_set(proxy)
    finally:
        await runner.cleanup()


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8787, or a free port if that is taken.")
def demo(port: int | None) -> None:
    """See it work on a sample server, with the dashboard.

    The demo has a ledger of its own, and reads and changes none of your files.
    """
    with tempfile.TemporaryDirectory(prefix="mcp-trim-demo-", ignore_cleanup_errors=True) as folder:
        os.environ["MCP_TRIM_DATA_DIR"] = folder
        run(_demo(Path(folder), _usual_port_if_free() if port is None else port))
