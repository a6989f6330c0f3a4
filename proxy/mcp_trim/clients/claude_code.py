"""Claude Code."""

import os
from collections.abc import Iterator
from pathlib import Path

from mcp_trim.clients.client import HTTP_OR_SSE, Client
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.folders import from_environment, system_settings
from mcp_trim.clients.rules import ALLOW, ASK, DENY, SettingsReader, ToolRule, plain_name
from mcp_trim.protocol.jsonrpc import member

_IN_PROJECT = (".claude/settings.local.json", ".claude/settings.json")


def _folder() -> Path:
    return from_environment("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def _managed_folder() -> Path:
    return system_settings("claude-code", on_macos="ClaudeCode", on_windows="C:/Program Files/ClaudeCode")


def _settings_files(entry: Entry) -> list[Path]:
    """The one that wins comes first."""
    in_project = [entry.workspace / name for name in _IN_PROJECT]
    return [_managed_folder() / "managed-settings.json", *in_project, _folder() / "settings.json"]


def _values(entry: Entry, *keys: str) -> list[object]:
    settings = SettingsReader(entry)
    return [value for path in _settings_files(entry) if (value := settings.read(path, *keys)) is not None]


class ClaudeCode(Client):
    name, title, client_info = "claude-code", "Claude Code", ("claude-code",)
    per_request_meta = ("claudecode/toolUseId",)
    parts, parts_with_search = "whole", "names"
    measured = rules_are_readable = True
    own_tokens = 17_800  # With its search off.
    project_files = (".mcp.json",)
    groups = (("mcpServers",), ("projects", "*", "mcpServers"))
    types = HTTP_OR_SSE
    default_transport = "streamable-http"
    rule_keys = ("permissions", "PreToolUse", "PermissionRequest")

    def searches(self, entry: Entry) -> bool:
        switch, *_ = *_values(entry, "env", "ENABLE_TOOL_SEARCH"), os.environ.get("ENABLE_TOOL_SEARCH")
        is_denied = any(
            isinstance(d, list) and "ToolSearch" in d for d in _values(entry, "permissions", DENY)
        )
        return not (entry.fields.get("alwaysLoad") is True or str(switch).lower() == "false" or is_denied)

    def tool_name(self, server: str, tool: str) -> str:
        return plain_name(f"mcp__{server}__{tool}")

    def user_files(self) -> list[Path]:
        return [from_environment("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"]

    def turns_off(self, entry: Entry) -> bool:
        lists = [member(entry.document, "projects", entry.project, "disabledMcpServers")]
        lists += _values(entry, "disabledMcpjsonServers") if entry.path.name == ".mcp.json" else []
        return any(map(entry.is_named_in, lists))

    def obstacles(self, entry: Entry) -> Iterator[str]:
        if not entry.runs_command and entry.connection.get("headersHelper"):
            yield "its `headersHelper` makes credentials for its URL, and would be told the proxy's."
        matched_by = "serverCommand" if entry.runs_command else "serverUrl"
        for key in ("allowedMcpServers", "deniedMcpServers"):
            for rules in _values(entry, key):
                if isinstance(rules, list) and any(member(rule, matched_by) for rule in rules):
                    yield f"Claude Code's `{key}` goes by `{matched_by}`, which would no longer match."

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        projects = None if entry.project else member(entry.document, "projects")
        # One of the user's own servers runs in every project.
        folders = [*settings.project_folders(), *map(Path, projects if isinstance(projects, dict) else ())]
        settings.scan(folders, *_IN_PROJECT, ".claude/agents/**/*.md")
        settings.scan([_folder(), _managed_folder()], "agents/**/*.md", "managed-settings.d/*.json")
        server = self.tool_name(entry.name, "").removesuffix("__")
        for decision in (DENY, ASK, ALLOW):
            for path in _settings_files(entry):
                for rule in settings.listed(decision, path, "permissions", decision):
                    yield rule._replace(pattern=f"{server}__*") if rule.pattern == server else rule

    def approval_list(self, entry: Entry) -> tuple[str, Path]:
        return "permissions.allow", _folder() / "settings.json"
