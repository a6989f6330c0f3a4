"""Marks what trimming would remove, and removes nothing."""

from collections.abc import Sequence
from typing import Any

from .engine import DEFAULTS, run_rules
from .list_cache import work_on_list
from .model import Change, Options, Trimmed
from .schema.walk import walk

PREFIX = "[filler] "
META_KEY = "mcp-trim/findings"


@work_on_list()
def annotate(tools: Sequence[Any], options: Options = DEFAULTS) -> Trimmed:
    """Prefix each filler description, and list in each tool's `_meta` the changes that `trim` would make."""
    result, drafts = run_rules(tools, options)
    for index, draft in drafts.items():
        if draft.changes:
            result.tools[index] = _marked(tools[index], draft.changes)
    return result


def _marked(tool: dict[str, Any], changes: list[Change]) -> dict[str, Any]:
    meta = {} if tool.get("_meta") is None else tool["_meta"]
    if not isinstance(meta, dict) or META_KEY in meta:
        return tool
    findings = [{"rule": change.rule, "path": change.path, "bytes": change.saved} for change in changes]
    marked = tool | {"_meta": meta | {META_KEY: findings}}
    filler = {change.path for change in changes if change.rule in ("filler", "templates")}
    for key in ("inputSchema", "outputSchema"):
        if filler and isinstance(tool.get(key), dict):
            nodes = walk(tool[key], f"/{key}")
            marked[key] = nodes[0].schema
            for node in nodes:
                if f"{node.path}/description" in filler and "description" in node.schema:
                    node.schema["description"] = PREFIX + node.schema["description"]
    return marked
