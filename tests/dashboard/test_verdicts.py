"""Whether a step pays, what the pages leave out, and the lines that they give to mend either."""

import asyncio
import html
import json
import os
import re
import shlex
import sys

import pytest

from dashboard.support import cline_tokens, documented, element, words
from harness import LIST, ProxyProcess, call, compact, json_reply, run, tool


def line_of(shop, page, kind):
    return shop.lines_in(page.partition(f'data-kind="{kind}"')[2])[0]


async def use(shop, http, visit, names):
    """One conversation, whose model calls each tool without its key at first."""
    url = f"{shop.proxy.mcp}/shop"
    await visit(url)
    for name in names:
        if key := re.search(r"details_key: (\w+)", await (await http.post(url, json=call(name))).text()):
            await http.post(url, json=call(name, details_key=key[1]))


@pytest.mark.parametrize(
    ("kind", "tools", "net", "when"),
    [("pin", 30, "fewer", " in a long conversation"), ("back", 16, "more", "")],
)
async def test_a_step_that_costs_more_than_it_saves_is_shown_so_with_the_line_that_mends_it(
    shop, http, visit, kind, tools, net, when
):
    await shop.open(documented(tools), level="brief")
    names = [f"book_berth_{n}" for n in range(6)]
    for _ in range(8):
        await use(shop, http, visit, names)
    page = await shop.page(shop.url, "48 tool calls")
    assert re.search(rf"{net} than without .* 48 extra requests .* for 48 calls", words(page, "verdict"))
    overview = element(await shop.page(shop.proxy.url), "client-cline")
    assert (f"shop costs more than it saves{when}." in overview, 'class="gain"' in overview) == (True, False)
    assert re.search('data-kind="(pin|back)"', overview)
    [session] = json.loads(run("stats", "--format", "json", "--limit", 1).stdout)["sessions"]
    assert (session["refusals"], session["details"]) == (6, 0)

    await shop.after_running(line_of(shop, page, kind))
    await use(shop, http, visit, names)
    page = await shop.page(shop.url, "54 tool calls")
    assert "fewer than without mcp-trim No extra request so far" in words(page, "verdict")


async def test_what_a_step_cost_outlasts_a_change_to_the_list(shop, http, visit):
    tools = documented(16)
    await shop.open(tools, level="brief")
    for _ in range(8):
        await use(shop, http, visit, [f"book_berth_{n}" for n in range(6)])
    tools[0]["description"] = f"Beta: {tools[0]['description']}"
    await shop.after_running(
        f"mcp-trim set shop tools.hide+=book_berth_15 tools.pin+=other --config {shop.config}"
    )
    page = await shop.page(shop.url, "10 sessions")
    assert re.search(r"more than without .* 48 extra requests", words(page, "verdict"))
    assert "level=safe" in line_of(shop, page, "back")
    await shop.after_running(f"mcp-trim set shop 'tools.hide+=book_berth_[0-5]' --config {shop.config}")
    assert "No extra request so far" in words(await shop.page(shop.url, "11 sessions"), "verdict")


async def test_keep_in_a_preview_names_the_flag_that_blocks_its_step(shop):
    await shop.open(documented(30), flags=["--level", "brief"])
    address = f"{shop.proxy.url}/tool?upstream=shop&name=book_berth_3&keep=tool"
    page = await shop.page(f"{address}&step=safe")
    assert ("--level brief" in words(page, "blocked"), shop.lines_in(page)) == (True, [])
    assert "tools.pin+=book_berth_3" in shop.lines_in(await shop.page(f"{address}&step=brief"))[0]


async def test_only_keeps_a_tool_that_another_client_gets_and_calls(shop, visit):
    await shop.open([tool(name) for name in "abcdef"])
    await visit(f"{shop.proxy.mcp}/shop", "cursor", calls=["theirs"])
    for _ in range(6):
        await visit(f"{shop.proxy.mcp}/shop", calls=["a"] * 10)
    page = await shop.page(f"{shop.url}&client=cline", "60 tool calls")
    assert "tools.only=a,theirs" in line_of(shop, page, "hide")


@pytest.mark.parametrize("edit", ["removed", "disabled", "out of reach", "used since"])
async def test_a_url_that_the_client_dropped_no_longer_counts(serve, upstream, visit, read, tmp_path, edit):
    settings, url = tmp_path / "cline.json", await upstream([tool()])
    entries = {name: {"type": "streamableHttp", "url": f"{url}/{name}"} for name in ("kept", "dropped")}
    settings.write_text(json.dumps({"mcpServers": entries}))
    proxy = serve()
    await asyncio.to_thread(run, "install", "cline", "--settings", settings, "--proxy", proxy.url)
    entries = json.loads(settings.read_text())["mcpServers"]
    for entry in entries.values():
        await visit(entry["url"])
    entries["dropped"]["disabled"] = True
    if edit == "removed":
        del entries["dropped"]
    settings.write_text(json.dumps({"mcpServers": entries}))
    if edit == "out of reach":
        settings.unlink()
    elif edit == "used since":  # As when the entry has moved to a project's file.
        os.utime(settings, (0, 0))
    card = element(await read(proxy.url, "in 2 lists"), "client-cline")
    on_every_request = run("stats").stdout.decode().partition("Upstream")[0]
    for shown in (card, on_every_request):
        assert ("kept" in shown, "dropped" in shown) == (True, edit not in ("removed", "disabled"))


