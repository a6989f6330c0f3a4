"""One tool as its client's model reads it, now or at any step of the ladder."""

import glob
from typing import Any

from mcp_trim.base.errors import label
from mcp_trim.clients import DEFAULT_VIEW, View, model_view
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.dashboard import advice, tool_diff
from mcp_trim.dashboard.background import Outcome
from mcp_trim.dashboard.request import Content, NotFoundError, PageRequest
from mcp_trim.dashboard.what_if import STEPS, Preview, ladder
from mcp_trim.ledger import reads
from mcp_trim.ledger.stored_list import StoredList, StoredTool, by_rule, cached_list, latest_list
from mcp_trim.listing import brief, details
from mcp_trim.listing.choices import matches
from mcp_trim.listing.describe import described
from mcp_trim.listing.own_names import DETAILS, own_name
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import joined
from mcp_trim_rules import ABSENT, Change, keep_pattern

_MANY_ROWS = 400  # Past this, a page starts with only the changes.
_ROWS = 1_000


def _read_by_model(tool: Any, view: View) -> Any:
    """A client with a search of its own hands over the definition when that finds the tool."""
    if not isinstance(tool, dict):
        return tool
    members = model_view(tool, DEFAULT_VIEW if view.is_searched else View(view.parts))
    return {key: value for key, value in members.items() if key in tool}


def _comparison(request: PageRequest, listed: StoredList, tool: StoredTool, as_served: bool) -> Content:
    after = tool.served if as_served else tool.after
    sides = [side for side in (tool.before, after) if side is not ABSENT] or [tool.after]
    show = request.query.get("show", "")
    if show != "wire":
        sides = [_read_by_model(side, listed.view) for side in sides]
    changes = [] if as_served else [change for change in listed.changes if change.tool == tool.name]
    written = [
        Change(tool_diff.DESCRIBE, tool.name, writing.pointer, ABSENT, writing.text, 0)
        for writing in described([tool.before], listed.settings.describe)[1]
    ]
    rows = tool_diff.rows(sides[0], sides[-1], changes + written)
    changed = any(row.changed for row in rows)
    if show not in ("model", "changes", "wire"):
        show = "changes" if changed and len(rows) > _MANY_ROWS else "model"
    rows = tool_diff.only_changes(rows) if show == "changes" else rows
    paging = request.paging(len(rows), _ROWS)
    return {
        "rows": rows[paging.offset :][:_ROWS],
        "paging": paging,
        "changed": changed,
        "show": show,
        "rules": by_rule(changes),
    }


def _search_reply(
    request: PageRequest, listed: StoredList, name: str, settings: UpstreamSettings
) -> list[str]:
    """The reply of `find_tools` to a search for this name, once it is ready."""

    def search() -> list[str]:
        return [Catalogue(joined(listed.originals), settings).find(name)]

    key = "search", listed.key, name, settings.mode
    return request.background.outcome(key, listed.bytes_before, search).value or []


def _details(in_brief: Preview, listed: StoredList, tool: StoredTool) -> list[str]:
    """The replies of `tool_details`, for a tool that is listed in brief."""
    definition = in_brief.definitions.get(tool.name)
    if definition is None or not definition.shortened:
        return []
    return list(details.parts(tool.name, definition, own_name(DETAILS, listed.tools)).values())


def _exemption(
    request: PageRequest, source: reads.SessionRow, tool: StoredTool, step: str, is_held_back: bool
) -> Outcome[advice.Exemption] | None:
    """The command for what the user has chosen to keep. A tool that is held back needs a pin too."""
    choice, items = request.query.get("keep"), {}
    if choice in ("tool", "parameter"):
        parameter = request.query.get("parameter", "") if choice == "parameter" else None
        items["rules", "keep"] = keep_pattern(tool.name, parameter)
    if choice and is_held_back and not source.unnamed:
        items["tools", "pin"] = glob.escape(tool.name)
    preview = {} if step == "now" else {"mode": "strip", **STEPS.get(step, {})}
    return advice.for_exempting(request, source, preview, items) if items else None


def _tokens_by_step(tool: StoredTool, mode: str, steps: dict[str, Preview]) -> dict[str, int | None]:
    """None for a step that is still being worked out. A tool of ours has no other step."""
    tokens: dict[str, int | None] = {"now": tool.tokens_served}
    if mode != "strip":
        tokens["strip"] = tool.tokens_after
    if tool.before is not ABSENT:
        tokens |= {step: steps[step].tokens.get(tool.key, 0) if steps else None for step in STEPS}
    return tokens


def tool(request: PageRequest) -> Content:
    source, key = request.source(request.query.get("upstream", "")), request.query.get("name", "")
    now = latest_list(request.db, source) if source and source.pages else None
    if source is None or now is None or key not in now.tools:
        raise NotFoundError("The upstream's list has no such tool. The list may have changed.")
    steps = request.background.outcome(("ladder", now.key), now.bytes_before, lambda: ladder(now)).value or {}

    def at(step: str) -> StoredList:
        return cached_list((now.key, step), now.view, lambda: steps[step].pages) if step in steps else now

    mode, step = now.settings.mode, request.query.get("step", "")
    tokens = _tokens_by_step(now.tools[key], mode, steps)
    if tokens.get(step) is None:
        step = "now" if mode == "strip" else "strip"  # The other modes start with what `strip` would do.
    listed, as_served = at(step), step == "now" and mode != "strip"
    shown, compared, replies = listed.tools[key], listed, []
    fate = "" if as_served and mode == "observe" else listed.fate(shown)
    if steps and fate == "on demand":  # A search gives the model its definition at level `safe`.
        compared = at("safe")
        settings = listed.settings if as_served else compared.settings
        replies = _search_reply(request, now, shown.name, settings) if shown.name else []
    elif steps and not as_served and listed.settings.level == "brief" and not listed.settings.on_demand:
        replies = _details(steps["brief"], listed, shown)
    is_held_back = fate == "on demand" or any(
        c.rule == brief.RULE and c.tool == shown.name for c in listed.changes
    )
    keys = ["", *now.tools, ""]
    place = keys.index(key)
    return {
        "source": source,
        "client": source.known_client,
        "listed": listed,
        "tool": shown,
        "fate": fate,
        "step": step,
        "step_tokens": tokens,
        "sizes": [0 if side is ABSENT else len(jsonrpc.dumps(side)) for side in (shown.before, shown.after)],
        "calls": reads.calls(request.db, source.upstream, source.client).get(label(shown.name), 0),
        "failure": next((failure.reason for failure in listed.failures if failure.tool == shown.name), ""),
        "details": replies,
        "neighbours": (keys[place - 1], keys[place + 1]),
        "exemption": _exemption(request, source, shown, step, is_held_back),
        "is_pinned": matches(shown.name, now.settings.tools.pin),
        "advice": advice.for_list(request, source)[1].value,
        **_comparison(request, compared, compared.tools[key], as_served and compared is listed),
    }
