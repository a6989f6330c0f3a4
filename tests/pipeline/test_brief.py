"""Level `brief` through each relay: details, keys, pages, edits and restarts."""

import asyncio
import gzip
import json
import re

import pytest
from aiohttp import web

from harness import LIST, call, compact, event, open_stream, run, wait_for
from pipeline.scripted import documented, tool

STYLES = ["json", "events", "2024-11-05", "stdio"]
TOOLS = [documented(name) for name in ("bind_book", "burn_book", "mend_book")] + [tool("count_books")]


def key_in(text):
    return re.search(r"^details_key: (\w+)$", text, re.MULTILINE)[1]


async def listed(link, **headers):
    """Every page, as {name: tool}."""
    tools, params = {}, {}
    while params is not None:
        result = (await link.ask({**LIST, "params": params}, **headers))["result"]
        tools |= {each["name"]: each for each in result["tools"]}
        params = {"cursor": result["nextCursor"]} if "nextCursor" in result else None
    return tools


def keyed(tools):
    return [name for name, each in tools.items() if "details_key" in each["inputSchema"]["properties"]]


async def details(link, *names, via="tool_details", **headers):
    return await link.text(call(via, names=list(names)), **headers)


@pytest.fixture
def library(connect):
    async def start(settings="level: brief", tools=TOOLS, style="json"):
        link = await connect(settings, style)
        link.upstream.tools = list(tools)
        return link

    return start


@pytest.fixture
def edit(config_file):
    def replace(old, new):
        config_file.write_text(config_file.read_text().replace(old, new))

    return replace


@pytest.mark.parametrize("style", STYLES)
async def test_each_transport(connect, style):
    link = await connect("level: brief, guard: true, tools: {hide: burn_book}", style)
    await link.ask(call("document"))
    tools = await listed(link)
    assert list(tools)[:3] == ["bind_book", "tool_details", "mend_book"]
    assert keyed(tools) == ["bind_book", "mend_book"]

    refused = (await link.ask(call("mend_book", shelf="a")))["result"]
    assert refused["isError"] is True
    text = await details(link, "books__mend_book", "burn_book")
    assert "from the left" in text
    assert text.endswith("Not tools of this server: burn_book.")
    key = key_in(text)
    assert key == key_in(refused["content"][0]["text"])
    assert await link.text(call("mend_book", shelf="a", details_key=key)) == "ran mend_book"
    assert (await link.text(call("bind_book", shelf="a", details_key=key))).startswith("Not run")

    wrong = await link.text(call("mend_book", shelf="a", place={}, details_key=key))
    assert wrong.startswith("missing required property")
    assert "from the left" in wrong
    batch = [call("mend_book", 5, shelf="a", details_key=key), call("mend_book", 6), call("count_books", 7)]
    replies = {reply["id"]: reply["result"]["isError"] for reply in await link.replies(batch, 3)}
    assert replies == {5: False, 6: True, 7: False}


@pytest.mark.parametrize("style", STYLES)
async def test_a_read_runs_at_once_and_gets_its_details_if_it_fails(connect, style):
    link = await connect("level: brief", style)
    await link.ask(call("document"))
    await listed(link)
    assert (await link.ask(call("get_book", shelf="a")))["result"]["content"] == [
        {"type": "text", "text": "ran get_book"}
    ]
    batch = [call("get_book", 5, fail=True), call("get_book", 6), call("count_books", 7, fail=True)]
    failed, *others = (reply["result"]["content"] for reply in await link.replies(batch, 3))
    assert failed[0]["text"] == "ran get_book"
    assert "from the left" in failed[1]["text"]
    assert [len(content) for content in others] == [1, 1]


EXACT = '"structuredContent": {"n": 1.10, "big": 123456789012345678901234567890}'


@pytest.mark.parametrize(
    ("outcome", "added"),
    [
        ('"error": {"code": -32602, "message": "Bad shelf", "data": 1.10}', "from the left"),
        (f'"result": {{"content": [], "isError": true, {EXACT}}}', "from the left"),
        (f'"error": {{"code": -32602, "message": "{"Bad. " * 1500}"}}', "give tool_details its name"),
        ('"error": {"code": -32603, "message": "Down"}', None),
        ('"error": {"code": -32602, "message": null}', None),
        (f'"result": {{"content": [], {EXACT}}}', None),
    ],
    ids=["invalid", "failed", "long", "other error", "no message", "success"],
)
async def test_which_replies_get_the_details(library, outcome, added):
    async def respond(_request, _replies):
        return web.Response(body=sent, content_type="application/json")

    link, sent = await library(tools=[documented("get_book"), TOOLS[0]]), f'{{"id": 2, {outcome}}}'.encode()
    link.upstream.respond_to_calls = respond
    await listed(link)
    key = key_in(await details(link, "bind_book"))
    async with link.http.post(link.url, json=call("bind_book", 2, details_key=key)) as reply:
        assert await reply.read() == sent  # The model has read them.
    async with link.http.post(link.url, json=call("get_book", 2)) as reply:
        got = await reply.read()
    assert added.encode() in got if added else got == sent
    assert len(got) < 7_800
    assert all(number in got for number in re.findall(rb"\d[\d.]{3,}", sent))


