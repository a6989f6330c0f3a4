from pathlib import Path

import click

from mcp_trim.base import files
from mcp_trim.clients import CLIENTS
from mcp_trim.commands.install import dry_run_option, proxy_option, settings_option
from mcp_trim.commands.options import new_config_option
from mcp_trim.install import report, uninstaller


@click.command()
@click.argument("client", required=False, type=click.Choice(list(CLIENTS), case_sensitive=False))
@click.option("--all", "everywhere", is_flag=True, help="Every file that `install` changed, in any folder.")
@settings_option
@proxy_option
@new_config_option
@dry_run_option
def uninstall(
    client: str | None,
    everywhere: bool,
    settings: Path | None,
    proxy: str,
    config_file: Path | None,
    dry_run: bool,
) -> None:
    """Undo `install` and `plan`, and keep the edits made since."""
    if (settings and everywhere) or not (client or everywhere):
        raise click.UsageError("Name a client, or pass --all, which doesn't go with --settings.")
    path = config_file or files.config_path()
    report.show(uninstaller.uninstall(client or "", settings, path, dry_run=dry_run, everywhere=everywhere))
