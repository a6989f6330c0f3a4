"""The user's exemptions: globs of the form `TOOL` or `TOOL/PARAMETER`."""

import glob


def keep_pattern(tool: str, parameter: str | None = None) -> str:
    """The `keep` entry that matches exactly this tool, or this parameter of it."""
    names = [tool] if parameter is None else [tool, parameter]
    return "/".join(glob.escape(name).replace("/", "[/]") for name in names)
