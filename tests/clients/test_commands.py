"""`plan`, `doctor` and `stats` for each kind of client, as users run them."""

import json
import shlex
import sys

import pytest

from harness import LIST, call, compact, run
from install.samples import GIT, less_ids, output_of, report_of
from mcp_trim.clients import CLIENTS
from mcp_trim.config.file import Config
from mcp_trim.install.servers import list_servers
from plan.catalogues import entry, tools


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))  # No client's program is found.
    return entry(tmp_path, "shop", tools(30))


async def planned(file, *options, **more):
    shown = await file.run("plan", "--format", "json", *options, **more)
    return json.JSONDecoder().raw_decode(shown, shown.index("{\n"))[0]


def session(file, says, *requests, version="1"):
    """The replies to a list and to these requests, through the entry as it is written."""
    hello = {
        **LIST,
        "id": 0,
        "method": "initialize",
        "params": {"clientInfo": {"name": says, "version": version}},
    }
    server, lines = file.servers["shop"], b"".join(compact(each) + b"\n" for each in (hello, LIST, *requests))
    words = server["command"] if file.client == "opencode" else [server["command"], *server["args"]]
    replies = run(*words[1:], program=words[:1], stdin=lines).stdout.splitlines()
    return sorted(map(json.loads, replies), key=lambda reply: reply["id"])[1:]


def names(file, says, **options):
    return [tool["name"] for tool in session(file, says, **options)[0]["result"]["tools"]]


def tokens_saved():
    return report_of("stats")["sessions"][0]["tokens_saved"]


@pytest.mark.parametrize("client", ["cursor", "vscode", "claude-desktop", "devin"])
async def test_a_client_with_its_own_search_is_promised_no_saving(settings, shop, client):
    shown = await settings({"shop": shop}, client).run("plan", "--budget", "10")
    assert all(words in shown for words in (" safe ", "nothing to save", "--whole-lists"))


async def test_whole_lists_is_remembered_and_counted_until_it_is_dropped(settings, tmp_path):
    file = settings({"shop": entry(tmp_path, "shop", tools(60))}, "vscode")
    [row] = (await planned(file, "--whole-lists", "--apply"))["servers"]
    assert "tool_details" in names(file, "Visual Studio Code")
    assert tokens_saved() == row["tokens_direct"] - row["tokens_planned"] > 0
    assert (await planned(file, "--apply"))["servers"][0]["step"] == "brief"
    assert "searches its tools" not in await file.run("plan", "--apply") + await file.run("install")
    await file.run("plan", "--no-whole-lists", "--apply")
    assert (len(names(file, "Visual Studio Code")), tokens_saved(), Config().given) == (60, 0, {})


@pytest.mark.parametrize(
    ("program", "top", "step"),
    [
        ("", {}, "brief"),
        ("1.19.5", {}, "brief"),
        ("opencode v2.2.5", {}, "safe"),
        ("", {"agents": {"a": {}}}, "safe"),
    ],
)
@pytest.mark.usefixtures("shop")
async def test_opencodes_version_is_read(settings, tmp_path, program, top, step):
    shop = entry(tmp_path, "shop", tools(80))  # Large enough for `brief` to pay beside its long prompt.
    if program and sys.platform == "win32":
        pytest.skip("its stand-in for opencode is a #! script")
    if program:
        (path := tmp_path / "bin/opencode").parent.mkdir()
        path.write_text(f"#!/bin/sh\necho {program}\n")
        path.chmod(0o755)
    file = settings({}, "opencode")
    local = {"type": "local", "command": [shop["command"], *shop["args"]]}
    file.path.write_text(json.dumps({"mcp": {"shop": local}, **top}))
    assert (await planned(file))["servers"][0]["step"] == step


async def test_a_plan_from_before_the_client_had_a_search_is_pointed_out_and_corrected(settings, shop):
    file = settings({"shop": {"type": "local", "command": [shop["command"], *shop["args"]]}}, "opencode")
    await file.run("plan", "--apply", "--budget", "500")
    assert len(names(file, "opencode", version="1.19.5")) < 30
    assert (len(names(file, "opencode", version="2.2.5")), tokens_saved()) == (30, 0)
    assert "If an earlier plan set that" in await file.run("doctor")
    await file.run("plan", "--apply")
    assert Config().given == {}


async def test_a_plan_with_no_client_promises_nothing_where_only_a_search_uses_the_server(settings, shop):
    file, steps = settings({"shop": shop}, "cursor"), []
    await file.run("install")
    for says in ("cursor-vscode", "Cline"):
        session(file, says)
        steps.append(report_of("plan")["servers"][0]["step"])
    assert steps == ["safe", "brief"]


