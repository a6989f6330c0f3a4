"""What the ledger is told of a server's state, through `serve` and through `wrap`."""

import asyncio
import json
import subprocess
import sys

import pytest
from aiohttp import web

from harness import LIST, MCP_TRIM, call, compact, json_reply, list_reply, query, run, tool, wait_for
from mcp_trim.base import limits
from mcp_trim.ledger import reads
from mcp_trim.ledger.database import snapshot
from mcp_trim.ledger.records import SESSION_LOST, SessionRecord
from mcp_trim.pipeline.health import Health

HELLO = {**LIST, "method": "initialize", "params": {"clientInfo": {"name": "Cline", "version": "3"}}}
REFUSED = compact({"jsonrpc": "2.0", "id": 1, "error": {"code": -32603, "message": "SECRET"}})
WELCOME = compact({"jsonrpc": "2.0", "id": 1, "result": {}})


def problems():
    with snapshot() as db:
        return {state.upstream: state.problem for state in reads.states(db)}


def by_client():
    with snapshot() as db:
        return {state.client: state.problem for state in reads.states(db)}


async def test_each_way_that_a_url_fails_is_noted_and_cleared(serve, mock, http):
    faults = {
        "HTTP 404": lambda: web.Response(status=404),
        "HTTP 429": lambda: web.Response(status=429),
        "a web page": lambda: web.Response(text="<p>Sign in", content_type="text/html"),
        "error -32603": lambda: json_reply(REFUSED),
    }
    names, mended = {f"u{n}": cause for n, cause in enumerate(faults)}, []

    async def upstream(request):
        return json_reply(WELCOME) if mended else faults[names[request.path[1:]]]()

    origin = await mock(upstream)
    proxy = serve(config=json.dumps({"upstreams": {name: {"url": f"{origin}/{name}"} for name in names}}))
    for name in names:
        await http.post(f"{proxy.mcp}/{name}", json=HELLO)
    wait_for(lambda: sum(map(bool, problems().values())) == len(names))
    assert all(names[name] in problem and "SECRET" not in problem for name, problem in problems().items())
    mended.append(True)
    for name in names:
        await http.post(f"{proxy.mcp}/{name}", json=HELLO)
    wait_for(lambda: not any(problems().values()))


async def test_what_a_healthy_server_refuses_is_no_fault(serve, mock, http):
    async def upstream(request):
        if request.method == "GET" or "Mcp-Session-Id" in request.headers:
            return web.Response(status=404)
        is_list = (await request.json())["method"] == "tools/list"
        return json_reply(REFUSED.replace(b"32603", b"32601") if is_list else WELCOME)

    proxy = serve(await mock(upstream))
    await http.post(proxy.mcp, json=HELLO)
    await http.post(proxy.mcp, json=LIST)
    await http.get(proxy.mcp, headers={"Accept": "text/event-stream", "MCP-Protocol-Version": "2025-11-25"})
    for method in ("GET", "DELETE"):
        await http.request(method, proxy.mcp, headers={"Mcp-Session-Id": "any"})
    proxy.stop()
    assert set(by_client().values()) == {""}


async def test_only_a_list_clears_a_failed_list_and_only_for_its_own_client(serve, mock, http, visit):
    faults = {"status": web.Response(status=500), "error": json_reply(REFUSED)}
    names = list(faults)

    async def upstream(request):
        is_list = request.method == "POST" and (await request.json())["method"] == "tools/list"
        return faults.pop(request.path[1:], json_reply(list_reply())) if is_list else json_reply(WELCOME)

    origin = await mock(upstream)
    proxy = serve(config=json.dumps({"upstreams": {name: {"url": f"{origin}/{name}"} for name in names}}))
    for name in names:
        url = f"{proxy.mcp}/{name}"
        for message in (HELLO, LIST, {**LIST, "method": "ping"}, call(), HELLO):
            await http.post(url, json=message)
        await http.get(url)
        await http.delete(url)
        await visit(url, "cursor")
    wait_for(lambda: len(query("SELECT * FROM sessions WHERE client = 'cursor'")) == 2)
    assert query("SELECT client, kind FROM states WHERE problem != ''") == [("Cline", "list")] * 2
    for name in names:
        await visit(f"{proxy.mcp}/{name}")
    wait_for(lambda: not query("SELECT * FROM states WHERE problem != ''"))


