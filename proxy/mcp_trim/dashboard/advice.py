"""What the planner suggests for one client's servers, on top of the settings that apply to them now."""

import json
import sqlite3
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.config.assignments import assignments_for
from mcp_trim.config.edits import Edit
from mcp_trim.config.file import Config
from mcp_trim.dashboard.background import Outcome
from mcp_trim.dashboard.command_lines import command
from mcp_trim.dashboard.request import PageRequest
from mcp_trim.ledger import lists, reads
from mcp_trim.ledger.database import snapshot
from mcp_trim.ledger.filter import Filter
from mcp_trim.ledger.in_use import ClientUse
from mcp_trim.ledger.reads import SessionRow
from mcp_trim.plan import costs, recorded
from mcp_trim.plan.estimator import Estimator, together
from mcp_trim.plan.planner import step_of
from mcp_trim.plan.suggestions import Suggestion, setting, suggestions


class Advice(NamedTuple):
    """For one server."""

    is_outdated: bool  # The client would get another list now, after an edit or an upgrade.
    step: str  # This and the size are those of the next list that it gets.
    size: costs.Size
    offers: dict[str, Suggestion]  # By the command to copy. The best first.
    blocked: str  # Names a flag that keeps it from a step that would pay.


class Exemption(NamedTuple):
    command: str
    added: int  # Tokens on every request, at the step that is shown.
    list_tokens: tuple[int, int] | None  # Now and afterwards, if the command has to take that step too.
    flags: list[str]  # Those that would keep it from taking that step.


def config_for(session: SessionRow, running: Config) -> Config | None:
    """A `wrap` has flags of its own, and may have another file. None if that file can't be used."""
    if session.transport != "stdio":
        return running
    flags = json.loads(session.flags)
    if not session.config or Path(session.config).resolve() == running.path.resolve():
        return Config(running.path, (running.content, running.own), running.state, **flags)
    try:
        return Config(Path(session.config), **flags)
    except UserError:
        return None


def _estimator(db: sqlite3.Connection, session: SessionRow, config: Config) -> Estimator:
    name = session.upstream
    # A command on `serve`'s command line takes the settings that `wrap` would give its name.
    has_own = name in config.settings.upstreams and not config.upstream(name).served
    server = replace(
        recorded.with_use(db, recorded.recorded_server(db, session), session.client),
        name=name if has_own or not session.unnamed else "",
        flags={key: str(value) for key, value in config.flags.items() if key in ("mode", "level")},
        called_by_any=frozenset(reads.calls(db, name)),
        never_called=recorded.never_called(db, name),
    )
    return Estimator(server, session.known_client, config)


def _advise(configs: dict[SessionRow, Config]) -> dict[str, Advice]:
    with snapshot() as db:
        estimators = [_estimator(db, session, config) for session, config in configs.items()]
        given = {session.upstream: lists.digests(db, session.list_ids, "served") for session in configs}
    advice = {}
    for each in together(estimators):
        name, listed = each.server.title, each.listed()
        offers = {command("set", assignments_for(s.edits), each.config): s for s in suggestions(each)}
        offers.pop("", None)  # Not safe to paste.
        is_outdated, step = listed.digests != given[name], step_of(each.settings())
        advice[name] = Advice(is_outdated, step, listed.size, offers, each.blocking_flag())
    return advice


def _inputs(db: sqlite3.Connection, session: SessionRow, config: Config) -> Hashable:
    """All that a server's advice depends on, but for its use."""
    settings = config.path, hash(ascii((config.given, config.flags)))
    return session.upstream, session.known_client, session.view, lists.digests(db, session.list_ids), settings


def _use_so_far(db: sqlite3.Connection, upstream: str) -> Hashable:
    """Rounded, so that advice from use is not worked out anew after every call."""
    query = """SELECT count(*), coalesce(sum(count), 0),
                   (SELECT count(*) FROM (SELECT 1 FROM sessions WHERE upstream = :upstream LIMIT 20)),
                   (SELECT count(*) FROM replies CROSS JOIN sessions
                    ON number = session WHERE upstream = :upstream)
               FROM calls WHERE upstream = :upstream"""
    called_tools, calls, sessions, replies = db.execute(query, {"upstream": upstream}).fetchone()
    return upstream, called_tools, min(calls, 200) // 10, calls.bit_length(), sessions, replies.bit_length()


def for_client(request: PageRequest, use: ClientUse) -> Outcome[dict[str, Advice]]:
    """By upstream. It leaves out a wrapped server whose own config file can't be read."""
    db = request.db
    configs = {s: config for s, _ in use.servers if (config := config_for(s, request.status.config))}
    return request.background.outcome(
        ("advice", frozenset(_inputs(db, *pair) for pair in configs.items())),
        sum(lists.size(db, session.list_ids) for session in configs),
        lambda: _advise(configs),
        revision=frozenset(_use_so_far(db, session.upstream) for session in configs),
    )


def for_exempting(
    request: PageRequest, session: SessionRow, step: dict[str, object], items: dict[tuple[str, str], str]
) -> Outcome[Exemption] | None:
    """The command that adds these items to lists in the server's settings. None if those can't be read."""
    if (config := config_for(session, request.status.config)) is None:
        return None

    def exemption() -> Exemption:
        with snapshot() as db:
            estimator = _estimator(db, session, config)
        moves = [setting(estimator, k, v) for k, v in step.items() if getattr(estimator.settings(), k) != v]
        edits = moves + [Edit(estimator.server.keys(*keys), "add", [item]) for keys, item in items.items()]
        now, moved, after = (estimator.listed(each).size.tokens for each in ((), moves, edits))
        line = command("set", assignments_for(edits), config)
        flags = [f"--{key} {flag}" for key, flag in config.flags.items() if step.get(key, flag) != flag]
        return Exemption(line, after - moved, (now, after) if moves else None, flags)

    key = *step.items(), *items.items(), _inputs(request.db, session, config)
    return request.background.outcome(key, lists.size(request.db, session.list_ids), exemption)


def for_list(request: PageRequest, source: SessionRow) -> tuple[ClientUse | None, Outcome[Advice]]:
    """With its client's servers. Neither, unless this is the list that the client has now."""
    for use in request.clients(Filter(client=source.client)):
        if any(s.upstream == source.upstream and s.pages == source.pages for s, _ in use.servers):
            outcome = for_client(request, use)
            return use, Outcome((outcome.value or {}).get(source.upstream), outcome.pending)
    return None, Outcome()
