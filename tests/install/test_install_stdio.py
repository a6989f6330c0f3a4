"""`install` and `uninstall` on stdio entries, and on the settings file as a whole."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from harness import SDK_SERVER, run
from install.samples import GIT, name_of, report_of, state_text
from mcp_trim.base.errors import UserError
from mcp_trim.clients import CLIENTS
from mcp_trim.install.settings_file import SettingsFile
from mcp_trim.install.transaction import commit

BY_HAND = (
    "\ufeff// my servers\r\n{\r\n"
    '\t"theme": 1.50,\r\n'
    '\t"mcpServers": {\r\n'
    '\t\t"My Notes!": { /* café */\r\n'
    '\t\t\t"command": "npx",\r\n'
    '\t\t\t"args": [\r\n\t\t\t\t"notes", // the package\r\n'
    '\t\t\t\t"--key=hush-1", "${workspaceFolder}",\r\n\t\t\t],\r\n'
    '\t\t\t"env": {"KEY": "hush-2"},\r\n'
    "\t\t},\r\n"
    '\t\t"bare": {"transport": {"type": "stdio", "command": "srv"}, "autoApprove": ["a"]},\r\n'
    "\t},\r\n}"
).encode()


async def test_a_file_written_by_hand_keeps_its_bytes_and_secrets(settings, tmp_path):
    file = settings({})
    file.path.write_bytes(BY_HAND)
    file.path.chmod(0o640)
    assert "My Notes!  wrapped:" in await file.run("install", "--dry-run")
    assert file.path.read_bytes() == BY_HAND
    assert not (tmp_path / "data").exists()

    shown = await file.run("install")
    installed = file.path.read_bytes()
    assert b'"--name",\r\n\t\t\t\t"My-Notes",\r\n' in installed
    assert b'"--",\r\n\t\t\t\t"npx",\r\n\t\t\t\t"notes", // the' in installed
    assert b'"env": {"KEY": "hush-2"},\r\n' in installed
    places = ["--optional-config", str(tmp_path / "config.yaml"), "--data-dir", str(tmp_path / "data")]
    assert json.dumps(["wrap", "--name", "bare", *places, "--", "srv"]).encode() in installed
    assert "Restart Cline" in shown
    assert "hush" not in shown + state_text()
    assert os.name == "nt" or file.path.stat().st_mode & 0o777 == 0o640
    [backup] = file.path.parent.glob("*.bak")
    assert backup.read_bytes() == BY_HAND
    assert os.name == "nt" or backup.stat().st_mode & 0o777 == 0o600

    assert "Nothing changed" in await file.run("install")
    await file.run("uninstall", "--dry-run")
    assert file.path.read_bytes() == installed
    assert list(file.path.parent.glob("*.bak")) == [backup]

    await file.run("uninstall")
    assert file.path.read_bytes() == BY_HAND


@pytest.mark.parametrize("python_path", [False, True])
async def test_the_entry_starts_with_no_help_from_the_shell(settings, home, config_file, python_path):
    config_file.write_text("upstreams: {chess: {mode: annotate}}")
    (home / "click.py").write_text("raise SystemExit('the server has its own packages')")
    (home / "start").write_text(f'#!/bin/sh\nunset PYTHONPATH\nexec {" ".join(SDK_SERVER)} "$MODE"')
    (home / "start").chmod(0o755)
    (home / "start.cmd").write_text(f"@set PYTHONPATH=\n@{subprocess.list2cmdline(SDK_SERVER)} %MODE%\n")
    env = {"MODE": "stdio", "PATH": "/nowhere", **({"PYTHONPATH": str(home)} if python_path else {})}
    file = settings({"chess": {"command": "./start", "cwd": str(home), "env": env}})
    await file.run("install")
    assert Path(file.servers["chess"]["command"]).is_absolute()
    async with Client(StdioServerParameters(**file.servers["chess"])) as client:
        tools = (await client.list_tools()).tools
    assert tools[0].input_schema["properties"]["board"]["description"] == "[filler] board to process"
    assert [row["upstream"] for row in report_of("stats")["sessions"]] == ["chess"]


async def test_uninstall_keeps_later_edits_and_what_was_wrapped_by_hand(settings):
    mine = {"command": "uvx", "args": ["mcp-trim", "wrap", "--name", "mine", "--", "srv"]}
    file = settings({"git": GIT, "mine": mine, "gone": GIT})
    await file.run("install")
    assert file.servers["mine"] == mine
    git = file.servers["git"]
    git["args"] = ["wrap", "--level", "compact", *git["args"][1:], "--verbose"]
    git["env"] = {"LATER": "1"}
    file.servers = {"renamed": {**git, "timeout": 5}, "mine": mine, "new": GIT}
    assert "`install` did not wrap it" in await file.run("uninstall")
    renamed = {"command": "uvx", "args": ["mcp-server-git", "--verbose"], "env": {"LATER": "1"}, "timeout": 5}
    assert file.servers == {"renamed": renamed, "mine": mine, "new": GIT}


async def test_one_server_has_one_name_and_two_have_two(settings, config_file):
    config_file.write_text("upstreams: {docs: {url: 'http://docs.example/mcp'}}")
    cline = settings(
        {"git": GIT, "db": {"command": "pg"}, "docs": {"command": "docs"}, "…": {"command": "x"}}
    )
    cursor = settings({"git": GIT, "db": {"command": "mysql"}}, "cursor")
    await cline.run("install")
    await cursor.run("install")
    assert [*map(name_of, cline.servers.values())] == ["git", "db", "docs-2", "server"]
    assert [*map(name_of, cursor.servers.values())] == ["git", "db-2"]


async def test_an_entry_follows_a_launcher_that_moved(settings, home):
    file = settings({"git": GIT})
    await file.run("install")
    installed = file.servers
    file.servers = {"git": {**installed["git"], "command": str(home / "gone/mcp-trim")}}
    assert "wrapped again" in await file.run("install")
    assert file.servers == installed


async def test_entries_that_wrap_would_break_are_left_with_the_reason(settings):
    reasons = {
        "holds spaces": {"command": "npx -y notes --key " + "hush" * 80},
        "expand `~`": {"command": "~/bin/notes"},
        "list of texts": {"command": "notes", "args": "--all"},
        "mcp-remote URL itself": {"command": "npx", "args": ["-y", "mcp-remote", "https://a.example/mcp"]},
        "manages it": {**GIT, "metadata": {"source": "plugin"}},
        "sandbox": {**GIT, "sandboxEnabled": True},
        "no `command`": {"comand": "notes"},
    }
    file = settings({f"e{n}\x1b[2J": entry for n, entry in enumerate(reasons.values())})
    before = file.path.read_bytes()
    shown = await file.run("install")
    for line, reason in zip(shown.splitlines()[1:], reasons, strict=False):
        assert "left alone" in line
        assert reason in line
    assert "hush" not in shown
    assert "\x1b" not in shown
    assert file.path.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{"mcpServers": {\n"a": {"command": "x"}\n"b": {}}}', "line 3, column 1: not valid JSON"),
        ("{}".encode("utf-16"), "line 1: not UTF-8"),
        (b"```json\n{}\n```", "line 1, column 1: not valid JSON: Expecting value. Remove the ``` lines"),
        (b"[]", "line 1: must be an object"),
    ],
)
async def test_a_file_that_cannot_be_parsed_is_named_and_untouched(settings, content, said):
    file = settings({})
    file.path.write_bytes(content)
    assert f"{file.path}: {said}" in await file.run("install", status=2)
    assert file.path.read_bytes() == content


@pytest.mark.skipif(sys.platform != "linux", reason="the paths are those of Linux")
@pytest.mark.parametrize(
    ("client", "paths"),
    [
        (
            "cline",
            [
                ".cline/data/settings/cline_mcp_settings.json",
                ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
            ],
        ),
        ("windsurf", [".codeium/windsurf/mcp_config.json", ".config/devin/mcp_config.json"]),
        ("cursor", [".cursor/mcp.json", "project/.cursor/mcp.json"]),
        ("vscode", [".config/Code/User/mcp.json", "project/.vscode/mcp.json"]),
        ("claude-code", [".claude.json", "project/.mcp.json"]),
        ("claude-desktop", [".config/Claude/claude_desktop_config.json"]),
        ("gemini-cli", [".gemini/settings.json", "project/.gemini/settings.json"]),
    ],
)
def test_every_usual_place_is_found(settings, home, client, paths):
    files = [settings({"git": GIT}, client, path=home / path) for path in paths]
    assert run("install", client).returncode == 0
    assert all(file.servers["git"]["args"][0] == "wrap" for file in files)


def test_with_no_file_the_places_are_listed(home):
    done = run("install", "windsurf")
    assert done.returncode == 2
    assert str(home / ".codeium/windsurf/mcp_config.json") in done.stderr.decode()


async def test_claude_code_has_servers_for_each_project(settings):
    file = settings({}, "claude-code")
    projects = {folder: {"mcpServers": {"app": {"command": "./app"}}} for folder in ("/a", "/b")}
    file.path.write_text(json.dumps({"projects": projects}))
    assert "(in /b)" in await file.run("install")
    projects = json.loads(file.path.read_text())["projects"]
    assert [name_of(project["mcpServers"]["app"]) for project in projects.values()] == ["app", "app-2"]


async def test_a_link_stays_a_link_and_no_backup_lands_in_a_checkout(settings, home, tmp_path):
    (home / ".git").mkdir()
    real = settings({"git": GIT}, path=home / "dotfiles/mcp.json")
    link = settings({})
    link.path.unlink()
    with contextlib.suppress(OSError):
        link.path.symlink_to(real.path)
    if os.name == "nt" and not link.path.is_symlink():
        pytest.skip("this user can't make links")
    await link.run("install")
    assert link.path.is_symlink()
    assert real.servers["git"]["args"][0] == "wrap"
    assert [backup.parent for backup in tmp_path.rglob("*.bak")] == [tmp_path / "data/backups"]


def test_what_the_client_writes_meanwhile_is_kept(settings):
    file = settings({"git": GIT})
    opened = SettingsFile(CLIENTS["cline"], file.path)
    opened.entries[0].fields["command"] = "ours"
    file.servers = {"git": {**GIT, "disabled": True}}
    with pytest.raises(UserError, match="git was edited just now"):
        commit(opened.writes)
    file.servers = {"git": GIT, "new": GIT}
    commit(opened.writes)
    assert file.servers == {"git": {**GIT, "command": "ours"}, "new": GIT}


def test_a_read_only_file_is_respected(settings, monkeypatch):
    opened = SettingsFile(CLIENTS["cline"], settings({"git": GIT}).path)
    opened.entries[0].fields["command"] = "ours"
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write to any file.
    with pytest.raises(UserError, match="is read-only"):
        commit(opened.writes)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_names_that_are_not_utf_8(settings, home):
    file = settings({"git\ud800": GIT}, path=home / os.fsdecode(b"caf\xe9/mcp.json"))
    before = file.path.read_bytes()
    assert run("install", "cline", "--settings", file.path).returncode == 0
    assert file.path.read_bytes() != before
    assert run("uninstall", "cline", "--settings", file.path).returncode == 0
    assert file.path.read_bytes() == before
