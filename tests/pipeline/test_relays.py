"""Asking, answering and rewriting, through each relay."""

import asyncio
import json

import pytest

from harness import LIST, call, compact
from pipeline.scripted import tool

ALL = "on_demand: true, guard: true, tools: {hide: '*_admin', pin: [last_page, wipe_admin]}"
MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}


def inner(name, arguments=None, request_id=2, via="call_tool"):
    request = call(via, request_id, arguments=arguments)
    request["params"]["arguments"]["name"] = name
    return request


def names(reply):
    return [tool["name"] for tool in reply["result"]["tools"]]


@pytest.mark.parametrize("style", ["json", "events", "2024-11-05", "stdio"])
async def test_each_transport(connect, style):
    link = await connect(ALL, style)
    assert await link.find("renew my card") == ["last_page"]  # Before any list, and from the last page.
    listed = await link.ask(LIST)
    assert names(listed) == ["last_page", "find_tools", "call_tool"]
    assert "nextCursor" not in listed["result"]
    assert "wipe_admin" not in json.dumps(listed)
    assert "wipe_admin" not in await link.text(call("find_tools", query="wipe_admin burns"))

    batch = [
        inner("lend_book", request_id=0),
        call("wipe_admin", "0"),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {**LIST, "id": "list"},
        call("find_book", 3),
        {"jsonrpc": "2.0", "id": 4, "method": "ping"},
    ]
    replies = {reply["id"]: reply for reply in await link.replies(batch, 5)}
    assert replies[0]["result"]["content"][0]["text"] == "ran lend_book"
    assert "hidden" in replies["0"]["error"]["message"]
    assert replies["list"]["result"] == listed["result"]
    assert replies[3]["result"]["isError"] is True
    assert replies[4]["result"] == {}
    assert "hidden" in (await link.ask([call("wipe_admin"), batch[2]]))["error"]["message"]
    assert "hidden" in await link.text([inner("wipe_admin")])

    if style != "json":  # A JSON reply has no room for a notification.
        assert await link.find("seedlings") == []
        await link.ask(inner("grow"))
        assert link.notes == ["notifications/tools/list_changed"]
        assert await link.find("seedlings") == ["sprout"]
    for _ in range(3):
        assert await link.text(inner("lend_book", {"fail": True})) == "ran lend_book"
    assert "change course" in await link.text(call("lend_book", fail=True))
    assert link.received.empty()  # No reply to a request of ours reached the client.


async def test_only_and_hide(connect):
    link = await connect("tools: {only: ['*_book', 'no_such_*'], hide: 'lend_*'}")
    assert names(await link.ask(LIST)) == ["find_book"]
    for cursor in "24":
        assert names(await link.ask({**LIST, "params": {"cursor": cursor}})) == []
    assert [record["entry"] for record in link.proxy.records("matches_nothing")] == ["tools.only: no_such_*"]
    for name in ("lend_book", "grow"):
        assert f"'{name}' is hidden" in (await link.ask(call(name)))["error"]["message"]
    await link.replies({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "grow"}}, 0)
    unreadable = compact(call("grow", n=0)).replace(b'"n":0', b'"n":' + b"9" * 5_000)
    assert (await link.ask(unreadable))["error"]["code"] == -32700
    assert link.upstream.count("tools/call") == 0

    spaced = json.dumps(call("find_book"), indent=2).encode()
    assert await link.text(spaced) == "ran find_book"
    assert link.upstream.bodies[-1] == spaced
    assert link.upstream.count("tools/list") == 1


async def test_observe_gates_nothing(connect):
    link = await connect(f"mode: observe, {ALL}")
    assert names(await link.ask(LIST)) == ["find_book", "lend_book"]
    assert await link.text(call("wipe_admin")) == "ran wipe_admin"
    assert await link.text(call("find_book")) == "ran find_book"


