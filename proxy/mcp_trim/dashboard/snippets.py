"""Config lines for the user to copy."""

import glob
from collections.abc import Iterator, Sequence
from typing import Any

from mcp_trim.base.formatting import yaml_text
from mcp_trim.config.settings import ToolChoices
from mcp_trim.ledger.stored_list import Tool

_LINE = 60


def _lines(settings: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in settings.items():
        head = f"{indent}{yaml_text(key)}:"
        if isinstance(value, dict):
            yield head
            yield from _lines(value, indent + "  ")
        elif isinstance(value, str):
            yield f"{head} {yaml_text(value)}"
        elif len(line := f"{head} [{', '.join(map(yaml_text, value))}]") <= _LINE:
            yield line
        else:
            yield head
            yield from (f"{indent}  - {yaml_text(item)}" for item in value)


class Snippets:
    def __init__(self, upstream: str, in_config: bool) -> None:
        """An upstream that was given on the command line has no name in the config file."""
        self.in_config = in_config
        self._upstream = upstream

    def lines(self, **settings: Any) -> str:
        if self.in_config:
            settings = {"upstreams": {self._upstream: settings}}
        elif "tools" in settings:  # The others may stand at the top level.
            settings = {"upstreams": {"NAME": {"url": "YOUR_URL", **settings}}}
        return "\n".join(_lines(settings))

    def hiding(self, unused: Sequence[Tool], used: Sequence[Tool], now: ToolChoices) -> str:
        """The shorter way to leave out the unused tools, with the choices that the user has made already."""
        choices = {key: list(patterns) for key, patterns in now.plain().items() if patterns}
        if len(used) < len(unused):
            choices["only"] = [glob.escape(tool.name) for tool in used]
        else:
            choices["hide"] = [*now.hide, *(glob.escape(tool.name) for tool in unused)]
        return self.lines(tools=choices)
