"""Prints what `install` or `uninstall` did. No argument, header, variable or URL path is shown."""

import click

from mcp_trim.base.errors import UserError, printable
from mcp_trim.install.installer import Outcome

_NAME_WIDTH = 24


def show(outcome: Outcome, next_steps: list[str], *, dry_run: bool) -> None:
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
        if file.path in outcome.backups:
            click.echo(printable(f"  Backup: {outcome.backups[file.path]}"))
        if file.in_project and file.changed:
            click.echo("  This file may be shared with others, and the change works only on this machine.")
        click.echo()
    if outcome.notes:
        click.echo("\n".join(map(printable, outcome.notes)) + "\n")
    if dry_run and outcome.files:
        click.echo("That was a dry run, and nothing was written. To do it, run this again without --dry-run.")
    elif next_steps and outcome.files:
        click.secho("Next:", bold=True)
        for number, step in enumerate(next_steps, 1):
            click.echo(printable(f"  {number}. {step}"))
    if outcome.errors:
        raise UserError("\n".join(outcome.errors))
