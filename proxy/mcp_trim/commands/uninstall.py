from pathlib import Path

from mcp_trim.commands.install import client_options
from mcp_trim.install import autostart, installer, report
from mcp_trim.install.clients import CLIENTS


@client_options
def uninstall(client: str, settings: Path | None, proxy: str, dry_run: bool) -> None:
    """Undo `install`, and keep the edits made since."""
    outcome = installer.uninstall(CLIENTS[client], settings, dry_run=dry_run)
    steps = []
    if any(file.changed for file in outcome.files):
        steps.append(f"Restart {CLIENTS[client].title}, or reload its MCP servers.")
        if autostart.for_this_system().is_on():
            steps.append("If no other client uses the proxy: `mcp-trim autostart off`")
    report.show(outcome, steps, dry_run=dry_run)
