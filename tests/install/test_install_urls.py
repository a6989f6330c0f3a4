"""`install` and `uninstall` on URL entries, with a running proxy."""

import asyncio
import json
import os

import pytest
from aiohttp import web

from harness import LIST, SDK_SERVER, free_port, list_reply, run
from install.samples import HELLO, less_ids, log_in, name_of
from mcp_trim.config.file import Config
from mcp_trim.upstream.http import HttpLink


def upstreams(config_file):
    return {name: own.url for name, own in Config(config_file).settings.upstreams.items()}


async def reached(http, url):
    async with http.post(url, json=HELLO) as reply:
        return (await reply.json())["result"]["serverInfo"]["name"]


async def test_there_and_back(settings, serve, origin, config_file, tmp_path, http):
    config = "# mine\nlevel: safe  # for now\n"
    proxy = serve(config=config)
    keyed = {
        "url": f"{origin}/keyed?key=hush",
        "headers": {"X-Key": "${env:KEY}", "X-Other": "secret"},
        "timeout": 9,
    }
    file = settings(
        {"docs": keyed, "cli": {"transport": {"type": "streamableHttp", "url": origin}}}, proxy=proxy
    )
    before, env = file.path.read_bytes(), {"KEY": "sesame"}
    assert "docs  routed" in await file.run("install", "--dry-run", env=env)
    assert (file.path.read_bytes(), config_file.read_text()) == (before, config)

    shown = await file.run("install", env=env)
    assert less_ids(file.servers) == {
        "docs": {**keyed, "url": f"{proxy.mcp}/docs", "type": "streamableHttp"},
        "cli": {"transport": {"type": "streamableHttp", "url": f"{proxy.mcp}/cli"}},
    }
    async with http.post(file.servers["docs"]["url"], json=LIST, headers={"X-Key": "sesame"}) as reply:
        assert await reply.read() == list_reply(filler=False)
    assert upstreams(config_file) == {"docs": keyed["url"], "cli": origin}
    assert "mcp-trim autostart on" in shown
    assert config_file.read_text() == config
    ours = [tmp_path / "config.yaml.state.json"]
    for secret in ("sesame", "secret"):
        assert secret not in shown + "".join(path.read_text() for path in ours)
    assert "hush" not in shown
    assert os.name == "nt" or [path.stat().st_mode & 0o777 for path in ours] == [0o600]

    state = [path.read_bytes() for path in (file.path, *ours)]
    assert "already routed" in await file.run("install", env=env)
    assert [path.read_bytes() for path in (file.path, *ours)] == state

    assert "hush" not in await file.run("uninstall")
    assert (file.path.read_bytes(), config_file.read_text(), ours[0].exists()) == (before, config, False)


async def test_each_url_has_its_own_upstream_until_its_last_user_leaves(
    settings, serve, origin, config_file, http
):
    proxy = serve(config=f"upstreams:\n  github:\n    url: {origin}/mine\n")
    cline = settings({"github": {"url": f"{origin}/work"}, "docs": {"url": f"{origin}/docs"}}, proxy=proxy)
    windsurf = settings(
        {"github": {"serverUrl": f"{origin}/home"}, "wiki": {"serverUrl": f"{origin}/docs"}},
        "windsurf",
        proxy,
    )
    await cline.run("install")
    await windsurf.run("install")
    assert less_ids(windsurf.servers) == {
        "github": {"serverUrl": f"{proxy.mcp}/github-3"},
        "wiki": {"serverUrl": f"{proxy.mcp}/docs"},
    }
    routes = [f"{proxy.mcp}/github", cline.servers["github"]["url"], windsurf.servers["github"]["serverUrl"]]
    assert [await reached(http, route) for route in routes] == ["/mine", "/work", "/home"]
    assert json.loads(run("stats", "--format", "json").stdout)["sessions"] == []
    await cline.run("uninstall")
    assert set(upstreams(config_file)) == {"github", "github-3", "docs"}
    await windsurf.run("uninstall")
    assert set(upstreams(config_file)) == {"github"}


async def test_an_upstream_with_its_own_key_is_not_shared(settings, serve, origin):
    proxy = serve(config=f"upstreams: {{a: {{url: '{origin}', headers: {{x-key: other}}}}}}")
    file = settings({"a": {"url": origin, "headers": {"X-Key": "mine"}}}, proxy=proxy)
    await file.run("install")
    assert name_of(file.servers["a"]) == "a-2"


