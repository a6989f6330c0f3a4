"""`doctor` passes a set-up that works, and names the cause and the fix of each fault."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from aiohttp import web

from harness import LIST, compact, free_port, run
from install.samples import output_of, report_of
from mcp_trim.config.file import Config
from mcp_trim.install import autostart
from mcp_trim.oauth import store
from mcp_trim.upstream.http import HttpLink


def server(*tools, **fields):
    script = str(Path(__file__).with_name("small_server.py"))
    return {"command": sys.executable, "args": [script, *(tools or ["read", "drop"])], **fields}


async def findings(file, verdict="fault", **options):
    """By subject, what `doctor` says with that verdict."""
    status = options.pop("status", int(verdict == "fault"))
    report = json.loads(await file.run("doctor", "--format", "json", status=status, **options))
    said = {}
    for row in report["findings"]:
        if row["verdict"] == verdict:
            said[row["subject"]] = said.get(row["subject"], "") + row["text"]
    return said


def test_servers_that_are_only_in_the_config_are_tried(home, nowhere, config_file):
    works = server()
    upstreams = {
        "db": {"command": [works["command"], *works["args"]]},
        "git": {"command": ["no-such-server"]},
        "far": {"url": f"{nowhere}/mcp"},
        "wrapped": {},
    }
    config_file.write_text(json.dumps({"upstreams": upstreams}))
    done = run("doctor", "--proxy", nowhere, "--format", "json")
    found = {
        row["subject"]: row for row in json.loads(done.stdout)["findings"] if row["subject"] in upstreams
    }
    assert {name: row["verdict"] for name, row in found.items()} == {
        "db": "ok",
        "git": "fault",
        "far": "note",
    }
    assert (done.returncode, "Can't start no-such-server" in found["git"]["text"]) == (1, True)


async def test_only_a_few_of_the_configs_servers_are_tried_at_once(home, nowhere, config_file, mock):
    waiting, most = set(), []

    async def slow(request):
        waiting.add(request.path)
        most.append(len(waiting))
        await asyncio.sleep(0.2)
        waiting.discard(request.path)
        return web.Response(status=429)

    origin = await mock(slow)
    config_file.write_text(json.dumps({"upstreams": {f"s{n}": {"url": f"{origin}/{n}"} for n in range(12)}}))
    await asyncio.to_thread(run, "doctor", "--proxy", nowhere)
    assert (len(most), max(most) <= 8) == (12, True)


async def test_a_set_up_that_works(settings, serve, origin):
    entries = {"db": server(), "docs": {"url": origin}, "off": {"command": "gone", "disabled": True}}
    file = settings(entries, proxy=serve())
    assert "No entry goes through mcp-trim yet" in await file.run("doctor")
    await file.run("install")
    file.servers = {**file.servers, "new": server()}
    shown = await file.run("doctor")
    for line in "db    2 tools through wrap", "docs  1 tool through the proxy", "off   It is disabled":
        assert line in shown
    assert "new   It doesn't go through mcp-trim: run `mcp-trim install cline" in shown
    assert shown.endswith("No fault found.\n")
    with_no_client = await asyncio.to_thread(run, "doctor", "--proxy", file.proxy)
    assert (with_no_client.returncode, b"2 tools through wrap" in with_no_client.stdout) == (0, True)


async def test_commands_that_fail(settings, home):
    crash = "import os; raise KeyError('no ' + os.environ['KEY'])"
    entries = {
        "moved": server(),
        "missing": {"command": "no-such-program", "args": ["hush-hush"]},
        "crashes": {"command": sys.executable, "args": ["-c", crash], "env": {"KEY": "hush-hush"}},
        "lost": server(cwd=str(home / "gone")),
        "script": {"command": sys.executable, "args": [str(home / "gone.py")]},
        "fine": server(),
    }
    file = settings(entries)
    await file.run("install")
    wrapped = file.servers["fine"]
    file.servers = file.servers | {
        "moved": {**file.servers["moved"], "command": str(home / "mcp-trim")},
        "cut": {**wrapped, "args": wrapped["args"][:3]},
        "listed": {**wrapped, "env": ["KEY=hush"]},
    }
    said = await findings(file)
    assert said.keys() == {"moved", "missing", "crashes", "lost", "script", "cut", "listed"}
    assert "no command after `wrap`" in said["cut"]
    assert "gone.py is gone" in said["script"]
    assert "which is gone. Run `mcp-trim install cline" in said["moved"]
    assert "no-such-program can't be found" in said["missing"]
    assert "fails without mcp-trim too" in said["crashes"]
    assert "Correct its `cwd`" in said["lost"]
    assert "hush" not in str(said)


async def test_a_variable_in_place_of_the_program_is_not_shown(settings):
    file = settings({"db": {"command": "API_KEY=hush/hush", "args": ["node", "server.js"]}})
    shown = await file.run("install") + await file.run("doctor", status=1)
    assert "Its program API_KEY can't be found" in shown
    assert "hush" not in shown


async def test_a_server_that_hangs_is_given_up(settings):
    file = settings({"db": {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}})
    await file.run("install")
    assert "--timeout" in await file.run("doctor", "--timeout", "0.5", status=1)


async def test_routes_that_fail(settings, serve, origin, mock, config_file):
    down = False

    async def answer(_request):
        return web.Response(status=503) if down else web.json_response({"jsonrpc": "2.0", "result": {}})

    proxy = serve()
    entries = {name: {"url": f"{origin}/{name}"} for name in ("untyped", "deleted", "typed")}
    file = settings({**entries, "down": {"url": await mock(answer)}}, proxy=proxy)
    await file.run("install")
    down, routed = True, file.servers
    del routed["untyped"]["type"]
    routed["deleted"]["url"] = f"{proxy.mcp}/deleted/00000000"
    routed["typed"]["type"] = "http"
    file.servers = routed
    said = await findings(file)
    assert '"type": "streamableHttp"' in said["untyped"]
    assert "has no upstream deleted" in said["deleted"]
    assert "drop every server" in said["typed"]
    assert "HTTP 503" in said["down"]

    proxy.kill()
    said = await findings(file)
    assert "`mcp-trim serve`" in said["proxy"]
    assert f"No proxy answers at {proxy.url}" in said["down"]


async def test_an_entry_that_lacks_the_token(settings, serve, origin):
    token = {"MCP_TRIM_TOKEN": "open-sesame"}
    file = settings({"docs": {"url": origin}}, "cursor", serve("--host", "0.0.0.0", env=token))
    await file.run("install", env=token)
    await file.run("doctor")
    file.servers = {"docs": {"url": file.servers["docs"]["url"]}}
    assert "lacks the current token" in (await findings(file, env=token))["docs"]


async def test_a_refused_config_and_the_server_that_it_stops(settings, config_file):
    config_file.write_text("level: safe\n")
    file = settings({"db": server(), "git": server()})
    await file.run("install")
    await file.run("doctor")
    config_file.write_text("upstreams:\n  db:\n    tools: {hid: [drop]}\n")
    said = await findings(file)
    assert said.keys() == {"config", "db"}
    assert "did you mean hide" in said["config"]
    assert "Defaults: no " in await file.run("doctor", "--config", config_file.with_name("other"), status=1)


async def test_settings_that_match_nothing(settings, config_file):
    file, other = settings({"github": server()}), settings({"notes": server()}, "cursor")
    await file.run("install")
    await other.run("install")
    config_file.write_text(
        "upstreams: {githb: {tools: {hide: [drop]}}, notes: {guard: true}, github: {tools: {hide: [dorp]}}}"
    )
    said = await findings(file)
    assert "upstreams.githb apply to no server. Did you mean github?" in said["config"]
    assert "notes" not in said["config"]
    assert "tools.hide: dorp" in (await findings(file, "note", status=1))["github"]


async def test_settings_under_a_name_that_the_entry_has_lost(settings, config_file):
    config_file.write_text("upstreams: {db: {tools: {hide: [drop]}}}")
    file = settings({"db": server()})
    await file.run("install")
    entry = file.servers["db"]
    run(*entry["args"], stdin=compact(LIST) + b"\n")
    assert report_of("stats")["sessions"][0]["upstream"] == "db"
    entry["args"][2] = "db1"
    file.servers = {"db": entry}
    assert "upstreams.db apply to no server" in (await findings(file))["config"]


async def test_a_ban_that_on_demand_gets_round(settings, config_file):
    file = settings({"db": server(disabledTools=["drop"])}, "windsurf")
    await file.run("install")
    config_file.write_text("on_demand: true\n")
    assert "`mcp-trim set db tools.hide+=drop`" in (await findings(file))["db"]
    output_of("set", "db", "tools.hide+=drop")
    await file.run("doctor")


async def test_a_list_that_blocks_our_tools(settings, config_file):
    config_file.write_text("level: brief\n")
    file = settings({"db": server(includeTools=["read"], trust=True)}, "gemini-cli")
    await file.run("install")
    assert "blocks our tool_details" in (await findings(file))["db"]
    file.servers = {"db": {**file.servers["db"], "includeTools": ["read", "tool_details"]}}
    await file.run("doctor")


async def test_settings_that_harm_a_clients_own_search(settings, config_file):
    file = settings({"db": server()}, "claude-code")
    await file.run("install")
    output_of("set", "on_demand=true")
    assert "If an earlier plan set that" in await file.run("doctor")
    config_file.write_text("clients: {claude-code: {on_demand: true}}\n")
    assert "clients.claude-code.on_demand=false" in (await findings(file))["db"]


@pytest.mark.parametrize("config", ["", "on_demand: true\nclients: {windsurf: {on_demand: false}}"])
async def test_more_tools_than_the_client_takes(settings, config_file, config):
    config_file.write_text(config)
    file = settings({"db": server(*(f"tool_{n}" for n in range(101)))}, "windsurf")
    await file.run("install")
    assert "takes 100 of its 101 tools" in (await findings(file))["file"]


async def test_a_projects_commands_run_only_if_its_file_is_named(settings, home):
    touch = {"command": sys.executable, "args": ["-c", "open('ran', 'w')"]}
    file = settings({"db": touch}, "cursor", path=home / "project/.cursor/mcp.json")
    await file.run("install", find=True)
    assert "--settings" in (await findings(file, "note", find=True))["db"]
    assert not (home / "project/ran").exists()
    await file.run("doctor", status=1)
    assert (home / "project/ran").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the other systems' folders are not under HOME")
async def test_autostart_logins_the_ledger_and_the_files(settings, config_file, tmp_path, nowhere):
    config_file.write_text(f"port: {free_port()}\nupstreams: {{notes: {{url: '{nowhere}'}}}}")
    file = settings({})
    file.path.write_text("{]")
    (unit := autostart.for_this_system().path).parent.mkdir(parents=True)
    unit.write_text("ExecStart=/gone/mcp-trim serve")
    store.write(
        HttpLink("notes", Config().remote("notes"), None).login_file,
        store.Login.model_validate(
            {"resource": nowhere, "issuer": nowhere, "token_endpoint": nowhere, "client": {"id": "test"}}
            | {"tokens": {"access": "old", "issued_at": 0, "expires_at": 1}}
        ),
    )
    (tmp_path / "data/ledger.sqlite3").write_bytes(b"not a database" * 100)
    (tmp_path / "config.yaml.state.json").write_text("[")
    said = await findings(file)
    assert "`mcp-trim autostart on`" in said["autostart"]
    assert "`mcp-trim login notes`" in said["logins"]
    assert "is damaged" in said["ledger"]
    assert "is damaged" in said["installs"]
    assert "not valid JSON" in said["file"]