async def test_call_tool(connect):
    link = await connect("on_demand: true, tools: {only: '*_book'}")
    exact = b'{"big":123456789012345678901234567890,"fine":0.10000000000000000000001,"odd":"\\ud800"}'
    for arguments in (exact, compact(exact.decode())):
        await link.ask(compact(inner("lend_book", 0)).replace(b'"arguments":0', b'"arguments":' + arguments))
        assert b'{"name":"lend_book","arguments":%s}' % exact in link.upstream.bodies[-1]
    assert await link.text(inner("lend_book", "")) == "ran lend_book"
    assert await link.text(call("lend_book")) == "ran lend_book"  # From a list that the client kept.

    stray = inner("lend_book", {})
    stray["params"]["arguments"]["dry_run"] = True
    for request, expected in [
        (inner("lend_book", "{oops"), "'arguments' is not a JSON object"),
        (inner("lend_book", [1]), "'arguments' is not a JSON object"),
        (call("call_tool"), "missing required property 'name'"),
        (call("find_tools", query=["a"]), "wrong type for the property 'query'"),
        (stray, "unknown property 'dry_run'"),
    ]:
        assert (await link.text(request)).startswith(expected)
    assert "Similar names: lend_book" in await link.text(inner("lnd_book"))
    assert link.upstream.count("tools/call") == 4


async def test_a_catalogue_belongs_to_its_credentials(connect):
    link = await connect("on_demand: true")
    link.upstream.tools_for = {"ann": [tool("read_payroll")], "bob": [tool("read_menu")]}
    for _ in range(2):
        assert await link.find("read", X_Key="ann") == ["read_payroll"]
        assert await link.find("read payroll", X_Key="bob") == ["read_menu"]
    assert link.upstream.count("tools/list") == 2
    assert (await link.text(inner("read_payroll"), X_Key="bob")).startswith("there is no tool")
    before = link.upstream.count("tools/list")
    await link.find("read", X_Key="ann", Mcp_Session_Id="another")
    assert link.upstream.count("tools/list") == before + 1


async def test_our_names_give_way(connect):
    link = await connect("on_demand: true, tools: {pin: find_tools}")
    link.upstream.tools = [tool("find_tools"), tool("call_tool"), tool("mcp_trim_call_tool")]
    find, run = "mcp_trim_find_tools", "mcp_trim_mcp_trim_call_tool"
    assert names(await link.ask(LIST)) == ["find_tools", find, run]
    assert await link.text(call("find_tools", query="job")) == "ran find_tools"
    assert run in await link.text(call(find, query="job"))
    assert await link.text(inner("call_tool", via=run)) == "ran call_tool"


async def test_2026_07_28(connect):
    link = await connect("on_demand: true")
    link.upstream.extra = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    search = call("find_tools", query="kite")
    search["params"]["_meta"] = {**MODERN, "progressToken": 7}
    assert (await link.ask(search))["result"]["resultType"] == "complete"
    assert [message["params"]["_meta"] for message in link.upstream.seen] == [MODERN] * 3
    assert link.upstream.extra.items() <= (await link.ask(LIST))["result"].items()

    await link.ask(inner("lend_book"))
    assert link.upstream.count("tools/list") == 2  # A `ttlMs` of 0 costs a call nothing.
    link.upstream.tools.append(tool("fly_kite"))
    link.upstream.extra["ttlMs"] = 50
    assert await link.find("kite") == ["fly_kite"]
    link.upstream.tools.append(tool("row_boat"))
    link.upstream.extra["ttlMs"] = 60_000
    await asyncio.sleep(0.06)
    assert await link.find("boat") == await link.find("row") == ["row_boat"]
    assert link.upstream.count("tools/list") == 4


async def test_changes_with_no_notice(connect):
    link = await connect("on_demand: true, guard: true")
    await link.ask(LIST)
    link.upstream.tools.append(tool("fly_kite"))
    assert await link.text(inner("fly_kite")) == "ran fly_kite"
    await link.replies([inner(f"guess_{n}", request_id=n) for n in range(20)], 20)
    assert link.upstream.count("tools/list") < 5

    await link.ask(LIST, X_Key="other")
    link.upstream.tools[0] = tool("find_book")  # It no longer needs a keyword.
    assert await link.text(call("find_book"), X_Key="other") == "ran find_book"


