import contextlib
import json
import re
import sys
from pathlib import Path

import click

from mcp_trim.base import files
from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import command_line, counted
from mcp_trim.clients import CLIENTS, EXAMPLE
from mcp_trim.commands.install import proxy_option, settings_option
from mcp_trim.commands.options import format_option, new_config_option, timeout_option
from mcp_trim.config.file import Config
from mcp_trim.install import report as install_report
from mcp_trim.install import store
from mcp_trim.plan import report, run

_WAITING_SHOWN = 60  # Characters, so that the line doesn't wrap.


def _tokens(_ctx: click.Context, _param: click.Parameter, text: str | None) -> run.Budget:
    if text is None:
        return "as before"
    if text.lower() == "none":
        return None
    if not (number := re.fullmatch(r"(\d{1,12})(k?)", re.sub("[,_]", "", text.lower()))):
        raise click.BadParameter("give a number of tokens, such as 8000 or 8k.")
    return int(number[1]) * (1000 if number[2] else 1)


def _show_progress(waiting: list[str], total: int) -> None:
    """On stderr. A terminal gets one line that says who is still awaited, and that then goes."""
    if sys.stderr.isatty():
        line = f"{total - len(waiting)}/{total} Waiting for {', '.join(waiting)}" if waiting else ""
        click.echo("\r\x1b[K" + printable(line)[:_WAITING_SHOWN], nl=False, err=True)
    elif waiting and len(waiting) == total:
        click.echo(f"Getting the tools of {counted(total, 'server')}...", err=True)


def _undo(client: str, settings: Path | None, config: Config, as_json: bool) -> None:
    undone = run.undo(client, settings, config)
    gone, kept = ([".".join(each.keys) for each in written] for written in undone)
    if as_json:
        click.echo(json.dumps({"undone": gone, "kept": kept}, indent=2))
        return
    if gone:
        click.echo(printable(f"Took back {counted(len(gone), 'setting')} that `plan` wrote."))
        click.echo("A client gets the whole lists again when it reconnects.")
    if kept:
        names = ", ".join(dict.fromkeys(kept))
        click.echo(printable(f"Another client's plan counts on these, so they stay: {names}"))
    if not (gone or kept):
        click.echo(printable(f"There is no plan for {config.path} to take back. Nothing changed."))
    elif client:
        click.echo(f"Its servers still go through mcp-trim. To end that: `mcp-trim uninstall {client}`")


def _next_steps(running: run.PlanRun) -> list[str]:
    outcome = running.outcome
    restart = f"Restart {running.client.title}, or reload its MCP servers."
    steps = outcome.next_steps if outcome else []
    return [restart, *steps] if running.changed and not (outcome and outcome.changed) else steps


def _show_applied(running: run.PlanRun, again: str) -> None:
    written = f"the plan is written. To take it back: `{again} --undo`"
    said = written if running.changed else "the plan needs no new setting."
    notes = [*running.notes, f"{files.state_path(running.config.path)}: {said}"]
    if rules := running.rules_to_add:
        notes += ["", "So that our read-only tools add no prompt:", *(f"  {rule}" for rule in rules)]
    if running.outcome:
        running.outcome.notes += notes
        running.outcome.next_steps = _next_steps(running)
        install_report.show(running.outcome)
    else:
        click.echo("\n".join(map(printable, notes + _next_steps(running))))


def _nothing_to_plan(client: str | None, has_servers: bool) -> str:
    if has_servers:
        return "No server gave its list, so there is nothing to plan, and nothing was changed."
    if client:
        return "The client has no servers, so there is nothing to plan."
    return f"The config and the ledger know of no server. Name a client, as in `mcp-trim plan {EXAMPLE}`."


@click.command(epilog=f"CLIENT is one of: {', '.join(CLIENTS)}.")
@click.argument(
    "client", type=click.Choice(list(CLIENTS), case_sensitive=False), required=False, metavar="[CLIENT]"
)
@click.option(
    "--budget",
    metavar="TOKENS",
    callback=_tokens,
    help="Go further until all the tools fit in this many tokens. --apply remembers it, and `none` drops it.",
)
@click.option(
    "--whole-lists/--no-whole-lists",
    default=None,
    help="Your model or settings turn the client's own tool search off. --apply remembers it.",
)
@click.option("--apply", is_flag=True, help="Install the client if need be, and apply the settings.")
@click.option("--undo", is_flag=True, help="Take back the settings that --apply wrote.")
@settings_option
@proxy_option
@new_config_option
@timeout_option(default=30)
@format_option
def plan(
    client: str | None,
    budget: run.Budget,
    whole_lists: bool | None,
    apply: bool,
    undo: bool,
    settings: Path | None,
    proxy: str,
    config_file: Path | None,
    timeout: float,
    form: str,
) -> None:
    """Show what your servers cost, and what to change.

    It asks each of CLIENT's servers for its tools, and changes nothing without --apply. With no CLIENT, it
    plans from the config and the ledger. A project's servers are started only if --settings names its file.

    \b
        mcp-trim plan CLIENT
        mcp-trim plan CLIENT --apply
    """
    if undo and (apply or budget != "as before" or whole_lists is not None):
        raise click.UsageError("--undo goes with neither --apply nor --budget, nor with --whole-lists.")
    if whole_lists and not client:
        raise click.UsageError("--whole-lists is about one client. Name it too.")
    if settings and not client:
        raise click.UsageError(f"--settings is a client's file. Name the client too, as in `plan {EXAMPLE}`.")
    if undo:
        _undo(client or "", settings, store.read(config_file), form == "json")
        return

    running = run.PlanRun(client or "", settings, proxy, store.read(config_file), budget, whole_lists)
    running.ask_servers(timeout, _show_progress)
    result = running.plan()
    if applies := apply and bool(result.rows):
        result = running.apply(result)
    given = {"--settings": settings, "--config": config_file, "--proxy": proxy}
    options = [str(word) for pair in given.items() if pair[1] for word in pair]
    again = command_line(["mcp-trim", "plan", *([client] if client else []), *options])

    has_changes = any(row.planned != row.now or not row.server.installed for row in result.rows)
    if form == "json":
        done = {"applied": applies, "rules_to_add": running.rules_to_add, "next_steps": _next_steps(running)}
        click.echo(json.dumps(report.as_json(result, running.survey) | done, indent=2))
    elif text := report.as_text(result, running.survey):
        click.echo(text + "\n")
    with contextlib.redirect_stdout(sys.stderr if form == "json" else sys.stdout):
        if applies:
            _show_applied(running, again)
        elif not result.rows:
            click.echo(_nothing_to_plan(client, bool(running.survey.left_alone)))
        elif form == "text" and has_changes:
            with_budget = "" if budget == "as before" else f" --budget {budget}".lower()
            flag = {True: " --whole-lists", False: " --no-whole-lists", None: ""}[whole_lists]
            click.echo(
                printable(f"Nothing was changed. To do all this: `{again}{with_budget}{flag} --apply`")
            )