async def test_no_key_reaches_the_server_whatever_its_value(library):
    link = await library(tools=[documented("get_book"), *TOOLS])
    await listed(link)
    for name in "get_book", "count_books", "no_such_tool":
        for key in "default", None, 7, {"a": 1}:
            assert await link.text(call(name, shelf="a", details_key=key)) == f"ran {name}"
            assert link.upstream.seen[-1]["params"]["arguments"] == {"shelf": "a"}


async def test_a_key_inside_an_argument_counts(library):
    link = await library()
    await listed(link)
    key = key_in(await link.text(call("bind_book")))
    assert (await link.text(call("bind_book", place=[{"details_key": key}]))).startswith("Not run")
    assert await link.text(call("bind_book", place={"row": 1, "details_key": key})) == "ran bind_book"
    assert link.upstream.seen[-1]["params"]["arguments"] == {"place": {"row": 1}}
    await link.text(call("bind_book", place={"row": 2, "details_key": key}, details_key=key))
    assert link.upstream.seen[-1]["params"]["arguments"] == {"place": {"row": 2}}


async def test_an_object_without_listed_fields_may_come_as_text(library):
    many = {"type": "object", "properties": {f"field_{n}": {"type": "string"} for n in range(40)}}
    link = await library(tools=[documented("bind_book", one=many, several={"type": "array", "items": many})])
    await listed(link)
    key, text = key_in(await details(link, "bind_book")), '{"field_1": "a"}'
    await link.ask(call("bind_book", shelf=text, one=text, several=[text, {}, "{oops"], details_key=key))
    sent = {"shelf": text, "one": {"field_1": "a"}, "several": [{"field_1": "a"}, {}, "{oops"]}
    assert link.upstream.seen[-1]["params"]["arguments"] == sent


async def test_pages_that_all_stayed_whole_need_no_key_after_a_restart(library):
    link = await library(tools=[tool("a"), tool("b"), *TOOLS])
    assert await link.text(call("bind_book")) == "ran bind_book"


async def test_a_second_window_does_not_send_our_names_to_the_server(library, edit):
    link = await library()
    greeting = {**LIST, "method": "initialize", "params": {"clientInfo": {"name": "window"}}}
    await link.ask(greeting)
    await listed(link)
    key = key_in(await details(link, "bind_book"))
    edit("level: brief", "level: safe")
    for window in {}, {"Mcp_Session_Id": "another"}:
        await link.ask(greeting, **window)
        assert not keyed(await listed(link, **window))
        for sent in "default", key:
            await link.ask(call("bind_book", shelf="a", details_key=sent), **window)
            assert link.upstream.seen[-1]["params"]["arguments"] == {"shelf": "a"}
        assert key_in(await details(link, "bind_book", **window)) == key


async def test_by_default_an_argument_named_like_a_key_passes(library):
    link = await library("level: safe")
    await listed(link)
    await link.ask(call("bind_book", details_key="k0123abc"))
    assert link.upstream.seen[-1]["params"]["arguments"] == {"details_key": "k0123abc"}


async def test_the_clients_list_stands_in_after_an_edit_that_keeps_the_server(library, edit):
    link = await library("on_demand: true")
    await listed(link)
    link.upstream.list_error = "Busy"
    edit("on_demand: true", "on_demand: true, guard_failures: 5")
    assert "bind_book" in await link.find("bind_book")


async def test_a_keyed_call_costs_nothing_upstream(library):
    link = await library()
    await link.ask(LIST)  # As Cline does, the first page only.
    key = key_in(await details(link, "bind_book"))
    sent = json.dumps(call("bind_book", shelf="é", details_key=key, n=1.10), indent=1).encode()
    assert await link.text(sent) == "ran bind_book"
    assert link.upstream.bodies[1:] == [sent.replace(b',\n   "details_key": "%s"' % key.encode(), b"")]


async def test_the_ledger_counts_the_real_tool_and_what_details_cost(library):
    link = await library()
    await listed(link)
    texts = [await link.text(call("bind_book")), await details(link, "bind_book")]
    await link.ask(call("bind_book", details_key=key_in(texts[1])))
    link.proxy.stop()
    [session] = json.loads(run("stats", "--format", "json").stdout)["sessions"]
    assert (session["calls"], session["details"], session["refusals"]) == (1, 1, 1)
    assert session["reply_bytes"] == len("".join(texts).encode())


