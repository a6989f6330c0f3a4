import asyncio
import html
import json
import re
import subprocess
import sys
from urllib.parse import urljoin

import pytest
from aiohttp import web
from ruamel.yaml import YAML

from harness import LIST, MCP_TRIM, compact, free_port, list_reply, tool
from mcp_trim.dashboard.snippets import Snippets

PATHS = ["", "sessions", "session", "upstream", "tool", "connect", "sessions.csv", "sessions.json"]


def element(page, name):
    return re.search(rf'<(\w+)[^<>]* id="{name}".*?</\1>', page, re.DOTALL)[0]


def words(page, name):
    return " ".join(html.unescape(re.sub(r"<.*?>", "", element(page, name))).split())


def lines_to_copy(page, name):
    return YAML(typ="safe").load(
        html.unescape(re.search(r"<pre.*?>(.*?)</pre>", element(page, name), re.DOTALL)[1])
    )


def with_text(name, **descriptions):
    properties = {key: {"type": "string", "description": text} for key, text in descriptions.items()}
    return {
        "name": name,
        "description": "Books it.",
        "inputSchema": {"type": "object", "properties": properties},
    }


@pytest.fixture
def shop(serve, upstream, visit, read, config_file):
    """Serves tools as the upstream `shop`, after one session."""

    class Shop:
        async def open(self, tools, /, calls=(), **settings):
            self._settings = {"url": await upstream(tools), **settings}
            self.proxy = serve(config=json.dumps({"upstreams": {"shop": self._settings}}))
            self.received = await visit(f"{self.proxy.mcp}/shop", calls=calls)
            self.url = f"{self.proxy.url}/upstream?name=shop"
            while 'id="pending"' in (page := await read(self.url, f">{len(calls)} call")):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            assert self.proxy.records("advice_failed") == []
            return page

        async def after_pasting(self, lines):
            config_file.write_text(
                json.dumps({"upstreams": {"shop": self._settings | lines["upstreams"]["shop"]}})
            )
            return await visit(f"{self.proxy.mcp}/shop")

    return Shop()


async def test_every_route_is_guarded_and_forbids_foreign_content(serve, http):
    proxy = serve()
    for path in [*PATHS, "static/style.css", "static/live.js", "static/icon.svg", "metrics"]:
        for stranger in ({"Host": "evil.example"}, {"Origin": "http://evil.example"}):
            assert (await http.get(f"{proxy.url}/{path}", headers=stranger)).status == 403
        if path != "metrics":
            policy = (await http.get(f"{proxy.url}/{path}")).headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'none'")
            assert "unsafe" not in policy


async def test_no_page_holds_the_token_or_a_secret_of_the_url(serve, upstream, visit, read, http):
    url = (await upstream([tool()])).replace("//", "//me:SECRET@") + "/SECRET?key=SECRET"
    proxy = serve(
        url, "--host", "0.0.0.0", "--header", "X-Key: SECRET", env={"MCP_TRIM_TOKEN": "SECRET-token"}
    )
    key = {"X-MCP-Trim-Token": "SECRET-token"}
    await visit(proxy.mcp, headers=key)
    await read(proxy.url, "Cline</bdi>", key)
    pages, waiting = {}, [f"{proxy.url}/"]
    while waiting:
        if (address := waiting.pop()) not in pages and address.count("=") <= 2:
            assert (await http.get(address)).status == 401
            reply = await http.get(address, headers=key)
            assert reply.status == 200
            pages[address] = await reply.text()
            links = re.findall(r'(?:href|src)="([^"#]+)', pages[address])
            waiting += [urljoin(address, html.unescape(link)) for link in links]
    assert {address.partition("?")[0] for address in pages} >= {f"{proxy.url}/{path}" for path in PATHS}
    assert "YOUR_TOKEN" in pages[f"{proxy.url}/connect"]
    assert not any("SECRET" in page for page in pages.values())


async def test_an_unchanged_page_is_not_made_again(shop, http, visit, read):
    await shop.open([tool()])

    async def ask_twice():
        version = {"If-None-Match": (await http.get(shop.proxy.url)).headers["ETag"]}
        return version, (await http.get(shop.proxy.url, headers=version)).status

    version, status = await ask_twice()
    if status != 304:  # The minute turned.
        version, status = await ask_twice()
    assert status == 304
    await visit(f"{shop.proxy.mcp}/shop", "newcomer")
    await read(shop.proxy.url, "newcomer", version)


