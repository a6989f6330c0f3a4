"""One tool as its client's model reads it, now or at any step of the ladder."""

import glob
from collections.abc import Sequence
from functools import partial
from typing import Any

from mcp_trim.base.errors import label
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.dashboard import advice, setups, tool_diff
from mcp_trim.dashboard.ladder import STEPS, Step, ladder
from mcp_trim.dashboard.pages.request import Content, NotFoundError, Request
from mcp_trim.ledger import reads
from mcp_trim.ledger.stored_list import StoredList, Tool, by_rule
from mcp_trim.listing import details
from mcp_trim.listing.describe import described
from mcp_trim.listing.own_names import DETAILS, own_name
from mcp_trim.pipeline.catalogue import Catalogue
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.clients import SURE, View, client_called, model_view
from mcp_trim_rules import ABSENT, Change, keep_pattern

_MANY_ROWS = 400  # Past this, a page starts with only the changes.
_ROWS = 1_000


def _read_by_model(tool: Any, view: View) -> Any:
    """A client with a search of its own hands over the definition when that finds the tool."""
    if not isinstance(tool, dict):
        return tool
    members = model_view(tool, SURE if view.parts == "names" else View(view.parts))
    return {key: value for key, value in members.items() if key in tool}


def _changes(listed: StoredList, tool: Tool) -> list[Change]:
    return [change for change in listed.changes if change.tool == tool.name]


def _comparison(request: Request, listed: StoredList, tool: Tool, as_served: bool) -> Content:
    after = listed.served_tools.get(tool.key, (ABSENT, 0))[0] if as_served else tool.after
    sides = [side for side in (tool.before, after) if side is not ABSENT] or [tool.after]
    show = request.query.get("show", "")
    if show != "wire":
        sides = [_read_by_model(side, listed.view) for side in sides]
    changes = [] if as_served else _changes(listed, tool)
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


def _search_reply(listed: StoredList, name: str, settings: UpstreamSettings) -> list[str]:
    """To a search for this name."""
    tools = [tool for page in listed.pages for tool in jsonrpc.loads(page.original)]
    return [Catalogue(jsonrpc.dumps(tools), settings).find(name)]


def _details(brief: Step, listed: StoredList, tool: Tool) -> list[str]:
    """The replies of `tool_details`, for a tool that is listed in brief."""
    definition = brief.definitions.get(tool.name)
    if definition is None or not definition.needs_key:
        return []
    return list(details.parts(tool.name, definition, own_name(DETAILS, listed.tools)).values())


def _exemption(request: Request, source: reads.Session, listed: StoredList, tool: Tool) -> Content | None:
    """The command for what the user has chosen to keep."""
    query, config = request.query, setups.config_for(source, request.status.config)
    keys: Sequence[str] = ("rules", "keep")
    if query.get("keep") == "pin" and not source.unnamed:
        keys, item = ("tools", "pin"), glob.escape(tool.name)
    elif query.get("keep") in ("tool", "parameter"):
        item = keep_pattern(tool.name, query.get("parameter", "") if query["keep"] == "parameter" else None)
    else:
        return None
    if config is None:
        return None
    ledger, client = request.status.ledger_path, client_called(source.client)
    outcome = request.background.outcome(
        (
            "keep",
            source.upstream,
            listed.key,
            client,
            keys,
            item,
            config.path,
            config.content,
            ascii(config.flags),
        ),
        listed.bytes_before,
        lambda: advice.for_setting(ledger, source, config, client, keys, item),
    )
    return {"offer": outcome.value, "pending": outcome.pending}


def tool(request: Request) -> Content:
    source, key = request.source(request.query.get("upstream", "")), request.query.get("name", "")
    now = request.library.latest_list(request.db, source) if source and source.pages else None
    if source is None or now is None or key not in now.tools:
        raise NotFoundError("The upstream's list has no such tool. The list may have changed.")
    climbed = request.background.outcome(("ladder", now.key), now.bytes_before, lambda: ladder(now))
    steps, is_ours = climbed.value or {}, now.fate(now.tools[key]) == "added"

    def at(step: str) -> StoredList:
        return request.library.get((now.key, step), now.view, lambda: steps[step].pages)

    # In the other two modes, the page starts with what `strip` would do.
    choices = ["now", *(["strip"] if now.settings.mode != "strip" else [])]
    step = request.query.get("step", "")
    step = step if step in (*choices, *(() if is_ours else steps)) else choices[-1]
    listed = at(step) if step in steps else now
    shown, as_served = listed.tools[key], step == "now" and now.settings.mode != "strip"
    fate = "" if as_served and now.settings.mode == "observe" else listed.fate(shown)
    searched = fate == "on demand" and bool(steps)
    compared = at("safe") if searched else listed
    tokens = {"now": now.served_tools.get(key, (ABSENT, 0))[1], "strip": now.tools[key].tokens_after}
    tokens = {name: tokens[name] for name in choices}
    tokens |= {name: steps[name].tokens.get(key, 0) if steps else None for name in STEPS if not is_ours}  # type: ignore[misc]
    replies: list[str] = []
    if searched and shown.name:
        settings = listed.settings if as_served else compared.settings
        search = partial(_search_reply, now, shown.name, settings)
        replies = (
            request.background.outcome(
                ("search", now.key, key, settings.mode), now.bytes_before, search
            ).value
            or []
        )
    elif steps and not as_served and listed.settings.level == "brief" and not listed.settings.on_demand:
        replies = _details(steps["brief"], listed, shown)
    keys = ["", *now.tools, ""]
    place = keys.index(key)
    return {
        "source": source,
        "client": client_called(source.client),
        "listed": listed,
        "tool": shown,
        "fate": fate,
        "step": step,
        "step_tokens": tokens,
        "sizes": [0 if side is ABSENT else len(jsonrpc.dumps(side)) for side in (shown.before, shown.after)],
        "calls": reads.calls(request.db, source.upstream).get(label(shown.name), 0),
        "failure": next((failure.reason for failure in listed.failures if failure.tool == shown.name), ""),
        "details": replies,
        "neighbours": (keys[place - 1], keys[place + 1]),
        "exemption": _exemption(request, source, now, shown),
        **_comparison(request, compared, compared.tools[key], as_served and not searched),
    }
