"""What is wrong with a config, in words that are safe for a log or a page.

One missing colon turns a secret into a key, so a message gives the place and quotes no value or stray word.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mcp_trim.base.errors import UserError, printable
from mcp_trim.config.names import as_name

_MOST_SHOWN = 10
SECRET_KEYS = frozenset({"url", "headers", "oauth", "command", "env"})  # Their values may hold secrets.


class Problem(NamedTuple):
    keys: tuple[object, ...]  # Where it is. Never shown, since one may be a secret.
    text: str
    place: str = ""  # Its line and column.

    @property
    def upstream(self) -> str:
        """The upstream whose own settings hold it, or ""."""
        return as_name(str(self.keys[1])) if len(self.keys) > 1 and self.keys[0] == "upstreams" else ""


class ConfigError(UserError):
    def __init__(self, source: object, problems: Sequence[Problem]) -> None:
        lines = [
            printable(": ".join(filter(None, (str(source), problem.place, problem.text))))
            for problem in problems[:_MOST_SHOWN]
        ]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"{source}: and {len(problems) - _MOST_SHOWN:,} more")
        super().__init__("\n".join(lines))
        self.problems = problems
