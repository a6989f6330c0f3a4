"""A stdio server that starts at once. Its arguments are its tools' names."""

import json
import sys

TEXT = "Does one thing. " + "It has much to say about how it goes about that. " * 30
SCHEMA = {"type": "object", "properties": {}}
TOOLS = [{"name": name, "description": TEXT, "inputSchema": SCHEMA} for name in sys.argv[1:]]

for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = {"tools": TOOLS} if message["method"] == "tools/list" else {"protocolVersion": "2025-06-18"}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
