"""Getting the whole list from each kind of server, and what is said when that fails."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from aiohttp import web

from harness import LIST, SDK_SERVER, compact, free_port, run, tool, wait_for
from mcp_trim.base.errors import UserError
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.upstream.client import without_secrets
from mcp_trim.upstream.fetch import from_command, from_upstream

SECRET = "s3cr3t"
GREETING = {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}


def names(fetched):
    return [entry["name"] for entry in json.loads(fetched.array)]


async def fetch(url, seconds=20):
    return await from_upstream("", UpstreamSettings(url=url), Path(), seconds)


def reply(message, headers=None, status=200, **body):
    return web.json_response(
        {"jsonrpc": "2.0", "id": message.get("id"), **body}, headers=headers, status=status
    )


def paged(pages, seen):
    """A 2025-03-26 server. `pages` maps a cursor to a tool's name and the next cursor."""

    async def handle(request):
        message = await request.json() if request.method == "POST" else {}
        seen.append(
            (
                message.get("method", request.method),
                *map(request.headers.get, ("Mcp-Session-Id", "MCP-Protocol-Version")),
            )
        )
        if message.get("method") == "initialize":
            return reply(message, {"Mcp-Session-Id": "s1"}, result=GREETING)
        if message.get("method") != "tools/list":
            return web.Response(status=202)
        if not (page := pages.get(message.get("params", {}).get("cursor"))):
            return reply(message, error={"code": -32602, "message": "Bad cursor"})
        return reply(message, result={"tools": [tool(page[0])] if page[0] else [], "nextCursor": page[1]})

    return handle


@pytest.mark.parametrize(("style", "path"), [("streamable-http", "/mcp/"), ("json", "/mcp"), ("sse", "/sse")])
async def test_real_http_servers(server, style, path):
    assert names(await fetch(server([*SDK_SERVER, style, "{port}"]).url + path)) == [
        "play_move",
        "count_to",
        "resign",
    ]


async def test_a_real_server_that_gets_only_2026_07_28(server, mock, http):
    url = server([*SDK_SERVER, "streamable-http", "{port}"]).url + "/mcp"

    async def handle(request):
        if request.headers.get("MCP-Protocol-Version") != "2026-07-28":
            return reply({}, status=400, error={"code": -32022, "message": "Unsupported protocol version"})
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        async with http.post(url, data=await request.read(), headers=headers) as real:
            return web.Response(body=await real.read(), status=real.status, content_type=real.content_type)

    assert names(await fetch(await mock(handle))) == ["play_move", "count_to", "resign"]


@pytest.mark.parametrize(
    ("pages", "expected", "notes"),
    [
        ({None: ("a", "x"), "x": ("", ""), "": ("b", None)}, ["a", "b"], 0),
        ({None: ("a", "")}, ["a"], 0),
        ({None: ("a", ""), "": ("a", "")}, ["a"], 1),
        ({None: ("a", "x"), "x": ("b", "y"), "y": ("c", "x")}, ["a", "b", "c"], 1),
    ],
)
async def test_every_page_is_read_once_and_the_session_is_ended(mock, pages, expected, notes):
    seen = []
    fetched = await fetch(await mock(paged(pages, seen)))
    assert (names(fetched), len(fetched.notes)) == (expected, notes)
    assert seen[:2] == [("initialize", None, None), ("notifications/initialized", "s1", "2025-03-26")]
    assert seen[-1] == ("DELETE", "s1", "2025-03-26")


async def test_a_page_that_fails_is_not_passed_off_as_the_end(mock):
    seen = []
    with pytest.raises(UserError, match="Bad cursor"):
        await fetch(await mock(paged({None: ("a", "x")}, seen)))
    assert seen[-1][0] == "DELETE"


async def test_a_gateway_that_only_answers_a_bare_post(mock):
    async def handle(request):
        if "Accept" in request.headers or (await request.json()).keys() != {"jsonrpc", "id", "method"}:
            return web.Response(status=406)
        return reply({"id": 1}, result={"tools": [tool()]})

    assert names(await fetch(await mock(handle))) == ["play_move"]


