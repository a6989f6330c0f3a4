"""The tokens that the overview shows, against the requests that real clients send to a mock model."""

import json
import re

import pytest
import toktok
from aiohttp import web

from dashboard.support import documented, words
from harness import SDK_SERVER, compact, json_reply
from mcp_trim.sample_server import GROUPS, reply_to
from real_clients.clients import Cline, GeminiCli

pytestmark = [pytest.mark.clients, pytest.mark.timeout(900)]


@pytest.mark.parametrize(("kind", "card"), [(Cline, "client-cline"), (GeminiCli, "client-gemini-cli")])
async def test_the_overview_agrees_with_the_requests(kind, card, serve, server, mock, read, tmp_path):
    async def listing(tools):
        async def answer(request):
            if request.method != "POST":
                return web.Response(status=405)
            message = await request.json()
            return (
                json_reply(compact(reply_to(message, tools))) if "id" in message else web.Response(status=202)
            )

        return await mock(answer)

    upstreams = {
        "sdk": {"url": f"{server([*SDK_SERVER, 'streamable-http', '{port}']).url}/mcp"},
        "tracker": {"url": await listing(GROUPS["tracker"]), "level": "compact"},
        "images": {"url": await listing(GROUPS["images"]), "tools": {"hide": "r*"}},
        "games": {"url": await listing(GROUPS["games"]), "on_demand": True},
        "harbour": {"url": await listing(documented(6)), "level": "brief"},
    }
    proxy, client = serve(config=json.dumps({"upstreams": upstreams})), kind(tmp_path / "home")

    async def tokens_sent(urls):
        client.set_servers({name: {"url": url} for name, url in urls.items()})
        prefixes = tuple(client.tool_name(name, "") for name in urls)
        tools = [tool for name, tool in (await client.run()).tools.items() if name.startswith(prefixes)]
        return sum(
            toktok.batch_count([compact(list(tool.values())).decode() for tool in tools], "o200k_base")
        )

    direct = await tokens_sent({name: settings["url"] for name, settings in upstreams.items()})
    proxied = await tokens_sent({name: f"{proxy.mcp}/{name}" for name in upstreams})
    shown = re.search(r"(\S+) → (\S+) (\S+) saved", words(await read(proxy.url, "5 servers"), card)).groups()
    figures = [int(figure.replace(",", "")) for figure in shown]
    print(f"{kind.__name__}: sent {direct} and {proxied}, shown {figures}")  # For the docs; see it with -s.
    assert figures == pytest.approx([direct, proxied, direct - proxied], abs=0.03 * direct)