async def test_a_flag_that_blocks_a_step_is_named(shop):
    page = await shop.open(documented(40), flags=["--level", "compact"])
    assert "--level compact" in words(page, "blocked")
    assert "No further step" not in page


async def test_a_server_that_was_added_to_the_client_later_is_named(shop, tmp_path, monkeypatch):
    settings = tmp_path / "cline.json"
    settings.write_text(
        json.dumps({"mcpServers": {"late": {"command": "x"}, "off": {"command": "x", "disabled": True}}})
    )
    monkeypatch.setenv("CLINE_MCP_SETTINGS_PATH", str(settings))
    await shop.open([tool()])
    page = await shop.page(shop.proxy.url)
    assert "These figures leave out <code>late</code>." in page
    assert shop.lines_in(page)[0].startswith("mcp-trim install cline")
    demo = ProxyProcess(["demo", "--port", 0], tmp_path / "demo").ready()
    try:
        assert "leave out" not in await shop.page(demo.url, "client-cline")
    finally:
        demo.stop()


async def test_a_new_tool_is_not_hidden_with_those_that_had_their_chance(shop, visit):
    tools = [tool(name) for name in "abcdef"]
    await shop.open(tools)
    for _ in range(6):
        await visit(f"{shop.proxy.mcp}/shop", calls=["a"] * 10)
    tools.append(tool("new"))
    await visit(f"{shop.proxy.mcp}/shop")
    line = line_of(shop, await shop.page(shop.url, "8 sessions"), "hide")
    assert [each["name"] for each in await shop.after_running(line)] == ["a", "new"]


@pytest.mark.parametrize(("level", "step"), [("brief", "now"), ("safe", "brief"), ("safe", "on_demand")])
async def test_keep_gives_the_text_back_at_its_true_price(shop, level, step):
    await shop.open(documented(30), level=level)
    before, address = cline_tokens(shop.tools), f"{shop.proxy.url}/tool?upstream=shop&name=book_berth_3"
    page = await shop.page(f"{address}&step={step}&keep=parameter&parameter=boat")
    [line], said = shop.lines_in(page), words(page, "keep").replace(",", "")
    assert run(*shlex.split(line)[1:]).returncode == 0
    assert "have changed since" in await shop.page(address, "have changed")
    tools = await shop.after_running(line)
    [kept] = [each for each in tools if each["name"] == "book_berth_3"]
    assert kept["inputSchema"]["properties"]["boat"]["description"] == "boat to process"
    if step == "now":
        assert f"Adds {cline_tokens(tools) - before} tokens" in said
    else:
        assert f"from {before} to {cline_tokens(tools)} tokens" in said
    await shop.page(address, 'id="pinned"')


async def test_each_client_sees_its_own_calls_and_an_exact_name_comes_first(shop, visit):
    await shop.open([*documented(12), tool("berth")], calls=["berth"])
    await visit(f"{shop.proxy.mcp}/shop", "Roo Code", calls=["berth"] * 5)
    await shop.page(f"{shop.url}&client=roo-code", "5 tool calls")
    page = await shop.page(f"{shop.url}&client=cline&find=berth")
    assert words(page, "traffic") == "1 session, 1 tool call"
    await visit(f"{shop.proxy.mcp}/shop", "stranger")
    await shop.page(f"{shop.url}&client=stranger", 'aria-current="true"><bdi>stranger')
    assert re.search(r"Calls berth \d+ → \d+ 1 book", words(page, "tools"))


async def test_a_new_last_page_is_a_change_and_a_page_that_was_not_read_is_none(serve, mock, http, read):
    pages = [[tool("a")], [tool("b")]]

    async def upstream(request):
        number = int((await request.json()).get("params", {}).get("cursor", 0))
        more = {"nextCursor": str(number + 1)} if number + 1 < len(pages) else {}
        return json_reply(compact({"jsonrpc": "2.0", "id": 1, "result": {"tools": pages[number], **more}}))

    async def fetch(count):
        for number in range(count):
            await http.post(proxy.mcp, json={**LIST, "params": {"cursor": str(number)} if number else {}})

    proxy = serve(await mock(upstream))
    await fetch(2)
    await fetch(1)
    assert "changed its tools" not in await read(proxy.url, "in 3 lists")
    pages.append([tool("c")])
    await fetch(3)
    assert "added <code>c</code>" in await read(proxy.url, "in 6 lists")


async def test_connect_has_the_browsers_address_and_the_proxys_data_folder(
    serve, upstream, read, shop, tmp_path
):
    page = await read(f"{serve(await upstream([tool()])).url}/connect", headers={"Host": "localhost:9000"})
    install, _, wrap, _ = shop.lines_in(page.partition('id="ways"')[2])
    assert "http://localhost:9000/mcp" in page
    assert "--proxy http://localhost:9000" in install
    assert str(tmp_path / "data") in shlex.split(wrap, posix=sys.platform != "win32")


async def test_the_audit_line_works_for_a_server_on_the_command_line(serve, upstream, visit, shop, tmp_path):
    url = await upstream([tool()])
    shop.proxy = serve(url)
    await visit(shop.proxy.mcp)
    await shop.page(shop.proxy.url, "1 session")
    page = await shop.page(f"{shop.proxy.url}/upstream?name={url.removeprefix('http://')}")
    line = html.unescape(re.search(r"<code>mcp-trim (audit.*?)</code>", page)[1])
    done = run(*shlex.split(line), env={"MCP_TRIM_DATA_DIR": str(tmp_path / "elsewhere")})
    assert (done.stderr, b"board to process" in done.stdout) == (b"", True)
