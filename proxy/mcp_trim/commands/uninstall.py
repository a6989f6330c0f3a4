from functools import partial
from pathlib import Path

from mcp_trim.base import files
from mcp_trim.commands.install import client_options
from mcp_trim.install import report, uninstaller
from mcp_trim.plan import applied, run


@client_options
def uninstall(
    client: str, settings: Path | None, proxy: str, config_file: Path | None, dry_run: bool
) -> None:
    """Undo `install`, and keep the edits made since."""
    path = config_file or files.config_path()
    undo_plan = partial(run.undo_for_uninstall, client, settings) if applied.has_record(path) else None
    report.show(uninstaller.uninstall(client, settings, path, dry_run=dry_run, undo_plan=undo_plan))
