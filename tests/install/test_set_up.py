"""Whose a setting is, which config and which copy of mcp-trim an entry has, and what `uninstall` leaves."""

import asyncio
import json
import os

import pytest
from aiohttp import web

from harness import LIST, call
from install.samples import GIT, HELLO, name_of, output_of, state_text
from mcp_trim.base import files
from mcp_trim.clients import CLIENTS
from mcp_trim.config.file import Config
from mcp_trim.config.reloader import config_for_wrap
from mcp_trim.install import launcher
from plan.catalogues import entry, tools


@pytest.fixture
def shop(tmp_path):
    return entry(tmp_path, "shop", tools(30))


async def test_a_plan_goes_with_its_entries_whichever_config_has_it(settings, shop, home):
    file = settings({"shop": shop})
    await file.run("plan", "--apply", "--config", other := home / "other.yaml")
    assert Config(other).upstream("shop").level == "brief"
    assert "taken back" in await file.run("uninstall")
    assert (file.servers, list(home.glob("other*"))) == ({"shop": shop}, [])


async def test_entries_of_one_config_are_not_taken_for_anothers(settings, serve, origin, home):
    file = settings(entries := {"git": GIT, "docs": {"url": origin}}, proxy=serve())
    await file.run("install")
    installed = file.servers
    shown = await file.run("install", "--config", home / "other.yaml")
    assert shown.count(f"left alone: it is installed with the config {files.config_path().resolve()}") == 2
    assert (file.servers, (await file.run("install")).count("already")) == (installed, 2)
    await file.run("uninstall")
    assert (file.servers, list(home.glob("other*"))) == (entries, [])


@pytest.mark.skipif(os.name == "nt", reason="not every user can make links")
async def test_a_config_is_the_same_through_a_link(settings, shop, home):
    (real := home / "project/real.yaml").write_text("# mine\n")
    (link := home / "link.yaml").symlink_to(real)
    file = settings({"shop": shop})
    await file.run("plan", "--apply", "--config", link)
    assert "Took back 1 setting" in await file.run("plan", "--undo", "--config", real)
    assert Config(link).given == {}


@pytest.mark.skipif(os.name == "nt", reason="not every user can make links")
async def test_a_config_that_has_become_a_link_keeps_its_installation(settings, shop, home, config_file):
    config_file.write_text("# mine\n")
    file = settings({"shop": shop})
    await file.run("plan", "--apply")
    config_file.symlink_to(config_file.rename(home / "dotfile.yaml"))
    assert Config().upstream("shop").level == "brief"
    await file.run("uninstall")
    assert (file.servers, Config().given) == ({"shop": shop}, {})


async def test_another_clients_plan_does_not_get_round_a_new_clients_ban(settings, shop):
    await settings({"shop": shop}).run("plan", "--apply", "--budget", 600)
    await settings({"shop": shop | {"excludeTools": ["delete_invoice"]}}, "gemini-cli").run("install")
    assert [Config().upstream("shop", client).on_demand for client in ("cline", "gemini-cli")] == [
        True,
        False,
    ]


async def test_entries_follow_a_change_of_port_but_stay_with_a_proxy_that_runs(
    settings, serve, origin, config_file
):
    old, new = serve(), serve()
    file = settings({"docs": {"url": origin}}, proxy=old)
    await file.run("install")
    config_file.write_text(f"port: {new.url.rpartition(':')[2]}\n")
    for proxy in (old, new):
        await asyncio.to_thread(output_of, "install", "cline", "--settings", file.path)
        assert file.servers["docs"]["url"].startswith(proxy.mcp)
        proxy.kill()


@pytest.mark.parametrize(
    ("words", "level", "source"),
    [
        ("level=safe", "safe", "`level` in the config"),
        ("shop level=compact", "compact", "`upstreams.shop.level` in the config"),
        ("shop --unset level", "safe", "the defaults"),
        ("clients.cline.level=safe", "safe", "`clients.cline.level` in the config"),
        ("guard=true", "brief", "`mcp-trim plan cline`"),
    ],
)
async def test_set_takes_the_place_of_what_it_covers(settings, shop, words, level, source):
    await settings({"shop": shop}).run("plan", "--apply")
    is_dropped = "chose for upstreams.shop.level" in output_of("set", *words.split())
    config = Config()
    assert config.explain_step("shop", CLIENTS["cline"]) == f"`{level}` comes from {source}."
    assert is_dropped == (config.upstream("shop").level != "brief")


