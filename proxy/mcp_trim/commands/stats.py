import functools
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path

import click

from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.formatting import counted, minute, share, table
from mcp_trim.clients import client_called
from mcp_trim.config.file import Config
from mcp_trim.ledger import export, in_use, lists, reads
from mcp_trim.ledger.database import ledger_path, snapshot
from mcp_trim.ledger.filter import Filter
from mcp_trim.listing.tokens import TOKENIZER

_SHOWN = 10
_NAME_CHARACTERS = 32
_BYTES = ["Bytes before", "after", "saved"]
_TOKENS = ["Tokens before", "after", "saved"]


def _name(text: str) -> str:
    return text if len(text) <= _NAME_CHARACTERS else text[: _NAME_CHARACTERS - 1] + "…"


def _figures(before: int, after: int, saved: int, would_save: int) -> list[str]:
    part = f" ({share(saved, before)})" if before and (saved or not would_save) else ""
    return [f"{before:,}", f"{after:,}", f"{saved:,}{part}" + (f" [{would_save:,}]" if would_save else "")]


def _bytes(wire: reads.Totals | reads.SessionRow) -> list[str]:
    return _figures(wire.bytes_before, wire.bytes_after, wire.bytes_saved, wire.bytes_would_save)


def _tokens(cost: lists.Cost) -> list[str]:
    return _figures(cost.tokens_before, cost.tokens_after, cost.tokens_saved, cost.tokens_would_save)


@functools.cache
def _served_under(path: str) -> Callable[[reads.SessionRow], bool]:
    try:
        config = Config(Path(path))
    except UserError:  # The proxy goes on with the config that it had.
        return lambda _session: True
    off = {}
    if config.routes:
        from mcp_trim.install.records import switched_off  # Slow to import.

        off = switched_off(config.state)

    def is_served(session: reads.SessionRow) -> bool:
        name = session.upstream
        return config.upstream(name).served and session.last_seen > off.get(
            (session.known_client.name, name), 0
        )

    return is_served


def _is_served(session: reads.SessionRow) -> bool:
    """With no proxy to ask, its config file tells."""
    return session.unnamed or not session.config or _served_under(session.config)(session)


def _clients(db: sqlite3.Connection, chosen: Filter) -> list[str]:
    rows = []
    for use in in_use.by_client(db, _is_served, chosen):
        rows.append([_name(use.client.title), f"{use.cost.tools_after:,}", *_tokens(use.cost)])
        rows += [
            [f"  {_name(s.upstream)}", f"{cost.tools_after:,}", *_tokens(cost)] for s, cost in use.servers
        ]
    return [*table([["On every request", "Tools", *_TOKENS], *rows], left=[0]), ""] if rows else []


def _failing(db: sqlite3.Connection, chosen: Filter) -> list[str]:
    lines = []
    for state in reads.states(db):
        if state.is_failing and chosen.upstream in ("", state.upstream):
            by = state.client_title and f" by {state.client_title}"
            tried = f"last tried{by} at {minute(state.checked)}"
            lines.append(f"{state.upstream} failed when it was {tried}: {state.problem}")
    return lines


def _notes(db: sqlite3.Connection, chosen: Filter, whole: reads.Totals) -> list[str]:
    notes = [
        f"Tokens ({TOKENIZER}) are what the client hands its model of the latest list.",
        "Bytes add up over every fetch.",
    ]
    if whole.bytes_would_save:
        notes.append("[In brackets]: not saved, but would be with `mode: strip`.")
    if whole.bytes_hidden > 0:
        notes.append(f"{whole.bytes_hidden:,} of the bytes saved are hidden tools.")
    elif whole.bytes_hidden:
        notes.append(f"`on_demand` added {-whole.bytes_hidden:,} bytes more than it hid.")
    if whole.bytes_described > 0:
        notes.append(f"The saving is net of {whole.bytes_described:,} bytes that `describe:` added.")
    elif whole.bytes_described:
        notes.append(f"{-whole.bytes_described:,} of the bytes saved are text that `describe:` replaced.")
    calls, size = reads.replies(db, chosen)
    if size:
        notes.append(
            f"Details, searches and refusals gave the model {size:,} bytes, in {counted(calls, 'call')}."
        )
    if whole.failures:
        notes.append(
            f"Lists that went through untrimmed, or partly so: {whole.failures:,}. The log says why."
        )
    return notes


def _report(db: sqlite3.Connection, chosen: Filter, limit: int) -> list[str]:
    totals = reads.totals(db, chosen)
    if not totals:
        hint = "Connect a client through `mcp-trim serve` or `mcp-trim wrap`, or try `mcp-trim demo`."
        none = "No session matches." if any(chosen) else f"No sessions yet in {ledger_path()}. {hint}"
        return [none, *_failing(db, chosen)]
    whole = reads.Totals.of(list(totals.values()))
    by_upstream = [*totals.items(), *([("(all)", whole)] if len(totals) > 1 else [])]
    upstream_rows = [[_name(name), f"{sums.sessions:,}", *_bytes(sums)] for name, sums in by_upstream]
    sessions = reads.sessions(db, chosen, min(limit, whole.sessions))
    session_rows = [
        [
            minute(s.started),
            _name(s.upstream),
            _name(client_called(s.client).title),
            *_bytes(s),
            *_tokens(cost),
        ]
        for s, cost in lists.with_costs(db, sessions)
    ]
    more = [f"These are the latest {len(sessions):,} of {whole.sessions:,} sessions; see --limit."]
    return [
        *_clients(db, chosen),
        *table([["Upstream", "Sessions", *_BYTES], *upstream_rows], left=[0]),
        "",
        *table([["Started", "Upstream", "Client", *_BYTES, *_TOKENS], *session_rows], left=[0, 1, 2]),
        "",
        *_notes(db, chosen, whole),
        *(more if len(sessions) < whole.sessions else []),
        *_failing(db, chosen),
    ]


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "csv"], case_sensitive=False),
    default="text",
    help="Default: text.",
)
@click.option("--upstream", default="", metavar="NAME", help="Only this upstream.")
@click.option(
    "--client", default="", metavar="NAME", help="Only this client, or those whose name holds this."
)
@click.option("--days", type=click.IntRange(1), help="Only sessions that started within this many days.")
@click.option(
    "--since",
    default="",
    metavar="DATE",
    help="Only those started on or after 2026-03-31 or 2026-03-31T14:00.",
)
@click.option(
    "--until", default="", metavar="DATE", help="Only those started on or before this date or time."
)
@click.option(
    "--limit", type=click.IntRange(1), help=f"Sessions to list. Default: {_SHOWN} as text, all otherwise."
)
def stats(form: str, days: int | None, limit: int | None, **texts: str) -> None:
    """Show what each client's tool lists cost, and what each session saved.

    It reads the ledger that `serve` and `wrap` write, and needs no running proxy.
    """
    chosen = Filter(days=days or 0, **{name: printable(text.strip()) for name, text in texts.items()})
    if form == "text":
        with snapshot() as db:
            lines = _report(db, chosen, limit or _SHOWN)
        click.echo("\n".join(lines))
    else:
        sys.stdout.buffer.writelines(export.FORMATS[form](chosen, limit))
        sys.stdout.flush()
