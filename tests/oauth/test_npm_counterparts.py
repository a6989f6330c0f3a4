"""Issuers, a server and a client from npm, on loopback."""

import html
import json
import re
from pathlib import Path

import aiohttp
import pytest
from yarl import URL

from harness import LIST, PROGRAMS, ServerProcess, call, free_port, need

HERE, NPM = Path(__file__).parent, PROGRAMS / "node"
ISSUERS = {"oidc-provider": "oidc-provider", "cloudflare": "@cloudflare/workers-oauth-provider"}
LOGIN = "Run `mcp-trim login notes`"


def node(script, package):
    if not (NPM / "node_modules" / package).exists():
        need(package)
    return [need(NPM / "node_modules/.bin/node"), str(HERE / script), str(NPM)]


@pytest.fixture
def log_in(start_in_thread):
    async def run():
        """With a browser that keeps cookies, and presses Approve."""
        login = start_in_thread("login", "notes")
        if address := await login.address():
            async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
                page = await (await browser.get(address)).text()
                if button := re.search(r'href="([^"]+)">Approve', page):
                    page = await (await browser.get(URL(html.unescape(button[1]), encoded=True))).text()
            assert "Signed in" in page
        return await login.ended()

    return run


@pytest.fixture
def ask(http):
    async def send(proxy, message):
        accept = {"Accept": "application/json, text/event-stream"}
        async with http.post(f"{proxy.mcp}/notes", json=message, headers=accept) as reply:
            return await reply.text()

    return send


@pytest.fixture(scope="module", params=ISSUERS)
def origin(request, tmp_path_factory):
    command = [*node("npm_issuers.mjs", ISSUERS[request.param]), request.param]
    issuer = ServerProcess(command, tmp_path_factory.mktemp("issuer") / "log")
    try:
        yield issuer.ready().url
    finally:
        issuer.kill()


@pytest.mark.parametrize("method", ["registration", "client_secret_basic", "client_secret_post"])
async def test_a_401_on_a_call_then_sign_in_refresh_and_revoke(
    origin, serve, http, ask, log_in, command, store, method
):
    app = {} if method == "registration" else await (await http.get(f"{origin}/app?method={method}")).json()
    proxy = serve(config=json.dumps({"upstreams": {"notes": {"url": f"{origin}/mcp", "oauth": app}}}))
    assert '"result"' in await ask(proxy, LIST)
    assert LOGIN in await ask(proxy, call())

    assert (await log_in()).output.endswith("A running proxy uses the login at once.\n")
    used = set()
    for _ in range(3):
        reply = await ask(proxy, call())
        assert f'"Bearer {store.tokens["access"]}"' in reply
        used.add(store.tokens["access"])
        store.expire_in(-1)
    assert len(used) == 3

    file, login = store.file, store.file.read_bytes()
    assert (await command("logout", "notes")).output == "Signed out of notes.\n"
    file.write_bytes(login)
    assert f"was revoked (invalid_grant). {LOGIN}" in await ask(proxy, call())


async def test_a_server_that_names_its_issuer_only_when_a_tool_is_called(server, serve, ask, log_in):
    origin = server([*node("npm_issuers.mjs", "@modelcontextprotocol/server-lazy-auth"), "lazy-auth"]).url
    notes = {"url": f"{origin}/mcp", "oauth": {"client_id": "any"}}  # It registers no clients.
    proxy = serve(config=json.dumps({"upstreams": {"notes": notes}}))
    too_early = await log_in()
    assert (too_early.code, "call that tool through the proxy" in too_early.output) == (2, True)
    assert LOGIN in await ask(proxy, call("get_secret"))
    assert (await log_in()).code == 0
    assert '"result"' in await ask(proxy, call("get_secret"))


async def test_the_typescript_sdk_shows_the_cause_when_it_negotiates(hosted, serve, start):
    down = f"http://127.0.0.1:{free_port()}/mcp"
    proxy = serve(config=json.dumps({"upstreams": {"notes": {"url": hosted.url}, "down": {"url": down}}}))
    program = node("typescript_client.mjs", "@modelcontextprotocol/client")
    for name, fix in (("notes", LOGIN), ("down", "Start it, or correct its URL")):
        client = await start(f"{proxy.mcp}/{name}", program=program)
        assert fix in (await client.ended()).output
