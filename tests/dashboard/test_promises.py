"""Each suggestion's line is run as it is shown, and its promise compared with the list that follows."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from dashboard.support import cline_tokens, documented, element, with_text
from harness import LIST, MCP_TRIM, compact, run, tool

FIELDS = "alpha bravo delta echo hotel india kilo lima oscar papa romeo tango".split()
STAMPED = [with_text(f"do_{n}", **{field: f"{field} do obrobki" for field in FIELDS}) for n in range(6)]
TOOLS = [*documented(8), *STAMPED, *(tool(name) for name in ("get*", "get_a", "true", "it's: [all]", "old"))]
USED = ["get_a", "true", "book_berth_1", "do_0"]


def offers(shop, page):
    """Each one's kind, the tokens before and after, and its line."""
    found = re.findall(r'<article class="offer" data-kind="(.*?)">(.*?)</article>', page, re.DOTALL)
    return [
        (
            kind,
            *(int(n.replace(",", "")) for n in re.search(r"\((\S+) → (\S+)\)", text).groups()),
            *shop.lines_in(text),
        )
        for kind, text in found
    ]


@pytest.mark.parametrize("mode", ["strip", "annotate", "observe"])
@pytest.mark.parametrize("level", ["safe", "compact", "brief"])
async def test_every_suggestion_in_turn(shop, visit, level, mode):
    await shop.open(TOOLS, calls=USED * 3, level=level, mode=mode, tools={"hide": ["old"]})
    for _ in range(4):
        await visit(f"{shop.proxy.mcp}/shop", calls=USED * 3)
    await visit(f"{shop.proxy.mcp}/shop")  # Once a page counts this session, the ledger has every call.
    sessions, taken = 6, []
    # The smallest first, so that the greater ones are still on offer afterwards.
    while found := offers(shop, await shop.page(shop.url, f"{sessions} sessions")):
        assert offers(shop, await shop.page(shop.proxy.url)) == found[:1]
        assert len(taken) < 12, taken
        kind, before, after, line = found[-1]
        assert before == cline_tokens(shop.tools)
        assert after == cline_tokens(await shop.after_running(line))
        assert (after < before) == (kind not in ("pin", "back"))
        sessions, taken = sessions + 1, [*taken, kind]
    assert ("strip" in taken) == (mode != "strip")
    assert "old" not in [each["name"] for each in shop.tools]
    if level != "brief":  # There, a call without its key is not run, and so counts as no use.
        assert "hide" in taken
        assert [each["name"] for each in shop.tools if each["name"] != "tool_details"] == [
            each["name"] for each in TOOLS if each["name"] in USED
        ]
    if level == "safe":
        assert {"compact", "filler"} <= set(taken)


@pytest.mark.parametrize(
    "overriding", [{"flags": ["--level", "safe"]}, {"clients": {"cline": {"level": "safe"}}}]
)
async def test_no_level_is_promised_where_something_else_decides_it(shop, overriding):
    found = offers(shop, await shop.open(TOOLS, **overriding))
    for _, _, after, line in found[:1]:
        assert after == cline_tokens(await shop.after_running(line))
    assert found
    assert not any("shop level=" in line for *_, line in found)


async def test_a_promise_for_a_list_too_large_to_wait_for(shop):
    [(kind, _, after, line), *_] = offers(shop, await shop.open(documented(150)))
    assert (kind, after) == ("brief", cline_tokens(await shop.after_running(line)))


async def test_a_wrapped_server_is_advised_by_its_own_config_and_flags(shop, serve, tmp_path):
    own = tmp_path / "a folder/own.yaml"
    own.parent.mkdir()
    own.write_text("upstreams: {shop: {tools: {hide: [book_berth_0]}}}")
    reply = compact({"jsonrpc": "2.0", "id": 1, "result": {"tools": documented(8)}}).decode()
    server = [sys.executable, "-c", f"input(); print({reply!r})"]
    request = {**LIST, "params": {"_meta": {"io.modelcontextprotocol/clientInfo": {"name": "Cline"}}}}

    def tokens():
        command = [*MCP_TRIM, "wrap", "--name", "shop", "--config", own, "--mode", "strip", "--", *server]
        return cline_tokens(
            json.loads(subprocess.check_output(command, input=compact(request) + b"\n"))["result"]["tools"]
        )

    before = tokens()
    shop.proxy = serve("--mode", "observe", "--level", "compact")
    [(_, now, after, line)] = offers(shop, element(await shop.page(shop.proxy.url), "client-cline"))
    assert run(*shlex.split(line)[1:]).returncode == 0
    assert (now, after) == (before, tokens())


@pytest.mark.parametrize("client", ["cursor-vscode", "devin"])
@pytest.mark.parametrize("whole_lists", [False, True])
async def test_a_client_with_its_own_search_is_shown_no_saving_unless_that_is_off(shop, client, whole_lists):
    page = await shop.open(TOOLS, client=client, level="brief", whole_lists=whole_lists)
    assert ("tool_details" in [each["name"] for each in shop.tools]) == whole_lists
    for each in (page, await shop.page(shop.proxy.url)):
        assert (" saved, " in each, "--whole-lists" in each) == (whole_lists, not whole_lists)
    assert "get_a" in await shop.page(f"{shop.proxy.url}/tool?upstream=shop&name=get_a")
