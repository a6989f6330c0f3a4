"""What each page shows. A function here gathers it, and the template of the same name lays it out."""

import sqlite3
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mcp_trim.base.errors import UserError, label
from mcp_trim.dashboard import tool_diff
from mcp_trim.dashboard.chart import SPANS, chart
from mcp_trim.dashboard.library import Library
from mcp_trim.dashboard.snippets import Snippets
from mcp_trim.ledger import in_use, lists, reads
from mcp_trim.ledger.filter import ALL, Filter
from mcp_trim.ledger.stored_list import StoredList, Tool, by_rule
from mcp_trim.listing.describe import described
from mcp_trim.protocol import jsonrpc
from mcp_trim.serve.status import Status
from mcp_trim_rules import ABSENT, Change, keep_pattern

SESSION_ROWS = 50
TOOL_ROWS = 20
WINDSURF_TOOLS = 100  # From all its servers together.
_LATEST_SESSIONS = 8
_LATEST_FETCHES = 200

Content = dict[str, Any]


class Request(NamedTuple):
    db: sqlite3.Connection
    query: Mapping[str, str]
    status: Status
    library: Library


class NotFoundError(UserError):
    pass


class Paging(NamedTuple):
    number: int
    last: int
    total: int
    offset: int


def _whole_number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _paging(query: Mapping[str, str], total: int, rows: int) -> Paging:
    last = max(1, -(-total // rows))
    number = min(_whole_number(query.get("page", "")) or 1, last)
    return Paging(number, last, total, (number - 1) * rows)


def chosen_filter(query: Mapping[str, str]) -> Filter:
    days = _whole_number(query.get("days", ""))
    return Filter(query.get("upstream", ""), query.get("client", "").strip(), days)


def _with_costs(db: sqlite3.Connection, found: list[reads.Session]) -> list[tuple[reads.Session, lists.Cost]]:
    return list(zip(found, lists.costs(db, found), strict=True))


def overview(request: Request) -> Content:
    db = request.db
    totals = reads.totals(db)
    latest = _with_costs(db, [found for name in totals if (found := reads.latest(db, name))])
    rows: list[tuple[str, reads.Totals, reads.Session | None, lists.Cost]] = [
        (found.upstream, totals[found.upstream], found, cost) for found, cost in latest
    ]
    rows.sort(key=lambda row: -row[3].tokens_before)
    rows += [
        (name, reads.Totals(), None, lists.Cost()) for name in request.status.served if name not in totals
    ]
    windsurf = {
        server.session.upstream: server.cost.tools_after
        for use in in_use.by_client(
            db, lambda s: s.upstream in request.status.served, Filter(client="windsurf")
        )
        for server in use.servers
    }
    return {
        "upstreams": rows,
        "whole": reads.Totals.of(list(totals.values())),
        "cost": lists.Cost.of([cost for _, cost in latest]),
        "chart": chart(db, request.query.get("span", "")),
        "spans": SPANS,
        "sessions": _with_costs(db, reads.sessions(db, ALL, _LATEST_SESSIONS)),
        "windsurf": windsurf if sum(windsurf.values()) > WINDSURF_TOOLS else {},
        "windsurf_limit": WINDSURF_TOOLS,
    }


def sessions(request: Request) -> Content:
    db, chosen = request.db, chosen_filter(request.query)
    paging = _paging(request.query, reads.count(db, chosen), SESSION_ROWS)
    return {
        "chosen": chosen,
        "upstreams": reads.upstreams(db),
        "paging": paging,
        "sessions": _with_costs(db, reads.sessions(db, chosen, SESSION_ROWS, paging.offset)),
    }


def _session(request: Request, key: str) -> reads.Session:
    if found := reads.session(request.db, request.query.get(key, "")):
        return found
    raise NotFoundError("The ledger has no such session. It may have expired.")


def session(request: Request) -> Content:
    [(found, cost)] = _with_costs(request.db, [_session(request, "id")])
    return {"session": found, "cost": cost, "fetches": reads.fetches(request.db, found, _LATEST_FETCHES)}


def _source(request: Request, upstream: str) -> reads.Session | None:
    """The session whose list is shown: the one asked for, or the upstream's latest."""
    if request.query.get("session"):
        return _session(request, "session")
    return reads.latest(request.db, upstream) if upstream else None


def _snippets(request: Request, source: reads.Session) -> Snippets:
    return Snippets(
        source.upstream, source.transport == "stdio" or source.upstream in request.status.configured
    )


def _tool_table(request: Request, listed: StoredList, calls: dict[str, int]) -> Content:
    strip = listed.settings.mode == "strip"
    orders: dict[str, Callable[[Tool], object]] = {
        "cost": lambda tool: (-(tool.tokens_after if strip else tool.tokens_before), -tool.tokens_before),
        "calls": lambda tool: (-calls.get(tool.key, 0), -tool.tokens_after),
        "saved": lambda tool: -listed.saved_by_tool[tool.name],
        "name": lambda tool: tool.key.casefold(),
    }
    order = order if (order := request.query.get("sort", "")) in orders else "cost"
    wanted = request.query.get("find", "").strip().casefold()
    tools = [tool for tool in listed.tools.values() if wanted in tool.key.casefold()]
    tools.sort(key=orders[order])  # type: ignore[arg-type]
    paging = _paging(request.query, len(tools), TOOL_ROWS)
    shown = tools[paging.offset :][:TOOL_ROWS]
    costliest = max((max(tool.tokens_before, tool.tokens_after) for tool in shown), default=0)
    return {"tools": shown, "order": order, "paging": paging, "costliest": costliest}


def _never_called(listed: StoredList, calls: dict[str, int], snippets: Snippets) -> Content | None:
    tools = [tool for tool in listed.tools.values() if tool.name and not listed.fate(tool)]
    used = [tool for tool in tools if label(tool.name) in calls]
    unused = [tool for tool in tools if label(tool.name) not in calls]
    if not used or not unused or listed.settings.on_demand:
        return None
    return {
        "tools": len(unused),
        "of": len(tools),
        "tokens": sum(tool.tokens_after for tool in unused),
        "lines": snippets.hiding(unused, used, listed.settings.tools),
    }


def upstream(request: Request) -> Content:
    db, name = request.db, request.query.get("name", "")
    source = _source(request, name)
    if source is None and name not in request.status.served:
        raise NotFoundError("There is no such upstream. Its sessions may have expired.")
    content: Content = {"name": source.upstream if source else name, "source": source, "listed": None}
    if source is None or not source.pages:
        return content
    listed = request.library.latest_list(db, source)
    calls, snippets = reads.calls(db, source.upstream), _snippets(request, source)
    outcome = request.library.advice(listed)
    return content | {
        "listed": listed,
        "advice": outcome.advice,
        "advice_failed": outcome.failed,
        "cost": lists.costs(db, [source])[0],
        "totals": reads.totals(db, Filter(source.upstream))[source.upstream],
        "calls": calls,
        "never_called": _never_called(listed, calls, snippets),
        "snippets": snippets,
        **_tool_table(request, listed, calls),
    }


def tool(request: Request) -> Content:
    source = _source(request, request.query.get("upstream", ""))
    listed = request.library.latest_list(request.db, source) if source and source.pages else None
    shown = listed.tools.get(request.query.get("name", "")) if listed else None
    if source is None or listed is None or shown is None:
        raise NotFoundError("The upstream's list has no such tool. The list may have changed.")
    changes = [change for change in listed.changes if change.tool == shown.name]
    written = [
        Change(tool_diff.DESCRIBE, shown.name, writing.pointer, ABSENT, writing.text, 0)
        for writing in described([shown.before], listed.settings.describe)[1]
    ]
    sides = [side for side in (shown.before, shown.after) if side is not ABSENT]
    keys = ["", *listed.tools, ""]
    place = keys.index(shown.key)
    keep = [*listed.settings.rules.keep, keep_pattern(shown.name)]
    return {
        "source": source,
        "listed": listed,
        "tool": shown,
        "sizes": [0 if side is ABSENT else len(jsonrpc.dumps(side)) for side in (shown.before, shown.after)],
        "calls": reads.calls(request.db, source.upstream).get(label(shown.name), 0),
        "rows": tool_diff.rows(sides[0], sides[-1], changes + written),
        "rules": by_rule(changes),
        "failure": next((failure.reason for failure in listed.failures if failure.tool == shown.name), ""),
        "neighbours": (keys[place - 1], keys[place + 1]),
        "keep_lines": _snippets(request, source).lines(rules={"keep": keep}),
    }


def connect(_request: Request) -> Content:
    return {}


PAGES = {page.__name__: page for page in (overview, sessions, session, upstream, tool, connect)}
