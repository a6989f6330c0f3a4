"""The overview, and the page that says how to connect a client."""

import heapq
from typing import NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.clients import CLIENTS, EXAMPLES
from mcp_trim.dashboard.advice import Advice, for_client
from mcp_trim.dashboard.chart import chart
from mcp_trim.dashboard.command_lines import command, data_dir_option
from mcp_trim.dashboard.list_changes import ListChange, recent_change
from mcp_trim.dashboard.request import Content, PageRequest
from mcp_trim.dashboard.states import ServerState, States
from mcp_trim.dashboard.verdicts import Verdict, verdict
from mcp_trim.install.servers import every_server
from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.filter import ALL
from mcp_trim.ledger.in_use import ClientUse
from mcp_trim.plan.conversation import Conversation
from mcp_trim.plan.costs import Size
from mcp_trim.serve.status import Status

_LATEST_SESSIONS = 5
_OFFERS = 3


class ServerRow(NamedTuple):
    session: reads.SessionRow
    cost: lists.Cost
    verdict: Verdict
    state: ServerState
    advice: Advice | None
    change: ListChange | None

    @property
    def is_outdated(self) -> bool:
        return bool(self.advice and self.advice.is_outdated)

    @property
    def next_size(self) -> Size:
        """After the client reconnects."""
        if self.advice and self.advice.is_outdated:
            return self.advice.size
        return Size(self.cost.tools_after, self.cost.tokens_after)


def _command(verb: str, client: str, status: Status) -> str:
    proxy = ["--proxy", status.url] if status.has_moved else []
    return command(verb, [client, *proxy], status.config) if client in CLIENTS else ""


def _not_installed(status: Status) -> list[tuple[str, str]]:
    """The client and the name of each entry that doesn't go through us."""
    try:
        found = [] if status.is_demo else every_server(status.config, status.url)
    except UserError:  # `doctor` says why.
        return []
    return [(e.entry.client.name, e.entry.name) for e in found if not (e.installed or e.entry.disabled)]


def _card(request: PageRequest, use: ClientUse, states: States) -> Content:
    db, status, client = request.db, request.status, use.client.name
    advice, assumed = for_client(request, use).value or {}, Conversation.new(use.client)
    rows, all_lists = [], use.cost.tokens_after
    for s, cost in use.servers:
        judged, change = verdict(db, s, cost, all_lists, assumed), recent_change(request, s)
        rows.append(ServerRow(s, cost, judged, states.of(s), advice.get(s.upstream), change))
    gains = {name: max(s.gain for s in each.offers.values()) for name, each in advice.items() if each.offers}
    direct = request.from_settings_files("entries", lambda: _not_installed(status))
    return {
        "use": use,
        "rows": rows,
        "next_size": Size.of(row.next_size for row in rows),
        "assumed": assumed,
        "verdict": Verdict.of(row.verdict for row in rows),
        "uncounted": [name for its_client, name in direct or () if its_client == client],
        "most_to_gain": {name: advice[name] for name in heapq.nlargest(_OFFERS, gains, gains.__getitem__)},
        "plan_command": _command("plan", client, status),
        "install_command": _command("install", client, status),
    }


def connect(request: PageRequest) -> Content:
    status = request.status
    wrap = command("wrap", ["--name", "git", *data_dir_option()], status.config, "--optional-config")
    return {
        "installs": [_command("install", client.name, status) for client in EXAMPLES],
        "installable": list(CLIENTS),
        "wrap": f"{wrap} -- uvx mcp-server-git",
        "add_url": command("set", ["images", "url=http://127.0.0.1:8000/mcp"], status.config),
    }


def overview(request: PageRequest) -> Content:
    db, status = request.db, request.status
    totals, states, clients = reads.totals(db), States(db, status), request.clients()
    used = {session.upstream for use in clients for session, _ in use.servers}
    waiting = dict.fromkeys([*status.served, *(state.upstream for state in states.failing)])
    return connect(request) | {
        "cards": [_card(request, use, states) for use in clients],
        "failing": states.failing,
        "unmatched": status.config.unmatched({*used, *waiting}),
        "unused": [states.latest(name) for name in waiting if name not in used],
        "former": {name: sums for name, sums in totals.items() if name not in used and name not in waiting},
        "whole": reads.Totals.of(list(totals.values())),
        "chart": chart(db, request.query.get("span", "")),
        "sessions": lists.with_costs(db, reads.sessions(db, ALL, _LATEST_SESSIONS)),
    }
