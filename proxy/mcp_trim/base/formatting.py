"""Figures, tables, YAML values and commands, written the same way wherever they are shown."""

import json
import re
import shlex
import subprocess
import sys
import time
import unicodedata
from collections.abc import Container, Sequence

import click

from mcp_trim.base.errors import printable

_PLAIN_YAML = re.compile(r"(?!(?i:true|false|null|y|n|yes|no|on|off)\Z)[A-Za-z_][\w.-]*", re.ASCII)


def counted(value: int, noun: str) -> str:
    return f"{value:,} {noun}" + ("" if value == 1 else "s")


def some_of(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def share(part: int, whole: int) -> str:
    """Never 100.0% for less than all."""
    fraction = part / whole if whole else 0
    return f"{min(fraction, 0.999) if part < whole else fraction:.1%}"


def minute(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def table(rows: Sequence[Sequence[str]], left: Container[int]) -> list[str]:
    """For a terminal. The first row is the heading, and all columns but those in `left` are set right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return cell + gap if column in left else gap + cell

    lines = ["  ".join(padded(column, cell) for column, cell in enumerate(row)).rstrip() for row in rows]
    return [click.style(lines[0], bold=True), *lines[1:]]


def yaml_text(text: str) -> str:
    """YAML reads a JSON string, and Python's escapes for what can't be printed."""
    return text if _PLAIN_YAML.fullmatch(text) else printable(json.dumps(text, ensure_ascii=False))


def command_line(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def command_to_run(*words: str) -> str:
    """One of ours, as it stands in a sentence."""
    return f"`{command_line(['mcp-trim', *words])}`"
