"""What the conformance suite runs as its client: `conformance_client.py PORT URL`.

It hands the scenario to the test, which has mcp-trim loaded already, and exits as that tells it to.
"""

import json
import os
import socket
import sys

scenario = {name: value for name, value in os.environ.items() if name.startswith("MCP_CONFORMANCE_")}
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    test.sendall(json.dumps([sys.argv[-1], scenario]).encode() + b"\n")
    sys.exit(test.makefile().read() or None)