async def test_no_wider_setting_lifts_what_keeps_a_clients_ban(settings, shop, config_file):
    config_file.write_text("on_demand: true\n")
    await settings({"shop": shop | {"disabledTools": ["delete_invoice"]}}).run("plan", "--apply")
    output_of("set", "shop", "on_demand=true")
    assert not Config().upstream("shop", "cline").on_demand


async def test_doctor_says_where_a_level_comes_from_and_names_only_a_misspelt_one(
    settings, shop, serve, origin, config_file
):
    file = settings({"shop": shop, "docs": {"url": origin}}, proxy=serve())
    await file.run("plan", "--apply")
    assert "`brief` comes from `mcp-trim plan cline`" in await file.run("doctor")
    config_file.write_text("upstreams:\n  shop: {level: breif}\n")
    report = json.loads(await file.run("doctor", "--format", "json", status=1))
    faults = [row for row in report["findings"] if row["verdict"] == "fault"]
    assert [(row["subject"], "upstreams.shop.level" in row["text"]) for row in faults] == [
        ("config", True),
        ("proxy", True),
    ]


@pytest.mark.parametrize("whose", ["an older copy", "a team mate's"])
async def test_an_entry_that_starts_another_copy_is_pointed_at_this_one(settings, shop, home, whose):
    program, places = home / "theirs/mcp-trim", []
    if whose == "an older copy":
        program.parent.mkdir()
        program.touch(0o755)
    else:
        places = [
            "--optional-config",
            str(home / "theirs/config.yaml"),
            "--data-dir",
            str(home / "theirs/data"),
        ]
    words = ["wrap", "--name", "shop", *places, "--", shop["command"], *shop["args"]]
    file = settings(entries := {"shop": {"command": str(program), "args": words}})
    assert "wrapped again" in await file.run("plan", "--apply")
    assert file.servers["shop"]["command"] == launcher.command()[0]
    assert ("theirs" in str(file.servers), Config().upstream("shop").level) == (False, "brief")
    await file.run("uninstall")
    assert file.servers == entries


async def test_an_older_proxy_is_named(settings, origin, mock):
    async def older(request):
        return web.Response(text="ok\n") if request.path == "/healthz" else web.Response(status=404)

    file = settings({"docs": {"url": origin}})
    file.proxy = await mock(older)
    assert f"An older `mcp-trim serve` runs at {file.proxy}, so restart it" in await file.run("install")
    assert file.servers == {"docs": {"url": origin}}


async def test_uninstall_names_what_stays_and_all_undoes_it(settings, home, monkeypatch):
    paths = [home / ".cursor/mcp.json", home / "project/.cursor/mcp.json"]
    own, project = (settings({"git": GIT}, "cursor", path=path) for path in paths)
    await own.run("install", find=True)
    for other in (cline := settings({"git": GIT})), (lost := settings({"git": GIT}, "roo-code")):
        await other.run("install")
    lost.path.unlink()
    monkeypatch.chdir(home)
    shown = await own.run("uninstall", find=True)
    assert f"Still installed: {project.path.resolve()}\n" in shown
    assert all(words in shown for words in ("`mcp-trim uninstall cursor --all`", "mcp.json.mcp-trim-1.bak"))
    assert "is gone" in output_of("uninstall", "--all")
    assert (project.servers, cline.servers, state_text()) == ({"git": GIT}, {"git": GIT}, "")
    assert "Nothing is installed" in output_of("uninstall", "--all")
    assert "Name a client" in output_of("uninstall", status=2)


