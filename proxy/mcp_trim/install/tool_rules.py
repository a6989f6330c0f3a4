"""What a client does when its model calls one of a server's tools: run it, ask first, or refuse.

These rules go by a tool's name. They may be in the entry, elsewhere in its file, or in other files.
VS Code and Claude Desktop keep theirs in a database, so for them none are known.
"""

import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from mcp_trim.config.edits import as_list
from mcp_trim.install import clients, jsonc
from mcp_trim.install.entry import Entry
from mcp_trim.protocol.jsonrpc import member

ALLOW, ASK, DENY = "allow", "ask", "deny"
_MANAGED_CLAUDE_CODE = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}


class Rule(NamedTuple):
    pattern: str  # Of a tool's full name. `*` is any text.
    decision: str


@dataclass(frozen=True)
class ToolRules:
    prefix: str = ""  # What the client puts before the names of this server's tools.
    rules: tuple[Rule, ...] = ()  # The first that matches decides.
    only: frozenset[str] | None = None  # If there is such a list, the client drops every other tool.
    how_to_approve: Callable[[list[str]], str] | None = None

    def decision(self, tool: str) -> str:
        if self.only is not None and tool not in self.only:
            return DENY
        names = self.prefix + tool, self.prefix + _sanitized(tool)
        for rule in self.rules:
            pattern = ".*".join(map(re.escape, rule.pattern.split("*")))
            if any(re.fullmatch(pattern, name) for name in names):
                return rule.decision
        return ASK

    def approves(self, tool: str) -> bool:
        return self.decision(tool) == ALLOW

    def approves_by_name(self, tool: str) -> bool:
        """Whether a rule picks this tool out, and doesn't just approve the whole server."""
        return self.approves(tool) and not replace(self, only=None).approves("*")

    def bans(self, tool: str) -> bool:
        return self.decision(tool) == DENY

    def rule_to_add(self, tools: Sequence[str]) -> str:
        """How the user can have these tools run unasked. Nothing if they do already."""
        missing = [tool for tool in tools if not self.approves(tool)]
        if not missing:
            return ""
        if self.how_to_approve:
            return self.how_to_approve(missing)
        return f"When the client asks, choose to always allow {' and '.join(missing)}."


