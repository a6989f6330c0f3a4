"""Roo Code, an editor extension."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcp_trim.clients.client import Client, HttpTransport
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.folders import extension_settings
from mcp_trim.clients.rules import ALLOW, DENY, SettingsReader, ToolRule


def _sanitized(name: str) -> str:
    kept = re.sub(r"[^a-zA-Z0-9_-]", "", re.sub(r"\s+", "_", name))
    return re.sub(r"^(?![a-zA-Z_])", "_", re.sub("--+", "-", kept))


class RooCode(Client):
    name, title, client_info = "roo-code", "Roo Code", ("roo code",)
    first_page_only = rules_are_readable = True
    project_files = (".roo/mcp.json",)
    types: Mapping[HttpTransport, str] = {"streamable-http": "streamable-http", "sse": "sse"}
    default_transport = "streamable-http"
    approval_key = "alwaysAllow"

    def tool_name(self, server: str, tool: str) -> str:
        return f"mcp--{_sanitized(server)}--{_sanitized(tool)}"[:64]

    def user_files(self) -> list[Path]:
        return [folder / "mcp_settings.json" for folder in extension_settings("rooveterinaryinc.roo-cline")]

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        yield from settings.in_entry(DENY, "disabledTools")
        yield from settings.in_entry(ALLOW, self.approval_key)
