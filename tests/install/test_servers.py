"""A client's servers and its per-tool rules, as `plan` and `doctor` read them."""

import asyncio
import json

import pytest

from install.samples import GIT
from mcp_trim.config.file import Config
from mcp_trim.install import installer, uninstaller
from mcp_trim.install.servers import list_servers


def servers_of(file):
    return {
        server.entry.name: server for server in list_servers(file.client, file.path, Config(), file.proxy)
    }


async def test_the_servers_are_the_same_before_and_after_install(settings, serve, origin, home, monkeypatch):
    monkeypatch.setenv("KEY", "sesame")
    (home / "project/.env").write_bytes(b"# keys\r\nexport A='from file'\r\nB=lost\r\n")
    command = {"command": "srv", "args": ["${userHome}"], "env": {"B": "${env:KEY}", "C": 5}, "cwd": "sub"}
    entries = {
        "My Notes": {**command, "envFile": "${workspaceFolder}/.env"},
        "docs": {"url": f"{origin}/keyed", "headers": {"X-Key": "${env:KEY}"}},
    }
    file = settings(entries, "vscode", serve(config="upstreams: {docs: {url: 'https://other.example'}}"))
    for installed in (False, True):
        notes, docs = servers_of(file).values()
        assert [(s.name, s.installed, s.problem) for s in (notes, docs)] == [
            ("My-Notes", installed, ""),
            ("docs-2", installed, ""),
        ]
        assert (notes.direct.command, notes.direct.cwd) == (("srv", str(home)), str(home / "project/sub"))
        assert notes.direct.env == {"A": "from file", "B": "sesame", "C": "5"}
        assert (docs.direct.url, docs.direct.headers) == (f"{origin}/keyed", {"X-Key": "sesame"})
        await file.run("install")


def test_an_entry_that_was_wrapped_by_hand(settings):
    words = ["wrap", "--level=compact", "--config", "/etc/trim.yaml", "uvx", "mcp-server-git", "--mode", "x"]
    [server] = servers_of(settings({"a": {"command": "mcp-trim", "args": words}})).values()
    assert (server.name, server.flags) == ("mcp-server-git", {"level": "compact"})
    assert (server.direct.command, server.config_path.name) == (tuple(words[4:]), "trim.yaml")


def test_what_must_not_or_cannot_be_started_says_so(settings, home):
    file = settings({"git": GIT}, "cursor", path=home / "project/.cursor/mcp.json")
    assert "--settings" in list_servers("cursor", None, Config())[0].problem
    assert not servers_of(file)["git"].problem
    asks = settings({"git": {**GIT, "env": {"KEY": "${input:key}"}}}, "vscode")
    assert "only the client has" in servers_of(asks)["git"].problem


POLICY = '[[rule]]\nmcpName = "db"\ntoolName = ["drop"]\ndecision = "deny"\npriority = 900\n'


@pytest.mark.parametrize(
    ("client", "fields", "top", "other_files", "rule"),
    [
        (
            "cline",
            {"autoApprove": ["read"]},
            {},
            {".cline/data/settings/global-settings.json": {"disabledTools": ["db__drop"]}},
            '["tool_details"] to `autoApprove`',
        ),
        (
            "claude-code",
            {},
            {},
            {
                ".claude/settings.json": {"permissions": {"allow": ["mcp__db__read", "mcp__db__drop"]}},
                "project/.claude/settings.local.json": {"permissions": {"deny": ["mcp__db__dr*", "mcp__d"]}},
            },
            '["mcp__db__tool_details"] to `permissions.allow`',
        ),
        (
            "gemini-cli",
            {"excludeTools": ["drop"]},
            {"tools": {"allowed": ["mcp_db_read"]}},
            {},
            'mcpName = "db", toolName = ["tool_details"], decision = "allow"',
        ),
        (
            "gemini-cli",
            {},
            {"tools": {"allowed": ["mcp_db_read", "mcp_db_drop"]}},
            {".gemini/policies/mine.toml": POLICY},
            "policies",
        ),
        (
            "opencode",
            {},
            {"permission": {"db_*": "ask", "db_read": "allow"}},
            {"project/opencode.json": {"permission": {"db_drop": "deny"}}},
            None,
        ),
    ],
)
def test_rules_by_name(settings, home, client, fields, top, other_files, rule):
    file = settings({}, client, path=home / ".config/opencode/opencode.json")
    file.path.write_text(json.dumps({file.group: {"db": {**GIT, **fields}}, **top}))
    for name, content in other_files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
    rules = servers_of(file)["db"].rules
    assert [*map(rules.decision, ("read", "write", "drop"))] == ["allow", "ask", "deny"]
    assert rules.approves_by_name("read")
    assert (rule or '{"db_tool_details": "allow"}') in rules.rule_to_add(["read", "tool_details"])


