"""A docstring arrives with the indentation of the source file around it."""

import re
import textwrap

from ..draft import Draft, Rule
from ..text.sections import indent

_BLANK_LINES = re.compile(r"\n{3,}")
_DEEP = 4
_OPENS_BLOCK = re.compile(r"[:：{\[(]$|^(?:[-*]|\d\.) ")
# A long line of running text that breaks off before a small letter.
_WRAP = re.compile(r"(?m)^([A-Za-z(][^\n]{54,}+)(?<=[a-z,])\n(?=[a-z]++(?:[,.]? [a-zA-Z`(]|\.$))")
# What is left when a string is continued over several lines of source.
_GAP = re.compile(r"(?<=[a-z][.,]) {3,}+(?=[A-Za-z])")


def _edit(draft: Draft) -> None:
    for node in (draft.top, *draft.unread()):
        text = node.schema.get("description") or ""
        if "\n" in text or "   " in text or text != text.strip():
            draft.describe(node, _tidy(text))


def _tidy(text: str) -> str:
    first, _, rest = text.replace("\r\n", "\n").partition("\n")
    if not rest.strip():
        return (first if any(quote in first for quote in "`'\"") else _GAP.sub(" ", first)).strip()
    if not first.strip() or first[0].isspace():
        text = _dedent(f"{first}\n{rest}")
    elif _OPENS_BLOCK.search(first.rstrip()) and rest.partition("\n")[0].strip():
        text = f"{first}\n{rest}"
    else:
        text = f"{first}\n{_dedent(rest)}"
    if "```" not in text:
        text = _BLANK_LINES.sub("\n\n", "\n".join(line.rstrip() for line in text.split("\n")))
        text = _WRAP.sub(r"\1 ", text)
    return text.strip()


def _dedent(text: str) -> str:
    if not text.lstrip("\n")[:1].isspace():
        return text
    lines = textwrap.dedent(text).split("\n")
    written = [line for line in lines if line]
    margin = " " * indent(written[0]) if written else ""
    # Text that a program put into the docstring has no margin, and would hide that of the rest.
    if len(margin) >= _DEEP and 2 * sum(line.startswith(margin) for line in written) > len(written):
        lines = [line.removeprefix(margin) for line in lines]
    return "\n".join(lines)


RULE = Rule("indentation", "safe", "Removes a docstring's margin and spare white space.", _edit)
