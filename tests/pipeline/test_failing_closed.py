"""While tools are hidden, no fault lists or runs one. Otherwise a list that passes whole is logged."""

import json
import sys

import pytest

from harness import LIST, call, compact, event, json_reply, next_event, open_stream, run, tool

HIDE = "tools: {hide: [drop_db]}"
ECHO = "import shutil, sys; shutil.copyfileobj(sys.stdin.buffer.raw, sys.stdout.buffer)"


def listed(request_id=1, padding=0):
    result = {"tools": [tool("read_db"), tool("drop_db")], "padding": " " * padding}
    return compact({"result": result, "jsonrpc": "2.0", "id": request_id})


UNREADABLE = {
    "a cp1252 byte": lambda: listed().replace(b"Plays", b"Pl\xe4ys"),
    "cut short": lambda: listed()[:-3],
    "too deep": lambda: listed().replace(b'"object"', b"[" * 5_000 + b"]" * 5_000),
    "an escaped key": lambda: listed().replace(b'"tools"', b'"\\u0074ools"'),
    "over the limit": lambda: listed(padding=33 * 2**20),
    "tools past the limit": lambda: compact(
        {"id": 1, "result": {"padding": " " * 33 * 2**20, "tools": [tool("drop_db")]}}
    ),
}


@pytest.fixture
def through(mock, serve, http, config_file):
    """`await through(style, reply, settings)` is what a client gets for its tools/list, and the log."""

    async def ask(style, reply, settings=HIDE, headers=None):
        if style == "stdio":
            config_file.write_text(f"upstreams: {{db: {{{settings}}}}}")
            (saved := config_file.with_name("reply")).write_bytes(reply + b"\n")
            script = f"import sys; input(); sys.stdout.buffer.write(open({str(saved)!r}, 'rb').read())"
            done = run(
                "wrap", "--name", "db", "--", sys.executable, "-c", script, stdin=compact(LIST) + b"\n"
            )
            return done.stdout, done.stderr.decode()

        async def handler(request):
            if style == "json":
                return json_reply(reply, headers=headers)
            stream = await open_stream(request)
            await stream.write(event(reply)[: -2 if style == "unclosed event" else None])
            return stream

        proxy = serve(config=f"upstreams: {{db: {{url: '{await mock(handler)}', {settings}}}}}")
        async with http.post(f"{proxy.mcp}/db", json=LIST) as response:
            return (await response.read()).rpartition(b"data: ")[2], proxy.stderr

    return ask


@pytest.mark.parametrize(
    ("style", "fault"),
    [
        *(("json", fault) for fault in UNREADABLE),
        ("stdio", "tools past the limit"),
        *((style, fault) for style in ("events", "stdio") for fault in ("a cp1252 byte", "over the limit")),
    ],
)
async def test_a_list_that_cannot_be_filtered_becomes_an_error(through, style, fault):
    got, log = await through(style, UNREADABLE[fault]())
    reply = json.loads(got)
    assert (reply["id"], reply["error"]["code"]) == (1, -32603)
    assert "held back" in reply["error"]["message"]
    assert "list_untrimmed" in log


