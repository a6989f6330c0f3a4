"""What is wrong with a config, in words that are safe for a log or a page.

One missing colon turns a secret into a key, so a message quotes the file only where it can't be a secret.
"""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mcp_trim.base.errors import UserError, printable
from mcp_trim.config.names import as_name

_MOST_SHOWN = 10
SECRET_KEYS = frozenset({"url", "headers", "oauth", "command", "env"})  # What stands under these may be one.


class Problem(NamedTuple):
    keys: tuple[object, ...]  # Where it is. Not fit to show.
    text: str
    line: int = 0

    @property
    def upstream(self) -> str:
        """Whose own settings it is in, if anyone's."""
        return as_name(str(self.keys[1])) if len(self.keys) > 1 and self.keys[0] == "upstreams" else ""


class ConfigError(UserError):
    def __init__(self, source: object, problems: Sequence[Problem]) -> None:
        lines = [
            printable(f"{source}: " + (f"line {problem.line}: " if problem.line else "") + problem.text)
            for problem in problems[:_MOST_SHOWN]
        ]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"{source}: and {len(problems) - _MOST_SHOWN:,} more")
        super().__init__("\n".join(lines))
        self.problems = problems


def is_plain_word(text: object) -> bool:
    """Whether it reads as a misspelt setting or name, and not as a token."""
    return isinstance(text, str) and bool(re.fullmatch(r"(?!.*[A-Z]{3})[A-Za-z_/-]{1,30}\d{0,2}", text))


def nearest(word: str, known: Iterable[str]) -> str:
    """Empty if none is close."""
    by_lower_case = {name.lower(): name for name in sorted(known)}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else ""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """To follow a sentence. Empty if none is close."""
    return f" Did you mean {close}?" if (close := nearest(word, known)) else ""
