"""A docstring arrives with the indentation of the source file around it."""

import re
import textwrap

from ..draft import Draft, Rule

_BLANK_LINES = re.compile(r"\n{3,}")
# What is left when a string is continued over several lines of source.
_GAP = re.compile(r"(?<=[a-z][.,]) {3,}+(?=[A-Za-z])")


def _edit(draft: Draft) -> None:
    for node in draft.prose():
        text = node.schema["description"]
        if "\n" in text or "   " in text or text != text.strip():
            draft.describe(node, _tidy(text))


def _tidy(text: str) -> str:
    first, _, rest = text.replace("\r\n", "\n").partition("\n")
    if not rest.strip():
        return (first if any(quote in first for quote in "`'\"") else _GAP.sub(" ", first)).strip()
    if not first.strip() or first[0].isspace():
        text = textwrap.dedent(f"{first}\n{rest}")
    elif first.rstrip().endswith((":", "：", "{", "[", "(")) and rest.partition("\n")[0].strip():
        text = f"{first}\n{rest}"  # The first line opens a block, so the indentation below it is meant.
    else:
        text = f"{first}\n{textwrap.dedent(rest)}"
    if "```" not in text:
        text = _BLANK_LINES.sub("\n\n", "\n".join(line.rstrip() for line in text.split("\n")))
    return text.strip()


RULE = Rule("indentation", "safe", "Removes a docstring's margin and spare white space.", _edit)
