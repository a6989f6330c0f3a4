import sqlite3
import sys
import time

import click

from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import share, table
from mcp_trim.ledger import export, lists, reads
from mcp_trim.ledger.database import ledger_path, snapshot
from mcp_trim.listing.tokens import TOKENIZER

_SHOWN = 10
_NAME_CHARACTERS = 32
_FIGURES = ["Bytes before", "after", "saved", "Tokens before", "after", "saved"]


def _name(text: str) -> str:
    return text if len(text) <= _NAME_CHARACTERS else text[: _NAME_CHARACTERS - 1] + "…"


def _saving(saved: int, would_save: int, before: int) -> str:
    if would_save and not saved:
        return f"0 [{would_save:,}]"
    part = f" ({share(saved, before)})" if before else ""
    return f"{saved:,}{part}" + (f" [{would_save:,}]" if would_save else "")


def _figures(wire: reads.Totals | reads.Session, cost: lists.Cost) -> list[str]:
    return [
        f"{wire.bytes_before:,}",
        f"{wire.bytes_after:,}",
        _saving(wire.bytes_saved, wire.bytes_would_save, wire.bytes_before),
        f"{cost.tokens_before:,}",
        f"{cost.tokens_after:,}",
        _saving(cost.tokens_saved, cost.tokens_would_save, cost.tokens_before),
    ]


def _report(db: sqlite3.Connection, chosen: reads.Filter, limit: int) -> list[str]:
    totals = reads.totals(db, chosen)
    if not totals:
        hint = "Connect a client through `mcp-trim serve` or `mcp-trim wrap`, or try `mcp-trim demo`."
        return ["No session matches." if any(chosen) else f"No sessions yet in {ledger_path()}. {hint}"]
    costs = lists.costs(db, [latest for name in totals if (latest := reads.latest(db, name, chosen))])
    whole = reads.Totals.of(list(totals.values()))
    by_upstream = list(zip(totals, totals.values(), costs, strict=True))
    if len(totals) > 1:
        by_upstream.append(("(all)", whole, lists.Cost.of(costs)))
    upstream_rows = [[_name(name), f"{t.sessions:,}", *_figures(t, cost)] for name, t, cost in by_upstream]

    sessions = reads.sessions(db, chosen, min(limit, whole.sessions))
    session_rows = [
        [
            time.strftime("%Y-%m-%d %H:%M", time.localtime(session.started)),
            _name(session.upstream),
            _name(session.client),
            *_figures(session, cost),
        ]
        for session, cost in zip(sessions, lists.costs(db, sessions), strict=True)
    ]
    notes = [
        f"Bytes add up over every fetch. Tokens ({TOKENIZER}) are per model request, of the latest list."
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
    if whole.failures:
        notes.append(
            f"Lists that went through untrimmed, or partly so: {whole.failures:,}. The log says why."
        )
    if len(sessions) < whole.sessions:
        notes.append(f"These are the latest {len(sessions):,} of {whole.sessions:,} sessions; see --limit.")
    return [
        *table([["Upstream", "Sessions", *_FIGURES], *upstream_rows], left=[0]),
        "",
        *table([["Started", "Upstream", "Client", *_FIGURES], *session_rows], left=[0, 1, 2]),
        "",
        *notes,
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
@click.option("--client", default="", metavar="TEXT", help="Only clients whose name holds this text.")
@click.option("--days", type=click.IntRange(1), help="Only sessions that started within this many days.")
@click.option(
    "--limit", type=click.IntRange(1), help=f"Sessions to list. Default: {_SHOWN} as text, all otherwise."
)
def stats(form: str, upstream: str, client: str, days: int | None, limit: int | None) -> None:
    """Show what each session saved, the newest first.

    It reads the ledger that `serve` and `wrap` write, and needs no running proxy.
    """
    chosen = reads.Filter(printable(upstream), printable(client), days or 0)
    if form == "text":
        with snapshot(ledger_path()) as db:
            lines = _report(db, chosen, limit or _SHOWN)
        click.echo("\n".join(lines))
    else:
        sys.stdout.buffer.writelines(export.FORMATS[form](ledger_path(), chosen, limit))
        sys.stdout.flush()