async def test_only_a_list_that_a_client_can_use_passes(serve, mock, http):
    first_page = compact({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool()], "nextCursor": "2"}})
    bad = {
        "status": ("HTTP 400", REFUSED),
        "cut": ("invalid JSON", list_reply()[:-9]),
        "null": ("no list of tools", WELCOME.replace(b"{}", b'{"tools":null}')),
        "page": ("error -32601", first_page),
        "search": ("not the rest", first_page),
    }
    mended = []

    async def upstream(request):
        asked, name = await request.json(), request.path[1:]
        body = REFUSED.replace(b"32603", b"32601") if "cursor" in asked.get("params", {}) else bad[name][1]
        body = (list_reply() if mended else body).replace(b'"id":1', b'"id":%d' % asked["id"])
        return json_reply(body, status=400 if name == "status" and not mended else 200)

    async def list_all():
        for name in bad:
            url, session = f"{proxy.mcp}/{name}", {"Mcp-Session-Id": name}
            if b"nextCursor" in await (await http.post(url, json=LIST, headers=session)).read():
                await http.post(url, json={**LIST, "params": {"cursor": "2"}}, headers=session)

    origin = await mock(upstream)
    upstreams = {name: {"url": f"{origin}/{name}", "on_demand": name == "search"} for name in bad}
    proxy = serve(config=json.dumps({"upstreams": upstreams}))
    await list_all()
    wait_for(lambda: all(cause in problems().get(name, "") for name, (cause, _) in bad.items()))
    mended.append(True)
    await list_all()
    wait_for(lambda: not any(problems().values()))


async def test_a_session_that_the_server_lost_needs_a_new_greeting(serve, mock, http):
    async def upstream(request):
        is_old = "Mcp-Session-Id" in request.headers
        return (
            json_reply(REFUSED, status=404)
            if is_old
            else json_reply(WELCOME, headers={"Mcp-Session-Id": "1"})
        )

    proxy = serve(await mock(upstream))
    await http.post(proxy.mcp, json=HELLO)
    await http.post(proxy.mcp, json=LIST, headers={"Mcp-Session-Id": "1"})
    wait_for(lambda: by_client() == {"cline": SESSION_LOST})
    await http.post(proxy.mcp, json=HELLO)
    wait_for(lambda: by_client() == {"cline": ""})


