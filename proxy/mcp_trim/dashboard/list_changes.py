"""What a server has changed in its own list lately."""

import time
from typing import Any, NamedTuple

from mcp_trim.dashboard import tool_diff
from mcp_trim.dashboard.request import PageRequest
from mcp_trim.dashboard.what_if import preview
from mcp_trim.ledger import history, lists, reads
from mcp_trim.ledger.database import snapshot
from mcp_trim.ledger.stored_list import StoredList, keyed_tools
from mcp_trim.protocol import jsonrpc

DAYS = 7
_SHOWN_TOOLS = 20
_SHOWN_ROWS = 40


class ChangedTool(NamedTuple):
    key: str
    kind: str  # "added", "removed" or "altered"
    tokens: int  # What it now adds to each request, or takes away.
    rows: list[tool_diff.Row]


class ListChange(NamedTuple):
    at: float
    names: dict[str, list[str]]  # By kind.
    shown: list[ChangedTool]
    tokens: int


def _differences(old: dict[str, Any], new: dict[str, Any]) -> dict[str, list[str]]:
    names = {
        "added": [key for key in new if key not in old],
        "removed": [key for key in old if key not in new],
        "altered": [key for key in new if key in old and new[key] != old[key]],
    }
    return {kind: keys for kind, keys in names.items() if keys}


def _compare(session: reads.SessionRow, earlier: list[int]) -> ListChange | None:
    with snapshot() as db:
        listed = StoredList(None, lists.pages(db, session.list_ids), session.view)
        arrays = [page.original for page in lists.pages(db, earlier)], listed.originals
        at = history.changed_at(db, session, earlier)
    old, new = (dict(keyed_tools(each)) for each in arrays)
    names = _differences(old, new)
    if not names:  # Only the order or the spacing differs.
        return None
    # Both lists get the same settings, so that the difference is the server's doing alone.
    before, after = (preview(listed, listed.settings, each).tokens for each in arrays)

    def changed(key: str, kind: str) -> ChangedTool:
        if kind == "altered":
            rows = tool_diff.only_changes(tool_diff.rows(old[key], new[key], []))[:_SHOWN_ROWS]
        else:
            summary = {"description": jsonrpc.member(new.get(key, old.get(key)), "description")}
            rows = tool_diff.rows(summary, summary, []) if summary["description"] else []
        return ChangedTool(key, kind, after.get(key, 0) - before.get(key, 0), rows)

    shown = [changed(key, kind) for kind, keys in names.items() for key in keys[:_SHOWN_TOOLS]]
    return ListChange(at, names, shown, sum(after.values()) - sum(before.values()))


def recent_change(request: PageRequest, session: reads.SessionRow) -> ListChange | None:
    """Between this session's list and the one that its client had some days before."""
    db = request.db
    earlier = history.list_at(db, session, min(time.time(), session.listed or 0) - DAYS * 86400)
    if not history.differ(db, earlier, session.list_ids):
        return None
    key = "change", session.upstream, session.client, lists.digests(db, [*earlier, *session.list_ids])
    size = lists.size(db, [*earlier, *session.list_ids])
    return request.background.outcome(key, size, lambda: _compare(session, earlier)).value
