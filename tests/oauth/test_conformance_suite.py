"""The MCP conformance suite's scenarios for a client that signs in."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from harness import PROGRAMS, need
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.net import bodies
from mcp_trim.net.remote import Remote, http_client
from mcp_trim.oauth.login_files import LoginNeededError
from mcp_trim.oauth.sign_in import sign_in
from mcp_trim.upstream.http import HttpLink
from mcp_trim.upstream.probe import ask_without_token

NODE_PROGRAMS = PROGRAMS / "node/node_modules/.bin"
CLIENT = [sys.executable, "-S", str(Path(__file__).with_name("conformance_client.py"))]


async def use(upstream, revision):
    meta = {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientInfo": {"name": "conformance-client", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    for method, params in (("tools/list", {}), ("tools/call", {"name": "test-tool", "arguments": {}})):
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": revision,
            "Mcp-Method": method,
            **({"Mcp-Name": params["name"]} if params else {}),
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": meta}})
        async with await upstream.request("POST", upstream.url, CIMultiDict(headers), body.encode()) as reply:
            if reply.status == 401:  # It publishes nothing, so only its user knows that it wants a sign-in.
                raise LoginNeededError("")
            await bodies.whole(reply)


async def play(url, scenario):
    """As a user who does what each error says, up to 3 times."""
    context = json.loads(scenario.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: context[key] for key in ("client_id", "client_secret") if key in context}
    settings, visits = UpstreamSettings.of({"url": url, "oauth": oauth}), []
    async with http_client() as client, aiohttp.ClientSession() as browser:
        upstream = HttpLink("suite", settings, client)

        def show(address):
            visits.append(asyncio.ensure_future(browser.get(URL(address, encoded=True))))

        try:
            for _ in range(3):
                try:
                    return await use(upstream, scenario.get("MCP_CONFORMANCE_PROTOCOL_VERSION", "2025-11-25"))
                except LoginNeededError as error:
                    scopes = re.findall(r"--scope ([^ `]+)", error.message)
                    await sign_in(Remote("suite", settings, client), ask_without_token, scopes, show, 30)
        finally:
            await asyncio.gather(*visits)


async def play_for_client(reader, writer):
    try:
        await play(*json.loads(await reader.readline()))
    except Exception as error:  # Some scenarios want a refusal.
        writer.write(repr(error).encode())
    writer.close()


@pytest.fixture
async def client_command(mock, monkeypatch):
    async def refuse(_request):
        return web.Response(status=403)

    # Some scenarios name other hosts. Even by mistake, a request for one would reach only this mock.
    dead_end = await mock(refuse)
    for name, value in {"http_proxy": dead_end, "https_proxy": dead_end, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    async with await asyncio.start_server(play_for_client, "127.0.0.1") as player:
        yield subprocess.list2cmdline([*CLIENT, str(player.sockets[0].getsockname()[1])])


@pytest.mark.parametrize(("suite", "scenarios"), [("auth", 14), ("backcompat", 2), ("draft", 11)])
async def test_sign_in_scenarios(suite, scenarios, client_command, tmp_path):
    command = [need(NODE_PROGRAMS / "node"), need(NODE_PROGRAMS / "conformance"), "client", "--suite", suite]
    options = ["--command", client_command, "--timeout", "100000", "--output-dir", tmp_path]
    run = await asyncio.to_thread(subprocess.run, [*command, *options], capture_output=True, text=True)
    results = {
        file.parent.name.rsplit("-", 6)[0]: {check["status"] for check in json.loads(file.read_bytes())}
        for file in tmp_path.glob("auth/*/checks.json")
    }
    assert len(results) == scenarios, run.stdout + run.stderr
    imperfect = {name: found for name, found in results.items() if found - {"INFO"} != {"SUCCESS"}}
    # The project hosts no client id metadata document, which the specification recommends.
    assert imperfect == ({"basic-cimd": {"INFO", "SUCCESS", "WARNING"}} if suite == "auth" else {})