async def test_a_tool_on_a_page_that_we_never_saw_the_client_get(library):
    link = await library()
    await link.ask(LIST)
    assert (await link.text(call("mend_book"))).startswith("Not run")
    key = key_in(await details(link, "mend_book"))
    assert await link.text(call("mend_book", details_key=key)) == "ran mend_book"


async def test_later_pages_are_brief_only_after_our_tool(library):
    link = await library(tools=[tool("a"), tool("b"), *TOOLS])
    await link.ask(LIST)
    assert await link.text(call("bind_book")) == "ran bind_book"
    tools = await listed(link)
    assert "tool_details" not in tools
    assert not keyed(tools)
    assert await link.text(call("bind_book")) == "ran bind_book"


async def test_credentials_that_change_between_pages_and_calls(library):
    link = await library(tools=[documented(f"bind_{n}") for n in range(6)])
    tools = {}
    for token, params in enumerate([{}, {"cursor": "2"}, {"cursor": "4"}]):
        page = await link.ask({**LIST, "params": params}, Mcp_Session_Id="one", X_Key=str(token))
        tools |= {each["name"]: each for each in page["result"]["tools"]}
    assert len(keyed(tools)) == 6
    for name in "bind_0", "bind_5":
        key = key_in(await link.text(call(name), Mcp_Session_Id="one", X_Key="3"))
        assert await link.text(call(name, details_key=key), Mcp_Session_Id="one", X_Key="4") == f"ran {name}"


async def test_our_names_give_way(library):
    own_key = documented("lock_book", details_key={"type": "integer"})
    link = await library(tools=[own_key, documented("tool_details")])
    assert list(await listed(link)) == ["lock_book", "tool_details", "mcp_trim_tool_details"]
    text = await details(link, "lock_book", "tool_details", via="mcp_trim_tool_details")
    lock_key = re.search(r"mcp_trim_details_key: (\w+)", text)[1]
    await link.ask(call("lock_book", details_key=5, mcp_trim_details_key=lock_key))
    assert link.upstream.seen[-1]["params"]["arguments"] == {"details_key": 5}
    assert await link.text(call("tool_details", details_key=key_in(text))) == "ran tool_details"


async def test_a_tool_details_on_a_later_page_gets_its_calls(library):
    link = await library(tools=[*TOOLS[:2], tool("tool_details")], style="2024-11-05")
    await listed(link)
    assert await details(link, "bind_book") == "ran tool_details"
    key = key_in(await link.text(call("bind_book")))
    assert await link.text(call("bind_book", details_key=key)) == "ran bind_book"

    await asyncio.to_thread(wait_for, lambda: "notifications/tools/list_changed" in link.notes)
    assert list(await listed(link)) == ["bind_book", "burn_book", "mcp_trim_tool_details", "tool_details"]
    assert key_in(await details(link, "bind_book", via="mcp_trim_tool_details")) == key
    assert await details(link, "bind_book") == "ran tool_details"


async def test_refusals_alone_lead_through_all_parts(library):
    lines = [f'Rule {number}: keep "volume {number}" dry.' for number in range(900)]
    link = await library(tools=[tool("store_book", "Stores a book.\n" + "\n".join(lines))])
    await listed(link)
    read, token = "", None
    while "details_key: " not in read:
        result = (await link.ask(call("store_book", details_key=token)))["result"]
        assert result["isError"] is True
        assert len(compact(result)) < 8_000
        read += result["content"][0]["text"]
        token = re.findall(r'details_key "(\w+)"', read)[-1]
    assert all(line in read for line in lines)
    assert link.upstream.count("tools/call") == 0
    assert await link.text(call("store_book", details_key=key_in(read))) == "ran store_book"


async def test_a_change_of_level_breaks_no_client(library, edit):
    link = await library("level: safe")
    await listed(link)
    edit("level: safe", "level: brief")
    assert await link.text(call("bind_book")) == "ran bind_book"
    assert keyed(await listed(link)) == ["bind_book", "burn_book", "mend_book"]

    edit("level: brief", "level: compact, tools: {hide: burn_book}")
    assert (await link.text(call("bind_book"))).startswith("Not run")
    assert "Not tools of this server" in await details(link, "burn_book")
    key = key_in(await details(link, "bind_book"))
    for relisted in False, True:
        assert not relisted or not keyed(await listed(link))
        assert await link.text(call("bind_book", shelf="a", details_key=key)) == "ran bind_book"
        assert link.upstream.seen[-1]["params"]["arguments"] == {"shelf": "a"}
    assert await link.text(call("bind_book")) == "ran bind_book"


async def in_small_pieces(request, events):
    stream = await open_stream(request)
    for start in range(0, len(events), 7):
        await stream.write(events[start : start + 7])
        await asyncio.sleep(0.002)
    return stream


