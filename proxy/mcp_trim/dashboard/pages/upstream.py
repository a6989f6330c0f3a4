"""One server's list, as one client gets it."""

from collections.abc import Callable
from typing import Any

from mcp_trim.clients import client_called
from mcp_trim.dashboard import advice, list_changes
from mcp_trim.dashboard.command_lines import command, data_dir_option
from mcp_trim.dashboard.request import Content, NotFoundError, PageRequest, whole_number
from mcp_trim.dashboard.states import States
from mcp_trim.dashboard.verdicts import verdict
from mcp_trim.dashboard.what_if import effects
from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.filter import Filter
from mcp_trim.ledger.stored_list import StoredList, StoredTool, latest_list
from mcp_trim.plan.conversation import Conversation
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.paging import joined
from mcp_trim_rules.audit import Group, grouped

_TOOL_ROWS = 20


def _findings(listed: StoredList) -> list[Group]:
    from mcp_trim.audit.findings import findings_for  # Only this page needs the audit's checks.

    return grouped(findings_for(jsonrpc.loads(joined(listed.originals)), listed.settings))


def _matching(listed: StoredList, wanted: str) -> list[StoredTool]:
    """The tools with all these words in their names or, if there are none, in name and description."""
    words, tools = wanted.casefold().replace("_", " ").split(), listed.tools.values()

    def has_words(text: str) -> bool:
        return all(word in text.casefold() for word in words)

    named = [tool for tool in tools if has_words(tool.key)]
    return named or [
        t for t in tools if has_words(f"{t.key} {jsonrpc.member(t.before, 'description') or ''}")
    ]


def _tool_table(request: PageRequest, listed: StoredList, calls: dict[str, int]) -> Content:
    strip = listed.settings.mode == "strip"
    orders: dict[str, Callable[[StoredTool], Any]] = {
        "cost": lambda tool: (-(tool.tokens_after if strip else tool.tokens_before), -tool.tokens_before),
        "calls": lambda tool: (-calls.get(tool.key, 0), -tool.tokens_after),
        "saved": lambda tool: tool.tokens_after - tool.tokens_before,
        "name": lambda tool: tool.key.casefold(),
    }
    order = order if (order := request.query.get("sort", "")) in orders else "cost"
    wanted = request.query.get("find", "").strip().casefold()
    tools = sorted(
        _matching(listed, wanted), key=lambda tool: (tool.key.casefold() != wanted, orders[order](tool))
    )
    paging = request.paging(len(tools), _TOOL_ROWS)
    shown = tools[paging.offset :][:_TOOL_ROWS]
    costliest = max((max(tool.tokens_before, tool.tokens_after) for tool in shown), default=0)
    return {"tools": shown, "order": order, "paging": paging, "costliest": costliest}


def upstream(request: PageRequest) -> Content:
    db, name = request.db, request.query.get("name", "")
    source, states = request.source(name), States(db, request.status)
    state = states.of(source) if source else states.latest(name, request.query.get("client", ""))
    if state is None:
        raise NotFoundError("There is no such upstream. Its sessions may have expired.")
    name = state.upstream
    content: Content = {"name": name, "source": source, "state": state, "listed": None}
    if source is None or not source.pages:
        return content
    listed, cost, client = latest_list(db, source), lists.cost(db, source), source.known_client
    use, advised = advice.for_list(request, source)
    usual = Conversation.new(client)._asdict()
    assumed = Conversation(*(whole_number(request.query.get(key, "")) or usual[key] for key in usual))
    running, calls = request.status.config, reads.calls(db, name, source.client)
    config = advice.config_for(source, running)
    data_dir = [] if running.upstream(name).served else data_dir_option()
    clients = {client_called(session.client) for session in reads.last_listings(db, Filter(name))}
    outcome, size = request.background.outcome, listed.bytes_before
    return content | {
        "listed": listed,
        "client": client,
        "clients": sorted(clients, key=lambda each: each.name),
        "step_source": config and config.explain_step(name, client),
        "cost": cost,
        "totals": reads.totals(db, Filter(name, source.client))[name],
        "usual": usual,
        "assumed": assumed,
        "verdict": verdict(db, source, cost, (use.cost if use else cost).tokens_after, assumed),
        "calls": calls,
        "change": list_changes.recent_change(request, source),
        "change_days": list_changes.DAYS,
        "effects": outcome(("effects", listed.key), size, lambda: effects(listed, cost)),
        "advice": advised.value,
        "advice_pending": advised.pending,
        "in_use": use is not None,
        "findings": outcome(("findings", listed.key), size, lambda: _findings(listed)).value,
        "audit_command": command("audit", [name, "--all", *data_dir], running),
        **_tool_table(request, listed, calls),
    }
