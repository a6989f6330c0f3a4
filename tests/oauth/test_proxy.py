"""Calls through a running proxy, before and after a login."""

import asyncio
import errno
import json
import re
import sys

import pytest
from aiohttp import web
from multidict import CIMultiDict

from harness import LIST, call, list_reply, run, wait_for
from mcp_trim.base import files
from mcp_trim.net import bodies
from mcp_trim.net.link import UpstreamError
from mcp_trim.oauth.login_files import LoginNeededError

LOGIN = "Run `mcp-trim login notes`."


@pytest.fixture
def ask(http):
    """`await ask(proxy)` gives "ok" or the error's text, and checks that it starts no client's sign-in."""

    async def send(proxy):
        async with http.post(f"{proxy.mcp}/notes", json=LIST) as reply:
            assert reply.status in (200, 502)
            assert "WWW-Authenticate" not in reply.headers
            message = await reply.json()
        assert message["id"] == LIST["id"]
        return "ok" if "result" in message else message["error"]["message"]

    return send


async def test_from_no_login_to_a_revoked_one_with_no_restart(hosted, serve, sign_in, ask, http, store, read):
    proxy = serve()

    async def pages():
        return "".join([await (await http.get(proxy.url + path)).text() for path in ("/", "/metrics")])

    assert (await ask(proxy)).endswith(f"needs you to sign in. {LOGIN}")
    await read(proxy.url, "Last tried")  # The ledger has the failure by then.
    assert "mcp-trim login notes" in await pages()
    await sign_in()
    assert 'failing{upstream="notes"} 0' in await pages()
    assert "mcp-trim login notes" not in await pages()
    assert await ask(proxy) == "ok"
    assert hosted.asked("/authorize")[0]["resource"] == hosted.url

    hosted.access.clear()
    hosted.refresh.clear()
    revoked = await ask(proxy)
    assert revoked.endswith(f"was revoked (invalid_grant). {LOGIN}")
    await read(proxy.url, "was revoked")
    shown = await pages()
    assert "mcp-trim login notes" in shown
    await sign_in()
    assert await ask(proxy) == "ok"

    proxy.stop()
    kept = b"".join(path.read_bytes() for path in store.folder.parent.iterdir() if path.is_file())
    everything = revoked + shown + proxy.banner + proxy.stderr + kept.decode("latin-1")
    assert [secret for secret in hosted.secrets if secret in everything] == []


@pytest.mark.parametrize(("processes", "noticed_by"), [(1, "clock"), (1, "server"), (2, "clock")])
async def test_six_calls_share_one_refresh(hosted, serve, sign_in, ask, store, processes, noticed_by):
    await sign_in()
    proxies = [serve() for _ in range(processes)]
    assert [await ask(proxy) for proxy in proxies] == ["ok"] * processes
    hosted.access.clear()
    if noticed_by == "clock":
        store.expire_in(-1)
    hosted.may_answer.clear()
    calls = asyncio.gather(*(ask(proxies[n % processes]) for n in range(6)))
    await hosted.refreshing.wait()
    await asyncio.sleep(0.3)  # Lets a second refresh happen, if one would.
    hosted.may_answer.set()
    assert await calls == ["ok"] * 6
    assert len(hosted.refreshes) == 1
    assert [store.tokens["refresh"]] == list(hosted.refresh)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (503, ""),
        (429, ""),
        (200, "<html>"),
        (500, '{"error": "invalid_grant"}'),
        (400, '{"error": "server_error"}'),
    ],
)
async def test_a_passing_fault_keeps_the_login(hosted, sign_in, connect, send, store, status, body):
    await sign_in()
    store.expire_in(-1)
    upstream, before = connect(), store.file.read_bytes()
    hosted.once["/token"].append(web.Response(status=status, text=body))
    with pytest.raises(UpstreamError, match="The login is kept") as raised:
        await send(upstream)
    assert not isinstance(raised.value, LoginNeededError)
    assert store.file.read_bytes() == before
    assert (await send(upstream), upstream.problem) == (200, "")


