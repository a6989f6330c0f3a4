"""The size log, and one session of it."""

from collections.abc import Mapping

from mcp_trim.clients import client_called
from mcp_trim.dashboard.request import Content, PageRequest, whole_number
from mcp_trim.dashboard.verdicts import verdict
from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.filter import Filter, FilterError
from mcp_trim.plan.conversation import Conversation

_ROWS = 50
_LATEST_FETCHES = 200


def chosen_filter(query: Mapping[str, str]) -> Filter:
    texts = {key: query.get(key, "").strip() for key in ("upstream", "client", "since", "until")}
    return Filter(days=whole_number(query.get("days", "")), **texts)


def sessions(request: PageRequest) -> Content:
    db, chosen = request.db, chosen_filter(request.query)
    clients = {client_called(name) for name in (*reads.clients(db), chosen.client) if name}
    content = {
        "chosen": chosen,
        "chosen_client": client_called(chosen.client).name,
        "upstreams": reads.upstreams(db),
        "clients": sorted(clients, key=lambda client: (client.title.casefold(), client.name)),
    }
    try:
        paging = request.paging(reads.count(db, chosen), _ROWS)
    except FilterError as error:
        return content | {"paging": request.paging(0, _ROWS), "sessions": [], "mistake": error.message}
    found = reads.sessions(db, chosen, _ROWS, paging.offset)
    return content | {"paging": paging, "sessions": lists.with_costs(db, found), "mistake": ""}


def session(request: PageRequest) -> Content:
    db, found = request.db, request.session("id")
    cost = lists.cost(db, found)
    all_lists = max(
        [cost.tokens_after, *(use.cost.tokens_after for use in request.clients(Filter(client=found.client)))]
    )
    assumed = Conversation.new(found.known_client, found.calls + 1)
    return {
        "session": found,
        "cost": cost,
        "assumed": assumed,
        "verdict": verdict(db, found, cost, all_lists, assumed, found.id),
        "fetches": reads.fetches(db, found, _LATEST_FETCHES),
    }