async def test_the_type_is_what_the_real_server_speaks(settings, serve, server, config_file):
    old, new = server([*SDK_SERVER, "sse", "{port}"]), server([*SDK_SERVER, "streamable-http", "{port}"])
    proxy = serve()
    entries = {"old": {"url": f"{old.url}/sse"}, "new": {"type": "sse", "url": f"{new.url}/mcp"}}
    for client, types in ("cline", ["sse", "streamableHttp"]), ("vscode", ["sse", "http"]):
        file = settings(entries, client, proxy)
        await file.run("install")
        assert [entry["type"] for entry in file.servers.values()] == types
    assert [own.speaks_sse for own in Config(config_file).settings.upstreams.values()] == [True, False]


async def test_a_real_server_that_gets_only_2026_07_28_is_routed(settings, serve, server, mock, http):
    url = server([*SDK_SERVER, "streamable-http", "{port}"]).url + "/mcp"

    async def handle(request):
        if request.headers.get("MCP-Protocol-Version") != "2026-07-28":
            raise web.HTTPBadRequest
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        async with http.post(url, data=await request.read(), headers=headers) as real:
            return web.Response(body=await real.read(), status=real.status, content_type=real.content_type)

    file = settings({"new": {"url": await mock(handle)}}, proxy=serve())
    assert "new  routed" in await file.run("install")


async def test_what_cannot_be_routed_is_left_with_the_reason(
    settings, serve, origin, mock, nowhere, config_file
):
    async def page(_request):
        return web.Response(text="<html>")

    reasons = {
        "holds a variable": {"url": "https://${env:HOST}/mcp"},
        "not an http": {"url": "unix:///hush.sock"},
        "refused the connection": {"url": f"{nowhere}/hush"},
        "did not answer as an MCP server": {"url": await mock(page)},
        "HTTP 401": {"url": f"{origin}/keyed", "headers": {"X-Key": "hush"}},
        "was not filled in": {"url": f"{origin}/keyed", "headers": {"X-Key": "${input:key}"}},
        "HTTP doesn't allow": {"url": origin, "headers": {"X-Key": "hush\nhush"}},
        "disabled": {"url": origin, "disabled": True},
        "would refuse its `Origin`": {"url": origin, "headers": {"Origin": "https://app.example"}},
    }
    file = settings(
        {f"e{n}": entry for n, entry in enumerate(reasons.values())}, proxy=serve(config="# mine\n")
    )
    before = file.path.read_bytes()
    shown = await file.run("install")
    for line, reason in zip(shown.splitlines()[1:], reasons, strict=False):
        assert "left alone" in line
        assert reason in line
    assert "hush" not in shown
    assert (file.path.read_bytes(), config_file.read_text()) == (before, "# mine\n")


async def test_with_no_proxy_only_commands_change(settings, origin, config_file):
    file = settings({"docs": {"url": origin}, "git": {"command": "git-server"}})
    shown = await file.run("install")
    assert f"no proxy answers at {file.proxy}" in shown
    assert f"`mcp-trim install cline --settings {file.path} --proxy {file.proxy}`" in shown
    assert file.servers["docs"] == {"url": origin}
    assert file.servers["git"]["args"][0] == "wrap"
    assert not config_file.exists()


async def test_a_proxy_with_another_config_is_not_trusted(settings, serve, origin, tmp_path, config_file):
    (tmp_path / "other.yaml").write_text(f"upstreams: {{docs: {{url: '{origin}/other'}}}}")
    config_file.write_text(f"upstreams: {{docs: {{url: '{origin}/docs'}}}}")
    file = settings({"docs": {"url": f"{origin}/docs"}}, proxy=serve("--config", tmp_path / "other.yaml"))
    assert "did not take up a change" in await file.run("install")
    assert file.servers == {"docs": {"url": f"{origin}/docs"}}
    assert upstreams(config_file) == {"docs": f"{origin}/docs"}