async def test_odd_addresses_and_odd_lists_get_a_page(shop, http):
    twin = with_text("twin", size="The size")
    odd = [None, 7, {"name": 3}, {"name": ""}, twin, twin, tool("a/../b?c#d\u202e"), tool("x" * 500)]
    page = await shop.open(odd)
    links = set(re.findall(r'href="(tool\?[^"]*)"', element(page, "tools")))
    assert len(links) == len(odd)
    fine = [
        "sessions?page=-1&days=x",
        f"sessions?page={'9' * 5000}&days=²",
        "?span=%00",
        "sessions?client=%ff",
    ]
    fine += [
        "upstream?name=shop&sort=x&page=99&find=%25",
        "sessions.csv?days=999999999",
        *map(html.unescape, links),
    ]
    missing = ["upstream?name=x", "upstream?name=shop&session=x", "tool?upstream=shop&name=x", "session?id='"]
    for path in fine + missing:
        reply = await http.get(f"{shop.proxy.url}/{path}")
        assert (path, reply.status) == (path, 200 if path in fine else 404)
        assert "\u202e" not in await reply.text()


async def test_the_lines_for_never_called_tools_hide_just_those(shop):
    names = ["get*", "get_a", "true", "list: [all]", "keep"]
    page = await shop.open(
        [tool(name) for name in [*names, "old"]], ["get_a", "keep", "true"], tools={"hide": "old"}
    )
    assert "go to the 2 of 5 tools" in words(page, "never-called")
    received = json.loads(await shop.after_pasting(lines_to_copy(page, "never-called")))
    assert [tool["name"] for tool in received["result"]["tools"]] == ["get_a", "true", "keep"]


async def test_compact_saves_what_the_page_said(shop):
    text = "The tenant's code, as printed at the top left of each invoice since 2019"
    page = await shop.open(
        [with_text(f"book_{n}", tenant=text) for n in range(300)]
    )  # Too large to wait for.
    promised = re.search(r"([\d,]+) bytes on this list", words(page, "compact"))[1]
    received = await shop.after_pasting(lines_to_copy(page, "compact"))
    assert f"{len(shop.received) - len(received):,}" == promised


async def test_a_stamped_phrase_comes_with_the_line_that_strips_it(shop):
    fields = "alpha bravo delta echo hotel india kilo lima oscar papa romeo tango".split()
    page = await shop.open([with_text(f"do_{n}", **{f: f"{f} do obrobki" for f in fields}) for n in range(6)])
    assert "{name} do obrobki is on 72 parameters" in words(page, "templates")
    assert b"obrobki" in shop.received
    assert b"obrobki" not in await shop.after_pasting(lines_to_copy(page, "templates"))


async def test_the_line_that_exempts_a_tool(shop, read):
    await shop.open([tool("a"), tool("b")])
    page = await read(f"{shop.proxy.url}/tool?upstream=shop&name=a")
    received = json.loads(await shop.after_pasting(lines_to_copy(page, "keep")))
    assert received["result"]["tools"] == [tool("a"), tool("b", filler=False)]


async def test_hiding_and_describing_stand_apart_from_trimming(shop, read):
    text = "Half-moves to look ahead — 3 suits a café game, and 9 a club"
    describe = {"a": {"parameters": {"depth": text}}}
    page = await shop.open([tool("a"), tool("b")], tools={"hide": ["b", "typo*"]}, describe=describe)
    hidden, added = len(compact(tool("b"))) + 1, len(", and 9 a club")
    trimmed = len(compact(tool())) - len(compact(tool(filler=False)))
    assert f"{trimmed} trimmed, {hidden} hidden, {added} added by describe" in words(page, "bytes")
    assert f"{hidden} bytes hidden. {added} bytes added by describe." in words(page, "apart")
    assert words(page, "unmatched").endswith("this list: tools.hide: typo*.")
    assert "filler" in words(page, "check-filler")
    assert f'<ins title="describe">{text}</ins>' in await read(f"{shop.proxy.url}/tool?upstream=shop&name=a")
    assert "leaves this tool out" in await read(f"{shop.proxy.url}/tool?upstream=shop&name=b")


async def test_a_list_that_grew_says_why_with_no_negative_part(shop):
    page = await shop.open([tool("a"), tool("b")], on_demand=True, tools={"pin": "a"})
    assert words(page, "too-few").startswith("This list is smaller without on_demand.")
    assert re.search(r" trimmed, \d+ added by on_demand$", words(page, "bytes"))
    assert re.search(r"find_tools added 0 → \d+ 0 –", words(page, "tools"))  # Its calls aren't counted.


async def test_a_list_that_would_grow_and_a_shorter_description(shop):
    describe = {"a": {"description": "Plays."}}
    page = await shop.open([tool("a")], mode="observe", on_demand=True, tools={"pin": "a"}, describe=describe)
    assert re.search(r"strip mode would add \d+$", words(page, "bytes"))
    assert f"{len(' the strongest reply')} bytes removed by describe." in words(page, "apart")


