"""A stdio server behind `serve`: its sessions, its messages, its limits and its faults."""

import asyncio
import json
import sys
from pathlib import Path

import psutil
import pytest

from harness import LIST, call, compact, megabytes, run
from serve.stdio_callers import (
    SERVER,
    Caller,
    configured,
    greeting,
    has_ended,
    is_python,
    next_message,
    result,
    stateless,
    until,
    with_meta,
)


async def test_a_command_is_served_trimmed_and_recorded(serve, http, read):
    proxy = serve(
        "--", *SERVER, "${NOT_A_VARIABLE}", config="upstreams: {stdio_server: {tools: {hide: crash}}}"
    )
    client = await Caller(http, proxy.mcp).greet()
    tools = (await client.ask(LIST))["result"]["tools"]
    assert [tool["name"] for tool in tools] == ["pid", "echo"]
    assert tools[0]["inputSchema"]["properties"] == {"board": {"type": "string"}}
    [record] = proxy.records("tools_list")
    assert (record["upstream"], record["client"]) == ("stdio_server", "Cline")
    assert "NOT_A_VARIABLE" not in proxy.banner + await read(proxy.url, "stdio_server")


async def test_on_demand_asks_the_callers_own_child(chess):
    client = chess(on_demand=True)()
    assert "echo" in str(await client.ask(call("find_tools", query="echo")))
    heard = result(await client.ask(call("heard")))
    assert heard == ["initialize", "notifications/initialized", "tools/list", "tools/call"]


async def test_each_session_has_a_child_until_it_is_deleted(chess, http):
    caller = chess()
    first, second = await caller().greet(), await caller().greet()
    pid = await first.call("pid")
    assert pid == await first.call("pid") != await second.call("pid")
    assert await caller().call("pid") not in (pid, await second.call("pid"))
    async with first.get() as stream, http.delete(first.url, headers=first.headers) as deleted:
        assert (deleted.status, await next_message(stream)) == (200, None)
    await until(lambda: has_ended(pid))
    assert ("Connect again" in await first.error(LIST), first.status) == (True, 404)
    assert await second.call("echo", text="here") == "here"
    assert await (await first.greet()).call("pid") != pid


async def test_an_idle_session_ends_but_not_one_with_an_open_stream(chess, problem, config_file):
    caller = chess()
    listening = await caller().greet()
    async with listening.get():
        kept, idle = await listening.call("pid"), await caller().greet()
        pid = await idle.call("pid")
        config_file.write_text(configured(idle_seconds=0.3))  # Only now, so that none ends too soon.
        await problem(caller.proxy)  # It reads the edit.
        await until(lambda: has_ended(pid))
        await idle.ask(LIST)
        assert (idle.status, await listening.call("pid")) == (404, kept)
    await until(lambda: has_ended(kept))


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("how", ["stop", "kill"])
async def test_children_end_with_the_proxy(chess, how):
    launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.call(sys.argv[1:])"]
    caller = chess(*launcher, *SERVER, "stubborn")
    pid = await (await caller().greet()).call("pid")
    getattr(caller.proxy, how)()
    await until(lambda: has_ended(pid))


@pytest.mark.parametrize("server", ["handshake", "strict", "stateless"])
@pytest.mark.parametrize("form", [dict, stateless], ids=["bare", "stateless"])
async def test_callers_with_no_session_id_get_a_child_each(chess, server, form):
    caller = chess(*SERVER, server)
    one, other = caller(**{"User-Agent": "one"}), caller(**{"User-Agent": "other"})
    del one.headers["Accept"]
    replies = await asyncio.gather(*(client.ask(form(call("pid"))) for client in (one, one, other)))
    pids = list(map(result, replies))
    assert pids[0] == pids[1] != pids[2]
    assert "Mcp-Session-Id" not in one.headers


async def test_a_client_that_ignores_its_session_id_keeps_its_child(chess):
    client = chess()()
    await client.ask(greeting())
    session = client.headers.pop("Mcp-Session-Id")
    pid = await client.call("pid")
    client.headers["Mcp-Session-Id"] = session
    assert await client.call("pid") == pid


async def test_equal_ids_and_progress_tokens_never_mix(chess, tmp_path):
    client = chess()()

    def slow(text):
        return client.post(with_meta(call("echo", 1, text=text, until=str(tmp_path / text)), progressToken=1))

    async with slow("a") as first, slow("b") as second:
        for text, response in (("b", second), ("a", first)):
            assert (await next_message(response))["params"] == {
                "progressToken": 1,
                "progress": 1,
                "message": text,
            }
            (tmp_path / text).touch()
            reply = await next_message(response)
            assert (reply["id"], result(reply)) == (1, text)


