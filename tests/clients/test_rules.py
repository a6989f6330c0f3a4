"""Reading a client's rules fails closed: a tool that its settings mention keeps a server off `on_demand`."""

import json
import os

import pytest

from install.samples import GIT
from mcp_trim.clients import CLIENTS
from mcp_trim.config.file import Config
from mcp_trim.install.servers import list_servers

CLINE = ".cline/data/settings/global-settings.json"
DEVIN = ("AppData/Roaming" if os.name == "nt" else ".config") + "/devin/config.json"
CLAUDE = ".claude/settings.json"
POLICY = '[[rule]]\nmcpName = "shelf"\n{}\ndecision = "deny"\npriority = 900\n'
BURN = {"name": "burn", "annotations": {"readOnlyHint": True}}


def v2(action, effect="deny", resource="*"):
    return [{"action": action, "resource": resource, "effect": effect}]


@pytest.fixture
def rules(settings, home):
    def read(client, fields=None, top=None, files=None, name="shelf"):
        file = settings({}, client)
        entries = {
            name: GIT | (fields or {}),
            "attic": GIT | {"disabledTools": ["burn"], "excludeTools": ["*"]},
        }
        file.path.write_text(json.dumps({file.group: entries, **(top or {})}))
        for place, content in (files or {}).items():
            (home / place).parent.mkdir(parents=True, exist_ok=True)
            (home / place).write_text(content if isinstance(content, str) else json.dumps(content))
        return list_servers(client, file.path, Config())[0].rules

    return read


@pytest.mark.parametrize(
    ("client", "given"),
    [
        ("roo-code", {"fields": {"disabledTools": ["burn"]}}),
        ("roo-code", {"fields": {"alwaysAllow": ["read_tool"]}}),
        ("devin", {"files": {DEVIN: {"permissions": {"deny": ["mcp__shelf__burn"]}}}}),
        ("devin", {"files": {"project/.devin/config.local.json": {"permissions": {"ask": ["mcp__*__b*"]}}}}),
        (
            "windsurf",
            {"files": {DEVIN: {"permissions": {"deny": ["mcp__shelf__burn"]}}}},
        ),
        ("opencode", {"top": {"permissions": v2("shelf_bur?")}}),
        ("opencode", {"top": {"permissions": v2("shelf_burn", "ask")}}),
        ("claude-code", {"files": {CLAUDE: {"permissions": {"ask": ["mcp__shelf__burn"]}}}}),
        ("claude-code", {"files": {CLAUDE: {"permissions": {"allow": ["mcp__shelf__read_*"]}}}}),
        ("gemini-cli", {"files": {".gemini/policies/a.toml": POLICY.format('argsPattern = "force"')}}),
        ("gemini-cli", {"files": {".gemini/policies/a.toml": POLICY.format('toolName = "mcp_shelf_burn"')}}),
    ],
)
def test_a_ban_or_a_prompt_that_we_understand(rules, client, given):
    found = rules(client, **given)
    assert (found.is_bypassed(BURN, "call_tool", "read_tool"), found.doubt("burn")) == (True, "")


@pytest.mark.parametrize(
    ("client", "given", "place"),
    [
        ("cline", {"fields": {"disabledTools": ["burn"]}}, "`mcpServers.shelf.disabledTools.0` in"),
        ("cline", {"fields": {"newRules": {"b*": "never"}}}, "shelf.newRules.b*"),
        ("cline", {"files": {CLINE: {"tools": {"shelf__burn": {"enabled": False}}}}}, "tools.shelf__burn"),
        ("cline", {"files": {CLINE: {"disabledTools": ["burn"]}}}, "global-settings.json"),
        ("cline", {"files": {CLINE: {"blocked": "shelf__*"}}}, "`blocked`"),
        ("cline", {"files": {CLINE: '{"disabledTools": ['}}, "global-settings.json can't be read"),
        ("opencode", {"top": {"agent": {"build": {"tools": {"*": False}}}}}, "agent.build.tools.*"),
        (
            "opencode",
            {"top": {"agents": {"build": {"permissions": v2("shelf_burn")}}}},
            "permissions.0.action",
        ),
        ("opencode", {"top": {"policies": v2("tool.use", resource="shelf_burn:*")}}, "policies.0.resource"),
        (
            "opencode",
            {"files": {"../opencode.json": {"permission": {"shelf_burn": "deny"}}}},
            "opencode.json",
        ),
        (
            "opencode",
            {"files": {".config/opencode/agent/a.md": "---\ntools:\n  shelf_burn: false\n---"}},
            "a.md",
        ),
        (
            "claude-code",
            {"files": {CLAUDE: {"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__.*"}]}}}},
            "matcher",
        ),
        ("gemini-cli", {"top": {"tools": {"exclude": ["burn"]}}}, "tools.exclude.0"),
        (
            "gemini-cli",
            {"files": {"project/.gemini/policies/a.toml": POLICY.format('toolName = "burn"')}},
            "a.toml",
        ),
        (
            "roo-code",
            {"files": {"project/.roo/mcp.json": {"mcpServers": {"shelf": {"x": ["burn"]}}}}},
            ".roo",
        ),
    ],
)
def test_a_mention_that_we_do_not_understand_is_named(rules, client, given, place):
    assert place in rules(client, **given).doubt("burn")