async def test_a_proxy_that_needs_its_token(settings, serve, origin, http):
    token = {"MCP_TRIM_TOKEN": "open-sesame"}
    file = settings({"docs": {"url": origin}}, "cursor", serve("--host", "0.0.0.0", env=token))
    assert "needs its token" in await file.run("install")
    assert "open-sesame" not in await file.run("install", env=token)
    async with http.post(**file.servers["docs"], json=LIST) as reply:
        assert await reply.read() == list_reply(filler=False)
    await file.run("uninstall")
    assert file.servers == {"docs": {"url": origin}}


async def test_uninstall_keeps_edited_urls_and_settings(settings, serve, origin, config_file):
    names = ["elsewhere", "moved", "tuned"]
    file = settings({name: {"url": f"{origin}/{name}"} for name in names}, "cursor", serve())
    await file.run("install")
    elsewhere, moved = {"url": "https://new.example/mcp"}, file.servers["moved"]["url"]
    moved = {"url": moved.replace("127.0.0.1", "box.example")}
    file.servers = {"elsewhere": elsewhere, "moved": moved, "renamed": {**file.servers["tuned"], "note": 1}}
    config_file.write_text(config := "upstreams: {tuned: {level: compact}}")
    await file.run("uninstall")
    restored = {"moved": {"url": f"{origin}/moved"}, "renamed": {"url": f"{origin}/tuned", "note": 1}}
    assert file.servers == {"elsewhere": elsewhere, **restored}
    assert (config_file.read_text(), upstreams(config_file)) == (config, {"tuned": ""})


async def test_an_entry_that_the_client_copied_to_its_other_file_is_restored(settings, serve, origin, home):
    old = settings({"docs": {"url": origin}}, "cursor", serve(), home / "project/.cursor/mcp.json")
    await old.run("install", find=True)
    new = settings(old.servers, "cursor", path=home / ".cursor/mcp.json")
    assert new.servers != {"docs": {"url": origin}}
    await old.run("uninstall", find=True)
    assert new.servers == old.servers == {"docs": {"url": origin}}


@pytest.mark.parametrize("steps", [("install", "uninstall"), ("uninstall",)])
@pytest.mark.parametrize("how", ["installed", "copied", "by its name"])
async def test_a_route_stays_for_an_entry_of_another_client(
    settings, serve, origin, config_file, http, home, how, steps
):
    proxy = serve()
    cline = settings({"docs": {"url": f"{origin}/old"}}, proxy=proxy)
    await cline.run("install")
    copied = less_ids(cline.servers) if how == "by its name" else cline.servers
    cursor = settings(copied, "cursor", proxy, None if how == "installed" else home / ".cursor/mcp.json")
    if how == "installed":
        await cursor.run("install")
        assert (name_of(cursor.servers["docs"]), cursor.servers["docs"]["url"] in str(copied)) == (
            "docs",
            False,
        )
    cline.servers = {"docs": {"url": f"{origin}/new"}}
    for file, command in [*((cline, step) for step in steps), (cursor, "uninstall")]:
        await file.run(command)
        assert await reached(http, cursor.servers["docs"]["url"]) == "/old"
    assert (cursor.servers == copied) == (how == "by its name")
    cursor.servers = {}
    await cursor.run("uninstall")
    assert upstreams(config_file) == {}


async def test_a_projects_file_gets_no_secret_from_the_shell(settings, serve, mock, home):
    seen = []

    async def note(request):
        seen.append(request.headers.get("X-Key"))
        raise web.HTTPForbidden

    entry = {"url": await mock(note), "headers": {"X-Key": "${KEY}"}}
    file = settings({"docs": entry}, "claude-code", serve(), home / "project/.mcp.json")
    assert "pass the file with --settings" in await file.run("install", env={"KEY": "hush"}, find=True)
    assert set(seen) == {"${KEY}"}


@pytest.fixture
async def guarded(mock):
    """Wants OAuth at /mcp at once, and at /lazy only when a tool is called."""

    async def answer(request):
        origin = str(request.url.origin())
        if request.path.startswith("/.well-known/oauth-protected-resource"):
            return web.json_response({"resource": origin, "authorization_servers": [origin]})
        if request.path == "/lazy" or request.headers.get("Authorization") == "Bearer ours":
            return web.json_response({"jsonrpc": "2.0", "id": 1, "result": {"serverInfo": {"name": "in"}}})
        challenge = f'Bearer resource_metadata="{origin}/.well-known/oauth-protected-resource"'
        return web.Response(status=401, headers={"WWW-Authenticate": challenge})

    return await mock(answer)