async def test_annotate_mode_owns_up_to_the_tools_that_it_hides(shop):
    page = await shop.open([tool("a"), tool("b")], mode="annotate", tools={"hide": "b"})
    assert words(page, "mode").startswith("Tools were left out, but nothing was trimmed")


async def test_tools_on_demand(shop, read):
    page = await shop.open([tool(f"t{n}") for n in range(9)], on_demand=True, tools={"pin": "t0"})
    assert words(page, "traffic").startswith("Tools 3 The server has 9")
    assert re.search(r"find_tools added.* t1 on demand", words(page, "tools"))
    assert "mcp-trim adds this tool" in await read(f"{shop.proxy.url}/tool?upstream=shop&name=find_tools")


@pytest.mark.parametrize("mode", ["annotate", "observe"])
async def test_what_would_be_saved_is_never_shown_as_saved(shop, read, mode):
    would = len(compact(tool())) - len(compact(tool(filler=False)))
    for page in (await shop.open([tool()], mode=mode), await read(shop.proxy.url)):
        assert re.fullmatch(rf"Bytes saved on the wire 0 .* would save {would}", words(page, "bytes"))
        assert re.fullmatch(r"Tokens saved on every request 0 .* would save \d+", words(page, "tokens"))
        assert not re.search(r'<rect class="saved"|class="gain"', page)
    page = await read(f"{shop.proxy.url}/tool?upstream=shop&name=play_move", "board to process&#34;</del>")
    assert words(page, "mode").startswith("Nothing was removed")


async def test_windsurf_is_warned_past_100_tools_from_all_servers(serve, upstream, visit, read):
    sizes = {"a": 60, "b": 40, "c": 1}
    upstreams = {
        name: {"url": await upstream([tool(f"t{n}") for n in range(size)])} for name, size in sizes.items()
    }
    proxy = serve(config=json.dumps({"upstreams": upstreams}))
    for name, client in [
        ("a", "windsurf-client"),
        ("a", "windsurf-client"),
        ("b", "Windsurf"),
        ("c", "Cline"),
    ]:
        await visit(f"{proxy.mcp}/{name}", client)
    assert 'id="windsurf"' not in await read(proxy.url, "Cline</bdi>")
    await visit(f"{proxy.mcp}/c", "Windsurf")
    assert "given 101 tools" in words(await read(proxy.url, 'id="windsurf"'), "windsurf")


async def test_an_upstreams_problem_is_shown_with_its_fix(serve, mock, http, read, config_file):
    async def wants_a_login(request):
        challenge = f'Bearer resource_metadata="{request.url.origin()}/.well-known/oauth-protected-resource"'
        return web.Response(status=401, headers={"WWW-Authenticate": challenge})

    upstreams = {
        "down": {"url": f"http://127.0.0.1:{free_port()}"},
        "hosted": {"url": await mock(wants_a_login)},
    }
    proxy = serve(config=json.dumps({"upstreams": upstreams}))
    for name in upstreams:
        await http.post(f"{proxy.mcp}/{name}", json=LIST)
    assert "refused the connection" in await read(proxy.url)
    page = await read(f"{proxy.url}/upstream?name=hosted")
    assert "Needs login" in page
    assert "mcp-trim login hosted" in words(page, "problem")
    config_file.write_text("levle: safe")
    assert "did you mean level?" in words(await read(proxy.url), "config-problem")


async def test_a_wrapped_server_appears(serve, read):
    server = f"import sys; input(); sys.stdout.buffer.write({list_reply()!r} + b'\\n')"
    command = [*MCP_TRIM, "wrap", "--name", "local", "--", sys.executable, "-c", server]
    received = subprocess.check_output(command, input=compact(LIST) + b"\n")  # noqa: ASYNC221
    page = await read(serve().url)
    assert "local Run by wrap" in words(page, "upstreams")
    assert f"{len(list_reply()) + 1} → {len(received)} bytes" in words(page, "bytes")


def test_config_lines_mean_the_names_that_they_quote():
    names = [
        "no",
        "Null",
        "1e3",
        "*a",
        "a: b",
        "#c",
        'd"\\',
        "e\nf: g",
        "\u202e",
        "\x85",
        "名前",
        "🙂",
        "a, b",
        "",
    ]
    for chosen in (names, *([name] for name in names)):
        lines = Snippets("123", in_config=True).lines(tools={"hide": chosen})
        assert YAML(typ="safe").load(lines) == {"upstreams": {"123": {"tools": {"hide": chosen}}}}