NOTE = compact({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
TOOL_A_LINE = b",\n".join(map(compact, [tool("read_db"), tool("drop_db")]))
NOT_ON_ITS_OWN_LINE = {
    "indented": json.dumps(json.loads(listed()), indent=2).encode(),
    "a tool on each line": b'{"jsonrpc":"2.0","id":1,"result":{"tools":[\n%s\n]}}' % TOOL_A_LINE,
    "its id on the last line": b'{"result":\n{"tools":[%s]},"jsonrpc":"2.0","id":1}' % TOOL_A_LINE,
    "after text": b"Listing..." + listed(),
    "after a progress bar": b"50%\r100%\r" + listed(),
    "before text": listed() + b" done",
    "after a message": NOTE + listed(),
    "after a message and text": NOTE + b"\rSending " + listed(),
    "after a log record": b'{"method":"GET"}' + listed(),
    "after text, and over the limit": b"Listing..." + listed(padding=33 * 2**20),
    "as a repr": repr(json.loads(listed())).encode(),
}


@pytest.mark.parametrize("shape", NOT_ON_ITS_OWN_LINE)
async def test_a_list_that_is_not_on_its_own_line_becomes_an_error(through, shape):
    got, _ = await through("stdio", NOT_ON_ITS_OWN_LINE[shape])
    assert b"drop_db" not in got
    reply = json.loads(got.splitlines()[-1])
    assert (reply["id"], "held back" in reply["error"]["message"]) == (1, True)


@pytest.mark.parametrize(
    "log",
    [
        b'{"msg":"Listing tools"}',
        b"Scanning '/opt/tools'",
        b'{"tools":["read_db"]}',
        b'{"id":1,"msg":"Got it"}',
    ],
)
async def test_a_log_line_is_not_taken_for_the_list(through, log):
    assert b"error" not in (await through("stdio", log))[0]
    assert b"held back" in (await through("stdio", log + b"\nSending " + listed()))[0]


@pytest.mark.parametrize(
    "reply", [listed("1").replace(b'"padding"', b'"content"'), b'{"method":"tools/list",' + listed()[1:]]
)
async def test_a_list_that_looks_like_another_message_is_filtered(through, reply):
    assert json.loads((await through("stdio", reply))[0])["result"]["tools"] == [
        tool("read_db", filler=False)
    ]


async def test_a_list_that_is_logged_first_still_arrives_and_so_does_a_damaged_result(through):
    result = compact({"jsonrpc": "2.0", "id": 2, "result": {"content": [], "tools": ["Q"]}})
    damaged = result.replace(b"Q", b"\xe4")
    got, _ = await through("stdio", b"\n".join([b"Sending " + listed(), damaged, listed()]))
    first, second = got.splitlines()
    assert (first, json.loads(second)["result"]["tools"]) == (damaged, [tool("read_db", filler=False)])


async def test_an_unknown_encoding_or_an_unclosed_event_becomes_an_error(through):
    assert b"not with gzip" in (await through("json", listed(), headers={"Content-Encoding": "br"}))[0]
    assert b"cut short" in (await through("unclosed event", listed()))[0]


async def test_the_neighbours_in_a_batch_still_arrive(through):
    neighbour = {"id": 2, "result": {"content": []}}
    got, _ = await through("json", b"[%s,%s]" % (UNREADABLE["a cp1252 byte"](), compact(neighbour)))
    error, kept = json.loads(got)
    assert (error["id"], "error" in error, kept) == (1, True, neighbour)


@pytest.mark.parametrize("style", ["json", "stdio"])
@pytest.mark.parametrize("answered_as", ["1", 1.0, "other", None])
async def test_a_list_under_another_id_is_filtered(through, style, answered_as):
    reply = json.loads((await through(style, listed(answered_as)))[0])
    assert reply["id"] == answered_as
    assert reply["result"]["tools"] == [tool("read_db", filler=False)]


@pytest.mark.parametrize(("style", "settings"), [("json", "level: safe"), ("stdio", HIDE)])
async def test_a_reply_with_a_null_method_is_a_reply(through, style, settings):
    got, _ = await through(style, b'{"method":null,' + listed()[1:], settings)
    assert json.loads(got)["result"]["tools"][0] == tool("read_db", filler=False)
    assert (b"drop_db" in got) == (settings != HIDE)


def test_of_two_lists_the_unreadable_one_gets_the_error(config_file):
    config_file.write_text(f"upstreams: {{db: {{{HIDE}}}}}")
    unreadable = b'{"method":null,"id":2,' + UNREADABLE["a cp1252 byte"]()[1:].replace(b',"id":1', b"")
    replies = unreadable + b"\n" + listed(1) + b"\n"
    script = f"import sys; input(); input(); sys.stdout.buffer.write({replies!r})"
    asked = compact(LIST) + b"\n" + compact({**LIST, "id": 2}) + b"\n"
    done = run("wrap", "--name", "db", "--", sys.executable, "-c", script, stdin=asked)
    got = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(reply["id"], "error" in reply) for reply in got] == [(2, True), (1, False)]


async def test_on_demand_filters_a_list_that_no_watch_waits_for(connect):
    link = await connect("on_demand: true, tools: {hide: wipe_admin}")
    assert "wipe_admin" not in str(await link.ask({**LIST, "id": None}))


@pytest.mark.parametrize("style", ["json", "events", "stdio"])
async def test_by_default_a_number_answered_as_text_is_trimmed(through, style):
    assert b"to process" not in (await through(style, listed("1"), "level: safe"))[0]


@pytest.mark.parametrize("style", ["json", "stdio"])
async def test_by_default_a_list_under_a_strange_id_passes_and_is_logged(through, style):
    got, log = await through(style, listed("other"), "level: safe")
    assert got.strip() == listed("other")
    assert "list_untrimmed" in log


@pytest.mark.parametrize("settings", [HIDE, "level: safe"])
async def test_a_stream_resumed_after_a_restart(mock, serve, http, settings):
    result = compact({"id": 2, "result": {"content": [], "tools": [tool("drop_db")]}})

    async def handler(request):
        stream = await open_stream(request)
        await stream.write(event(result) + event(listed()))
        return stream

    proxy = serve(config=f"upstreams: {{db: {{url: '{await mock(handler)}', {settings}}}}}")
    async with http.get(f"{proxy.mcp}/db", headers={"Last-Event-ID": "p0"}) as response:
        assert await next_event(response) == event(result)  # A call's result is never a list.
        assert (b"drop_db" in await next_event(response)) == (settings != HIDE)
    assert len(proxy.records("list_untrimmed")) == (settings != HIDE)


@pytest.mark.parametrize(
    "request_line",
    [
        compact(call("drop_db", text="x" * 33 * 2**20)),
        compact(call("drop_db", text="Q")).replace(b"Q", b"\xe4").replace(b"/", b"\\/"),
        json.dumps([call("read_db"), call("drop_db")]).encode("utf-16-be") + b"\0",
    ],
    ids=["over 32 MB", "not UTF-8", "UTF-16"],
)
def test_no_spelling_of_a_call_runs_a_hidden_tool(config_file, request_line):
    config_file.write_text(f"upstreams: {{db: {{{HIDE}}}}}")
    done = run("wrap", "--name", "db", "--", sys.executable, "-c", ECHO, stdin=request_line + b"\n")
    assert "error" in json.loads(done.stdout)


def test_a_fault_in_a_step_closes_or_opens_as_the_step_says(config_file):
    config_file.write_text(f"upstreams: {{db: {{{HIDE}}}, other: {{guard: true}}}}")
    broken = "from mcp_trim.pipeline import steps; from mcp_trim.cli import main\n"
    broken += "steps.Hide.on_call = steps.Guard.on_call = None; main()"
    for name, expected in [("db", b"was not sent"), ("other", compact(call("read_db")))]:
        done = run(
            *["wrap", "--name", name, "--", sys.executable, "-c", ECHO],
            stdin=compact(call("read_db")) + b"\n",
            program=[sys.executable, "-c", broken],
        )
        assert expected in done.stdout
        assert b"step_failed" in done.stderr


@pytest.mark.parametrize("style", ["json", "events"])
async def test_a_batch_gets_our_refusal_beside_the_servers_reply(connect, style):
    link = await connect("tools: {hide: wipe_admin}", style)
    replies = await link.replies([call("wipe_admin", 1), call("lend_book", 2)], 2)
    assert {reply["id"]: "error" in reply for reply in replies} == {1: True, 2: False}


@pytest.mark.parametrize("style", ["json", "stdio"])
async def test_a_list_with_a_very_long_id_is_filtered(connect, style):
    link, long_id = await connect("tools: {hide: [find_book]}", style), "x" * 10_000
    reply = await link.ask({**LIST, "id": long_id})
    assert (reply["id"], [tool["name"] for tool in reply["result"]["tools"]]) == (long_id, ["lend_book"])


async def test_a_list_in_an_event_of_another_name_is_filtered(mock, serve, http):
    async def handler(request):
        stream = await open_stream(request)
        await stream.write(event(listed(), b"event: response\n"))
        return stream

    proxy = serve(config=f"upstreams: {{db: {{url: '{await mock(handler)}', {HIDE}}}}}")
    got = await next_event(await http.post(f"{proxy.mcp}/db", json=LIST))
    assert got.startswith(b"event: response\n")
    assert (b"read_db" in got, b"drop_db" in got) == (True, False)