async def test_a_disconnect_cancels_a_stateless_call_and_its_late_reply_goes_nowhere(chess, tmp_path):
    client = chess(*SERVER, "stateless")()

    def slow(text):
        request = call("echo", 1, text=text, until=str(tmp_path / text))
        return client.post(with_meta(stateless(request), progressToken=text))

    async with slow("left") as left:
        left.close()
    cancelled = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    while cancelled not in result(await client.ask(stateless(call("heard", 2)))):  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    async with slow("stayed") as stayed:
        await next_message(stayed)
        (tmp_path / "left").touch()
        await asyncio.sleep(0.1)
        (tmp_path / "stayed").touch()
        assert result(await next_message(stayed)) == "stayed"


async def test_a_cancelled_call_reaches_the_child_and_its_stream_ends(chess, tmp_path):
    client = await chess()().greet()
    cancelled = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
    async with client.post(
        with_meta(call("echo", 7, until=str(tmp_path / "never")), progressToken=1)
    ) as slow:
        await next_message(slow)
        await client.ask(cancelled)
        assert await next_message(slow) is None
    assert cancelled in await client.call("heard")


async def test_news_and_questions_reach_their_own_client_and_stream(chess):
    caller = chess()
    client, other = await caller().greet(), await caller().greet()
    changed = "notifications/tools/list_changed"
    async with client.get() as news, other.get() as others_news:
        async with client.post(call("ask", 1, notify=changed)) as asking:
            assert (await next_message(news))["method"] == changed
            question = await next_message(asking)
            answer = {"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}
            assert (await client.ask(answer), client.status) == (None, 202)
            assert result(await next_message(asking)) == answer
        await other.call("echo", notify="notifications/prompts/list_changed")
        assert (await next_message(others_news))["method"] == "notifications/prompts/list_changed"


async def test_news_waits_for_a_stream(chess):
    client = await chess()().greet()
    client.headers["Accept"] = "application/json"
    await client.call("echo", notify="notifications/tools/list_changed")
    async with client.get() as news:
        assert (await next_message(news))["method"] == "notifications/tools/list_changed"


async def test_a_slow_call_becomes_a_stream_that_is_kept_alive(chess, tmp_path):
    client = await chess(keepalive_seconds=0.1)().greet()
    async with client.post(call("echo", text="late", until=str(tmp_path / "go"))) as slow:
        assert await slow.content.readline() == b": keep-alive\n"
        (tmp_path / "go").touch()
        assert result(await next_message(slow)) == "late"


async def test_batches_long_lines_and_line_breaks(chess, http):
    client = await chess()().greet()
    text = "é" * 3_000_000
    replies = await client.ask([call("echo", 1, text=text), call("echo", "1", text="b"), LIST | {"id": 3}])
    by_id = {reply["id"]: reply for reply in replies}
    assert (result(by_id[1]), result(by_id["1"])) == (text, "b")
    assert "board to process" not in str(by_id[3])
    pretty = json.dumps(call("echo", text="a\nb"), indent=2).replace("\n", "\r\n")
    async with http.post(client.url, data=pretty, headers=client.headers) as response:
        assert result(await response.json()) == "a\nb"
    two = compact(call("echo")) + b"\n" + compact(call("crash"))
    async with http.post(client.url, data=two, headers=client.headers) as response:
        assert (response.status, (await response.json())["error"]["code"]) == (400, -32700)


async def test_at_the_limit_the_longest_idle_child_ends_or_the_refusal_is_clear(chess):
    caller = chess(max_children=2)
    first, second = await caller().greet(), await caller().greet()
    pid = await second.call("pid")
    await first.call("pid")
    third = await caller().greet()
    await until(lambda: has_ended(pid))
    async with first.get(), third.get():
        refused = caller()
        assert ("raise max_children" in await refused.error(greeting()), refused.status) == (True, 503)
        assert await first.call("echo", text="fine") == "fine"


@pytest.mark.parametrize(
    ("command", "settings", "cause"),
    [
        (["no-such-program", "--key=s3cr3t"], {}, "Can't start no-such-program"),
        (SERVER, {"cwd": "gone"}, "there is no folder"),
        ([sys.executable, "-c", "raise SystemExit(4)"], {}, "exited with status 4"),
        ([sys.executable, "-c", "print('Usage: s3cr3t')"], {}, "printed text that is not MCP"),
        ([sys.executable, "-Suc", "print('hi'); input(); input()"], {"read_timeout": 2.5}, "not MCP"),
        ([sys.executable, "-c", "while True: print('y' * 80)"], {}, "without end"),
        ([sys.executable, "-c", "input(); input()"], {"read_timeout": 0.3}, "read_timeout"),
    ],
    ids=["missing", "no folder", "exits", "usage", "rubbish", "flood", "silent"],
)
async def test_a_child_that_does_not_work_is_an_error_with_its_cause(
    chess, problem, command, settings, cause
):
    caller = chess(*command, **settings)
    clients = caller(), caller(**{"User-Agent": "another"})
    errors = await asyncio.gather(clients[0].error(greeting()), clients[1].error(LIST))
    for client, error in zip(clients, errors, strict=True):
        assert cause in error
        assert (client.status in (502, 504), "Mcp-Session-Id" in client.headers) == (True, False)
    assert cause in await problem(caller.proxy)
    assert "s3cr3t" not in caller.proxy.stderr
    servers = [child.pid for child in psutil.Process(caller.proxy.process.pid).children() if is_python(child)]
    await until(lambda: all(map(has_ended, servers)))


async def test_a_crash_shows_on_the_dashboard_and_harms_no_other_session(chess, read):
    caller = chess()
    plain, streaming, other = [await caller().greet() for _ in range(3)]
    assert "exited with status 3" in await plain.error(call("crash"))
    assert "exited with status 3" in await streaming.error(with_meta(call("crash"), progressToken=1))
    await read(caller.proxy.url, "exited with status 3")
    await plain.ask(LIST)
    assert (plain.status, await other.call("echo", text="fine")) == (404, "fine")


@pytest.mark.parametrize("printed", ["Working...", '{"level": "debug"}', ".\n" * 101_000], ids=len)
async def test_stray_text_never_fails_a_slow_call(chess, problem, tmp_path, printed):
    caller = chess(connect_timeout=0.1)
    client = await caller().greet()
    slow = asyncio.create_task(client.call("echo", text="slow", print=printed, until=str(tmp_path / "go")))
    await until(lambda: caller.proxy.records("server_failed"))
    await asyncio.sleep(0.3)
    assert await problem(caller.proxy) == ""
    (tmp_path / "go").touch()
    assert await slow == "slow"
    [warning] = caller.proxy.records("server_failed")
    assert "not MCP" in warning["reason"]


async def test_a_slow_start_after_a_banner_is_shown_and_waited_for(chess, problem, tmp_path):
    caller = chess(*SERVER, "slow", connect_timeout=0.1, cwd=".")
    greeting = asyncio.create_task(caller().greet())
    await until(lambda: caller.proxy.records("server_failed"))
    assert "not MCP on its stdout, and has not answered yet" in await problem(caller.proxy)
    (tmp_path / "go").touch()
    assert await (await greeting).call("echo", text="fine") == "fine"
    assert await problem(caller.proxy) == ""


async def test_the_child_gets_its_own_variables_and_no_secret_of_the_proxys(chess, tmp_path):
    secrets = {"MCP_TRIM_TOKEN": "token-1", "OTHER_KEY": "other-2", "CHESS_KEY": "chess-3"}
    caller = chess(env={"KEY": "${CHESS_KEY}"}, cwd=".", log_stderr=True, proxy_env=secrets)
    client = await caller().greet()
    env = await client.call("env", stderr="My key is chess-3\n" + "x" * 1_000_000)
    assert (env["KEY"], "PATH" in env) == ("chess-3", True)
    assert not any(name in env for name in (*secrets, "MCP_TRIM_CONFIG"))
    assert Path(await client.call("cwd")) == tmp_path.resolve()
    assert caller.proxy.records("server_stderr")[0]["line"] == "My key is …"


@pytest.mark.parametrize("form", [dict, stateless], ids=["bare", "stateless"])
async def test_a_server_that_logs_its_calls_puts_no_argument_in_the_log(chess, form):
    caller = chess()
    for client in (caller(), await caller().greet()):
        logged = call("crash", stderr="Called with s3cr3t\n" + "x" * 1_000_000)
        assert "set log_stderr" in await client.error(form(logged))
    assert "s3cr3t" not in caller.proxy.stderr


async def test_why_a_server_failed_to_start_is_logged_without_its_secrets(chess):
    script = "import sys; sys.exit('GITHUB_PERSONAL_ACCESS_TOKEN unset; bad keys hunter2, p@s$w!, hunter@3')"
    command = [sys.executable, "-c", "import os; exec(bytes.fromhex(os.environ['CODE']))"]
    secrets = "db://me:hunter2@host", "--key=p@s$w!", "db://me:hunter%403@host"
    caller = chess(*command, *secrets, env={"CODE": script.encode().hex()})
    assert "Its stderr may say why. " in await caller().error(greeting())
    [record] = caller.proxy.records("server_stderr")
    assert record["line"] == "GITHUB_PERSONAL_ACCESS_TOKEN unset; bad keys …, …, …@3"


async def test_env_on_the_command_line(serve, http):
    proxy = serve("--env", "PASSED", "--env", "SET=a=b", "--", *SERVER, env={"PASSED": "1", "KEPT": "2"})
    env = await Caller(http, proxy.mcp).call("env")
    assert (env["PASSED"], env["SET"], "KEPT" in env) == ("1", "a=b", False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["uvx", "server", "s3cr3t"], "put -- before a command"),
        (["http://127.0.0.1:1/mcp", "--", "server"], "Give one URL"),
        (["--env", "A=s3cr3t"], "--env goes with a command"),
        (["--env", "UNSET_KEY", "--", "server"], "UNSET_KEY is not set"),
    ],
)
def test_a_mistaken_command_line(arguments, cause):
    done = run("serve", "--port", "0", *arguments)
    assert (done.returncode, cause in done.stderr.decode(), b"s3cr3t" in done.stderr) == (2, True, False)


