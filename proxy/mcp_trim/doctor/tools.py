"""Compares a server's settings in our config with its real tools, and with its client's rules for them."""

import glob
from collections.abc import Iterable, Iterator
from typing import Any

from mcp_trim.base.formatting import command_to_run, some_of
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.doctor.findings import Diagnosis
from mcp_trim.install.servers import ListedServer
from mcp_trim.listing.choices import entries, is_hidden, unmatched
from mcp_trim.listing.own_names import CALL, READ, own_role
from mcp_trim.listing.result import Listing
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member
from mcp_trim.protocol.tools import is_for_app_only

_MOST_NAMES = 8
_HARM = {
    "compact": "points to text that isn't found by",
    "brief": "only costs requests beside",
    "on_demand": "blinds",
}


def names_in(array: bytes) -> list[str]:
    return [str(member(tool, "name")) for tool in jsonrpc.loads(array)]


def needs_comparing(settings: UpstreamSettings) -> bool:
    return bool(settings.on_demand or settings.level == "brief" or entries(settings))


def check_own_search(server: ListedServer, config: Config, target: str) -> Iterator[Diagnosis]:
    client, name, plan = server.entry.client, server.entry.name, f"`mcp-trim plan {target} --apply`"
    settings, for_others = config.upstream(server.name, client), config.upstream(server.name)
    if not client.searches_tools or settings.mode != "strip":
        return
    if settings.whole_lists:
        if client.measured and client.searches(server.entry):
            text = (
                f"`whole_lists` is set, but {client.title}'s settings leave its own tool search on. If it is,"
            )
            yield Diagnosis("note", name, f"{text} run `mcp-trim plan {target} --no-whole-lists --apply`.")
    elif not client.searches(server.entry):
        yield Diagnosis("note", name, f"{client.title} hands its model this server's whole list. Run {plan}.")
    elif settings.on_demand or settings.level != "safe":
        step = "on_demand" if settings.on_demand else settings.level
        keys = f"clients.{client.name}"
        fix = command_to_run("set", server.name, f"{keys}.level=safe", f"{keys}.on_demand=false")
        if server.flags.get("level", "safe") != "safe":
            fix = "it without `--level`"
        text = f"`{step}` {_HARM[step]} {client.title}'s own tool search. Run {fix}."
        yield Diagnosis("note" if step == "brief" else "fault", name, text)
    elif (for_others.on_demand or for_others.level != "safe") and not server.shared:
        step = "on_demand" if for_others.on_demand else for_others.level
        text = (
            f"`{step}` is set for it, but {client.title} has a tool search of its own, and stays on `safe`."
        )
        yield Diagnosis("note", name, f"{text} If an earlier plan set that, run {plan}.")


def _bypassed_rules(server: ListedServer, tools: list[Any], ours: dict[str, str]) -> Iterator[Diagnosis]:
    """The client sees only the name `call_tool` or `read_tool`, whichever tool then runs."""
    rules, client, name = server.rules, server.entry.client, server.entry.name
    if not (runners := [ours[role] for role in (CALL, READ) if role in ours]):
        return

    def fix(names: Iterable[str]) -> str:
        hide = (f"tools.hide+={glob.escape(each)}" for each in [*names][:_MOST_NAMES])
        return f"Run {command_to_run('set', server.name, *hide)}, or turn it off."

    bypassed = [tool["name"] for tool in tools if rules.is_bypassed(tool, ours.get(CALL), ours.get(READ))]
    if banned := [tool for tool in bypassed if rules.bans(tool)]:
        text = f"{client.title} bans {some_of(banned)}, but `on_demand` gets round that."
        yield Diagnosis("fault", name, f"{text} {fix(banned)}")
    if unasked := [tool for tool in bypassed if not rules.bans(tool)]:
        if approved := [runner for runner in runners if rules.approves(runner)]:
            text = f"{client.title} approves {some_of(approved)}, so {some_of(unasked)} can run unasked."
            yield Diagnosis("fault", name, f"{text} Remove that approval, or turn `on_demand` off.")
        else:
            text = f"{client.title} has a rule for {some_of(unasked)}, but `on_demand` gets round that."
            yield Diagnosis("fault", name, f"{text} {fix(unasked)}")
    if doubts := {tool["name"]: doubt for tool in tools if (doubt := rules.doubt(tool["name"]))}:
        yield Diagnosis(
            "fault", name, f"{next(iter(doubts.values()))}. `on_demand` would get round it. {fix(doubts)}"
        )
    elif not client.rules_are_readable:
        yield Diagnosis("note", name, client.unknown_rules_risk)


def _check_own_tools(server: ListedServer, ours: dict[str, str], target: str) -> Iterator[Diagnosis]:
    rules, title = server.rules, server.entry.client.title
    if blocked := [name for name in ours.values() if rules.bans(name)]:
        if rules.has_only_list:
            key = server.entry.client.only_key
            fix = f"Add that to the entry's `{key}`, or run `mcp-trim plan {target} --apply`."
        else:
            fix = "Exempt that from the client's rule."
        yield Diagnosis("fault", server.entry.name, f"{title} blocks our {some_of(blocked)}. {fix}")
    read_only = [name for role, name in ours.items() if role != CALL and name not in blocked]
    if rules.rules and (rule := rules.rule_to_add(read_only)):
        yield Diagnosis("note", server.entry.name, f"{title} will ask before each of our look-ups. {rule}")


def compare(server: ListedServer, listing: Listing, target: str) -> Iterator[Diagnosis]:
    """`listing` is what becomes of the server's own list for this client."""
    settings = listing.settings
    if unused := unmatched(settings, listing.matched):
        text = f"No tool of this server matches {some_of(unused)}. Check the spelling in the config."
        yield Diagnosis("note", server.entry.name, text)
    tools = [tool for tool in jsonrpc.loads(listing.original) if isinstance(member(tool, "name"), str)]
    taken = {tool["name"] for tool in tools}
    ours = {role: name for name in names_in(listing.served) if (role := own_role(name, taken))}
    reachable = [t for t in tools if not is_hidden(t["name"], settings.tools) and not is_for_app_only(t)]
    yield from _bypassed_rules(server, reachable, ours)
    yield from _check_own_tools(server, ours, target)
