from collections.abc import Callable
from pathlib import Path

import click

from mcp_trim.base import logs
from mcp_trim.base.formatting import command_line
from mcp_trim.config.file import Config
from mcp_trim.install import autostart, installer, report
from mcp_trim.install.clients import CLIENTS
from mcp_trim.install.proxy import proxy_url


def client_options(command: Callable[..., None]) -> click.Command:
    """What `install` and `uninstall` both take."""
    for decorate in (
        click.option("--dry-run", is_flag=True, help="Show the change, and write nothing."),
        click.option(
            "--proxy",
            default="",
            metavar="URL",
            help="Where `serve` runs. Default: as in the config, or http://127.0.0.1:8787. "
            "`uninstall` doesn't need it.",
        ),
        click.option(
            "--settings",
            type=click.Path(dir_okay=False, path_type=Path),
            help="The client's settings file. Default: each one in the client's usual places.",
        ),
        click.argument("client", type=click.Choice(list(CLIENTS), case_sensitive=False)),
    ):
        command = decorate(command)
    return click.command()(command)


@client_options
def install(client: str, settings: Path | None, proxy: str, dry_run: bool) -> None:
    """Send a client's servers through mcp-trim.

    Commands are wrapped, and URLs are pointed at the running proxy. The file is backed up first, and an entry
    that would not work is left alone.
    """
    logs.configure()
    config = Config()
    address = proxy_url(config, proxy)
    outcome, routes = installer.install(CLIENTS[client], settings, config, address, dry_run=dry_run)

    words = ["mcp-trim", "install", client]
    words += ["--settings", str(settings)] if settings else []
    words += ["--proxy", str(address)] if proxy else []
    steps = [f"Sign in: `mcp-trim login {name}`" for name in routes.logins]
    if routes.lacks_proxy:
        steps.append("Start the proxy: `mcp-trim serve`, or `mcp-trim autostart on` for now and every login.")
    if steps:
        steps.append(f"Route the rest: `{command_line(words)}`")
    if routes.needs_proxy and not routes.lacks_proxy and not autostart.for_this_system().is_on():
        steps.append(
            "Routed URLs work only while `mcp-trim serve` runs. To start it at login: `mcp-trim autostart on`"
        )
    if any(file.changed for file in outcome.files):
        steps.append(f"Restart {CLIENTS[client].title}, or reload its MCP servers.")
    steps.append(f"See what was saved: `mcp-trim stats`, or {address} while the proxy runs.")
    report.show(outcome, steps, dry_run=dry_run)
