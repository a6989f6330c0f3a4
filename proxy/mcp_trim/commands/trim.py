import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import click

from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.spelling import did_you_mean
from mcp_trim.commands.options import config_option, level_option, mode_option
from mcp_trim.config.file import Config
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.choices import unmatched
from mcp_trim.protocol.saved_list import read_saved_list
from mcp_trim_rules import RULES


@click.command()
@click.argument("file", type=click.File("rb"))
@mode_option
@level_option
@click.option("--skip", multiple=True, metavar="RULE", help="Leave this rule out. May be repeated.")
@click.option("--name", help="Use the settings of this upstream of the config file.")
@config_option
def trim(
    file: BinaryIO, skip: tuple[str, ...], name: str | None, config_file: Path | None, **flags: object
) -> None:
    """Trim a saved tool list, and print it in the same envelope.

    FILE holds a tools/list reply, {"tools": [...]} or an array of tools. Use - for stdin.
    """
    config = Config(config_file, **flags)
    config.check_name(name)
    settings = config.upstream(name)
    known = [rule.name for rule in RULES]
    if unknown := min(set(skip) - set(known), default=""):
        fix = f"`mcp-trim rules` lists them.{did_you_mean(unknown, known)}"
        raise UserError(f"--skip: there is no rule {unknown!r}; {fix}")
    settings = replace(settings, rules=replace(settings.rules, skip=settings.rules.skip + skip))
    saved = read_saved_list(file)
    try:
        listing = make_listing(saved.array, settings)
    except ValueError as error:
        raise UserError(f"{file.name} can't be read: {error}.") from None
    try:
        with os.fdopen(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(saved.before + listing.served + saved.after)
    except BrokenPipeError:
        return
    except OSError as error:
        raise UserError(f"The list can't be written: {error.strerror}.") from None

    notes = [f"{tool} was left as it is: {reason}" for tool, reason in listing.failures]
    notes += [f"{entry} matches nothing" for entry in unmatched(settings, listing.matched)]
    if settings.mode != "strip" or sys.stderr.isatty():
        before = len(listing.original)
        saving = before - len(listing.stripped)
        verb = "saved" if settings.mode == "strip" else "would be saved"
        notes.append(
            f"{listing.tools_before:,} tools: {saving:,} of {before:,} bytes ({saving / before:.1%}) {verb}"
        )
    for note in notes:
        click.echo(printable(note), err=True)