async def test_unknown_rules_get_the_command_and_the_risk_but_never_on_demand(settings, shop):
    file = settings({"shop": shop}, "other")
    plan = await planned(file, "--budget", "500", "--apply")
    assert (plan["servers"][0]["step"], "can't read" in plan["notes"][0]) == ("brief", True)
    output_of(*shlex.split(plan["notes"][0].partition("Then: mcp-trim ")[2]))
    assert (await planned(file, "--apply"))["servers"][0]["step"] == "on_demand"
    assert "can't read" in await file.run("doctor")
    await file.run("uninstall")
    assert file.servers == {"shop": shop}
    assert "--settings" in await file.run("plan", find=True, status=2)


async def test_another_clients_on_demand_does_not_reach_one_with_unknown_rules(settings, shop):
    cline, other = settings({"shop": shop}), settings({"shop": shop}, "other")
    await cline.run("plan", "--budget", "500", "--apply")
    await other.run("plan", "--apply")
    assert ("call_tool" in names(cline, "Cline"), "call_tool" in names(other, "some-agent")) == (True, False)


async def test_plan_and_doctor_name_the_same_mention(settings, shop):
    file = settings({"shop": shop | {"blocked": ["delete_invoice"]}}, "roo-code")
    plan = await planned(file, "--budget", "500", "--apply")
    place = f"`mcpServers.shop.blocked.0` in {file.path.resolve()}"
    assert (plan["servers"][0]["step"], place in plan["notes"][0]) == ("brief", True)
    output_of("set", "shop", "on_demand=true")
    assert place in await file.run("doctor", status=1)


async def test_windsurf_with_devins_file_has_no_cap_on_tools(settings, shop, tmp_path):
    many = entry(tmp_path, "many", tools(80))
    file = settings({"shop": shop, "many": many}, "windsurf", path=CLIENTS["devin"].user_files()[0])
    plan = await planned(file, "--apply", find=True)
    assert ({row["step"] for row in plan["servers"]}, plan["fits"]) == ({"safe"}, True)
    await file.run("doctor", find=True)


async def test_tools_are_hidden_from_one_client_alone(settings, shop, config_file):
    file = settings({"shop": shop})
    await file.run("install")
    output_of("set", "shop", "tools.only=get_*,list_invoice", "clients.cline.tools.only=*_invoice,*_refund")
    output_of("set", "shop", "clients.cline.tools.hide+=get_refund")
    output_of("set", "clients.cline.tools.hide+=list_*")
    assert (names(file, "Cline"), len(names(file, "Roo Code"))) == (["get_invoice"], 5)
    ran = ["ran {" in str(session(file, says, call("get_refund", 2))[1]) for says in ("Cline", "Roo Code")]
    assert ran == [False, True]

    valid = config_file.read_text()
    config_file.write_text(f"{valid}levle: safe\n")
    assert names(file, "Cline") == ["get_invoice"]
    config_file.write_text(f"{valid.replace('list_*', 'get_*')}levle: safe\n")
    assert "get_invoice" not in str(session(file, "Cline"))


@pytest.mark.parametrize(
    ("client", "place"),
    [
        ("vscode", "project/.mcp.json"),
        ("vscode", ".copilot/mcp-config.json"),
        ("devin", "project/.devin/mcp_config.json"),
        ("devin", ".config/devin/mcp_config.json"),
        ("roo-code", "project/.roo/mcp.json"),
        ("lm-studio", ".lmstudio/mcp.json"),
    ],
)
def test_a_clients_file_is_found(settings, home, client, place):
    if sys.platform == "win32" and place.startswith(".config"):
        place = place.replace(".config", "AppData/Roaming")
    settings({"git": GIT}, "other", path=home / place)
    assert [server.entry.name for server in list_servers(client, None, Config())] == ["git"]


async def test_roo_code_gets_its_own_type_for_a_url(settings, serve, origin):
    file = settings({"docs": {"url": origin}}, "roo-code", serve(), CLIENTS["roo-code"].user_files()[0])
    await file.run("install", find=True)
    assert less_ids(file.servers)["docs"] == {"url": f"{file.proxy}/mcp/docs", "type": "streamable-http"}


def test_a_server_that_gemini_cli_has_switched_off(settings, home):
    settings({"On": GIT, "Off": GIT}, "gemini-cli", path=home / ".gemini/settings.json")
    (home / ".gemini/mcp-server-enablement.json").write_text('{"off": {"enabled": false}}')
    assert [server.entry.disabled for server in list_servers("gemini-cli", None, Config())] == [False, True]


async def test_plan_says_that_the_cline_cli_ignores_its_approvals(settings, shop):
    plan = await planned(settings({"shop": shop | {"autoApprove": []}}), "--apply")
    assert (plan["rules_to_add"], "The CLI ignores it" in plan["notes"][0]) == ([], True)
