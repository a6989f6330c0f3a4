from pathlib import Path

from mcp_trim.base import files
from mcp_trim.commands.install import client_options
from mcp_trim.install import report, uninstaller


@client_options
def uninstall(client: str, settings: Path | None, proxy: str, dry_run: bool) -> None:
    """Undo `install`, and keep the edits made since."""
    report.show(uninstaller.uninstall(client, settings, files.config_path(), dry_run=dry_run))
