import contextlib
from pathlib import Path

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.commands.install import client_options
from mcp_trim.config.file import Config
from mcp_trim.install import report, uninstaller
from mcp_trim.plan import run


@client_options
def uninstall(
    client: str, settings: Path | None, proxy: str, config_file: Path | None, dry_run: bool
) -> None:
    """Undo `install`, and keep the edits made since."""
    gone, path = [], config_file or files.config_path()
    with contextlib.suppress(UserError):  # The client gets its servers back, even if our config is broken.
        gone = [] if dry_run else run.undo(client, settings, Config(path)).gone
    outcome = uninstaller.uninstall(client, settings, path, dry_run=dry_run)
    if gone:
        outcome.notes.append(f"{path}: the settings that `plan` wrote are taken back.")
    report.show(outcome)
