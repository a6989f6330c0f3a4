"""opencode 1 and 2. They have one command and the same files, but 2 puts servers behind its Code Mode."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from mcp_trim.clients.client import Client, HttpTransport, Parts
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.folders import from_environment, system_settings, xdg_settings
from mcp_trim.clients.rules import ALLOW, ASK, DENY, Location, SettingsReader, ToolRule, plain_name
from mcp_trim.protocol.jsonrpc import Keys

_NAMES = ("opencode.json", "opencode.jsonc")
_KEYS_OF_VERSION_2 = ("permissions", "policies", "agents", "providers")
_VERSION_SECONDS = 10


def _folders() -> list[Path]:
    own = xdg_settings() / "opencode"
    return [own, Path.home() / ".opencode", from_environment("OPENCODE_CONFIG_DIR", own)]


@cache
def _version_of(program: str) -> str:
    try:
        command = [program, "--version"]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_VERSION_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    version = re.search(rb"\d+\.\d+", done.stdout)
    return version[0].decode() if version else ""


def _rules_in(settings: SettingsReader, path: Path) -> Iterator[ToolRule]:
    """In the file's order. A server's tool is checked against the resource `*`."""
    for key in ("tools", "permission"):
        given = settings.read(path, key)
        for name, action in given.items() if isinstance(given, dict) else [("*", given)] if given else ():
            action = action.get("*", ASK) if isinstance(action, dict) else action
            decision = {"True": ALLOW, ALLOW: ALLOW, "False": DENY, DENY: DENY}.get(str(action), ASK)
            yield ToolRule(name, decision, Location(path, (key, name)))
    listed = settings.read(path, "permissions")
    for number, rule in enumerate(listed if isinstance(listed, list) else ()):
        if (
            isinstance(rule, dict)
            and rule.get("resource") == "*"
            and rule.get("effect") in (ALLOW, ASK, DENY)
        ):
            yield ToolRule(
                str(rule.get("action")),
                rule["effect"],
                Location(path, ("permissions", str(number), "action")),
            )


class OpenCode(Client):
    name, title = "opencode", "opencode"
    parts: Parts = "closed"
    measured = command_is_list = rules_are_readable = True
    own_tokens = 6_600
    plan_note = (
        "These are the figures of opencode 1. Version 2 has a tool search of its own, and stays on safe."
    )
    project_files = (*_NAMES, *(f".opencode/{name}" for name in _NAMES))
    groups = (("mcp",), ("mcp", "servers"))
    variable = r"\{(?:env:(?P<name>[^}]+)|file:(?P<file>[^}]+))\}"
    env_key = "environment"
    types: Mapping[HttpTransport, str] = {"streamable-http": "remote", "sse": "remote"}

    def at_version(self, version: str) -> Client:
        return _VERSION_2 if re.match(r"v?([2-9]|[1-9]\d+)\.", version) else self

    def reader_of(self, entry: Entry, last_version: str) -> Client:
        """Late releases of version 1 read `mcp.servers` too, so that only counts if no version is known."""
        program = shutil.which("opencode") or shutil.which("opencode", path=Path.home() / ".opencode/bin")
        version, settings = (program and _version_of(program)) or last_version, SettingsReader(entry)
        signs = [(key,) for key in _KEYS_OF_VERSION_2] + ([] if version else [("mcp", "servers")])
        has_sign = any(settings.read(path, *keys) for path in settings.merged_files() for keys in signs)
        return _VERSION_2 if has_sign or "codemode" in entry.fields else self.at_version(version)

    def tool_name(self, server: str, tool: str) -> str:
        return plain_name(f"{server}_{tool}")

    def user_files(self) -> list[Path]:
        """In the order that opencode merges them."""
        files = [folder / name for folder in _folders() for name in _NAMES]
        return [_folders()[0] / "config.json", *files, from_environment("OPENCODE_CONFIG", files[0])]

    def obstacles(self, entry: Entry) -> Iterator[str]:
        if entry.runs_command and entry.words[0] == "opencode":
            yield "opencode runs this command as its built-in Bun, which it can't do behind mcp-trim."

    def holds_rules(self, keys: Keys) -> bool:
        """Only where a tool is named. The patterns beside or below a name are of its arguments."""
        if keys[-1] == "action":
            return "permissions" in keys
        return keys[-2:-1] in (("tools",), ("permission",)) or (keys[0], keys[-1]) == ("policies", "resource")

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        """The last rule that matches decides, and a tool that has none runs unasked."""
        system = system_settings("opencode", on_macos="opencode", on_windows="C:/ProgramData/opencode")
        projects = settings.project_folders()
        own_folders = [system, *_folders(), *(folder / ".opencode" for folder in projects)]
        settings.scan(projects + own_folders, *_NAMES)
        settings.scan(own_folders, "agent*/**/*.md", "mode*/*.md")
        settings.read_variable("OPENCODE_CONFIG_CONTENT")
        settings.read_variable("OPENCODE_PERMISSION", "permission")
        yield from reversed([rule for path in settings.merged_files() for rule in _rules_in(settings, path)])
        yield ToolRule("*", ALLOW)

    def how_to_approve(self, entry: Entry, tools: Sequence[str]) -> str:
        names = [self.tool_name(entry.name, tool) for tool in tools]
        if "permissions" in entry.document:
            rules = ", ".join(
                json.dumps({"action": name, "resource": "*", "effect": ALLOW}) for name in names
            )
            return f"Add {rules} at the end of `permissions` in {entry.path}."
        return f"Add {json.dumps(dict.fromkeys(names, ALLOW))} at the end of `permission` in {entry.path}."


class OpenCode2(OpenCode):
    parts, parts_with_search = "whole", "nothing"
    own_tokens = 4_600
    search_is_off_when = "the agent that you use is denied Code Mode's `execute`"
    plan_note = 'Code Mode\'s catalogue has a cap, and is not counted. "codemode": false takes an entry out.'

    def searches(self, entry: Entry) -> bool:
        rules = self.rules(entry, SettingsReader(entry))
        decision = next(rule.decision for rule in rules if fnmatchcase("execute", rule.pattern))
        return entry.fields.get("codemode") is not False and decision != DENY


_VERSION_2 = OpenCode2()
