"""A stdio server that does what its tools' names say, each call in a thread. It insists on a handshake.

With the argument `stateless` it insists on 2026-07-28, and with `strict` it exits on an early request.
With `slow` it prints a banner, and starts once there is a file `go`. With `locks` it exits while another
copy runs in its folder, and with `queues` it waits for that one.
"""

import json
import os
import queue
import sys
import threading
import time

BOARD = {"type": "object", "properties": {"board": {"type": "string", "description": "board to process"}}}
TOOLS = [{"name": name, "description": "Plays.", "inputSchema": BOARD} for name in ("pid", "echo", "crash")]
heard, answers, writing = [], queue.Queue(), threading.Lock()


def write(line):
    with writing:
        sys.stdout.buffer.write(line.encode() + b"\n")
        sys.stdout.buffer.flush()


def say(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def wait_for_file(path):
    while not os.path.exists(path):  # noqa: PTH110
        time.sleep(0.01)


def run_tool(name, arguments, meta):
    if "progressToken" in meta:
        progress = {"progressToken": meta["progressToken"], "progress": 1, "message": arguments.get("text")}
        say(method="notifications/progress", params=progress)
    if "after" in arguments:
        wait_for_file(arguments["after"])
    if "print" in arguments:
        write(arguments["print"])
    if "stderr" in arguments:
        print(arguments["stderr"], file=sys.stderr, flush=True)
    if "notify" in arguments:
        say(method=arguments["notify"])
    if "until" in arguments:
        wait_for_file(arguments["until"])
    if name == "crash":
        os._exit(3)
    if name == "ask":
        say(id=1, method="elicitation/create", params={})
    if name in ("ask", "answer"):
        return answers.get()
    facts = {"pid": os.getpid(), "env": dict(os.environ), "cwd": os.getcwd(), "heard": heard}  # noqa: PTH109
    return facts.get(name, arguments.get("text"))


def answer(request):
    params = request.get("params", {})
    if request["method"] == "tools/list":
        say(id=request["id"], result={"tools": TOOLS})
    elif request["method"] == "tools/call":
        text = json.dumps(run_tool(params["name"], params["arguments"], params.get("_meta", {})))
        say(id=request["id"], result={"content": [{"type": "text", "text": text}]})
    else:
        say(id=request["id"], result={})


def main(stateless):
    if "slow" in sys.argv:
        write("Loading...")
        wait_for_file("go")
    if {"locks", "queues"} & set(sys.argv):
        import sqlite3

        store = sqlite3.connect("store", timeout=600 if "queues" in sys.argv else 0)
        store.execute("begin exclusive")
    greeted = False
    for line in sys.stdin.buffer:
        message = json.loads(line)
        method = message.get("method")
        heard.append(message if method == "notifications/cancelled" else method)
        has_meta = "io.modelcontextprotocol/protocolVersion" in message.get("params", {}).get("_meta", {})
        if not method:
            answers.put(message)
        elif method == "say":
            say(**message["params"])
        elif "id" not in message:
            continue
        elif method == "initialize" and not stateless:
            greeted = True
            say(id=message["id"], result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}})
        elif has_meta if stateless else greeted:
            threading.Thread(target=answer, args=[message], daemon=True).start()
        elif "strict" in sys.argv:
            return
        else:
            say(id=message["id"], error={"code": -32602, "message": "Too early"})
    if "stubborn" in sys.argv:
        time.sleep(600)


main("stateless" in sys.argv)
