"""Gathers the servers to plan for: a client's own, or those of the config and the ledger."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from mcp_trim.base.errors import UserError
from mcp_trim.clients import DEFAULT_VIEW
from mcp_trim.clients.rules import ToolRules
from mcp_trim.config.file import Config
from mcp_trim.install import servers as entries
from mcp_trim.ledger import database
from mcp_trim.listing.own_names import CALL, READ, own_name
from mcp_trim.plan import recorded
from mcp_trim.plan.asking import Fetch, LeftAlone, Survey, from_config
from mcp_trim.plan.server import Server
from mcp_trim.protocol import jsonrpc

Ask = Callable[[list[Server], Fetch], Survey]


def _add_use(survey: Survey, client: str = "") -> None:
    try:
        with database.snapshot() as db:
            survey.servers = [recorded.with_use(db, server, client) for server in survey.servers]
    except UserError as error:
        survey.notes.append(f"{error.message} So this plan doesn't know which tools are in use.")


def reason_to_leave(entry: entries.ListedServer, config: Config) -> str:
    if entry.entry.disabled:
        return "it is disabled."
    if entry.config_path and entry.config_path.resolve() != config.path.resolve():
        return f"it reads another config. To plan for it, add `--config {entry.config_path}`."
    return entry.problem


def _with_rules(server: Server, its_entries: Sequence[entries.ListedServer]) -> Server:
    """It may stand in several settings files, and all their rules count."""
    all_rules = [each.rules for each in its_entries]

    def tools(holds: Callable[[ToolRules, str], bool]) -> frozenset[str]:
        return frozenset(name for name in server.tools for rules in all_rules if holds(rules, name))

    call, read = (own_name(role, server.tools) for role in (CALL, READ))
    restricted = {}
    for tool in (tool for page in server.pages for tool in jsonrpc.loads(page)):
        name = jsonrpc.member(tool, "name")
        for rules in all_rules if isinstance(name, str) else ():
            if rules.bans(name) or rules.is_bypassed(tool, call, read):
                restricted[name] = ""
            elif doubt := rules.doubt(name):
                restricted.setdefault(name, doubt)
    return replace(
        server,
        approved=tools(ToolRules.approves_by_name),
        banned=tools(ToolRules.bans),
        restricted=restricted,
        bans_call_tool=any(rules.bans(call) for rules in all_rules),
    )


def _server_of(entry: entries.ListedServer, whole_lists: bool) -> Server:
    client = entry.entry.client
    return Server(
        entry.name,
        title=entry.entry.name,
        flags=entry.flags,
        view=client.view(entry.entry.name, whole_lists=whole_lists or not client.searches(entry.entry)),
        first_page_only=client.first_page_only,
        shared=entry.shared,
        installed=entry.installed,
    )


def of_client(
    listed: list[entries.ListedServer],
    config: Config,
    seconds: float,
    ask: Ask,
    whole_lists: Callable[[str], bool],
) -> Survey:
    """`whole_lists` tells, by a server's name, whether the user says that the client's search is off."""
    left_alone, by_name = [], dict[str, list[entries.ListedServer]]()
    for entry in listed:
        if reason := reason_to_leave(entry, config):
            left_alone.append(LeftAlone(entry.entry.name, reason, is_used=not entry.entry.disabled))
        else:
            by_name.setdefault(entry.name, []).append(entry)
    to_ask = [_server_of(same[0], whole_lists(name)) for name, same in by_name.items()]
    survey = ask(to_ask, lambda name: entries.tools_of(by_name[name][0], config, seconds))
    survey.servers = [_with_rules(server, by_name[server.name]) for server in survey.servers]
    survey.left_alone[:0] = left_alone
    _add_use(survey, listed[0].entry.client.name if listed else "")
    return survey


def of_config(config: Config, seconds: float, ask: Ask) -> Survey:
    """A served upstream is asked. For one that doesn't answer, or is wrapped, the ledger's list stands in."""
    survey, found, sessions = Survey(), {}, []
    # If the ledger can't be read, `_add_use` says why.
    with contextlib.suppress(UserError), database.snapshot() as db:
        sessions = sorted((s for _, s in recorded.sessions_in_use(db, config)), key=lambda s: s.listed or 0)
        found = {session.upstream: recorded.recorded_server(db, session) for session in sessions}
    to_ask = [Server(name, title=name) for name, own in config.settings.upstreams.items() if own.served]
    asked = ask(to_ask, from_config(config, seconds))
    for server in asked.servers:
        found[server.title] = replace(server, flags=found.get(server.title, server).flags)
    for answer in asked.left_alone:
        if answer.title in found:
            survey.notes.append(f"{answer.title}: {answer.reason} Its list is taken from the ledger.")
        else:
            survey.left_alone.append(answer)
    installed = [entry for entry in entries.every_server(config) if entry.installed]
    for server in found.values():
        ruled = _with_rules(server, [entry for entry in installed if entry.name == server.name])
        views = [session.view for session in sessions if session.upstream == server.title]
        view = server.view._replace(parts=DEFAULT_VIEW.parts, added_tokens=0)
        if views and all(each.is_searched for each in views):
            view = views[-1]
        # Another client may get the banned tools.
        survey.servers.append(replace(ruled, banned=frozenset(), view=view))
    _add_use(survey)
    return survey