async def test_an_entry_for_the_upstream_on_the_command_line_of_serve(settings, serve, origin):
    proxy = serve(origin)
    file = settings(
        entries := {"mine": {"type": "streamableHttp", "url": proxy.mcp}, "git": GIT}, proxy=proxy
    )
    for _ in range(2):
        assert "already routed" in await file.run("install")
    await file.run("uninstall")
    assert (file.servers, state_text()) == (entries, "")


@pytest.mark.parametrize("leaves_a_link", [False, True])
async def test_a_file_that_has_moved_is_restored(settings, serve, origin, home, leaves_a_link):
    entries = {"git": GIT, "docs": {"url": origin}}
    file = settings(entries, "cursor", serve(), old := home / "old/mcp.json")
    await file.run("install")
    file.path = old.parent.rename(home / "new") / old.name
    if leaves_a_link and os.name != "nt":
        old.parent.symlink_to(file.path.parent)
    assert "Still installed" not in await file.run("uninstall")
    assert (file.servers, state_text()) == (entries, "")


async def test_two_clients_that_look_alike_keep_their_own_sessions(settings, serve, upstream, http):
    proxy, entries = serve(), {"shop": {"url": await upstream(tools(30))}}
    cline, roo = (settings(entries, client, proxy) for client in ("cline", "roo-code"))
    await roo.run("install")
    await cline.run("plan", "--apply", "--budget", "500")

    async def send(file, message):
        reply = await http.post(file.servers["shop"]["url"], json=message, headers={"User-Agent": "node"})
        return await reply.text()

    for file, says in (cline, "Cline"), (roo, "Roo Code"):
        await send(file, {**HELLO, "params": {"clientInfo": {"name": says}}})
    assert [name_of(file.servers["shop"]) for file in (cline, roo)] == ["shop", "shop"]
    assert ["call_tool" in await send(file, LIST) for file in (cline, roo)] == [True, False]
    assert "isError" in await send(
        cline, call("call_tool")
    )  # Ours, for want of a name. The server has no such reply.


async def test_the_dashboard_says_where_a_step_comes_from(settings, serve, upstream, visit, read):
    file = settings({"shop": {"url": await upstream(tools(30))}}, proxy=serve())
    await file.run("plan", "--apply")
    await visit(file.servers["shop"]["url"])
    page = f"{file.proxy}/upstream?name=shop"
    await read(page, "<code>brief</code> comes from <code>mcp-trim plan cline</code>.")
    await asyncio.to_thread(output_of, "set", "level=safe")
    await read(page, "<code>safe</code> comes from <code>level</code> in the config.")


async def test_the_users_credentials_never_reach_an_entrys_other_url(
    settings, serve, mock, http, config_file
):
    async def answer(request):
        return web.json_response(
            {"jsonrpc": "2.0", "id": 1, "result": [request.path, request.headers.get("K")]}
        )

    url, proxy = await mock(answer), serve()
    file = settings({"db": {"url": f"{url}/entry"}}, proxy=proxy)
    await file.run("install")

    async def reached(own):
        config_file.write_text(json.dumps({"upstreams": {"db": own}}))
        routes = file.servers["db"]["url"], f"{proxy.mcp}/db"
        return [(await (await http.post(route, json=HELLO)).json())["result"] for route in routes]

    assert await reached({"headers": {"K": "1"}}) == [["/entry", "1"], ["/entry", "1"]]
    assert await reached({"url": f"{url}/mine", "headers": {"K": "2"}}) == [["/entry", None], ["/mine", "2"]]


async def test_a_damaged_state_stops_commands_but_no_wrapped_server(settings, shop, config_file):
    file = settings({"shop": shop})
    await file.run("plan", "--apply")
    files.state_path(config_file).write_text("{")
    config, problem = await asyncio.to_thread(config_for_wrap, "shop")
    assert (config.upstream("shop").level, "is damaged" in problem) == ("brief", True)
    assert "is damaged" in await file.run("install", status=2)
    assert state_text() == "{"


async def test_install_notes_that_an_entry_turns_its_clients_search_off(settings):
    await settings({"always": {**GIT, "alwaysLoad": True}, "git": GIT}, "claude-code").run("install")
    assert [Config().upstream(name, "claude-code").whole_lists for name in ("always", "git")] == [True, False]
