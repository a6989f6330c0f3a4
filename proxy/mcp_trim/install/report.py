"""Prints what `install` or `uninstall` did. No argument, header, variable or URL path is shown."""

from dataclasses import dataclass, field

import click

from mcp_trim.base.errors import UserError, printable
from mcp_trim.clients.entry import Entry
from mcp_trim.install.settings_file import SettingsFile

_NAME_WIDTH = 24


@dataclass
class InstallReport:
    dry_run: bool
    files: list[SettingsFile]
    errors: list[str]  # A file that can't be read doesn't hold up the others.
    installs: bool = True
    notes: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return [entry for file in self.files for entry in file.entries]

    @property
    def changed(self) -> bool:
        return any(file.changed for file in self.files)


def _sharing_notice(file: SettingsFile) -> str:
    """A changed entry holds this machine's paths and addresses."""
    in_project = file.in_project or any(file.path.match(name) for name in file.client.project_files)
    if in_project and file.path not in file.client.user_files():
        return "This file may be shared with others, and the change works only on this machine."
    return file.client.install_note


def show(outcome: InstallReport) -> None:
    """Raises UserError if a file could not be handled."""
    for file in outcome.files:
        click.secho(printable(str(file.path)), bold=True)
        shown = [entry for entry in file.entries if entry.outcome]
        width = min(_NAME_WIDTH, max((len(entry.name) for entry in shown), default=0))
        for entry in shown:
            project = f" (in {entry.project})" if entry.project else ""
            click.echo(printable(f"  {entry.name:{width}}  {entry.outcome}{project}"))
        if not file.entries:
            click.echo(f'  It has no servers under "{file.client.groups[0][0]}".')
        elif not file.changed:
            click.echo("  Nothing changed.")
        if file.backup:
            click.echo(printable(f"  Backup: {file.backup}"))
        if file.changed and outcome.installs and (notice := _sharing_notice(file)):
            click.echo(f"  {notice}")
        click.echo()
    if outcome.notes:
        click.echo("\n".join(map(printable, outcome.notes)) + "\n")
    if outcome.dry_run and outcome.files:
        click.echo("That was a dry run, and nothing was written. To do it, run this again without --dry-run.")
    elif outcome.next_steps and outcome.files:
        click.secho("Next:", bold=True)
        for number, step in enumerate(outcome.next_steps, 1):
            click.echo(printable(f"  {number}. {step}"))
    if outcome.errors:
        raise UserError("\n".join(outcome.errors))
