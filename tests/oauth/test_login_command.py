"""`login` and `logout` as a user runs them."""

import asyncio
import json
import os
import re
import shlex
import signal
import socket
import ssl
import stat
import sys
from asyncio.subprocess import PIPE

import pytest
import trustme
from aiohttp import web

from harness import LIST, MCP_TRIM

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, signals or a shell")


@posix
async def test_the_login_is_private_and_nothing_secret_is_printed(hosted, command, store):
    ended = await command("login", "notes", env={})
    assert ended.code == 0
    assert "Signed in to notes" in ended.output
    assert "You can close this page" in ended.page
    assert not any(secret in ended.output + ended.page for secret in hosted.secrets)
    assert json.loads(store.file.read_text())["version"] == 1
    assert os.name == "nt" or {stat.S_IMODE(path.stat().st_mode) for path in store.folder.iterdir()} == {
        0o600
    }
    assert os.name == "nt" or stat.S_IMODE(store.folder.stat().st_mode) == 0o700


async def test_a_pasted_redirect_after_a_slip(hosted, start, http, store):
    running = await start("login", "notes", stdin=PIPE)
    async with http.get(await running.address(), allow_redirects=False) as reply:
        running.process.stdin.write(f'\r\nwhat now?\r\n  "{reply.headers["Location"]}#_=_" \r\n'.encode())
    ended = await running.ended()
    assert (ended.code, ended.output.count("That is not the redirect")) == (0, 1)
    assert store.tokens["access"] in hosted.access


@posix
@pytest.mark.parametrize("stdin", ["open", "closed"])
async def test_the_browser_is_heard_whatever_stdin_does(hosted, start, http, stdin):
    program = MCP_TRIM if stdin == "open" else ["sh", "-c", '"$@" <&-', "sh", *MCP_TRIM]
    running = await start("login", "notes", stdin=PIPE, program=program)
    address = await running.address()
    async with http.get(address.query["redirect_uri"]) as stray:
        assert stray.status == 404
    async with http.get(address) as page:
        assert page.status == 200
    assert (await running.ended()).code == 0


@posix
async def test_the_browser_is_opened(hosted, start, store):
    browser = shlex.join([sys.executable, "-c", "import sys, urllib.request as u; u.urlopen(sys.argv[1])"])
    running = await start("login", "notes", env={"BROWSER": f"{browser} %s"})
    assert (await running.ended()).code == 0
    assert store.tokens["access"] in hosted.access


async def test_denied_consent_and_the_issuers_words_stay_text(hosted, command, store):
    hosted.redirect_changes = {"code": "", "error": "access_denied", "error_description": "<b>no\x1b[2J\nway"}
    ended = await command("login", "notes")
    assert ended.code == 2
    assert r'Access was denied ("access_denied: <b>no\x1b[2J\nway")' in ended.output
    assert "&lt;b&gt;no" in ended.page
    assert "<b>" not in ended.page
    assert not store.folder.exists()


async def test_wrong_state(hosted, command, store):
    hosted.redirect_changes = {"state": "from-another-sign-in"}
    ended = await command("login", "notes")
    assert (ended.code, "wrong `state`" in ended.output, "wrong `state`" in ended.page) == (2, True, True)
    assert not hosted.asked("/token")
    assert not store.folder.exists()


async def test_metadata_for_another_resource(hosted, command, store):
    hosted.resource["resource"] = f"{hosted.issuer}/mcp"
    ended = await command("login", "notes")
    assert (ended.code, f"for another resource ({hosted.issuer}/mcp)" in ended.output) == (2, True)
    assert not hosted.asked("/register")
    assert not store.folder.exists()


@posix
async def test_ctrl_c(hosted, start, store):
    running = await start("login", "notes", stdin=PIPE)
    await running.address()
    running.process.send_signal(signal.SIGINT)
    ended = await running.ended()
    assert (ended.code, ended.output.endswith("The sign-in was cancelled.\n")) == (130, True)
    assert not store.folder.exists()


async def test_nobody_comes(hosted, start):
    ended = await (await start("login", "notes", "--timeout", "1")).ended()
    assert (ended.code, "No redirect came in 1 s" in ended.output) == (2, True)


