"""Every request to a stdio server gets its reply or an error: one fault, edit or lock at a time."""

import asyncio
import json

import pytest

from harness import LIST, call, free_port
from serve.stdio_callers import (
    MISBEHAVING,
    SERVER,
    configured,
    greeting,
    has_ended,
    next_message,
    result,
    stateless,
    until,
    with_meta,
)
from servers.misbehaving_server import BROKEN, HARMLESS, SPOILING

pytestmark = pytest.mark.timeout(60)
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"


def cancelled(request_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}}


async def heard(client, count, form=dict):
    """Waits until the child has had this many calls besides the ones that ask it, and counts those."""
    asked = 1
    while result(await client.ask(form(call("heard", 99)))).count("tools/call") < count + asked:
        asked += 1
    return asked


async def test_each_move_gets_its_reply_or_an_error_and_a_slow_call_beside_it_finishes(chess):
    caller = chess(*MISBEHAVING, "0", connect_timeout=1, max_children=99, env={"SLOW_SECONDS": "1.6"})
    clients = {move: caller() for move in HARMLESS | BROKEN | SPOILING}
    await asyncio.gather(*(client.greet(move) for move, client in clients.items()))

    async def outcomes(move):
        client = clients[move]
        client.headers["Accept"] = "application/json"  # Then mcp-trim answers the child's questions.
        slow = asyncio.create_task(client.ask(with_meta(call("play", 1), move="slow")))
        reply = await client.ask(with_meta(call("play", 2), move=move))
        if move == "close stdin":  # Only the next request shows that.
            reply = await client.ask(call("play", 2))
        assert (reply["id"], (await slow)["id"]) == (2, 1), move
        return "result" in reply, move in SPOILING or "result" in await slow

    works = {*HARMLESS, "asks badly", "no line end", "reply and exit"}
    found = await asyncio.gather(*map(outcomes, clients))
    assert dict(zip(clients, found, strict=True)) == {move: (move in works, True) for move in clients}


async def test_the_error_names_the_fault_and_the_session_goes_on(chess):
    client = await chess(*MISBEHAVING, "0", "plain", connect_timeout=0.1)().greet()
    assert "without the id of its request" in await client.error(with_meta(call(), move="null id"))
    await client.ask(cancelled(7))  # A parse error is no answer to this, nor is what follows a later reply.
    assert "without the id" in await client.error(with_meta(call(), move="parse error"))
    assert "result" in await client.ask(call())
    assert "without the id" in await client.error(with_meta(call(), move="null id, empty"))
    assert "not one line of valid JSON" in await client.error(with_meta(LIST, move="raw tab"))
    assert "result" in await client.ask(call())


@pytest.mark.parametrize(("code", "its_id"), [(-32601, None), (-32603, None), (-32601, "unknown")])
async def test_a_server_that_answers_notifications_loses_no_slow_call(chess, tmp_path, code, its_id):
    no_id = json.dumps({"jsonrpc": "2.0", "id": its_id, "error": {"code": code, "message": "No"}})
    client = await chess(connect_timeout=0.1)().greet()
    await client.call("echo")
    await client.ask(cancelled(7))
    slow = asyncio.create_task(client.call("echo", text="slow", print=no_id, until=str(tmp_path / "go")))
    await asyncio.sleep(0.7)
    (tmp_path / "go").touch()
    assert await slow == "slow"


async def test_a_line_over_the_limit_is_an_error(chess):
    script = "import os; input()\nwhile True: os.write(1, b'x' * 2**20)"
    assert "over the limit of 256 MB" in await chess(SERVER[0], "-c", script)().error(greeting())


async def test_the_members_of_a_batch_keep_their_bytes(chess, http):
    script = (
        "import json, sys\nfor line in sys.stdin:\n"
        " print(json.dumps({'id': json.loads(line).get('id'), 'result': line.strip()}), flush=True)"
    )
    client = chess(SERVER[0], "-c", script)()
    await client.ask(greeting())
    members = [rb'{ "id" : %d, "method": "ping", "params": {"a": "\u00e9\/", "a": 1E2} }' % n for n in (1, 2)]
    body = b"\xef\xbb\xbf[ %s ]" % b" ,\r\n".join(members)
    async with http.post(client.url, data=body, headers=client.headers) as response:
        assert [reply["result"].encode() for reply in await response.json()] == members


@pytest.mark.parametrize(
    "body",
    [
        b'[{"id":1,"method":"ping","params":%s}]' % (b"[" * 1010 + b"]" * 1010),
        json.dumps(LIST).encode("utf-16"),
    ],
    ids=["deep batch", "utf-16"],
)
async def test_a_request_that_cannot_be_put_on_a_line_is_refused(chess, http, body):
    client = await chess()().greet()
    async with http.post(client.url, data=body, headers=client.headers) as response:
        assert (response.status, "can't be passed on" in await response.text()) == (400, True)