async def test_an_upstream_that_gives_no_list(connect):
    link = await connect("on_demand: true, guard: true, tools: {only: '*_book'}")
    for link.upstream.status in (401, 404):
        for request in (LIST, call("find_tools", query="book"), inner("lend_book"), call("lend_book")):
            await link.replies(request, 0)
            assert link.status == link.upstream.status
    link.upstream.status, link.upstream.list_error = 200, "key sk-123 is over its quota"
    assert (await link.ask(LIST))["error"]["message"] == link.upstream.list_error
    assert "over its quota" in await link.text(call("find_tools", query="book"))
    assert await link.text(inner("find_book")) == "ran find_book"
    assert "hidden" in await link.text(inner("grow"))
    assert "sk-123" not in link.proxy.stderr


@pytest.mark.parametrize("cursor", ["", "0"])
async def test_a_cursor_that_leads_back(connect, cursor):
    link = await connect("on_demand: true, tools: {pin: '*'}")
    link.upstream.extra = {"nextCursor": cursor}
    assert names(await link.ask(LIST)) == ["find_book", "lend_book", "find_tools", "call_tool"]


async def test_calls_that_wait_for_the_catalogue(connect):
    link = await connect("guard: true")
    link.upstream.may_list.clear()
    waiting = [asyncio.create_task(link.replies(call("lend_book", n), 0)) for n in (0, 1, 1, 3, 4)]
    for _ in range(30):  # Each takes a turn of both event loops, however long either is held up.
        await link.http.get(f"{link.proxy.url}/healthz")
    await link.replies({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 3}}, 0)
    link.upstream.may_list.set()
    await asyncio.gather(*waiting)
    assert link.upstream.count("tools/list") == 1
    assert sorted(m["id"] for m in link.upstream.seen if m["method"] == "tools/call") == [0, 1, 1, 4]


async def test_a_list_that_hangs_does_not_stop_a_guarded_call(connect):
    link = await connect("guard: true")
    link.upstream.may_list.clear()
    assert await link.text(call("find_book")) == "ran find_book"


async def test_repeated_failures(connect):
    link = await connect("guard: true, guard_failures: 2, guard_pause_seconds: 1.5")
    bad, reordered = call("lend_book", fail=True, pin="s3cret"), call("lend_book", pin="s3cret", fail=True)
    for _ in range(5):  # Something worked in between, as when tests are run after each edit.
        assert await link.text(bad) == await link.text(call("lend_book")) == "ran lend_book"
    assert await link.text(bad) == await link.text(bad) == "ran lend_book"
    assert "failed 2 times in a row" in await link.text(reordered)
    assert await link.text(bad, X_Key="other") == "ran lend_book"
    assert await link.text(call("lend_book", fail="otherwise")) == "ran lend_book"
    await asyncio.sleep(1.5)
    assert await link.text(bad) == "ran lend_book"
    assert "failed 3 times in a row" in await link.text(bad)

    texts = [await link.text(call("find_book", keyword=["s3cret"])) for _ in range(3)]
    assert ["change course" in text for text in texts] == [False, False, True]
    assert all(text.startswith("'keyword' has the wrong type") for text in texts)
    assert "s3cret" not in link.proxy.stderr


async def test_a_call_that_works_is_never_refused(connect):
    link = await connect("guard: true")
    assert await link.text(call("lend_book")) == "ran lend_book"
    link.upstream.tools[1] = tool("lend_book", required=["card"])
    await link.ask(LIST)
    assert await link.text(call("lend_book")) == "ran lend_book"
    assert "missing required property 'card'" in await link.text(call("lend_book", days=2))


async def test_a_remote_ref_is_not_fetched(connect, mock):
    fetched = []

    async def schemas(request):
        fetched.append(request.path)

    link = await connect("guard: true")
    link.upstream.tools = [tool("lend_book", card={"$ref": f"{await mock(schemas)}/card.json"})]
    assert await link.text(call("lend_book", card=1)) == "ran lend_book"
    assert not fetched
    assert link.proxy.records("call_unchecked")[0]["tool"] == "lend_book"
