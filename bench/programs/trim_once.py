"""Trims each list in a file once, in a new process: `trim_once.py mcp-trim|toolism LISTS`.

Prints the seconds of CPU, and the bytes before and after. Reading and importing are not timed.
"""

import json
import sys
import time
from pathlib import Path

if sys.argv[1] == "toolism":
    import toolism

    def trim(tools):
        # `slim_tools` less its cache's JSON round trips. The other tokenizers are slower, and download.
        slimmed = toolism.slim(toolism.parse(tools), level="safe", tokenizer="heuristic")
        return toolism.serialize(slimmed.toolset)

else:
    import mcp_trim_rules

    def trim(tools):
        trimmed = mcp_trim_rules.trim(tools)
        assert not trimmed.failures, trimmed.failures
        return trimmed.tools


def size(lists):
    return len(json.dumps(lists, ensure_ascii=False, separators=(",", ":")).encode())


def names(lists):
    return [[(tool["name"], *tool["inputSchema"].get("properties", ())) for tool in tools] for tools in lists]


lists = json.loads(Path(sys.argv[2]).read_bytes())
size_before, names_before = size(lists), names(lists)
schema = {"type": "object", "properties": {"zz": {"type": "string", "description": "Qq."}}}
trim([{"name": "yy", "description": "Xx.", "inputSchema": schema}])  # Finishes any lazy import.
start = time.process_time()
results = [trim(tools) for tools in lists]
seconds = time.process_time() - start
assert names(results) == names_before, "a tool or a parameter was lost"
print(json.dumps([seconds, size_before, size(results)]))