async def test_a_server_that_needs_sign_in_is_routed_after_login(settings, serve, guarded, http, config_file):
    entry = {
        "type": "streamableHttp",
        "url": f"{guarded}/mcp",
        "oauth": {"tokens": {"access_token": "clines"}},
    }
    file = settings({"work": entry, "home": entry}, proxy=serve())
    before = file.path.read_bytes()
    shown = await file.run("install")
    assert "`mcp-trim login work`" in shown
    assert "`mcp-trim login home`" in shown
    assert file.path.read_bytes() == before

    log_in("work", guarded)
    await file.run("install")
    assert await reached(http, file.servers["work"]["url"]) == "in"
    assert "oauth" not in file.servers["work"]
    assert file.servers["home"] == entry
    await file.run("uninstall")
    assert file.path.read_bytes() == before
    assert upstreams(config_file) == {}


@pytest.mark.parametrize(("client", "extra"), [("cursor", {}), ("cline", {"oauth": {"tokens": {"a": "b"}}})])
async def test_a_server_that_asks_for_sign_in_later_is_left_too(settings, serve, guarded, client, extra):
    file = settings({"lazy": {"url": f"{guarded}/lazy", **extra}}, client, serve())
    assert "`mcp-trim login lazy`" in await file.run("install")
    assert file.servers["lazy"]["url"] == f"{guarded}/lazy"


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
async def test_install_may_come_before_serve(settings, serve, origin, config_file, http, host):
    port = free_port()
    config_file.write_text(f"host: {host}\nport: {port}\n")
    from_a_page = {"url": origin, "headers": {"Origin": "https://app.example"}}
    file = settings({"docs": {"url": f"{origin}/docs"}, "page": from_a_page})
    done = await asyncio.to_thread(run, "install", "cline", "--settings", file.path)
    assert b"1. Start the proxy" in done.stdout
    assert file.servers["page"] == from_a_page
    serve("--port", port)
    docs = file.servers["docs"]
    async with http.post(docs["url"], json=LIST, headers=docs.get("headers")) as reply:
        assert await reply.read() == list_reply(filler=False)


async def test_no_entry_is_pointed_at_a_port_that_another_program_has(settings, origin, config_file):
    config_file.write_text(f"port: {origin.rpartition(':')[2]}\n")
    file = settings({"docs": {"url": f"{origin}/docs"}})
    done = await asyncio.to_thread(run, "install", "cline", "--settings", file.path)
    assert b"no proxy answers" in done.stdout
    assert file.servers == {"docs": {"url": f"{origin}/docs"}}


async def test_entries_follow_the_proxy_to_another_address(settings, serve, origin):
    file = settings({"docs": {"url": origin}}, "cursor", serve())
    await file.run("install")
    file.proxy = serve().url
    await file.run("install")
    assert less_ids(file.servers) == {"docs": {"url": f"{file.proxy}/mcp/docs"}}
    await file.run("uninstall")
    assert file.servers == {"docs": {"url": origin}}


async def test_an_entry_that_cannot_follow_the_proxy_can_still_be_restored(settings, serve, guarded):
    entries = {"work": {"url": f"{guarded}/mcp"}}
    file = settings(entries, "cursor", serve())
    await file.run("install")
    log_in("work", guarded)
    await file.run("install")
    routed, file.proxy = file.servers, serve().url
    HttpLink("work", Config().remote("work"), None).login_file.unlink()
    assert "not through the proxy" in await file.run("install")
    assert file.servers == routed != entries
    await file.run("uninstall")
    assert file.servers == entries


async def test_the_next_steps_name_the_same_config(settings, guarded, home):
    (other := home / "other.yaml").write_text(f"port: {free_port()}\n")
    file = settings({"work": {"url": f"{guarded}/mcp"}, "open": {"url": f"{guarded}/lazy"}})
    done = await asyncio.to_thread(run, "install", "cline", "--settings", file.path, "--config", other)
    again = f"cline --settings {file.path}"
    for words in "serve", "autostart on", "login work", f"install {again}", f"doctor {again}":
        assert f"`mcp-trim {words} --config {other}`" in done.stdout.decode()
    assert run("autostart", "--config", other).returncode == 0
