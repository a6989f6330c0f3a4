from pathlib import Path

import click

from mcp_trim.clients import CLIENTS
from mcp_trim.commands.options import new_config_option
from mcp_trim.config.file import Config
from mcp_trim.install import installer, report

settings_option = click.option(
    "--settings",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The client's settings file. Default: each one in the client's usual places.",
)
proxy_option = click.option(
    "--proxy",
    default="",
    metavar="URL",
    help="Where `serve` runs. Default: as in the config, or http://127.0.0.1:8787.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")


@click.command()
@click.argument("client", type=click.Choice(list(CLIENTS), case_sensitive=False))
@settings_option
@proxy_option
@new_config_option
@dry_run_option
def install(client: str, settings: Path | None, proxy: str, config_file: Path | None, dry_run: bool) -> None:
    """Send a client's servers through mcp-trim.

    Commands are wrapped, and URLs are pointed at the proxy. The file is backed up first, and an entry
    that would not work is left alone.
    """
    report.show(installer.install(client, settings, Config(config_file), proxy=proxy, dry_run=dry_run))