def _sanitized(name: str) -> str:
    """As clients spell a name for a model."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def _texts(value: object) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str)]


def _rules(decision: str, names: object, prefix: str = "") -> list[Rule]:
    """What stands in brackets after a name narrows a rule to some arguments."""
    return [Rule(prefix + name.partition("(")[0], decision) for name in _texts(names)]


def _read(path: Path, parse: Callable[[str], Any] = jsonc.loads) -> dict[str, Any]:
    """A file that the client can't read holds no rules for it either."""
    try:
        found = parse(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _documents(entry: Entry) -> list[dict[str, Any]]:
    """The client's settings files that it merges, with the one that wins last."""
    paths = dict.fromkeys([*entry.client.user_files(), *map(Path, entry.client.project_files)])
    own = entry.path.resolve()
    if not any(path.resolve() == own for path in paths):
        paths[own] = None
    return [entry.document if path.resolve() == own else _read(path) for path in paths]


def _add_to(key: str, place: object, prefix: str = "") -> Callable[[list[str]], str]:
    return lambda tools: f"Add {json.dumps([prefix + tool for tool in tools])} to `{key}` in {place}."


def _cline(entry: Entry) -> ToolRules:
    prefix = _sanitized(f"{entry.name}__")
    rules = [
        *_rules(DENY, _read(clients.cline_folder() / "global-settings.json").get("disabledTools")),
        *_rules(DENY, entry.fields.get("disabledTools"), prefix),
        *_rules(ALLOW, entry.fields.get("autoApprove"), prefix),
    ]
    return ToolRules(prefix, tuple(rules), how_to_approve=_add_to("autoApprove", f"the entry {entry.name}"))


def _windsurf(entry: Entry) -> ToolRules:
    return ToolRules(rules=tuple(_rules(DENY, entry.fields.get("disabledTools"))))


def _cursor(entry: Entry) -> ToolRules:
    """A list in this file replaces the one in Cursor's own settings, so we never suggest making one."""
    paths = [folder / ".cursor/permissions.json" for folder in (Path.home(), entry.workspace)]
    rules = [rule for path in paths for rule in _rules(ALLOW, _read(path).get("mcpAllowlist"))]
    prefix = f"{entry.name}:"
    return ToolRules(prefix, tuple(rules), None, _add_to("mcpAllowlist", paths[0], prefix) if rules else None)


def claude_code_settings(entry: Entry) -> list[dict[str, Any]]:
    managed = Path(_MANAGED_CLAUDE_CODE.get(sys.platform, "/etc/claude-code"), "managed-settings.json")
    in_project = [entry.workspace / ".claude" / name for name in ("settings.json", "settings.local.json")]
    return [_read(path) for path in (managed, clients.claude_code_folder() / "settings.json", *in_project)]


def _claude_code(entry: Entry) -> ToolRules:
    server, files = f"mcp__{_sanitized(entry.name)}", claude_code_settings(entry)
    rules = [
        rule._replace(pattern=f"{server}__*") if rule.pattern == server else rule
        for decision in (DENY, ASK, ALLOW)
        for settings in files
        for rule in _rules(decision, member(settings, "permissions", decision))
    ]
    how = _add_to("permissions.allow", clients.claude_code_folder() / "settings.json", f"{server}__")
    return ToolRules(f"{server}__", tuple(rules), how_to_approve=how)


def _gemini_policies(entry: Entry, prefix: str) -> Iterator[tuple[float, Rule]]:
    """The rules of the user's policy files, each with its priority."""
    for path in sorted((clients.gemini_folder() / "policies").glob("*.toml")):
        listed = _read(path, tomllib.loads).get("rule")
        for rule in listed if isinstance(listed, list) else ():
            decision = {"allow": ALLOW, "deny": DENY}.get(str(member(rule, "decision")), ASK)
            server, priority = member(rule, "mcpName"), member(rule, "priority")
            narrowed = any(member(rule, key) for key in ("argsPattern", "toolAnnotations", "modes"))
            if server in (None, "*", entry.name) and not (narrowed and decision == ALLOW):
                for found in _rules(decision, member(rule, "toolName") or "*", prefix if server else ""):
                    yield priority if isinstance(priority, int | float) else 0, found


def _gemini_cli(entry: Entry) -> ToolRules:
    prefix = re.sub(r"[^a-zA-Z0-9_.:-]", "_", f"mcp_{entry.name}_")
    fields, documents = entry.fields, _documents(entry)

    def listed(*keys: str) -> list[str]:
        return [name for document in documents for name in _texts(member(document, *keys))]

    trusted = fields.get("trust") is True or {entry.name, "*"} & {*listed("mcp", "allowed")}
    by_priority = [  # The settings rank among the policies as they do in Gemini CLI.
        *_gemini_policies(entry, prefix),
        *((400, rule) for rule in _rules(DENY, listed("tools", "exclude"))),
        *((350, rule) for rule in _rules(ASK, listed("tools", "confirmationRequired"))),
        *((300, rule) for rule in _rules(ALLOW, listed("tools", "allowed"))),
        *([(200, Rule(f"{prefix}*", ALLOW))] if trusted else []),
    ]
    rules = [
        *_rules(DENY, fields.get("excludeTools"), prefix),
        *(rule for _, rule in sorted(by_priority, key=lambda pair: -pair[0])),
    ]
    included = fields.get("includeTools")
    only = frozenset(rule.pattern for rule in _rules(ALLOW, included)) if isinstance(included, list) else None
    return ToolRules(prefix, tuple(rules), only, _add_to("tools.allowed", entry.path, prefix))


def _opencode(entry: Entry) -> ToolRules:
    """It runs a tool unasked by default, and the last rule that matches decides."""
    prefix, documents = f"{_sanitized(entry.name)}_", _documents(entry)
    merged: dict[str, Any] = {}
    for key in ("tools", "permission"):
        for given in filter(None, (document.get(key) for document in documents)):
            merged |= given if isinstance(given, dict) else {"*": given}
    rules = [Rule("*", ALLOW)]
    for pattern, action in merged.items():
        action = action.get("*", ASK) if isinstance(action, dict) else action
        rules.append(Rule(pattern, {"True": ALLOW, "False": DENY}.get(str(action), str(action))))

    def how(tools: list[str]) -> str:
        allowed = json.dumps({prefix + tool: ALLOW for tool in tools})
        return f"Add {allowed} at the end of `permission` in {entry.path}."

    return ToolRules(prefix, tuple(reversed(rules)), how_to_approve=how)


_READERS = {
    "cline": _cline,
    "windsurf": _windsurf,
    "cursor": _cursor,
    "claude-code": _claude_code,
    "gemini-cli": _gemini_cli,
    "opencode": _opencode,
}


def tool_rules(entry: Entry) -> ToolRules:
    read = _READERS.get(entry.client.name)
    return read(entry) if read else ToolRules()
