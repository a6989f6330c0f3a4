"""The tokens that the overview shows, against the requests that real clients send to a mock model."""

import json
import re

import pytest
import toktok
from aiohttp import web

from dashboard.support import documented, words
from harness import SDK_SERVER, compact, json_reply
from mcp_trim.clients import client_called
from mcp_trim.sample_server import GROUPS, reply_to
from real_clients.clients import ClaudeCode, Cline, GeminiCli, OpenCode, OpenCode2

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


def _texts_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [text for each in value for text in _texts_in(each)] if isinstance(value, list) else [str(value)]


def tokens_read(model, body):
    """All that one request gives the model, in any of the three APIs."""
    tools = [compact(list(each.values())).decode() for each in model.tools_in(body).values()]
    said = _texts_in([body.get(key, []) for key in ("system", "systemInstruction", "messages", "contents")])
    return sum(toktok.batch_count([*tools, *said], "o200k_base"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (Cline, "cline"),
        (GeminiCli, "gemini-cli"),
        (OpenCode, "opencode"),
        (OpenCode2, "opencode"),
        (ClaudeCode, "claude-code"),
    ],
)
async def test_a_clients_own_prompt_and_tools_cost_what_its_module_says(kind, name, tmp_path):
    client = kind(tmp_path / "home")
    client.env["ENABLE_TOOL_SEARCH"] = "false"
    client.set_servers({})
    model = await client.run()
    stated = client_called(name, kind.version).own_tokens
    assert stated == pytest.approx(tokens_read(model, model.requests[0]), rel=0.05)


@pytest.mark.parametrize("kind", [Cline, GeminiCli])
async def test_the_net_figure_agrees_with_a_whole_conversation(kind, serve, mock, read, tmp_path):
    tools = documented(80)

    async def answer(request):
        if request.method != "POST":
            return web.Response(status=405)
        message = await request.json()
        return json_reply(compact(reply_to(message, tools))) if "id" in message else web.Response(status=202)

    url, client = await mock(answer), kind(tmp_path / "home")
    proxy = serve(config=json.dumps({"upstreams": {"harbour": {"url": url, "level": "brief"}}}))

    def script(_model):
        """It never reads the details first, so each tool's first call is refused."""
        keys = {}
        for number in (1, 1, 2, 2, 3, 1):
            name, arguments = (
                client.tool_name("harbour", f"book_berth_{number}"),
                {"tenant": "H1", "boat": "Ada"},
            )
            [result] = yield [(name, arguments | keys.get(name, {}))]
            if key := re.search(r"details_key: (\w+)", result):
                keys[name] = {"details_key": key[1]}
                yield [(name, arguments | keys[name])]

    async def requests_read(url):
        client.set_servers({"harbour": {"url": url}})
        model = await client.run(script)
        return [tokens_read(model, body) for body in model.requests]

    direct, proxied = await requests_read(url), await requests_read(f"{proxy.mcp}/harbour")
    saved = sum(direct) - sum(proxied)
    page = await read(f"{proxy.url}/upstream?name=harbour&requests={len(direct)}", "for 6 calls")
    print(
        f"{kind.__name__}: {len(direct)} and {len(proxied)} requests, {saved} saved; {words(page, 'verdict')}"
    )
    shown = int(re.search(r"(\S+) fewer", words(page, "verdict"))[1].replace(",", ""))
    assert (len(proxied) - len(direct), shown) == (3, pytest.approx(saved, rel=0.1))