@pytest.mark.parametrize("event", ["the client leaves", "the proxy stops"])
async def test_a_rotated_token_is_never_lost(hosted, serve, sign_in, ask, store, event):
    await sign_in()
    store.expire_in(-1)
    proxy, spent = serve(), store.tokens["refresh"]
    hosted.may_answer.clear()
    call = asyncio.create_task(ask(proxy))
    await hosted.refreshing.wait()
    call.cancel()
    if event == "the proxy stops":
        proxy.ask_to_stop()
    await asyncio.sleep(0.5)
    hosted.may_answer.set()
    await asyncio.to_thread(wait_for, lambda: store.tokens["refresh"] != spent)
    assert [store.tokens["refresh"]] == list(hosted.refresh)
    if event == "the proxy stops":
        assert (await asyncio.to_thread(proxy.process.wait, 20), proxy.records("library_message")) == (0, [])


async def test_refresh_comes_before_expiry(hosted, sign_in, connect, send, store):
    first, upstream = (await sign_in()).tokens.access, connect()
    store.expire_in(120)
    assert (await send(upstream), len(hosted.refreshes)) == (200, 0)
    store.expire_in(50)
    assert await send(upstream) == 200
    await asyncio.to_thread(wait_for, lambda: store.tokens["access"] != first)
    assert (await send(upstream), len(hosted.refreshes)) == (200, 1)
    assert hosted.seen["/mcp"][-1][0]["Authorization"] == f"Bearer {store.tokens['access']}"


@pytest.mark.parametrize("issuer", ["fails", "hangs"])
async def test_a_valid_token_serves_while_the_issuer(hosted, sign_in, connect, send, store, issuer):
    first, upstream = (await sign_in()).tokens.access, connect()
    store.expire_in(50)
    hosted.may_answer.clear()
    if issuer == "fails":
        hosted.once["/token"].append(web.Response(status=503))
    assert [await send(upstream) for _ in range(3)] == [200] * 3
    await asyncio.to_thread(wait_for, lambda: hosted.refreshes)
    assert len(hosted.refreshes) == 1
    hosted.may_answer.set()
    await asyncio.to_thread(wait_for, lambda: issuer == "fails" or store.tokens["access"] != first)


async def test_a_refresh_token_that_is_not_rotated_is_kept(hosted, sign_in, connect, send, store):
    first = (await sign_in(oauth={"client_id": "app", "client_secret": "old"})).tokens.refresh
    hosted.token_changes = {"refresh_token": None, "expires_in": None}
    for _ in range(2):
        hosted.access.clear()
        assert await send(connect()) == 200
    assert (store.tokens["refresh"], len(hosted.refreshes)) == (first, 2)


async def test_a_replaced_client_secret_is_used(hosted, sign_in, connect, send, config_file):
    hosted.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    await sign_in(oauth={"client_id": "app", "client_secret": "old"})
    config_file.write_text(hosted.config(oauth={"client_id": "app", "client_secret": "new"}))
    hosted.access.clear()
    assert (await send(connect()), hosted.refreshes[0]["client_secret"]) == (200, "new")


async def test_with_no_refresh_token_the_server_decides(hosted, sign_in, connect, send, store):
    hosted.token_changes = {"refresh_token": None}
    await sign_in()
    store.expire_in(-1)
    assert await send(connect()) == 200
    hosted.access.clear()
    with pytest.raises(LoginNeededError, match=LOGIN):
        await send(connect())