async def test_only_an_edit_to_its_command_ends_a_session(chess, config_file):
    client = await chess()().greet()
    pid = await client.call("pid")
    config_file.write_text(configured(mode="observe"))
    assert "board to process" in str(await client.ask(LIST))
    assert await client.call("pid") == pid
    config_file.write_text(configured(env={"A": "1"}))
    await client.ask(LIST)
    assert client.status == 404
    await until(lambda: has_ended(pid))


async def test_a_2024_11_05_client_is_told_what_to_change(chess):
    async with chess()().get() as response:
        assert (response.status, "streamableHttp" in await response.text()) == (405, True)


@pytest.mark.skipif(sys.platform == "win32", reason="counts descriptors")
async def test_sessions_leave_no_child_thread_or_descriptor(chess, http):
    caller = chess()
    proxy = psutil.Process(caller.proxy.process.pid)

    async def session():
        client = await caller().greet()
        async with http.delete(client.url, headers=client.headers):
            pass

    await http.get(f"{caller.proxy.url}/healthz")
    before = proxy.num_fds(), proxy.num_threads()
    for _ in range(20):
        await session()
    await until(lambda: not proxy.children())
    await until(lambda: proxy.num_fds() < before[0] + 10 and proxy.num_threads() < before[1] + 10)


async def test_a_child_that_dies_between_calls_shows_on_the_dashboard(chess, read):
    caller = chess()
    psutil.Process(await (await caller().greet()).call("pid")).kill()
    await read(caller.proxy.url, "Its stderr may say why")
    assert caller.proxy.records("server_failed")