async def test_an_sse_server_at_any_path_has_its_requests_answered(mock):
    inbox, answers = asyncio.Queue(), []

    async def handle(request):
        if request.method == "POST":
            if request.path_qs != "/shop/in?sid=7":
                return web.Response(status=405)
            await inbox.put(await request.json())
            return web.Response(status=202)
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)

        async def say(**message):
            await stream.write(b"data: %s\n\n" % json.dumps([{"jsonrpc": "2.0", **message}]).encode())

        await stream.write(b"event: endpoint\ndata: in?sid=7\n\n")
        await say(id=(await inbox.get())["id"], result=GREETING)
        await inbox.get()
        asked = await inbox.get()
        await say(method="notifications/message", params={"data": "hello"})
        for method in ("ping", "roots/list", "sampling/createMessage"):
            await say(id=asked["id"], method=method)  # The server's ids are its own.
            answers.append(await inbox.get())
        await say(id=asked["id"], result={"tools": [tool()]})
        return await asyncio.Future()

    assert names(await fetch(await mock(handle) + "/shop/events")) == ["play_move"]
    assert [answer.get("result") for answer in answers] == [{}, {"roots": []}, None]
    assert answers[2]["error"]["code"] == -32601


async def unauthorized(_request):
    return web.Response(status=401)


async def missing(_request):
    return web.Response(status=404)


async def page(_request):
    return web.Response(text="<html>Welcome</html>", content_type="text/html")


async def silent(_request):
    await asyncio.Future()


async def echoing(request):
    return reply(
        {}, status=400, error={"code": 1, "message": f"No key\n\x1b{request.url} {request.headers['X-Key']}"}
    )


def one_line(result):
    assert (result.returncode, result.stdout) == (2, b"")
    [line] = result.stderr.decode().splitlines()
    assert SECRET not in line
    assert line.isprintable()
    return line


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        (unauthorized, "401"),
        (missing, "HTTP 404. Check the URL's path"),
        (page, "gave no JSON-RPC reply"),
        (silent, "raise --timeout"),
        (echoing, 'the error "No key'),
        (None, "refused the connection"),
    ],
)
async def test_a_url_that_fails_gives_one_line_and_no_secret(mock, handler, cause):
    origin = await mock(handler) if handler else f"http://127.0.0.1:{free_port()}"
    url = f"{origin.replace('//', f'//me:{SECRET}a@')}/{SECRET}b/mcp?key={SECRET}c"
    timeout = 0.5 if handler is silent else 20
    result = await asyncio.to_thread(run, "audit", url, "--header", f"X-Key: {SECRET}d", "--timeout", timeout)
    assert cause in one_line(result)


def test_a_long_token_is_masked_but_not_the_name_of_a_missing_variable():
    said = "GITHUB_PERSONAL_ACCESS_TOKEN is unset, and {} and {} are refused"
    shown = without_secrets(said.format("ghp_" + "aB3" * 12, "TOKEN_" + "A1" * 12), UpstreamSettings())
    assert shown == said.format("…", "…")


async def test_headers_are_sent_and_the_report_shows_only_the_address(mock, tmp_path):
    listing = paged({None: ("a", "x"), "x": ("b", None)}, [])

    async def handle(request):
        return await (listing if request.headers.get("X-Key") == SECRET else unauthorized)(request)

    origin = await mock(handle)
    arguments = f"{origin}/{SECRET}", "--header", "X-Key: ${KEY}", "--save", tmp_path / "kept.json"
    result = await asyncio.to_thread(run, "audit", *arguments, env={"KEY": SECRET})
    assert result.stdout.decode().splitlines()[0] == f"{origin.removeprefix('http://')}: 2 tools"
    assert json.loads((tmp_path / "kept.json").read_bytes()) == {"tools": [tool("a"), tool("b")]}