@pytest.mark.parametrize(
    ("client", "given"),
    [
        *((name, {}) for name in CLIENTS),
        (
            "gemini-cli",
            {
                "files": {
                    ".gemini/policies/a.toml": POLICY.replace("shelf", "attic").format('toolName = "burn"')
                }
            },
        ),
        ("cline", {"fields": {"args": ["burn", "*"], "env": {"burn": "*"}, "autoApprove": ["burn"]}}),
        (
            "cline",
            {"files": {CLINE: {"theme": "burn", "glob": "*", "note": "never run shelf__burn at night"}}},
        ),
        ("cline", {"files": {CLINE: {"disabledTools": ["attic__burn", "shelf__burn_all"]}}}),
        ("opencode", {"top": {"permission": {"*": "ask", "bash": {"*": "deny"}}}}),
        ("opencode", {"top": {"permissions": v2("shell"), "agents": {"a": {"permissions": v2("edit")}}}}),
        (
            "claude-code",
            {"files": {CLAUDE: {"permissions": {"allow": ["mcp__shelf", "Bash(ls, *)", "Read(*)"]}}}},
        ),
        (
            "gemini-cli",
            {"files": {".gemini/policies/a.toml": '[[rule]]\ncommandPrefix = "rm"\ndecision = "deny"'}},
        ),
    ],
)
def test_what_is_no_rule_for_the_tool(rules, client, given):
    found = rules(client, **given)
    assert (found.is_bypassed(BURN, "call_tool", "read_tool"), found.doubt("burn")) == (False, "")


def hook(event, matcher):
    return {"hooks": {event: [{"matcher": matcher}]}}


@pytest.mark.parametrize(
    ("matcher", "matches"),
    [
        *((each, True) for each in ("mcp_shelf_(burn|x).*", "mcp_shelf_b.+", "^mcp_shelf_bu", "mcp_(?!a)")),
        *((each, False) for each in ("(write_file|replace)", "mcp_attic_.+", "(a+)+$", "")),
    ],
)
def test_a_hooks_matcher_is_a_regex(rules, matcher, matches):
    assert bool(rules("gemini-cli", top=hook("BeforeTool", matcher)).doubt("burn")) == matches


@pytest.mark.parametrize(
    ("client", "files"),
    [
        ("gemini-cli", {"project/.gemini/policies/a.toml": POLICY.format("toolAnnotations = {a = true}")}),
        ("gemini-cli", {".gemini/extensions/a/hooks/hooks.json": hook("BeforeTool", "mcp_shelf_burn")}),
        ("gemini-cli", {".gemini/extensions/a/gemini-extension.json": {"excludeTools": ["mcp_shelf_burn"]}}),
        ("claude-code", {"app/.claude/settings.json": {"permissions": {"deny": ["mcp__shelf__burn"]}}}),
        ("opencode", {".config/opencode/agents/a.md": '---\nmode: all\npermission:\n  "*_b*": deny\n---'}),
    ],
)
def test_a_rule_in_a_file_that_is_seldom_used_counts(rules, home, client, files):
    found = rules(client, top={"projects": {str(home / "app"): {}}}, files=files)
    assert found.is_bypassed(BURN, "call_tool", "read_tool") or found.doubt("burn")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENCODE_PERMISSION", '{"*_burn": "deny"}'),
        ("OPENCODE_CONFIG_CONTENT", '{"tools": {"shelf_burn": 0}}'),
    ],
)
def test_a_rule_in_a_variable_counts(rules, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert f"${name} may be a rule" in rules("opencode").doubt("burn")


def test_a_ban_on_a_name_that_cline_hashes(rules):
    banned = {CLINE: {"disabledTools": ["github_com_acme_shop__get_invoice_da7a4860"]}}
    assert rules("cline", files=banned, name="github.com/acme/shop").bans("get_invoice")