@pytest.mark.parametrize("has_session_id", [True, False])
@pytest.mark.parametrize(
    "edited",
    [
        configured(env={"TOKEN": "new"}),
        configured([*SERVER, "strict"]),
        configured().replace("chess", "draughts"),
        "upstreams: {chess: {url: 'http://127.0.0.1:1/mcp'}}",
    ],
    ids=["env", "command", "renamed", "url"],
)
async def test_a_call_that_waits_for_its_client_outlasts_an_edit(chess, config_file, edited, has_session_id):
    client = chess()()
    pid = await (await client.greet() if has_session_id else client).call("pid")
    async with client.post(call("ask", 1)) as asking:
        question = await next_message(asking)
        config_file.write_text(edited)
        await client.ask(LIST)
        answer = {"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}}
        assert (await client.ask(answer), client.status) == (None, 202)
        assert result(await next_message(asking)) == answer
    await until(lambda: has_ended(pid))


@pytest.mark.parametrize("server", ["locks", "queues"])
async def test_a_server_that_locks_its_data_outlives_clients_that_leave_without_a_word(chess, server):
    caller = chess(*SERVER, server, cwd=".", connect_timeout=0.5 if server == "queues" else 10)
    await caller().greet()
    again = await caller().greet()
    async with again.get():
        assert await again.call("echo", text="again") == "again"
    assert await (await caller().greet("Another")).call("echo", text="another") == "another"


async def test_a_deserted_copy_ends_though_the_greeting_has_become_a_stream(chess):
    caller = chess(*SERVER, "queues", cwd=".", connect_timeout=0.8, keepalive_seconds=0.1)
    await caller().greet()
    assert await (await caller().greet()).call("echo", text="again") == "again"


async def test_a_lock_takes_no_child_from_a_client_that_may_be_there(chess, config_file):
    caller = chess(*SERVER, "locks", cwd=".")
    first = await caller().greet()
    assert "max_children: 1" in await caller().error(greeting("Another"))
    async with first.get():
        assert "max_children: 1" in await caller().error(greeting())
        assert await first.call("echo", text="mine") == "mine"
    config_file.write_text(configured([*SERVER, "locks"], cwd=".", max_children=1))
    await caller().greet("Another")
    await caller().greet("A third")
    config_file.write_text(configured([*SERVER, "locks"], cwd=".", env={"TOKEN": "new"}))
    assert (await (await caller().greet()).call("env"))["TOKEN"] == "new"


async def test_a_client_takes_the_place_of_one_that_is_hanging_up(chess):
    caller = chess(max_children=1)
    async with (await caller().greet()).get():
        taking_over = asyncio.create_task(caller().greet("Another"))
        await asyncio.sleep(0.05)
    assert await (await taking_over).call("echo", text="mine") == "mine"


LOCKING = """
import json, os, socket, sys
def lock():
    try: return socket.create_server(("127.0.0.1", int(sys.argv[2])))
    except OSError: return None
how = sys.argv[1]
held = how != "at a call" and lock()
if not held and how in ("stateless", "mute"): sys.exit(1)
for line in sys.stdin:
    asked = json.loads(line)
    if "id" not in asked or (how, asked["method"]) == ("mute", "server/discover"): continue
    said = {"result": {}}
    if asked["method"] == "tools/call" and not (held := held or lock()): sys.exit(1)
    if how == "refuses" and not held: said = {"error": {"code": -32603, "message": "Locked"}}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **said}), flush=True)
if how == "mute": __import__("time").sleep(0.5)
"""
DISCOVER = stateless({**LIST, "method": "server/discover"})


@pytest.fixture
def locking(chess):
    """Its lock is a port."""
    port = str(free_port())
    return lambda how, **settings: chess(SERVER[0], "-Sc", LOCKING, how, port, **settings)


async def test_a_lock_at_the_first_call_names_the_setting(locking):
    caller = locking("at a call")
    assert "result" in await (await caller().greet()).ask(call())
    assert "max_children: 1" in await (await caller().greet()).error(call())


async def test_a_refusal_for_a_lock_gets_a_second_try_or_names_the_setting(locking):
    caller = locking("refuses")
    await caller().greet()
    await caller().greet()
    error = await caller().error(greeting("Another"))
    assert (error.startswith("Locked"), "max_children: 1" in error) == (True, True)


async def test_an_unanswered_discovery_names_its_timeout_and_leaves_no_lock(locking):
    caller = locking("mute", connect_timeout=0.3)
    assert "connect_timeout" in await caller().error(DISCOVER)
    await caller().greet()


async def test_an_idle_stateless_child_gives_up_its_lock(locking):
    caller = locking("stateless")
    for name in ("one", "other"):
        assert "result" in await caller(**{"User-Agent": name}).ask(DISCOVER)


async def test_a_wait_for_a_lock_is_shown(chess, problem):
    caller = chess(*SERVER, "queues", cwd=".", connect_timeout=0.2)
    async with (await caller().greet()).get():
        waiting = asyncio.create_task(caller().greet())
        await until(lambda: caller.proxy.records("server_failed"))
        assert "max_children: 1" in await problem(caller.proxy)
        waiting.cancel()


async def test_a_call_that_comes_again_with_input_reaches_its_child_after_an_edit(chess, config_file):
    script = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    said = {"pid": os.getpid()}
    if asked["method"] == "tools/call" and "requestState" not in asked["params"]:
        said |= {"resultType": "input_required", "requestState": "sealed"}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": said}), flush=True)
"""
    command, request = [SERVER[0], "-c", script], stateless(call())
    client = chess(*command)()
    pid = (await client.ask(request))["result"]["pid"]
    config_file.write_text(configured(command, env={"TOKEN": "new"}))
    assert (await client.ask(DISCOVER))["result"]["pid"] != pid
    await asyncio.sleep(0.3)
    request["params"]["requestState"] = "sealed"
    assert (await client.ask(request))["result"] == {"pid": pid}
    await until(lambda: has_ended(pid))


async def test_read_timeout_does_not_count_the_time_that_a_person_takes(chess, config_file, tmp_path):
    client = await chess()().greet()
    config_file.write_text(configured(read_timeout=1))  # Only now, since a start may take longer.
    async with client.post(call("ask", 1)) as asking:
        answer = {"jsonrpc": "2.0", "id": (await next_message(asking))["id"], "result": {}}
        assert "read_timeout" in await client.error(call("echo", 7, until=str(tmp_path / "never")))
        await client.ask(answer)
        assert result(await next_message(asking)) == answer


async def test_a_server_ends_a_subscription_by_cancelling_it(chess):
    script = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "subscriptions/listen":
        said = {"method": "notifications/cancelled", "params": {"requestId": asked["id"]}}
    else:
        said = {"id": asked["id"], "result": {}}
    print(json.dumps({"jsonrpc": "2.0", **said}), flush=True)
"""
    client = chess(SERVER[0], "-c", script)()
    for _ in range(2):  # The second has another id on its way to the child.
        async with client.post(stateless({**LIST, "method": "subscriptions/listen"})) as stream:
            assert await next_message(stream) == cancelled(1)
            assert (await next_message(stream))["result"]["_meta"] == {SUBSCRIPTION_ID: 1}
            assert await next_message(stream) is None


@pytest.mark.parametrize(("others_level", "arrives"), [(None, True), ("debug", False)])
async def test_a_log_line_goes_to_its_own_stateless_call_or_to_none(chess, tmp_path, others_level, arrives):
    client = chess(*SERVER, "stateless")()

    async def body(request_id, level, **arguments):
        meta = {"io.modelcontextprotocol/logLevel": level} if level else {}
        async with client.post(with_meta(stateless(call("echo", request_id, **arguments)), **meta)) as reply:
            return await reply.read()

    own = asyncio.create_task(body(1, "info", after=str(tmp_path / "log"), notify="notifications/message"))
    asked = await heard(client, 1, stateless)
    other = asyncio.create_task(body(2, others_level, until=str(tmp_path / "go")))
    await heard(client, 2 + asked, stateless)
    (tmp_path / "log").touch()
    assert (b"notifications/message" in await own) == arrives
    (tmp_path / "go").touch()
    assert b"notifications/message" not in await other


async def test_read_timeout_cancels_the_call(chess, config_file, tmp_path):
    client = await chess()().greet()
    config_file.write_text(configured(read_timeout=1))
    assert "read_timeout" in await client.error(call("echo", 7, until=str(tmp_path / "never")))
    config_file.write_text(configured())
    assert cancelled(7) in await client.call("heard")


async def test_a_question_is_not_lost_on_a_request_of_our_own(chess):
    client = await chess(on_demand=True)().greet()
    question = {"jsonrpc": "2.0", "id": "r", "method": "roots/list"}
    await client.ask({"jsonrpc": "2.0", "method": "say", "params": question})
    assert "find_tools" in str(await client.ask(LIST))
    async with client.get() as stream:
        assert await next_message(stream) == question


async def test_a_question_that_waited_goes_out_with_the_next_request(chess):
    client = await chess()().greet()
    question = {"jsonrpc": "2.0", "id": "r", "method": "roots/list"}
    await client.ask({"jsonrpc": "2.0", "method": "say", "params": question})
    await asyncio.sleep(0.1)
    async with client.post(LIST) as listing:
        assert await next_message(listing) == question
    await client.ask({"jsonrpc": "2.0", "method": "say", "params": question})
    await asyncio.sleep(0.1)
    client.headers["Accept"] = "application/json"  # It can't be asked, so the child gets our answer.
    assert (await client.call("answer"))["result"] == {"roots": []}
