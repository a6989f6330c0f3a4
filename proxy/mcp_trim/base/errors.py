"""Errors that a person can fix, and other people's text made fit for a terminal."""

import os
import sys
from pathlib import Path

from mcp_trim.base import limits


def printable(text: str) -> str:
    """Text from a server or a client, with no character that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def label(value: object) -> str:
    """A name that someone else chose, made fit to log and store."""
    return printable(value[: limits.NAME_CHARACTERS]) if isinstance(value, str) else ""


def shown_path(path: str) -> str:
    """For an error. YAML joins an over-indented line, which may hold a secret, to the path above it."""
    found = next((len(str(folder)) for folder in Path(path).parents if os.access(folder, os.F_OK)), 0)
    missing, space, _ = path[found:].partition(" ")
    return path[:found] + missing + (" …" if space else "")


class UserError(Exception):
    """Names a cause and its fix. A command that meets one shows it and exits."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def show(self) -> None:
        """With stderr closed, `click.ClickException` would print to stdout, which may be a client's."""
        if sys.stderr:
            print(f"Error: {self.message}", file=sys.stderr, flush=True)
