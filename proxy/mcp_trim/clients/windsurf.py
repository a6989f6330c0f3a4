"""Windsurf's Cascade. The name also covers the user's file of Devin, which succeeds it."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from mcp_trim.clients import devin
from mcp_trim.clients.client import Client
from mcp_trim.clients.devin import Devin
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.rules import ALLOW, DENY, DEPENDS, SettingsReader, ToolRule


class Windsurf(Client):
    name, title, client_info = "windsurf", "Windsurf", ("windsurf-client",)
    tool_limit = 100
    file_name = "mcp_config.json"
    url_key = "serverUrl"
    rules_are_readable = True

    def reader_of(self, entry: Entry, last_version: str) -> Client:
        return _AS_DEVIN if entry.path.parent.name in ("devin", ".devin") else self

    def user_files(self) -> list[Path]:
        return [Path.home() / ".codeium/windsurf" / self.file_name, devin.folder() / self.file_name]

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        """Devin imports these servers, so `on_demand` must not get round its rules either."""
        yield from settings.in_entry(DENY, "disabledTools")
        for rule in _AS_DEVIN.rules(entry, settings):
            server, _, tool = rule.pattern.rpartition("__")
            if rule.decision != ALLOW and fnmatchcase(f"mcp__{entry.name}", server):
                yield rule._replace(pattern=tool, decision=DEPENDS)


_AS_DEVIN = Devin(Windsurf.name, Devin.title)
