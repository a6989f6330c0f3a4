"""Gathers the servers to plan for: a client's own, or those of the config and the ledger."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.install import journal
from mcp_trim.install import servers as entries
from mcp_trim.install.clients import CLIENTS
from mcp_trim.install.tool_rules import ToolRules
from mcp_trim.ledger import database
from mcp_trim.listing.own_names import CALL
from mcp_trim.plan import recorded
from mcp_trim.plan.asking import Answer, LeftAlone, Question, ask_all, question_for_upstream, with_list
from mcp_trim.plan.server import Server

Progress = Callable[[list[Question]], Callable[[Answer], None]]
"""Is told what will be asked, and returns what to call with each answer."""


@dataclass
class Survey:
    servers: list[Server] = field(default_factory=list)
    left_alone: list[LeftAlone] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def ask(self, questions: list[Question], progress: Progress) -> None:
        for answer in ask_all(questions, progress(questions)):
            if isinstance(answer, Server):
                self.servers.append(answer)
            else:
                self.left_alone.append(answer)

    def add_use(self) -> None:
        try:
            with database.snapshot(database.ledger_path()) as db:
                self.servers = [recorded.with_use(db, server) for server in self.servers]
        except UserError as error:
            self.notes.append(f"{error.message} So this plan doesn't know which tools are in use.")


def reason_to_leave(entry: entries.Server, config: Config) -> str:
    if entry.entry.disabled:
        return "it is disabled."
    if entry.config_path and entry.config_path.resolve() != config.path.resolve():
        return f"it reads another config. To plan for it, add `--config {entry.config_path}`."
    return entry.problem


def _with_rules(server: Server, its_entries: Sequence[entries.Server]) -> Server:
    """It may stand in several settings files, and all their rules count."""
    all_rules = [each.rules for each in its_entries]

    def tools(holds: Callable[[ToolRules, str], bool]) -> frozenset[str]:
        return frozenset(name for name in server.tool_names for rules in all_rules if holds(rules, name))

    asks_first = tools(lambda rules, name: rules.approves(CALL) and not rules.approves(name))
    return replace(
        server,
        approved=tools(ToolRules.approves_by_name),
        banned=tools(ToolRules.bans),
        restricted=tools(ToolRules.bans) | asks_first,
        bans_call_tool=any(rules.bans(CALL) for rules in all_rules),
    )


def _question(its_entries: list[entries.Server], config: Config, seconds: float) -> Question:
    entry = its_entries[0]
    server = Server(
        entry.name,
        (),
        title=entry.entry.name,
        flags=entry.flags,
        prefix=entry.rules.prefix,
        shared=bool(entry.other_clients),
        installed=entry.installed,
    )

    async def ask() -> Server:
        return _with_rules(with_list(server, await entries.tools_of(entry, config, seconds)), its_entries)

    return Question(entry.entry.name, ask)


def _installed_entries(config: Config) -> Iterator[entries.Server]:
    """Of every client on this machine, in its usual files and in those that `install` changed."""
    places: list[tuple[str, Path | None]] = [(client, None) for client in CLIENTS]
    with journal.opened(read_only=True) as record:
        changed = {(change.client, path) for path, changes in record.changes.items() for change in changes}
    for client, path in places + [(client, Path(path)) for client, path in changed if client in CLIENTS]:
        with contextlib.suppress(UserError):  # Most clients have no file.
            yield from (entry for entry in entries.list_servers(client, path, config) if entry.installed)


def of_client(listed: list[entries.Server], config: Config, seconds: float, progress: Progress) -> Survey:
    survey, by_name = Survey(), dict[str, list[entries.Server]]()
    for entry in listed:
        if reason := reason_to_leave(entry, config):
            survey.left_alone.append(LeftAlone(entry.entry.name, reason))
        else:
            by_name.setdefault(entry.name, []).append(entry)
    survey.ask([_question(same, config, seconds) for same in by_name.values()], progress)
    survey.add_use()
    return survey


def of_config(config: Config, seconds: float, progress: Progress) -> Survey:
    """A served upstream is asked. For one that doesn't answer, or is wrapped, the ledger's list stands in."""
    survey, served = Survey(), [name for name, own in config.settings.upstreams.items() if own.served]
    survey.ask([question_for_upstream(name, config, seconds) for name in served], progress)
    answered, survey.servers = {server.name: server for server in survey.servers}, []
    from_ledger = {}  # If it can't be read, `add_use` says why.
    with contextlib.suppress(UserError), database.snapshot(database.ledger_path()) as db:
        latest = {}
        for _, session in sorted(recorded.sessions_in_use(db, config), key=lambda pair: pair[1].listed or 0):
            latest[session.upstream] = session
        from_ledger = {name: recorded.recorded_server(db, session) for name, session in latest.items()}
    for name, server in from_ledger.items():
        answered[name] = replace(answered[name], flags=server.flags) if name in answered else server
    for name, reason in [each for each in survey.left_alone if each.title in answered]:
        survey.notes.append(f"{name}: {reason} Its list is taken from the ledger.")
    survey.left_alone = [each for each in survey.left_alone if each.title not in answered]
    installed = list(_installed_entries(config))
    for server in answered.values():
        ruled = _with_rules(server, [entry for entry in installed if entry.name == server.name])
        survey.servers.append(replace(ruled, banned=frozenset()))  # Another client may get those tools.
    survey.add_use()
    return survey