async def test_ending_a_session_in_mid_call_is_no_fault_of_the_server(chess, http, problem, tmp_path):
    caller = chess()
    client = await caller().greet()
    async with client.get() as news:
        slow = call("echo", notify="notifications/tools/list_changed", until=str(tmp_path / "never"))
        waiting = asyncio.create_task(client.error(slow))
        await next_message(news)
        await http.delete(client.url, headers=client.headers)
    assert ("Connect again" in await waiting, client.status) == (True, 404)
    assert (await problem(caller.proxy), caller.proxy.records("upstream_failed")) == ("", [])


def test_audit_asks_a_configured_command(config_file):
    config_file.write_text(configured())
    assert run("audit", "chess").stdout.startswith(b"chess: 3 tools")


async def test_an_idle_stream_does_not_keep_its_last_message(chess):
    caller = chess()
    client = await caller().greet()
    stream = await client.get()
    before = megabytes(caller.proxy.process)
    await client.call("echo", notify="x" * 6_000_000 + "/updated")
    assert len((await next_message(stream))["method"]) > 6_000_000
    await until(lambda: megabytes(caller.proxy.process) - before < 4)


@pytest.mark.parametrize(
    "reply",
    [
        '{"jsonrpc":"2.0","id":2,"method":"","result":{}}',
        '{"result":{"structuredContent":{"factorial":%s}},"jsonrpc":"2.0","id":2}' % ("9" * 5_000),
    ],
    ids=["an empty method", "a long number"],
)
@pytest.mark.parametrize("form", ["%s", "[%s]"])
async def test_a_reply_that_clients_accept_is_not_lost(chess, tmp_path, reply, form):
    client = await chess()().greet()
    async with asyncio.timeout(20):
        response = await client.post(call("echo", print=form % reply, until=str(tmp_path / "never")))
        assert await response.text() == reply


async def test_a_clients_reply_with_a_null_method_waits_for_no_answer(chess):
    client = await chess()().greet()
    assert await asyncio.wait_for(client.ask({"id": 1, "method": None, "result": {}}), 20) is None
