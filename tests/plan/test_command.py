"""`mcp-trim plan` as users run it, with each promise compared with the wire."""

import asyncio
import json
import sys

import pytest
from click.testing import CliRunner

from harness import LIST, call, compact, free_port, run
from install.samples import state_text
from mcp_trim import cli
from mcp_trim.config.file import Config
from mcp_trim.ledger.database import ledger_path
from mcp_trim.listing.tokens import tool_tokens
from plan.catalogues import entry, tools

MINE = "# mine\nport: 1  # any\nupstreams:\n  big:  # the shop\n    tools:\n      pin: [get_order]\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home/project").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "home/project")
    for name in "XDG_CONFIG_HOME CLAUDE_CONFIG_DIR CLINE_DIR CLINE_DATA_DIR CLINE_MCP_SETTINGS_PATH".split():
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


class Client:
    def __init__(self, folder, name, says, **servers):
        self.name, self.says, self.path = name, says, folder / f"{name}-settings.json"
        self.path.write_text(json.dumps({"mcpServers": servers}, indent=2))

    @property
    def servers(self):
        return json.loads(self.path.read_bytes())["mcpServers"]

    def run(self, *arguments, command="plan"):
        """In this process, so that all the runs share one tokenizer."""
        words = [command, self.name, "--settings", str(self.path), *arguments]
        done = CliRunner().invoke(cli.main, words, catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    def plan(self, *arguments):
        result = json.loads(self.run("--format", "json", *arguments))
        return result | {"servers": {row["name"]: row for row in result["servers"]}}

    def listed(self, name, calls=()):
        """The tools that a session gets through its entry."""
        hello = {**LIST, "id": 0, "method": "initialize", "params": {"clientInfo": {"name": self.says}}}
        messages = [hello, LIST, *(call(tool, number) for number, tool in enumerate(calls, 2))]
        server = self.servers[name]
        lines = b"".join(compact(message) + b"\n" for message in messages)
        replies = run(*server["args"], program=[server["command"]], stdin=lines).stdout.splitlines()
        return next(reply for reply in map(json.loads, replies) if reply["id"] == 1)["result"]["tools"]

    def tokens(self, name):
        return sum(tool_tokens(tool | {"name": f"{name}__{tool['name']}"} for tool in self.listed(name)))


@pytest.fixture
def cline(tmp_path):
    big = entry(tmp_path, "big", tools(60), autoApprove=["get_invoice"])
    others = {"mid": entry(tmp_path, "mid", tools(30)), "tiny": entry(tmp_path, "tiny", tools(2, 0))}
    return Client(tmp_path, "cline", "@cline/core", big=big, **others)


def steps(plan):
    return {name: row["step"] for name, row in plan["servers"].items()}


def test_it_changes_nothing_until_it_is_applied_and_then_keeps_its_promise(cline, config_file):
    settings, direct = cline.path.read_bytes(), {name: cline.tokens(name) for name in cline.servers}
    text, promised = cline.run(), cline.plan()
    assert (cline.path.read_bytes(), config_file.exists()) == (settings, False)
    assert all(words in text for words in ("one more request at the first use", "--apply"))
    assert steps(promised) == {"big": "brief", "mid": "brief", "tiny": "safe"}

    output = cline.run("--apply")
    for name, row in promised["servers"].items():
        assert (row["tokens_direct"], row["tokens_now"]) == (direct[name], direct[name])
        assert row["tokens_planned"] == cline.tokens(name)
    assert set(cline.servers["big"]["autoApprove"]) == {"get_invoice", "tool_details"}
    assert '["tool_details"] to `autoApprove` in the entry mid' in output
    assert Config().upstream("big", "claude-code").level == "safe"

    applied = cline.path.read_bytes(), state_text()
    again = cline.plan("--apply")
    assert (
        again["total"]["tokens_now"]
        == again["total"]["tokens_planned"]
        == promised["total"]["tokens_planned"]
    )
    assert (cline.path.read_bytes(), state_text(), config_file.exists()) == (*applied, False)
    cline.run(command="uninstall")
    assert (cline.path.read_bytes(), Config().given) == (settings, {})


def test_a_budget_is_met_and_remembered_and_undo_restores_the_config(cline, config_file):
    config_file.write_text(MINE)
    plan = cline.plan("--budget", "4k", "--apply")
    assert (steps(plan), plan["fits"]) == ({"big": "on_demand", "mid": "brief", "tiny": "safe"}, True)
    assert sum(map(cline.tokens, cline.servers)) == plan["total"]["tokens_planned"] <= 4000
    assert Config().upstream("big").tools.pin == ("get_order", "get_invoice")
    assert set(cline.servers["big"]["autoApprove"]) == {"get_invoice", "find_tools"}
    assert steps(cline.plan())["big"] == "on_demand"
    assert steps(cline.plan("--budget", "none", "--apply"))["big"] == "brief"
    assert (Config().upstream("big").on_demand, Config().upstream("big").tools.pin) == (False, ("get_order",))
    cline.run("--undo")
    assert config_file.read_text() == MINE
    assert "Nothing changed" in cline.run("--undo")


def test_it_says_when_a_budget_cannot_be_met(cline):
    assert "can't fit the budget of 10 tokens" in cline.run("--budget", "10")


def test_what_the_user_sets_afterwards_stays(cline, config_file):
    cline.run("--apply")
    config_file.write_text("upstreams:\n  big:\n    level: compact\n")
    assert run("set", "mid", "level=brief").returncode == 0
    assert steps(cline.plan("--apply"))["big"] == "compact"
    cline.run("--undo")
    assert Config().given == {"upstreams": {"big": {"level": "compact"}, "mid": {"level": "brief"}}}


def test_a_tool_in_regular_use_is_kept_whole(cline):
    cline.run(command="install")
    cline.listed("mid", ["create_invoice"] * 4 + ["update_invoice"])
    assert cline.plan("--apply")["servers"]["mid"]["pinned"] == ["create_invoice"]
    keyed = {tool["name"]: "details_key" in tool["inputSchema"]["properties"] for tool in cline.listed("mid")}
    assert (keyed["create_invoice"], keyed["update_invoice"]) == (False, True)


def test_a_server_that_cannot_be_reached_is_named_and_left_alone(tmp_path):
    broken = {
        "exits": {"command": sys.executable, "args": ["-c", "raise SystemExit(3)", "--key=hush"]},
        "hangs": {"command": sys.executable, "args": ["-c", "input(); input()"]},
        "missing": {"command": "no-such-program"},
        "off": entry(tmp_path, "off", tools(30), disabled=True),
    }
    client = Client(tmp_path, "cline", "Cline", good=entry(tmp_path, "good", tools(30)), **broken)
    plan = client.plan("--apply", "--timeout", "4")
    assert (steps(plan), {each["name"] for each in plan["left_alone"]}) == ({"good": "brief"}, set(broken))
    assert {name: client.servers[name] for name in broken} == broken
    assert "hush" not in json.dumps(plan)


def test_an_entry_that_apply_leaves_alone_gets_its_true_reason(tmp_path):
    servers = {name: entry(tmp_path, name, tools(3), disabled=name == "off") for name in ("good", "off")}
    assert "off   left alone: it is disabled." in Client(tmp_path, "cline", "Cline", **servers).run("--apply")


@pytest.mark.parametrize(
    ("fields", "budget", "fits"),
    [
        ({"sandboxEnabled": True}, "9k", None),
        ({"sandboxEnabled": True}, "9", False),
        ({"disabled": True}, "9k", True),
    ],
)
def test_a_budget_is_not_called_met_while_a_server_is_uncounted(tmp_path, fields, budget, fits):
    servers = {"good": entry(tmp_path, "good", tools(2)), "odd": entry(tmp_path, "odd", tools(60), **fields)}
    plan = Client(tmp_path, "cline", "Cline", **servers).plan("--budget", budget)
    assert (plan["fits"], "That fits" in str(plan["notes"])) == (fits, fits is True)
    assert ("odd could not be counted" in str(plan["notes"])) is not (fits is True)


def test_servers_are_asked_side_by_side(tmp_path):
    """Each one answers only once all have started."""
    wait = (
        "import glob, os, runpy, sys, time\n"
        "open(sys.argv[-1] + '.up', 'w').close()\n"
        "while len(glob.glob(os.path.dirname(sys.argv[-1]) + '/*.up')) < 4: time.sleep(0.01)\n"
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    servers = {name: entry(tmp_path, name, tools(2)) for name in "abcd"}
    for server in servers.values():
        server["args"][:1] = ["-c", wait]
    assert set(steps(Client(tmp_path, "cline", "Cline", **servers).plan())) == set("abcd")


def test_a_projects_commands_start_only_if_its_file_is_named(tmp_path, home):
    started = tmp_path / "started"
    project, own = home / "project/.cursor/mcp.json", home / ".cursor/mcp.json"
    trap = {"command": sys.executable, "args": ["-c", f"open({str(started)!r}, 'w')"]}
    for path, server in ((project, trap), (own, entry(tmp_path, "shop", tools(30)))):
        path.parent.mkdir()
        path.write_text(json.dumps({"mcpServers": {"shop": server}}))
    before = project.read_bytes()
    assert b"--settings" in run("plan", "cursor", "--apply").stdout
    assert (started.exists(), project.read_bytes(), "wrap" in own.read_text()) == (False, before, True)
    run("plan", "cursor", "--settings", project)
    assert started.exists()


def test_two_clients_share_a_server_and_each_gets_what_suits_it(cline, tmp_path, config_file):
    servers = {
        name: {"command": each["command"], "args": each["args"]} for name, each in cline.servers.items()
    }
    claude = Client(tmp_path, "claude-code", "claude-code", big=servers["big"])
    more = entry(tmp_path, "more", tools(50), disabledTools=["delete_invoice"])
    windsurf = Client(tmp_path, "windsurf", "Windsurf", big=servers["big"], more=more)
    cline.run("--apply")
    assert "tool search of its own" in claude.run("--apply", "--budget", "10")
    assert steps(windsurf.plan("--apply")) == {"big": "on_demand", "more": "brief"}
    assert [len(client.listed("big")) for client in (cline, claude, windsurf)] == [61, 60, 2]
    cline.run("--undo")
    assert [len(client.listed("big")) for client in (cline, claude, windsurf)] == [60, 60, 2]
    assert Config().upstream("more", "claude-code").level == "safe"
    assert run("plan", "--undo").returncode == 0
    claude.run(command="uninstall")
    assert Config().given == {}


@pytest.mark.parametrize("leaves", ["--undo", "uninstall"])
def test_taking_back_one_plan_keeps_the_promise_of_another(cline, tmp_path, config_file, leaves):
    config_file.write_text(MINE)
    roo = Client(tmp_path, "roo-code", "Roo Code", big=cline.servers["big"])
    cline.run("--apply")
    assert steps(roo.plan("--apply")) == {"big": "brief"}
    promised = roo.listed("big")
    if leaves == "--undo":
        assert "so they stay: upstreams.big.level" in cline.run("--undo")
    else:
        cline.run(command="uninstall")
    assert (roo.listed("big"), Config().upstream("mid").level) == (promised, "safe")
    roo.run("--undo")
    assert config_file.read_text() == MINE


@pytest.mark.parametrize("obstacle", ["the backup", "the client's file"])
def test_an_uninstall_that_fails_keeps_the_plan_until_one_succeeds(tmp_path, config_file, obstacle):
    config_file.write_text(MINE)
    cline = Client(tmp_path, "cline", "@cline/core", big=entry(tmp_path, "big", tools(30)))
    cline.run("--apply")
    (tmp_path / ".git").mkdir()  # So the backup goes to the data folder.
    places = {"the backup": tmp_path / "data/backups", "the client's file": cline.path}
    broken = places[obstacle]
    before = broken.read_text() if broken.exists() else ""
    broken.write_text(before + "levle: safe\n")
    failed = run("uninstall", "cline", "--settings", cline.path)
    assert (failed.returncode, b"taken back" in failed.stdout) == (2, False)
    assert Config().upstream("big").level == "brief"

    broken.write_text(before) if before else broken.unlink()
    assert "taken back" in cline.run("--dry-run", command="uninstall")
    assert "taken back" in cline.run(command="uninstall")
    assert config_file.read_text() == MINE


async def test_another_account_gets_the_users_settings_and_no_plans(tmp_path, upstream, config_file):
    config_file.write_text(f"port: {free_port()}\nupstreams:\n  shop:\n    tools: {{hide: [a]}}\n")
    url = await upstream(tools(30))
    cline = Client(tmp_path, "cline", "@cline/core", shop={"url": f"{url}?key=1"})
    cursor = Client(tmp_path, "cursor", "Cursor", shop={"url": f"{url}?key=2"})
    await asyncio.to_thread(cline.run, "--apply", "--budget", "500")
    await asyncio.to_thread(cursor.run, command="install")
    assert Config().upstream("shop").on_demand
    assert ((own := Config().upstream("shop-2")).url, own.tools.hide, own.on_demand) == (
        f"{url}?key=2",
        ("a",),
        False,
    )


def test_a_config_with_aliases_needs_no_edit(tmp_path, config_file):
    config_file.write_text("upstreams:\n  other: &shared {guard: true}\n  big: *shared\n")
    Client(tmp_path, "cline", "@cline/core", big=entry(tmp_path, "big", tools(30))).run("--apply")
    assert [Config().upstream(name).level for name in ("big", "other")] == ["brief", "safe"]


def test_a_budget_does_not_rest_on_the_plan_of_another_client(cline, tmp_path):
    roo = Client(tmp_path, "roo-code", "Roo Code", big=cline.servers["big"] | {"autoApprove": []})
    cline.run("--apply", "--budget", "4k")
    assert roo.plan("--apply", "--budget", "1k")["fits"]
    assert steps(cline.plan("--apply", "--budget", "none"))["big"] == "brief"
    assert sum(tool_tokens(roo.listed("big"))) <= 1000


def test_a_list_of_allowed_tools_keeps_a_server_off_on_demand(tmp_path):
    """The client would drop `call_tool`, and with it every tool."""
    shop = entry(tmp_path, "shop", tools(30), includeTools=[tool["name"] for tool in tools(30)])
    gemini = Client(tmp_path, "gemini-cli", "gemini-cli-mcp-client", **{"my/shop": shop})
    plan = gemini.plan("--budget", "900", "--apply")
    assert (steps(plan), plan["fits"], "call_tool" in plan["notes"][0]) == ({"my/shop": "brief"}, False, True)
    assert "tool_details" in gemini.servers["my/shop"]["includeTools"]
    assert 'mcpName = "my/shop", toolName = ["tool_details"]' in plan["rules_to_add"][0]


def test_a_plan_with_no_client_gets_round_no_installed_clients_rules(tmp_path):
    bans = entry(tmp_path, "bans", tools(30), disabledTools=["delete_invoice"])
    approves = entry(tmp_path, "approves", tools(30), autoApprove=["get_invoice"])
    client = Client(tmp_path, "cline", "Cline", bans=bans, approves=approves)
    client.run(command="install")
    assert [len(client.listed(name)) for name in client.servers] == [30, 30]
    assert run("plan", "--budget", "900", "--apply").returncode == 0
    bans, approves = map(Config().upstream, client.servers)
    assert (bans.on_demand, approves.on_demand, approves.tools.pin) == (False, True, ("get_invoice",))


def test_a_damaged_ledger_costs_a_plan_only_what_it_knew_of_use(tmp_path, config_file):
    shop = entry(tmp_path, "shop", tools(60))
    config_file.write_text(json.dumps({"upstreams": {"shop": {"command": [shop["command"], *shop["args"]]}}}))
    ledger_path().parent.mkdir(exist_ok=True)
    ledger_path().write_bytes(b"not a database" * 100)
    plan = json.loads(run("plan", "--format", "json").stdout)
    assert (plan["servers"][0]["step"], "which tools are in use" in plan["notes"][0]) == ("brief", True)


async def test_a_url_is_routed_and_the_need_for_serve_is_stated(tmp_path, upstream, config_file):
    config_file.write_text(text := f"port: {free_port()}\n")
    url = await upstream(tools(30))
    client = Client(tmp_path, "cline", "Cline", web={"type": "streamableHttp", "url": url})
    assert "mcp-trim serve" in await asyncio.to_thread(client.run, "--apply")
    assert (Config().upstream("web").url, Config().upstream("web").level) == (url, "brief")
    await asyncio.to_thread(client.run, command="uninstall")
    assert config_file.read_text() == text


async def test_with_no_client_it_plans_from_the_config_and_the_ledger(cline, upstream, serve, visit, read):
    await asyncio.to_thread(cline.run, command="install")
    await asyncio.to_thread(cline.listed, "mid")
    url = await upstream(tools(40))
    proxy = serve(config=f"upstreams:\n  web: {{url: '{url}'}}\n  gone: {{command: no-such-program}}\n")
    plan = json.loads((await asyncio.to_thread(run, "plan", "--apply", "--format", "json")).stdout)
    rows = {row["name"]: row for row in plan["servers"]}
    assert {name: row["step"] for name, row in rows.items()} == {"web": "brief", "mid": "brief"}
    assert [each["name"] for each in plan["left_alone"]] == ["gone"]
    served = json.loads(await visit(f"{proxy.mcp}/web"))["result"]["tools"]
    assert sum(tool_tokens(served)) == rows["web"]["tokens_planned"]


async def test_a_url_on_the_command_line_of_serve_is_planned_at_the_top_level(upstream, serve, visit, read):
    proxy = serve(await upstream(tools(40)))
    await visit(proxy.mcp)
    await read(f"{proxy.url}/sessions", "Cline")
    assert (await asyncio.to_thread(run, "plan", "--apply")).returncode == 0
    assert b"tool_details" in await visit(proxy.mcp)


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ("", 0, "Name a client"),
        ("--budget lots", 2, "such as 8000"),
        ("--undo --apply", 2, "neither"),
        ("--settings x.json", 2, "Name the client"),
    ],
)
def test_what_it_says_when_it_cannot_plan(arguments, status, expected):
    done = run("plan", *arguments.split())
    assert (done.returncode, expected in (done.stdout + done.stderr).decode()) == (status, True)
