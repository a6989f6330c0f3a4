"""The user's exemptions: globs of the form `TOOL` or `TOOL/PARAMETER`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_SEPARATOR = re.compile(r"(?<!\[)/|/(?!\])")


def keep_pattern(tool: str, parameter: str | None = None) -> str:
    """The `keep` entry that matches exactly this tool, or this parameter of it."""
    names = [tool] if parameter is None else [tool, parameter]
    return "/".join(re.sub(r"[*?[/]", r"[\g<0>]", name) for name in names)


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def kept_parameters(tool: str, patterns: Iterable[str]) -> list[str]:
    """The globs for the names of this tool's exempt parameters."""
    split = (_SEPARATOR.split(pattern) for pattern in patterns)
    return [parts[-1] for parts in split if len(parts) > 1 and fnmatchcase(tool, "/".join(parts[:-1]))]
