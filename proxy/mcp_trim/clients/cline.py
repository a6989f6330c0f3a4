"""Cline: the CLI and the editor extension, which share their settings."""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath

from mcp_trim.clients.client import Client, HttpTransport
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.folders import extension_settings, from_environment
from mcp_trim.clients.rules import ALLOW, DENY, SettingsReader, ToolRule
from mcp_trim.protocol.jsonrpc import member

_FILE = "cline_mcp_settings.json"
_CONNECTS_ITSELF = r"npx (-y |--yes )*mcp-remote(@[^/\s]+)? https?://\S+"
_NAME_CHARACTERS = 64
_START_SECONDS = 3


def _folder() -> Path:
    own = from_environment("CLINE_DIR", Path.home() / ".cline")
    return from_environment("CLINE_DATA_DIR", own / "data") / "settings"


class Cline(Client):
    name, title, client_info = "cline", "Cline", ("cline", "@cline/core")
    measured = first_page_only = shows_sign_ins = rules_are_readable = True
    own_tokens = 2_600
    file_name = _FILE
    types: Mapping[HttpTransport, str] = {"streamable-http": "streamableHttp", "sse": "sse"}
    rule_keys = ("disabledTools", "tools")
    approval_key = "autoApprove"
    approval_note = (
        "`autoApprove` holds in Cline's extension. The CLI ignores it: "
        "with `--auto-approve false` it asks before every tool, ours too."
    )

    def tool_name(self, server: str, tool: str) -> str:
        """A name that it has to sanitize or shorten ends in a hash."""
        name = f"{server}__{tool}"
        sanitized = re.sub(r"[^a-zA-Z0-9_-]+", "_", name)
        if sanitized == name and len(name) <= _NAME_CHARACTERS:
            return name
        digest = hashlib.sha1(name.encode(errors="replace"), usedforsecurity=False).hexdigest()
        return f"{sanitized[: _NAME_CHARACTERS - 9]}_{digest[:8]}"

    def user_files(self) -> list[Path]:
        older = [folder / _FILE for folder in extension_settings("saoudrizwan.claude-dev")]
        return [from_environment("CLINE_MCP_SETTINGS_PATH", _folder() / _FILE), *older]

    def transport(self, entry: Entry) -> HttpTransport:
        has_type = entry.connection.get("type") or entry.connection.get("transportType")
        return "streamable-http" if has_type and not entry.says_sse else "sse"

    def signs_in(self, entry: Entry) -> bool:
        oauth = entry.fields.get("oauth")  # It also notes a failed attempt there.
        return bool(member(oauth, "tokens") or member(oauth, "clientId") or entry.fields.get("oauthClient"))

    def obstacles(self, entry: Entry) -> Iterator[str]:
        if entry.runs_command and not entry.env:
            command, *arguments = entry.words
            if re.fullmatch(_CONNECTS_ITSELF, " ".join([PureWindowsPath(command).stem.lower(), *arguments])):
                yield "Cline connects to this mcp-remote URL itself. Make it a `url` entry to route it."

    def splits_word(self, word: str) -> bool:
        """On Windows the CLI joins the words with spaces, and hands them to cmd.exe with no quotes."""
        return sys.platform == "win32" and bool(re.search(r'[\s"&|<>^%]', word))

    def file_fault(self, entry: Entry) -> str:
        if entry.connection.get("type", "stdio") in ("stdio", *self.types.values()):
            return ""
        return 'Its `type` makes Cline drop every server of this file. For HTTP, write "streamableHttp".'

    def slow_start_note(self, entry: Entry, seconds: float) -> str:
        if "timeout" in entry.fields or seconds <= _START_SECONDS:
            return ""
        slow = f"Its list took {seconds:.1f} s, and the Cline CLI waits {_START_SECONDS} s for a start."
        return f'{slow} If it is missing there, add "timeout": 60 to it.'

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        """The CLI ignores an entry's `disabledTools`, so that is left to count as a mention."""
        settings.scan([entry.path.parent], "global-settings.json")
        yield from settings.listed(DENY, _folder() / "global-settings.json", "disabledTools")
        yield from settings.in_entry(ALLOW, self.approval_key)
