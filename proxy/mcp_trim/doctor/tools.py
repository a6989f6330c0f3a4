"""Compares a server's settings in our config with its real tools, and with its client's rules for them."""

from collections.abc import Iterator
from typing import Any

from mcp_trim.base.formatting import command_to_run, some_of
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.doctor.findings import Finding
from mcp_trim.install.servers import Server
from mcp_trim.install.tool_rules import ALLOW, ASK, DENY
from mcp_trim.listing.choices import entries, is_for_app_only, is_hidden, unmatched
from mcp_trim.listing.own_names import CALL, READ, own_role
from mcp_trim.listing.result import Listing
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.clients import KNOWN_CLIENTS
from mcp_trim.protocol.jsonrpc import member

_MOST_NAMES = 8


def names_in(array: bytes) -> list[str]:
    return [str(member(tool, "name")) for tool in jsonrpc.loads(array)]


def needs_comparing(settings: UpstreamSettings) -> bool:
    return bool(settings.on_demand or settings.level == "brief" or entries(settings))


def check_own_search(server: Server, settings: UpstreamSettings) -> Iterator[Finding]:
    client = KNOWN_CLIENTS[server.entry.client.name]
    if not client.searches_tools or settings.mode != "strip":
        return
    keys = f"clients.{client.name}"
    fix = command_to_run("set", server.name, f"{keys}.level=safe", f"{keys}.on_demand=false")
    if server.flags.get("level", "safe") != "safe":
        fix = "it without `--level`"
    if settings.on_demand or settings.level == "compact":
        harm = "`on_demand` blinds" if settings.on_demand else "`compact` points to text that isn't found by"
        yield Finding("fault", server.entry.name, f"{harm} {client.title}'s own tool search. Run {fix}.")
    elif settings.level == "brief":
        text = f"`brief` only costs requests beside {client.title}'s own tool search. Run {fix}."
        yield Finding("note", server.entry.name, text)


def _bypassed_rules(server: Server, tools: list[Any], ours: dict[str, str]) -> Iterator[Finding]:
    """The client sees only the name `call_tool` or `read_tool`, whichever tool then runs."""
    rules, title = server.rules, server.entry.client.title
    banned, unasked = [], []
    for tool in tools:
        roles = [CALL, READ] if member(tool, "annotations", "readOnlyHint") is True else [CALL]
        ways = {rules.decision(ours[role]) for role in roles if role in ours}
        if rules.bans(tool["name"]) and ways - {DENY}:
            banned.append(tool["name"])
        elif rules.decision(tool["name"]) == ASK and CALL in ours and rules.decision(ours[CALL]) == ALLOW:
            unasked.append(tool["name"])
    if banned:
        hide = command_to_run("set", server.name, *(f"tools.hide+={name}" for name in banned[:_MOST_NAMES]))
        text = f"{title} bans {some_of(banned)}, but `on_demand` gets round that. Run {hide}, or turn it off."
        yield Finding("fault", server.entry.name, text)
    if unasked:
        text = f"{title} approves {ours[CALL]}, so {some_of(unasked)} can run unasked. Remove that approval."
        yield Finding("note", server.entry.name, text)


def _check_own_tools(server: Server, ours: dict[str, str], target: str) -> Iterator[Finding]:
    rules, title = server.rules, server.entry.client.title
    if blocked := [name for name in ours.values() if rules.bans(name)]:
        if rules.only is not None and not rules.only.issuperset(blocked):
            fix = f"Add that to the entry's `includeTools`, or run `mcp-trim plan {target} --apply`."
        else:
            fix = "Exempt that from the client's rule."
        yield Finding("fault", server.entry.name, f"{title} blocks our {some_of(blocked)}. {fix}")
    read_only = [name for role, name in ours.items() if role != CALL and name not in blocked]
    if rules.rules and (rule := rules.rule_to_add(read_only)):
        yield Finding("note", server.entry.name, f"{title} will ask before each of our look-ups. {rule}")


def compare(server: Server, listing: Listing, target: str) -> Iterator[Finding]:
    """`listing` is what becomes of the server's own list for this client."""
    settings = listing.settings
    if unused := unmatched(settings, listing.matched):
        text = f"No tool of this server matches {some_of(unused)}. Check the spelling in the config."
        yield Finding("note", server.entry.name, text)
    tools = [tool for tool in jsonrpc.loads(listing.original) if isinstance(member(tool, "name"), str)]
    taken = {tool["name"] for tool in tools}
    ours = {role: name for name in names_in(listing.served) if (role := own_role(name, taken))}
    reachable = [t for t in tools if not is_hidden(t["name"], settings.tools) and not is_for_app_only(t)]
    yield from _bypassed_rules(server, reachable, ours)
    yield from _check_own_tools(server, ours, target)
