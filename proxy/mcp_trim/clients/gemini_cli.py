"""Gemini CLI."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcp_trim.clients.client import BRACED_VARIABLE, HTTP_OR_SSE, Client, HttpTransport
from mcp_trim.clients.entry import Entry
from mcp_trim.clients.folders import from_environment, system_settings
from mcp_trim.clients.rules import ALLOW, ASK, DENY, DEPENDS, Location, SettingsReader, ToolRule, plain_name
from mcp_trim.protocol.jsonrpc import member

_NAME_CHARACTERS = 63
_CONDITIONS = {"argsPattern", "toolAnnotations", "modes", "subagent", "interactive"}
# As the settings rank among the policies.
_PRIORITIES = (("exclude", DENY, 400), ("confirmationRequired", ASK, 350), ("allowed", ALLOW, 300))
_TRUST_PRIORITY = 200


def _folder() -> Path:
    return from_environment("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _policies(entry: Entry, settings: SettingsReader) -> Iterator[tuple[float, ToolRule]]:
    """Each with its priority. Of other files than the user's, only those that need name no tool."""
    for path in [path for path in settings.documents if path.suffix == ".toml"]:
        listed = settings.read(path, "rule")
        for number, rule in enumerate(listed if isinstance(listed, list) else ()):
            if not isinstance(rule, dict) or rule.keys() & {"commandPrefix", "commandRegex"}:
                continue  # Those are for the shell.
            decision = {"allow": ALLOW, "deny": DENY}.get(str(rule.get("decision")), ASK)
            if rule.keys() & _CONDITIONS:
                decision = ASK if decision == ALLOW else DEPENDS
            if decision != DEPENDS and path.parent != _folder() / "policies":
                continue
            priority = rule["priority"] if isinstance(rule.get("priority"), int | float) else 0
            server, names = rule.get("mcpName"), rule.get("toolName") or "*"
            for at, name in enumerate(names if isinstance(names, list) else [names]):
                keys = ("rule", str(number), "toolName", *([str(at)] if isinstance(names, list) else []))
                if isinstance(server, str) and "*" not in server and server != entry.name:
                    settings.of_other_servers.add(Location(path.resolve(), keys))
                elif isinstance(name, str):
                    is_bare = bool(server) and not name.startswith("mcp_")
                    yield priority, ToolRule(name, decision, Location(path, keys), is_bare)


class GeminiCli(Client):
    name, title, client_info = "gemini-cli", "Gemini CLI", ("gemini-cli-mcp-client",)
    parts, added_tokens = "whole", 55  # It gives every tool a parameter `wait_for_previous`.
    measured = prefers_url = rules_are_readable = True
    own_tokens = 6_300
    project_files = (".gemini/settings.json",)
    variable = rf"{BRACED_VARIABLE}|\$(?P<bare>\w+)"
    types = HTTP_OR_SSE
    rule_keys = ("tools", "excludeTools", "toolName", "BeforeTool")
    only_key = approval_key = "includeTools"

    def tool_name(self, server: str, tool: str) -> str:
        name = re.sub(r"[^a-zA-Z0-9_.:-]", "_", f"mcp_{server.removeprefix('mcp_')}_{tool}")
        return name if len(name) <= _NAME_CHARACTERS else f"{name[:30]}...{name[-30:]}"

    def user_files(self) -> list[Path]:
        return [_folder() / "settings.json"]

    def transport(self, entry: Entry) -> HttpTransport | None:
        return "streamable-http" if entry.url_key == "httpUrl" else super().transport(entry)

    def turns_off(self, entry: Entry) -> bool:
        switches = _folder() / "mcp-server-enablement.json"
        allowed, settings = member(entry.document, "mcp", "allowed"), SettingsReader(entry)
        excluded = (settings.read(path, "mcp", "excluded") for path in (entry.path, *self.user_files()))
        return (
            settings.read(switches, entry.name.lower().strip(), "enabled") is False
            or any(map(entry.is_named_in, excluded))
            or bool(allowed and not entry.is_named_in(allowed))
        )

    def obstacles(self, entry: Entry) -> Iterator[str]:
        sandbox = member(entry.document, "tools", "sandbox")
        if sandbox.get("enabled") if isinstance(sandbox, dict) else sandbox:
            yield "Gemini CLI runs in its sandbox (`tools.sandbox`), where mcp-trim is out of reach."
        provider = entry.connection.get("authProviderType", "dynamic_discovery")
        if not entry.runs_command and provider != "dynamic_discovery":
            yield "its `authProviderType` has the client get Google credentials for its URL."

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        paths = settings.merged_files()
        self._scan_other_files(settings)
        ranked = list(_policies(entry, settings))
        for key, decision, priority in _PRIORITIES:
            ranked += [(priority, rule) for p in paths for rule in settings.listed(decision, p, "tools", key)]
        is_allowed = any(entry.is_named_in(settings.read(path, "mcp", "allowed")) for path in paths)
        if is_allowed or entry.fields.get("trust") is True:
            ranked.append((_TRUST_PRIORITY, ToolRule("*", ALLOW)))
        yield from settings.in_entry(DENY, "excludeTools")
        yield from (rule for _, rule in sorted(ranked, key=lambda pair: -pair[0]))

    @staticmethod
    def _scan_other_files(settings: SettingsReader) -> None:
        system = system_settings("gemini-cli", on_macos="GeminiCli", on_windows="C:/ProgramData/gemini-cli")
        folders = [system, _folder(), *(folder / ".gemini" for folder in settings.project_folders())]
        extensions = sorted(_folder().glob("extensions/*/"))
        settings.scan(folders + extensions, "settings.json", "policies/*.toml", "agents/*.md")
        settings.scan(extensions, "gemini-extension.json", "hooks/hooks.json")
        settings.read(from_environment("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system / "settings.json"))
        settings.read(from_environment("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", system / "system-defaults.json"))
        for path in list(settings.documents):
            for key in ("policyPaths", "adminPolicyPaths"):
                for named in (Path(rule.pattern).expanduser() for rule in settings.listed(ASK, path, key)):
                    settings.scan([named.parent], f"{named.name}/*.toml" if named.is_dir() else named.name)

    def how_to_approve(self, entry: Entry, tools: Sequence[str]) -> str:
        fields = f'mcpName = {json.dumps(entry.name)}, toolName = {json.dumps([*tools])}, decision = "allow"'
        path = _folder() / "policies" / f"mcp-trim-{plain_name(entry.name)}.toml"
        return f"Save this line as {path}: rule = [{{{fields}, priority = 100}}]"
