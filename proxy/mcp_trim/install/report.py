"""Prints what `install` or `uninstall` did. No argument, header, variable or URL path is shown."""

from dataclasses import dataclass, field

import click

from mcp_trim.base.errors import UserError, printable
from mcp_trim.clients.entry import Entry
from mcp_trim.install.settings_file import SettingsFile

_NAME_WIDTH = 24


@dataclass
class InstallReport:
    opened: list[SettingsFile]
    dry_run: bool
    installs: bool = True
    notes: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[SettingsFile]:
        """One that can't be read doesn't hold up the others."""
        return [file for file in self.opened if not file.error]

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


def show(report: InstallReport) -> None:
    """Raises UserError if a file could not be handled."""
    for file in report.files:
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
        if file.changed and report.installs and (notice := _sharing_notice(file)):
            click.echo(f"  {notice}")
        click.echo()
    if report.notes:
        click.echo("\n".join(map(printable, report.notes)) + "\n")
    if report.dry_run and report.files:
        click.echo("That was a dry run, and nothing was written. To do it, run this again without --dry-run.")
    elif report.next_steps and report.files:
        click.secho("Next:", bold=True)
        for number, step in enumerate(report.next_steps, 1):
            click.echo(printable(f"  {number}. {step}"))
    if errors := [file.error for file in report.opened if file.error] + report.errors:
        raise UserError("\n".join(errors))
