"""Gathers the servers to plan for: a client's own, or those of the config and the ledger."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mcp_trim.base.errors import UserError
from mcp_trim.config.file import Config
from mcp_trim.install import servers as entries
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


def _question(its_entries: list[entries.Server], config: Config, seconds: float) -> Question:
    """A server that stands in several of the client's files is asked once, and all their rules count."""
    entry, rules = its_entries[0], [each.rules for each in its_entries]

    async def ask() -> Server:
        server = with_list(Server(entry.name, ()), await entries.tools_of(entry, config, seconds))
        names = server.tool_names
        return replace(
            server,
            title=entry.entry.name,
            flags=entry.flags,
            prefix=entry.rules.prefix,
            approved=frozenset(name for name in names if any(each.approves_by_name(name) for each in rules)),
            banned=frozenset(name for name in names if any(each.bans(name) for each in rules)),
            asks_first=frozenset(
                name
                for name in names
                if any(each.approves(CALL) and not each.approves(name) for each in rules)
            ),
            shared=bool(entry.other_clients),
            installed=entry.installed,
        )

    return Question(entry.entry.name, ask)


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
    answered = {server.name: server for server in survey.servers}
    with database.snapshot(database.ledger_path()) as db:
        latest = {}
        for _, session in sorted(recorded.sessions_in_use(db, config), key=lambda pair: pair[1].listed or 0):
            latest[session.upstream] = session
        from_ledger = {name: recorded.recorded_server(db, session) for name, session in latest.items()}
    for name, server in from_ledger.items():
        answered[name] = replace(answered[name], flags=server.flags) if name in answered else server
    for name, reason in [each for each in survey.left_alone if each.title in answered]:
        survey.notes.append(f"{name}: {reason} Its list is taken from the ledger.")
    survey.left_alone = [each for each in survey.left_alone if each.title not in answered]
    survey.servers = list(answered.values())
    survey.add_use()
    return survey
