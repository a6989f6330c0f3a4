"""Made-up tool lists with real documentation in them, and a stdio server that lists one."""

import json
import sys

SUBJECTS = "invoice customer refund coupon payout dispute order parcel ticket review".split()
ACTIONS = "get list create update delete archive export merge".split()


def tool(name, sentences=8):
    action, _, subject = name.partition("_")
    rules = [
        f"Rule {n} for {name}: a {subject} older than {n + 2} days needs a reason." for n in range(sentences)
    ]
    properties = {
        f"option_{n}": {
            "type": "string",
            "description": f"Chooses variant {n} of {name}, such as v{n}.{n + 4}.",
        }
        for n in range(sentences // 2)
    }
    description = " ".join([f"Will {action} one {subject} in the shop.", *rules])
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
    }


def tools(count, sentences=8):
    names = [f"{action}_{subject}" for subject in SUBJECTS for action in ACTIONS]
    return [tool(name, sentences) for name in names[:count]]


def entry(folder, name, listed, **fields):
    """A client's entry for a server that lists these tools."""
    (folder / f"{name}.json").write_text(json.dumps(listed))
    return {"command": sys.executable, "args": ["-S", __file__, str(folder / f"{name}.json")], **fields}


def _serve(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        results = {"tools/list": {"tools": json.load(file)}}
    about = {"name": "shop", "version": "1"}
    results["initialize"] = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": about,
    }
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            called = {"content": [{"type": "text", "text": f"ran {json.dumps(message.get('params'))}"}]}
            result = results.get(message["method"], called)
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
