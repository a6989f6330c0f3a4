"""What more could be done for one server. Each promise is measured on top of the settings in force."""

import glob
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cachetools import LRUCache, cached

from mcp_trim.base.formatting import command_line, counted
from mcp_trim.config.assignments import assignments_for
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_for_app_only, is_hidden, matches
from mcp_trim.listing.describe import described
from mcp_trim.plan import brief_rule, costs
from mcp_trim.plan.planner import PRICES, own_search_edits
from mcp_trim.plan.server import Server
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.clients import KnownClient
from mcp_trim_rules import Template, find_templates

# Before this much use, a tool that was never called may only be waiting for its turn.
_ENOUGH_CALLS = 50
_ENOUGH_SESSIONS = 5


class Suggestion(NamedTuple):
    kind: str
    title: str
    price: str  # What the user gives up for it.
    arguments: list[str]  # Of `mcp-trim set`.
    tokens_now: int
    tokens_after: int

    @property
    def command(self) -> str:
        return command_line(["mcp-trim", "set", *self.arguments])


class _Idea(NamedTuple):
    kind: str
    title: str
    price: str
    edits: Sequence[Edit]


def promise(
    server: Server, config: Config, client: KnownClient, edits: Sequence[Edit], title: str = ""
) -> Suggestion:
    """The command that makes these edits, and what the server's list then costs this client."""
    now, after = costs.cost(server, config, client), costs.cost(server, config, client, edits)
    return Suggestion("", title, "", assignments_for(edits), now.tokens, after.tokens)


def _brief(server: Server, others: Sequence[Server], config: Config, client: KnownClient) -> Iterator[_Idea]:
    edits = brief_rule.brief_edits(server, config, client)
    before, after = (
        costs.listed(server, server.settings(each, client), client)
        for each in (config, config.with_edits(edits))
    )
    if brief_rule.pays(server, before, after, brief_rule.total_in_brief([server, *others], config, client)):
        yield _Idea("brief", "Hold back each tool's documentation until it is used", PRICES["brief"], edits)


@cached(LRUCache(256), lambda pages, settings: (*map(hash, pages), settings.list_choices), threading.Lock())
def _templates_in(pages: Sequence[bytes], settings: UpstreamSettings) -> list[Template]:
    tools = [tool for page in pages for tool in jsonrpc.loads(page)]
    return find_templates(described(tools, settings.describe)[0], settings.options)


def _templates(server: Server, config: Config, client: KnownClient) -> Iterator[_Idea]:
    for template in _templates_in(server.pages, server.settings(config, client)):
        title = f"Remove “{template.phrase}”, which stands on {counted(template.count, 'parameter')}"
        edit = Edit(server.keys("rules", "filler"), "add", [template.phrase])
        yield _Idea("filler", title, "that phrase, so check that it says nothing", [edit])


def _unused(server: Server, config: Config, client: KnownClient) -> Iterator[_Idea]:
    if not server.name or server.sessions < _ENOUGH_SESSIONS or sum(server.calls.values()) < _ENOUGH_CALLS:
        return
    chosen = server.settings(config, client).tools
    tools = (tool for page in server.pages for tool in jsonrpc.loads(page))
    for_apps = [jsonrpc.member(tool, "name") for tool in tools if is_for_app_only(tool)]
    unused = [
        name
        for name in server.tool_names
        if not (
            server.calls.get(name) or is_hidden(name, chosen) or matches(name, chosen.pin) or name in for_apps
        )
    ]
    if unused:
        edit = Edit(server.keys("tools", "hide"), "add", [glob.escape(name) for name in unused])
        yield _Idea(
            "hide", f"Hide {counted(len(unused), 'tool')} that no client has called", "those tools", [edit]
        )


def _ideas(server: Server, others: Sequence[Server], config: Config, client: KnownClient) -> Iterator[_Idea]:
    settings = server.settings(config, client)
    if settings.mode != "strip":
        yield _Idea(
            "strip",
            "Remove what is now only measured",
            "nothing",
            [Edit(server.keys("mode"), "set", "strip")],
        )
        return
    if not client.searches_tools:
        yield from _brief(server, others, config, client)
    if settings.level == "safe" and not client.searches_tools:
        edit = Edit(server.keys("level"), "set", "compact")
        yield _Idea("compact", "Also remove what another tool says", PRICES["compact"], [edit])
    yield from _templates(server, config, client)
    yield from _unused(server, config, client)


def suggestions(
    server: Server, config: Config, client: KnownClient, others: Sequence[Server] = ()
) -> list[Suggestion]:
    """Those that save tokens, the greatest first. `others` are the client's other servers."""

    def priced(idea: _Idea) -> Suggestion:
        return promise(server, config, client, idea.edits, idea.title)._replace(
            kind=idea.kind, price=idea.price
        )

    found = [
        each
        for each in map(priced, _ideas(server, others, config, client))
        if each.tokens_after < each.tokens_now
    ]
    found.sort(key=lambda each: each.tokens_after)
    # This one mends a harm, so it is worth giving even where it costs tokens.
    edits = own_search_edits(config, [client])
    now, after = (server.settings(each, client).list_choices for each in (config, config.with_edits(edits)))
    if now != after:
        title = f"Keep {client.title} on level safe, without on_demand, since it has a tool search of its own"
        found.insert(0, priced(_Idea("own-search", title, "nothing", edits)))
    return found