async def test_a_named_upstream_takes_the_key_that_stayed_with_its_client(mock, config_file):
    listing = paged({None: ("a", None)}, [])

    async def handle(request):
        sent = request.headers.getall("X-Key", ()), request.headers.getall("X-Team", ())
        return await (listing if sent == ([SECRET], ["ours"]) else unauthorized)(request)

    config_file.write_text(f"upstreams: {{shop: {{url: '{await mock(handle)}', headers: {{X-Team: ours}}}}}}")
    headers = "--header", "X-Key: ${KEY}", "--header", "x-team: theirs"
    result = await asyncio.to_thread(run, "audit", "shop", *headers, env={"KEY": SECRET})
    assert result.stdout.splitlines()[0] == b"shop: 1 tool"


@pytest.mark.parametrize("config", ["", "upstreams: {chess: {level: compact}}"])
def test_a_wrapped_server_is_audited_by_its_name_in_the_ledger(config, config_file):
    config_file.write_text(config)
    answer = compact({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool()]}}).hex()
    script = f"import sys; input(); sys.stdout.buffer.write(bytes.fromhex('{answer}0a'))"
    run("wrap", "--name", "chess", "--", sys.executable, "-c", script, stdin=compact(LIST) + b"\n")
    report = json.loads(run("audit", "chess", "--format", "json").stdout)
    assert [found["check"] for found in report["findings"]] == ["filler"]
    assert "The server was not asked." in report["summary"]["notes"][0]


async def test_a_list_with_no_end_is_refused(mock, monkeypatch):
    monkeypatch.setattr("mcp_trim.protocol.paging.PAGES", 2)
    pages = {None: ("a", "x"), "x": ("b", "y"), "y": ("c", "z")}
    with pytest.raises(UserError, match="has over 2 pages or 32 MB of tools"):
        await fetch(await mock(paged(pages, [])))


STATELESS = """
import json, sys
print("Starting up...", flush=True)
for line in sys.stdin:
    asked = json.loads(line)
    if "io.modelcontextprotocol/protocolVersion" in asked["params"].get("_meta", {}):
        answer = {"result": {"tools": [{"name": "a" * 300_000}]}}
    else:
        answer = {"error": {"code": -32601, "message": "No such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


async def test_a_stateless_command_with_a_banner_and_a_long_line():
    settings = UpstreamSettings(command=(sys.executable, "-c", STATELESS))
    assert names(await from_command("", settings, 20)) == ["a" * 300_000]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ([sys.executable, "-c", "raise SystemExit(3)"], "exited with status 3"),
        (["no-such-program"], "Can't start no-such-program"),
    ],
)
def test_a_command_that_fails_gives_one_line_and_no_secret(command, cause):
    assert cause in one_line(run("audit", "--", *command, "--key", SECRET))


@pytest.mark.skipif(sys.platform == "win32", reason="signal 0 ends a process there")
def test_a_command_that_hangs_is_ended(tmp_path):
    script = f"import os, time; open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); time.sleep(99)"
    assert "--timeout" in one_line(run("audit", "--timeout", 1, "--", sys.executable, "-Sc", script))

    def has_ended():
        try:
            os.kill(int((tmp_path / "pid").read_text()), 0)
        except ProcessLookupError:
            return True

    wait_for(has_ended)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give one FILE"),
        ([""], "Give one FILE"),
        (["uvx", "server", SECRET], "put -- before"),
        ([f"uvx server --key {SECRET}"], "put -- before"),
        ([f"localhost:1/{SECRET}/mcp"], "Begin a URL with http://"),
        ([f"ws://localhost:1/{SECRET}"], "must be an http://"),
        (["gone.json"], "gone.json is not a file"),
        (["."], "can't be read"),
        (["git"], "--name git -- COMMAND"),
        (["gone.json", "--header", f"X-Key: {SECRET}"], "--header goes with a URL"),
    ],
)
def test_a_mistaken_target(arguments, cause, config_file):
    config_file.write_text("upstreams: {git: {level: compact}}")
    assert cause in one_line(run("audit", *arguments))
