"""Errors that a person can fix, and other people's text made fit for a terminal."""

import click

from mcp_trim.base import limits


def printable(text: str) -> str:
    """Text from a server or a client, with no character that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def label(value: object) -> str:
    """A name that someone else chose, made fit to log and store."""
    return printable(value[: limits.NAME_CHARACTERS]) if isinstance(value, str) else ""


class UserError(click.ClickException):
    """Names a cause and its fix. A command that meets one prints it and exits 2."""

    exit_code = 2