async def test_a_full_disk_does_not_lose_a_rotated_token(hosted, sign_in, connect, send, store, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    await sign_in()
    upstream = connect()
    with monkeypatch.context() as disk:
        disk.setattr(files, "write_atomically", full)
        hosted.access.clear()
        assert await send(upstream) == 200
    hosted.access.clear()
    assert await send(upstream) == 200
    assert [store.tokens["refresh"]] == list(hosted.refresh)


async def test_a_refused_request_is_sent_only_once_more(hosted, sign_in, connect, send):
    await sign_in()
    hosted.seen.clear()
    hosted.once["/mcp"] += [web.Response(status=401) for _ in range(3)]
    with pytest.raises(LoginNeededError, match=LOGIN):
        await send(connect())
    assert hosted.asked("/mcp") == [LIST, LIST]


async def test_a_request_that_ran_is_not_sent_again(hosted, sign_in, connect, send):
    await sign_in()
    hosted.seen.clear()
    hosted.once["/mcp"].append(web.Response(status=303, headers={"Location": "/result"}))
    hosted.once["/result"].append(web.Response(status=401))
    with pytest.raises(LoginNeededError):
        await send(connect())
    assert hosted.asked("/mcp") == [LIST]


async def test_insufficient_scope(hosted, serve, sign_in, command, ask):
    await sign_in()
    proxy = serve()
    hosted.needed_scope = "notes:write $(two) `three`"
    assert (await ask(proxy)).endswith("Run `mcp-trim login notes --scope notes:write`.")
    hosted.needed_scope = "read notes:write"
    assert (await command(*re.search("`mcp-trim (.*)`", await ask(proxy))[1].split())).code == 0
    assert (await ask(proxy), hosted.refreshes) == ("ok", [])


async def test_a_plain_403_passes(hosted, sign_in, connect, send):
    await sign_in()
    hosted.once["/mcp"].append(web.Response(status=403))
    assert await send(connect()) == 403


@pytest.mark.parametrize("sender", ["client", "config"])
async def test_a_static_authorization_and_its_401_pass(hosted, serve, sign_in, http, sender):
    await sign_in()
    header = {"Authorization": "Bearer mine"}
    proxy = serve(config=hosted.config(headers=header if sender == "config" else {}))
    async with http.post(
        f"{proxy.mcp}/notes", json=LIST, headers=header if sender == "client" else {}
    ) as reply:
        seen = reply.status, reply.headers["WWW-Authenticate"], await reply.text()
    assert seen == (401, hosted.challenge, "Who are you?")
    assert (hosted.seen["/mcp"][-1][0].getall("Authorization"), hosted.refreshes) == (["Bearer mine"], [])


@pytest.mark.parametrize(
    ("challenge", "lookups"), [("", 1), ('Bearer realm="keys"', 1), ("Basic realm=x", 0)]
)
async def test_the_401_of_a_server_with_no_oauth_passes(hosted, connect, challenge, lookups):
    hosted.challenge, hosted.resource = challenge, None
    upstream = connect()
    for _ in range(3):
        async with await upstream.request("POST", upstream.url, CIMultiDict()) as reply:
            seen = (
                reply.status,
                reply.headers.get("WWW-Authenticate", ""),
                (await bodies.whole(reply)).decode(),
            )
        assert seen == (401, challenge, "Who are you?")
    assert len(hosted.asked("/.well-known/oauth-protected-resource")) == lookups


async def test_a_neighbours_metadata_does_not_make_a_401_oauth(hosted, connect, send):
    hosted.challenge, hosted.resource_at = "", f"{hosted.origin}/.well-known/oauth-protected-resource"
    hosted.resource["resource"] = f"{hosted.origin}/neighbour"
    assert await send(connect()) == 401


@pytest.mark.parametrize("published", ["resource", "issuer"])
async def test_a_bare_401_from_a_server_with_oauth(hosted, connect, send, published):
    if published == "issuer":
        hosted.settle(hosted.origin, hosted.origin)
        hosted.resource = None
    hosted.challenge = ""
    with pytest.raises(LoginNeededError, match=LOGIN):
        await send(connect())


async def test_the_command_names_an_unusual_config_file(hosted, serve, ask, config_file):
    proxy = serve("--config", config_file.rename(config_file.with_name("my team.yaml")))
    assert re.search(r"login notes --config ['\"].*my team\.yaml['\"]`", await ask(proxy))


async def test_a_token_stays_with_its_url(hosted, serve, sign_in, ask, config_file):
    await sign_in()
    proxy = serve()
    assert await ask(proxy) == "ok"
    hosted.seen.clear()
    for url in (f"{hosted.issuer}/mcp", f"{hosted.origin}/other/mcp", f"{hosted.url}?tenant=2"):
        config_file.write_text(hosted.config(url=url))
        assert (await ask(proxy)).endswith(LOGIN)
    assert ["Authorization" in headers for seen in hosted.seen.values() for headers, _ in seen] == [False] * 3


async def test_a_token_follows_no_redirect_to_another_server(hosted, sign_in, connect, send):
    await sign_in()
    hosted.once["/mcp"].append(web.Response(status=307, headers={"Location": f"{hosted.issuer}/elsewhere"}))
    with pytest.raises(UpstreamError, match="only forwards to configured upstreams"):
        await send(connect())
    assert not hosted.asked("/elsewhere")


async def test_a_newer_store_is_neither_used_nor_changed(hosted, sign_in, connect, send, command, store):
    await sign_in()
    store.expire_in(-1)
    store.file.write_text(newer := json.dumps(json.loads(store.file.read_text()) | {"version": 2}))
    with pytest.raises(LoginNeededError, match="written by a newer mcp-trim"):
        await send(connect())
    assert (await command("logout", "notes")).code == 2
    assert (store.file.read_text(), hosted.refreshes) == (newer, [])


async def test_audit_uses_the_same_login(hosted, sign_in, command, config_file):
    config_file.unlink()
    ended = await command("audit", hosted.url)
    assert (ended.code, f"`mcp-trim login {hosted.url}`" in ended.output) == (2, True)
    await sign_in()
    config_file.unlink()
    ended = await command("audit", "--format", "json", hosted.url)
    assert (ended.code, json.loads(ended.output)["findings"][0]["tool"]) == (1, "play_move_0")


async def test_install_routes_a_server_once_the_user_has_logged_in(hosted, serve, command, http, config_file):
    config_file.unlink()
    proxy, settings = serve(), config_file.with_name("cline.json")
    settings.write_text(json.dumps({"mcpServers": {"notes": {"type": "streamableHttp", "url": hosted.url}}}))

    async def install():
        home = dict.fromkeys(("HOME", "USERPROFILE"), str(settings.parent))
        ended = await command("install", "cline", "--settings", settings, "--proxy", proxy.url, env=home)
        return ended.output, json.loads(settings.read_text())["mcpServers"]["notes"]["url"]

    output, url = await install()
    assert ("mcp-trim login notes" in output, url) == (True, hosted.url)
    assert (await command("login", "notes")).code == 0
    _, url = await install()
    assert url.rpartition("/")[0] == f"{proxy.mcp}/notes"
    async with http.post(url, json=LIST) as reply:
        assert "result" in await reply.json()


def loaded(import_times):
    return set(re.findall(r"\| +(oauthlib|filelock|mcp_trim\.oauth\.\w+)$", import_times, re.MULTILINE))


async def test_libraries_load_only_for_a_refresh(hosted, serve, sign_in, ask, store):
    await sign_in()
    proxy = serve(env={"PYTHONPROFILEIMPORTTIME": "1"}, config=hosted.config(url=f"{hosted.origin}/open"))
    hosted.once["/open"].append(web.Response(body=list_reply(), content_type="application/json"))
    assert (await ask(proxy), loaded(proxy.stderr)) == ("ok", {"mcp_trim.oauth.login_files"})
    files.config_path().write_text(hosted.config())
    assert (await ask(proxy), loaded(proxy.stderr) & {"oauthlib", "filelock"}) == ("ok", set())
    store.expire_in(-1)
    assert (await ask(proxy), loaded(proxy.stderr) >= {"oauthlib", "filelock"}) == ("ok", True)


def test_wrap_loads_no_oauth():
    done = run("wrap", "--", sys.executable, "-c", "", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert b"mcp_trim.wrap.relay" in done.stderr
    assert loaded(done.stderr.decode()) == set()


async def test_a_catalogue_does_not_outlive_its_login(hosted, serve, sign_in, command, http):
    async def find():
        async with http.post(f"{proxy.mcp}/notes", json=call("find_tools", query="move")) as reply:
            return await reply.text()

    await sign_in(on_demand=True)
    proxy = serve()
    assert "play_move_0" in await find()
    await command("logout", "notes")
    assert LOGIN in await find()
    await sign_in(on_demand=True)
    asked = len(hosted.asked("/mcp"))
    assert "play_move_0" in await find()
    assert len(hosted.asked("/mcp")) == asked + 1