def test_rules_for_a_whole_server(settings):
    entries = {"db": {**GIT, "trust": True, "includeTools": ["read(path)", "write"]}}
    rules = servers_of(settings(entries, "gemini-cli"))["db"].rules
    assert (rules.approves("read"), rules.approves_by_name("read"), rules.bans("drop")) == (True, False, True)
    rules = servers_of(settings({"db": {"type": "local", "command": ["db"]}}, "opencode"))["db"].rules
    assert rules.rule_to_add(["tool_details"]) == ""
    assert servers_of(settings({"db": {**GIT, "disabledTools": ["drop"]}}, "windsurf"))["db"].rules.bans(
        "drop"
    )


@pytest.mark.parametrize(("client", "key"), [("cline", "autoApprove"), ("gemini-cli", "includeTools")])
def test_our_tools_join_an_entrys_list_until_uninstall(settings, config_file, client, key):
    by_hand = {"command": "mcp-trim", "args": ["wrap", "--name", "mine", "--", "srv"], key: []}
    file = settings({"git": {**GIT, key: ["log", "find_tools"]}, "mine": by_hand, "bare": GIT}, client)
    for tools in ["tool_details"], ["tool_details", "find_tools", "read_tool"]:
        wanted = dict.fromkeys(file.servers, tools)
        installer.install(client, file.path, Config(), planner=lambda *_, wanted=wanted: wanted)
    assert [entry.get(key) for entry in file.servers.values()] == [
        ["read_tool", "tool_details", "log", "find_tools"],
        ["find_tools", "read_tool", "tool_details"],
        None,
    ]
    git = file.servers["git"]
    file.servers = {"renamed": {**git, key: [*git[key], "diff"]}, "mine": file.servers["mine"]}
    uninstaller.uninstall(client, file.path, config_file, dry_run=False)
    assert file.servers == {"renamed": {**GIT, key: ["log", "find_tools", "diff"]}, "mine": by_hand}


async def test_a_skipped_entry_is_left_alone(settings, serve, origin):
    entries = {"git": GIT, "docs": {"url": origin}}
    file = settings(entries, proxy=serve())
    places = {server.entry.place: "not now." for server in servers_of(file).values()}
    await asyncio.to_thread(installer.install, "cline", file.path, Config(), proxy=file.proxy, skip=places)
    assert file.servers == entries


@pytest.mark.parametrize(
    ("client", "document"),
    [
        ("gemini-cli", {"mcpServers": {"on": GIT, "off": GIT}, "mcp": {"excluded": ["off"]}}),
        ("gemini-cli", {"mcpServers": {"on": GIT, "off": GIT}, "mcp": {"allowed": ["on"]}}),
        (
            "claude-code",
            {"projects": {"/a": {"mcpServers": {"on": GIT, "off": GIT}, "disabledMcpServers": ["off"]}}},
        ),
    ],
)
def test_a_list_may_disable_an_entry(settings, client, document):
    file = settings({}, client)
    file.path.write_text(json.dumps(document))
    assert [server.entry.disabled for server in servers_of(file).values()] == [False, True]


@pytest.mark.parametrize(
    ("client", "place", "document"),
    [
        ("gemini-cli", ".gemini/settings.json", {"mcp": {"excluded": ["off"]}}),
        ("claude-code", "project/.claude/settings.local.json", {"disabledMcpjsonServers": ["off"]}),
    ],
)
def test_a_list_in_another_file_may_disable_it_too(settings, home, client, place, document):
    file = settings({"on": GIT, "off": GIT}, client, path=home / "project/.mcp.json")
    (home / place).parent.mkdir()
    (home / place).write_text(json.dumps(document))
    assert [server.entry.disabled for server in servers_of(file).values()] == [False, True]