async def test_port_in_use(hosted, command, config_file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        config_file.write_text(hosted.config(oauth={"redirect_port": port}))
        ended = await command("login", "notes")
    assert (ended.code, f"Port {port} is already in use" in ended.output) == (2, True)


@pytest.mark.parametrize("verb", ["login", "logout"])
async def test_unknown_name(hosted, command, verb):
    ended = await command(verb, "notes.test/k3y/mcp")
    assert (ended.code, "Give one of notes, or a URL" in ended.output) == (2, True)
    assert "k3y" not in ended.output


async def test_the_command_in_the_error_works_for_serve_url(hosted, serve, command, http, config_file):
    config_file.unlink()
    proxy = serve(hosted.url)
    async with http.post(proxy.mcp, json=LIST) as reply:
        named = re.search("`mcp-trim (.*)`", (await reply.json())["error"]["message"])[1]
    assert (await command(*shlex.split(named))).code == 0
    async with http.post(proxy.mcp, json=LIST) as reply:
        assert "result" in await reply.json()


async def test_secrets_in_a_url_are_never_shown(hosted, serve, command, http, store):
    hosted.resource["resource"] = hosted.origin
    url = f"{hosted.origin}/opensesame/mcp?key=swordfish"
    proxy = serve(url)
    async with http.post(proxy.mcp, json=LIST) as reply:
        refusal = await reply.text()
    assert "`mcp-trim login URL`, with the server's whole URL in place of URL" in refusal
    login = await command("login", url)
    async with http.post(proxy.mcp, json=LIST) as reply:
        assert "result" in await reply.json()
    shown = refusal + login.output + store.file.read_text() + (await command("logout", url)).output
    assert not re.search("opensesame|swordfish", shown + proxy.stderr)
    assert not list(store.folder.glob("*.json"))


async def test_a_url_takes_the_settings_of_its_upstream(hosted, command, config_file):
    twins = {name: {"url": hosted.url, "oauth": {"client_id": "mine"}} for name in ("notes", "jottings")}
    config_file.write_text(json.dumps({"upstreams": twins}))
    assert "jottings has the same URL" in (await command("login", hosted.url)).output
    assert hosted.asked("/authorize")[0]["client_id"] == "mine"


async def test_logout_forgets_even_if_the_issuer_is_down(hosted, sign_in, command, store):
    await sign_in()
    hosted.once["/revoke"].append(web.Response(status=503))
    ended = await command("logout", "notes")
    assert (ended.code, "were not revoked" in ended.output) == (0, True)
    assert not list(store.folder.glob("*.json"))
    assert await command("logout", "notes") == (0, "There is no login for notes.\n", "")


async def test_logout_finds_a_login_whose_upstream_is_gone(hosted, sign_in, command, store, config_file):
    await sign_in()
    config_file.unlink()
    assert (await command("logout", "notes")).output == "Signed out of notes.\n"
    assert (list(store.folder.glob("*.json")), hosted.refresh) == ([], {})


async def test_https_proxy_and_ca_file_hold_for_the_issuer(
    hosted, mock, serve, command, http, store, config_file, tmp_path
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("issuer.test", "127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    direct = await mock(hosted.handle, tls)
    hosted.settle(hosted.origin, "https://issuer.test")  # Only the tunnel knows that name.
    hosted.metadata["authorization_endpoint"] = f"{direct}/authorize"
    tunnelled = set()

    async def copy(reader, writer):
        while data := await reader.read(2**16):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        tunnelled.add((await reader.readuntil(b"\r\n\r\n")).split()[1])
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", direct.rpartition(":")[2])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    async with await asyncio.start_server(tunnel, "127.0.0.1") as gateway:
        env = {"HTTPS_PROXY": f"http://127.0.0.1:{gateway.sockets[0].getsockname()[1]}"}
        env |= {"https_proxy": env["HTTPS_PROXY"], "no_proxy": "", "NO_PROXY": ""}
        assert "set ca_file" in (await command("login", "notes", env=env)).output
        config_file.write_text(hosted.config(ca_file="ca.pem"))
        assert (await command("login", "notes", env=env, ssl=False)).code == 0
        store.expire_in(-1)
        async with http.post(f"{serve(env=env).mcp}/notes", json=LIST) as reply:
            assert "result" in await reply.json()
    assert (len(hosted.refreshes), tunnelled) == (1, {b"issuer.test:443"})


async def test_scopes_with_commas_between_them(hosted, command, config_file):
    config_file.write_text(hosted.config(oauth={"scopes": "read, write"}))
    assert (await command("login", "notes", "--scope", "a,b")).code == 0
    assert hosted.asked("/authorize")[0]["scope"] == "read write a,b"


@pytest.mark.parametrize("lifetime", [0, -1])
async def test_a_token_that_never_expires_is_not_renewed(hosted, sign_in, connect, send, lifetime):
    hosted.token_changes = {"expires_in": lifetime}
    await sign_in()
    assert (await send(connect()), hosted.refreshes) == (200, [])


async def test_logout_of_another_url_does_not_deny_the_hosts_login(hosted, sign_in, command, store):
    await sign_in()
    assert "no login for that very URL" in (await command("logout", f"{hosted.url}/")).output
    assert store.tokens["access"] in hosted.access
