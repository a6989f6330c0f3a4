"""Devin: the CLI, and the agent that succeeds Cascade in Windsurf."""

import os
from collections.abc import Iterator
from pathlib import Path

from mcp_trim.clients.client import Client
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.folders import app_settings
from mcp_trim.clients.rules import ALLOW, ASK, DENY, SettingsReader, ToolRule

_IN_PROJECT = (".devin/config.json", ".devin/config.local.json")


def folder() -> Path:
    return (app_settings() if os.name == "nt" else Path.home() / ".config") / "devin"


class Devin(Client):
    name, title, client_info = "devin", "Devin", ("devin-cli",)
    parts_with_search = "nothing"
    # Earlier versions kept the servers in `config.json`.
    project_files = (".devin/mcp_config.json", ".devin/mcp_config.local.json", *_IN_PROJECT)
    variable = r"\$\{(?:file:(?P<file>[^}]+)|(?:env:)?(?P<name>[^}]*))\}"
    rules_are_readable = True
    rule_keys = ("permissions", "PreToolUse")

    def tool_name(self, server: str, tool: str) -> str:
        return f"mcp__{server}__{tool}"

    def user_files(self) -> list[Path]:
        return [folder() / "mcp_config.json", folder() / "config.json"]

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        settings.scan(settings.project_folders(), ".devin/*.json")
        paths = [folder() / "config.json", *(entry.workspace / name for name in _IN_PROJECT), entry.path]
        yield from settings.in_entry(DENY, "disabledTools")
        for decision in (DENY, ASK, ALLOW):
            for path in paths:
                yield from settings.listed(decision, path, "permissions", decision)
        settings.scan([entry.path.parent], "config.json")

    def approval_list(self, entry: Entry) -> tuple[str, Path]:
        return "permissions.allow", folder() / "config.json"
