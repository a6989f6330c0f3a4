"""What more could be done for one server. Each promise is measured on top of the settings in force."""

import glob
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cachetools import cached

from mcp_trim.base.formatting import counted
from mcp_trim.clients import KNOWN_CLIENTS, OTHER
from mcp_trim.config.edits import Edit
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden, matches
from mcp_trim.listing.describe import described
from mcp_trim.plan import costs
from mcp_trim.plan.conversation import SMALL_MODEL_TOKENS
from mcp_trim.plan.estimator import Estimator
from mcp_trim.plan.planner import PRICES, step_of
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.tools import is_for_app_only
from mcp_trim_rules import Template, find_templates

_ON_DEMAND_PRICE = (
    "one more request at each tool's first use. A tool that the client bans or asks about runs under the "
    "name call_tool, so hide those first, or have `mcp-trim plan` check by giving it a budget"
)


class Suggestion(NamedTuple):
    kind: str
    title: str
    price: str  # What the user gives up for it.
    edits: list[Edit]
    tokens_after: int = 0  # Of the server's list. `suggestions` works out this and the gain.
    gain: int = 0  # Tokens in a long conversation, with its extra requests counted.


@cached(costs.small_cache(), lambda pages, settings: hash((*pages, settings.list_choices)), threading.Lock())
def _templates_in(pages: Sequence[bytes], settings: UpstreamSettings) -> list[Template]:
    tools = [tool for page in pages for tool in jsonrpc.loads(page)]
    return find_templates(described(tools, settings.describe)[0], settings.options)


def _hiding_unused(estimator: Estimator) -> Iterator[Suggestion]:
    """Of the tools that the model gets and the user hasn't pinned, by the shorter of `hide` and `only`."""
    server, chosen = estimator.server, estimator.settings().tools
    for_all = estimator.config.upstream(server.name).tools
    unused = server.never_called - {name for name, tool in server.tools.items() if is_for_app_only(tool)}
    unused = frozenset(name for name in unused if not (is_hidden(name, chosen) or matches(name, chosen.pin)))
    gone = [glob.escape(name) for name in server.tools if name in unused]
    known = [*server.tools, *sorted(server.called_by_any - server.tools.keys())]
    kept = [glob.escape(name) for name in known if not (name in unused or is_hidden(name, for_all))]
    title = f"Hide {counted(len(gone), 'tool')} that no client has called"
    if kept and len(kept) < len(gone):
        price = "those tools, and any other that isn't named here, such as one that the server adds later"
        yield Suggestion("hide", title, price, [Edit(server.keys("tools", "only"), "set", kept)])
    elif gone:
        yield Suggestion("hide", title, "those tools", [Edit(server.keys("tools", "hide"), "add", gone)])


def setting(estimator: Estimator, key: str, value: object) -> Edit:
    """At the server or, if a choice for this client would win over that, for the client."""
    server, client = estimator.server, estimator.client
    edit = Edit(server.keys(key), "set", value)
    if key in server.flags or getattr(estimator.settings([edit]), key) == value:
        return edit
    name = client.name if client.name in KNOWN_CLIENTS else OTHER.name
    return edit._replace(keys=server.keys("clients", name, key))


def _cuts(estimator: Estimator) -> Iterator[Suggestion]:
    """What shortens the list, and takes no extra request."""
    server, now = estimator.server, estimator.settings()
    if now.mode != "strip":
        price, edit = PRICES[step_of(replace(now, mode="strip"))], setting(estimator, "mode", "strip")
        yield Suggestion("strip", "Remove what is now only measured", price, [edit])
        return
    if now.level == "safe" and not server.view.is_searched:
        edit = setting(estimator, "level", "compact")
        yield Suggestion("compact", "Also remove what another tool says", PRICES["compact"], [edit])
    for template in _templates_in(server.pages, now):
        title = f"Remove “{template.phrase}”, which stands on {counted(template.count, 'parameter')}"
        edit = Edit(server.keys("rules", "filler"), "add", [template.phrase])
        yield Suggestion("filler", title, "that phrase, so check that it says nothing", [edit])
    if server.name:
        yield from _hiding_unused(estimator)


def _trades(estimator: Estimator) -> Iterator[Suggestion]:
    """What trades the list's length against extra requests, either way."""
    now, others = estimator.settings(), estimator.others
    if now.mode != "strip" or estimator.server.view.is_searched:
        return

    def step(key: str, value: object) -> list[Edit]:
        edit = setting(estimator, key, value)
        return [edit, *estimator.pins(estimator.worth_pinning([edit]))]

    if pins := estimator.pins(estimator.worth_pinning()):
        title = f"List {counted(len(pins[0].value), 'tool')} in regular use whole"
        yield Suggestion("pin", title, "a longer list", pins)
    if now.on_demand:
        edits = step("on_demand", False)
        after = costs.Size.of([estimator.listed(edits).size, others])
        if after.tokens <= SMALL_MODEL_TOKENS and after.tools <= (estimator.client.tool_limit or after.tools):
            yield Suggestion("back", "Go back to a list of its tools", "a longer list", edits)
        return
    if now.level == "brief":
        yield Suggestion("back", "Go back to safe", "a longer list", step("level", "safe"))
    else:
        title = "Hold back each tool's documentation until it is used"
        yield Suggestion("brief", title, PRICES["brief"], step("level", "brief"))
    least = estimator.listed(level="brief").size.tokens
    if least + others.tokens > SMALL_MODEL_TOKENS and least > SMALL_MODEL_TOKENS / 8:
        title = "For a small model, list a search in place of its tools"
        yield Suggestion("on_demand", title, _ON_DEMAND_PRICE, step("on_demand", True))


def suggestions(estimator: Estimator) -> list[Suggestion]:
    """The best first. A trade has to make a conversation read less, and the others only the list."""
    now, found = estimator.listed(), []
    for each in (*_cuts(estimator), *_trades(estimator)):
        after = estimator.listed(each.edits)
        must_pay = each.kind in ("pin", "back", "brief")
        if estimator.is_clearly_better(now, after) if must_pay else after.size.tokens < now.size.tokens:
            found.append(each._replace(tokens_after=after.size.tokens, gain=estimator.gain(now, after)))
    return sorted(found, key=lambda each: -each.gain)