async def whole(_request, events):
    return web.Response(body=events.replace(b"/", rb"\/"), content_type="text/event-stream")


async def gzipped(_request, events):
    headers = {"Content-Type": "text/event-stream", "Content-Encoding": "gzip"}
    return web.Response(body=gzip.compress(events), headers=headers)


@pytest.mark.parametrize("respond", [in_small_pieces, whole, gzipped])
async def test_a_changed_tool_must_be_read_again(library, respond):
    link = await library()
    link.upstream.respond_to_calls = lambda request, replies: respond(request, b"".join(map(event, replies)))
    await listed(link)
    old = {name: key_in(await details(link, name)) for name in ("bind_book", "mend_book")}
    link.upstream.tools[0] = documented("bind_book", glue={"type": "string"})
    await link.ask(call("grow"))  # It sends list_changed, which this client ignores.
    assert await link.text(call("mend_book", details_key=old["mend_book"])) == "ran mend_book"
    text = await link.text(call("bind_book", details_key=old["bind_book"]))
    assert "glue" in text
    assert key_in(text) == key_in(await details(link, "bind_book"))
    assert await link.text(call("bind_book", details_key=key_in(text))) == "ran bind_book"


@pytest.mark.parametrize("level", ["brief", "safe"])
async def test_a_client_with_a_list_from_before_a_restart(library, level):
    before = await library()
    await listed(before)
    key = key_in(await details(before, "mend_book"))
    link = await library(f"level: {level}")
    assert await link.text(call("mend_book", shelf="a", details_key=key)) == "ran mend_book"
    assert link.upstream.seen[-1]["params"]["arguments"] == {"shelf": "a"}
    assert key_in(await details(link, "mend_book")) == key
    assert (await link.ask(call("mend_book")))["result"]["isError"] is (level == "brief")
    assert await link.text(call("count_books")) == "ran count_books"
    assert link.upstream.count("tools/list") == 1


async def test_with_no_list_no_key_can_be_checked(library):
    link = await library()
    link.upstream.list_error = "down"
    for key in {}, {"details_key": "k0123abc"}:
        assert "did not list its tools: down" in await link.text(call("bind_book", **key))
    assert link.upstream.count("tools/call") == 0


async def test_with_no_list_a_key_from_an_earlier_level_is_taken_out(library):
    link = await library("level: safe")
    link.upstream.list_error = "down"
    assert await link.text(call("bind_book", details_key="k0123abc")) == "ran bind_book"
    assert link.upstream.seen[-1]["params"]["arguments"] == {}


async def test_a_tool_that_the_server_no_longer_lists_still_needs_its_key(library):
    link = await library(style="events")
    await listed(link)
    del link.upstream.tools[0]
    await link.ask(call("grow"))
    key = key_in(await link.text(call("bind_book")))
    assert await link.text(call("bind_book", details_key=key)) == "ran bind_book"


async def test_a_list_that_passed_untrimmed_needs_no_keys(library):
    link = await library()
    await listed(link)
    replies = link.upstream.replies
    link.upstream.replies = lambda *sent: [each.replace(b"shelves", b"\xe9") for each in replies(*sent)]
    async with link.http.post(link.url, json=LIST) as reply:
        assert b"\xe9" in await reply.read()
    assert await link.text(call("bind_book")) == "ran bind_book"


async def test_details_belong_to_their_caller(library):
    link = await library()
    link.upstream.tools_for = {"ann": [documented("pay_staff"), TOOLS[0]], "bob": TOOLS[:2]}
    await listed(link, X_Key="ann")
    assert "Not tools of this server" in await details(link, "pay_staff", X_Key="bob")
    assert (await link.text(call("burn_book"), X_Key="bob")).startswith("Not run")


@pytest.mark.parametrize("settings", ["mode: observe", "mode: annotate", "tools: {pin: '*_book'}"])
async def test_settings_that_leave_tools_whole(library, settings):
    link = await library(f"level: brief, {settings}")
    tools = await listed(link)
    assert list(tools) == [each["name"] for each in TOOLS]
    assert not keyed(tools)
    assert await link.text(call("bind_book")) == "ran bind_book"


async def test_names_as_models_send_them(library):
    link = await library()
    await listed(link)
    for arguments in {"names": "bind_book"}, {"names": '["bind_book", "x"]'}, {"name": "bind_book"}:
        request = call("tool_details")
        request["params"]["arguments"] = arguments
        assert (await link.text(request)).startswith("# bind_book")
    assert (await link.text(call("tool_details", names=[1]))).startswith("'names' is not a list")
    assert (await link.ask(call("tool_details", names=["x"])))["result"]["isError"] is True
    assert (await details(link, "count_books")).endswith("This tool needs no key.")
