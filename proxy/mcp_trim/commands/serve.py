import json
from pathlib import Path
from urllib.parse import quote

import click

from mcp_trim.clients import EXAMPLE
from mcp_trim.commands.app import Proxy, StopSignal, run, running
from mcp_trim.commands.options import WithCommand, config_option, header_option, level_option, mode_option
from mcp_trim.config.file import Config


def banner(proxy: Proxy) -> str:
    """For stdout, apart from the log records: it holds the token."""
    site, token = proxy.site, proxy.token
    lines = [click.style(f"mcp-trim is listening on {site.url}", bold=True), ""]
    lines.append(f"  Dashboard  {site.url}/" + (f"?token={quote(token)}" if token else ""))
    if token:
        lines.append(f"  Token      {token}")
    for route, upstream in site.upstreams().items():
        how = f"{upstream.settings.mode}, {upstream.settings.level}"
        lines.append(f"  MCP        {site.mcp_url(route)} -> {upstream.address} ({how})")
    if not site.upstreams():
        fix = f"Run `mcp-trim serve URL`, `mcp-trim serve -- COMMAND` or `mcp-trim install {EXAMPLE}`,"
        fix += f" or add one to {site.config.path}"
        return "\n".join([*lines, "", f"There is no upstream yet. {fix}", ""])
    for client, entries in site.client_entries(token).items():
        lines += ["", f'{client}, inside "mcpServers":']
        lines.append(
            ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
        )
    return "\n".join([*lines, ""])


def _variables(given: tuple[str, ...]) -> dict[str, str]:
    """NAME alone passes on the proxy's own value."""
    pairs = (variable.partition("=") for variable in given)
    return {name: value if equals else f"${{{name}}}" for name, equals, value in pairs}


@click.command(cls=WithCommand)
@click.argument("urls", nargs=-1, metavar="[URL | -- COMMAND...]")
@config_option
@click.option("--host", help="Address to listen on. Default: 127.0.0.1. Any but loopback requires a token.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8787. 0 takes a free port.")
@header_option
@click.option(
    "--env",
    multiple=True,
    metavar="NAME[=VALUE]",
    help="Give COMMAND this variable. NAME alone passes on yours. May be repeated.",
)
@click.option("--public-url", help="The address that clients use, if it is not the one listened on.")
@mode_option
@level_option
def serve(
    urls: tuple[str, ...],
    command: list[str],
    config_file: Path | None,
    headers: dict[str, str],
    env: tuple[str, ...],
    **flags: object,
) -> None:
    """Run the proxy and its dashboard.

    URL, or the stdio server that COMMAND starts, is served at /mcp.
    Each upstream of the config file is served at /mcp/NAME.
    """
    if len(urls) + bool(command) > 1:  # Not quoted, since a word of it may be a secret.
        raise click.UsageError(
            "Give one URL, or put -- before a command. More servers go in the config file."
        )
    url = urls[0] if urls else ""
    if env and not command:
        raise click.UsageError("--env goes with a command. For a configured upstream, use its `env:` key.")
    if headers and not url:
        raise click.UsageError("--header goes with a URL. For a configured upstream, use its `headers:` key.")

    async def main() -> None:
        stop = StopSignal()
        async with running(Config(config_file, **flags), url, headers, command, _variables(env)) as proxy:
            click.echo(banner(proxy))
            await stop.serve_until_set(proxy)

    run(main())