@pytest.mark.parametrize(("ending", "cause"), [("input()", ""), ("exit(3)", "exited with status 3")])
async def test_our_own_refusal_neither_fails_a_served_command_nor_hides_why_it_ended(
    serve, http, ending, cause
):
    code = f"input(); print({WELCOME.decode()!r}); input(); {ending}"
    proxy = serve("--", sys.executable, "-u", "-c", code)
    session = {"Mcp-Session-Id": (await http.post(proxy.mcp, json=HELLO)).headers["Mcp-Session-Id"]}
    await http.post(
        proxy.mcp, json={"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=session
    )
    if cause:
        wait_for(lambda: proxy.records("server_failed"))
    else:
        await http.delete(proxy.mcp, headers=session)
    assert (await http.post(proxy.mcp, json=LIST, headers=session)).status == 404
    proxy.stop()
    assert (bool(by_client()["cline"]), cause in by_client()["cline"]) == (bool(cause), True)


def test_a_program_that_cannot_start_is_filed_under_its_own_client():
    run("wrap", "--name", "git", "--", "no-such-program", stdin=compact(HELLO) + b"\n")
    working = wrapped(f"input(); print({WELCOME.decode()!r}); open(0).read()")
    run(*working, stdin=compact(HELLO).replace(b"Cline", b"cursor") + b"\n")
    assert {client: bool(problem) for client, problem in by_client().items()} == {
        "cline": True,
        "cursor": False,
    }


def test_silence_is_a_fault_until_the_server_answers(monkeypatch):
    class States(list):
        def record_state(self, _session, check, problem):
            if check == "greeting":
                self.append(problem)

    states, session = States(), SessionRecord("git", "stdio")
    health = Health([states])
    health.asked(session, "greeting", "`initialize`")
    health.report_silence()
    assert states == []
    monkeypatch.setattr(limits, "SILENT_SECONDS", -1)
    health.report_silence()
    health.report_silence()
    health.replied(session, "initialize", {"result": {}})
    assert states == ["It has not answered `initialize`. It may be hung, or still starting.", ""]


def wrapped(code):
    return ["wrap", "--name", "git", "--", sys.executable, "-u", "-c", code]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["wrap", "--name", "git", "--", "no-such-program", "SECRET"], "Can't start no-such-program"),
        (wrapped("input(); exit(3)"), "exited with status 3 before it answered"),
        (wrapped(f"input(); print({REFUSED.decode()!r})"), "`initialize` with error -32603"),
    ],
)
def test_a_wrapped_server_that_fails_to_start_is_noted_and_cleared(arguments, cause):
    run(*arguments, stdin=compact(HELLO) + b"\n")
    assert cause in problems()["git"]
    assert "SECRET" not in problems()["git"]
    run(
        *wrapped(f"input(); print({WELCOME.decode()!r}); open(0).read(); exit(1)"),
        stdin=compact(HELLO) + b"\n",
    )
    assert by_client() == {"cline": ""}


@pytest.mark.parametrize(
    ("code", "stopped", "cause"),
    [
        (f"input(); print({WELCOME.decode()!r}); exit(1)", False, "status 1 while its client was using it"),
        ("input(); print('starting'); input()", True, "had not answered when its client gave up"),
    ],
)
def test_a_wrapped_server_that_crashes_or_hangs(code, stopped, cause):
    if stopped and sys.platform == "win32":
        pytest.skip("Windows ends a process without a signal")
    with subprocess.Popen([*MCP_TRIM, *wrapped(code)], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as wrap:
        wrap.stdin.write(compact(HELLO) + b"\n")
        wrap.stdin.flush()
        wrap.stdout.readline()
        if stopped:
            wrap.terminate()
        wrap.wait()
    assert cause in problems()["git"]


@pytest.mark.parametrize("session_id", ["SECRET", None])
async def test_a_client_keeps_its_name_and_its_settings_across_a_restart(session_id, serve, mock, http):
    headers = {"Mcp-Session-Id": session_id} if session_id else {}

    async def upstream(_request):
        return json_reply(list_reply(), headers=headers)

    url, agent = await mock(upstream), {"User-Agent": "node"}
    proxy = serve(url, config="clients: {cline: {mode: observe}}")
    await http.post(proxy.mcp, json=HELLO, headers=agent)
    await http.post(proxy.mcp, json=LIST, headers=agent | headers)
    proxy.stop()
    proxy = serve(url)
    assert await (await http.post(proxy.mcp, json=LIST, headers=agent | headers)).read() == list_reply()
    await http.post(proxy.mcp, json=call(), headers={"User-Agent": "curl"})
    proxy.stop()
    assert query("SELECT client FROM sessions") == [("Cline",), ("Cline",), ("curl",)]


async def test_only_the_size_of_a_search_or_a_refusal_is_kept(serve, upstream, http):
    url = await upstream(json.loads(list_reply(count=30))["result"]["tools"])
    proxy = serve(config=json.dumps({"upstreams": {"a": {"url": url, "on_demand": True}}}))
    replies = await asyncio.gather(
        *(
            http.post(f"{proxy.mcp}/a", json=c)
            for c in (call("find_tools", query="play"), call("call_tool", 3))
        )
    )
    sizes = [len((await reply.json())["result"]["content"][0]["text"].encode()) for reply in replies]
    proxy.stop()
    assert query("SELECT kind, bytes FROM replies ORDER BY kind DESC") == [
        ("search", sizes[0]),
        ("refusal", sizes[1]),
    ]
