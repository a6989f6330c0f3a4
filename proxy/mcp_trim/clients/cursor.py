"""Cursor. It keeps the tools that are switched off in a database."""

from collections.abc import Iterator
from pathlib import Path

from mcp_trim.clients.client import Client
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.rules import ALLOW, SettingsReader, ToolRule

_PERMISSIONS = ".cursor/permissions.json"


class Cursor(Client):
    name, title, client_info = "cursor", "Cursor", ("cursor-vscode",)
    parts_with_search = "names"
    project_files = (".cursor/mcp.json",)
    rule_keys = ("mcpAllowlist",)

    def tool_name(self, server: str, tool: str) -> str:
        return f"{server}:{tool}"

    def user_files(self) -> list[Path]:
        return [Path.home() / ".cursor/mcp.json"]

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        for folder in (Path.home(), entry.workspace):
            yield from settings.listed(ALLOW, folder / _PERMISSIONS, "mcpAllowlist")

    def approval_list(self, entry: Entry) -> tuple[str, Path] | None:
        """A list in that file replaces the one in Cursor's own settings, so we never suggest making one."""
        has_list = any(self.rules(entry, SettingsReader(entry)))
        return ("mcpAllowlist", Path.home() / _PERMISSIONS) if has_list else None
