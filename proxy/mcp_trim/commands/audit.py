import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click

from mcp_trim.audit import formats, source
from mcp_trim.audit.blanks import describe_block
from mcp_trim.audit.findings import Baseline, findings_for, new_findings, read_baseline
from mcp_trim.audit.report import make_report
from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.clients import KNOWN_CLIENTS
from mcp_trim.commands.options import WithCommand, config_option, format_option, header_option, timeout_option
from mcp_trim.config.file import Config
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import work_on_list
from mcp_trim_rules.audit import CHECKS, SEVERITIES, Finding, finding

Ignored = list[tuple[str, str]]  # Each is a check, and a glob of tools.


def _checks(names: str) -> list[str]:
    checks = names.lower().replace(",", " ").split()
    for check in checks or [names]:
        if check not in CHECKS:
            raise click.BadParameter(f"there is no check {check!r}. The checks: {', '.join(CHECKS)}.")
    return checks


def _parse_ignored(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> Ignored:
    entries = (entry.partition(":") for entry in given if entry)
    return [(check, tools or "*") for names, _, tools in entries for check in _checks(names)]


def _parse_only(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> Ignored:
    """To ask for some checks is to ignore the others."""
    wanted = _checks(",".join(given)) if given else CHECKS
    return [(check, "*") for check in CHECKS if check not in wanted]


def _is_ignored(found: Finding, ignored: Ignored) -> bool:
    return any(found.check == check and fnmatchcase(found.tool, tools) for check, tools in ignored)


@click.command(cls=WithCommand)
@click.argument("targets", nargs=-1, metavar="(FILE | URL | NAME | -- COMMAND...)")
@format_option
@click.option("--all", "show_all", is_flag=True, help="Print every finding, not three of each check.")
@click.option("--describe", is_flag=True, help="Print only a `describe:` block with blanks to fill in.")
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"], case_sensitive=False),
    default="warning",
    help="The mildest finding that exits 1. Default: warning.",
)
@click.option(
    "--ignore",
    "ignored",
    multiple=True,
    metavar="CHECK[:TOOL]",
    callback=_parse_ignored,
    help="Leave out a check, for all tools or for those that match a glob. May be repeated.",
)
@click.option(
    "--only", multiple=True, metavar="CHECK[,CHECK]", callback=_parse_only, help="Run just these checks."
)
@click.option(
    "--baseline",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="An earlier `--format json` report. Only findings that it lacks count.",
)
@click.option("--max-tokens", type=click.IntRange(0), metavar="N", help="Exit 1 if the list takes more.")
@click.option(
    "--client",
    type=click.Choice(list(KNOWN_CLIENTS), case_sensitive=False),
    help="Count the tokens that this client hands its model.",
)
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep the list in this file.")
@header_option
@timeout_option(default=60)
@click.option("--name", help="Use the settings of this upstream of the config file.")
@click.option("--data-dir", metavar="FOLDER", help="As $MCP_TRIM_DATA_DIR: where the ledger is.")
@config_option
@work_on_list()
def audit(name: str | None, config_file: Path | None, **given: Any) -> None:
    """Measure a tool list, and find what its author should mend.

    The list comes from a saved FILE (- for stdin), a URL, an upstream's NAME as `stats` shows it,
    or a stdio server:

        mcp-trim audit -- uvx mcp-server-git

    Exits 0 if the list is clean, 1 on findings, and 2 if it could not be audited.
    """
    if given["data_dir"]:
        os.environ["MCP_TRIM_DATA_DIR"] = given["data_dir"]
    config = Config(config_file)
    if not given["describe"]:
        config.check_name(name)
    if given["describe"] and given["form"] == "json":
        raise UserError("--describe prints YAML. Leave out --format json.")
    baseline = read_baseline(given["baseline"]) if given["baseline"] else Baseline()
    origin = source.fetch(given["targets"], given["command"], given["headers"], config, given["timeout"])
    if given["save"]:
        with files.writing(given["save"], "Check --save."):
            given["save"].write_bytes(b'{"tools":%s}\n' % origin.fetched.array)
    try:
        tools = jsonrpc.loads(origin.fetched.array)
    except ValueError as error:
        raise UserError(printable(f"{origin.title} can't be read: {error}.")) from None
    settings = config.upstream(name or (origin.upstream if origin.is_named else None))

    findings = findings_for(tools, settings)
    wanted = [found for found in findings if not _is_ignored(found, given["ignored"] + given["only"])]
    new = new_findings(wanted, baseline)
    if given["describe"]:
        click.echo(describe_block(name or origin.upstream, new, settings.describe).encode(), nl=False)
        return

    report = make_report(tools, findings, settings, given["client"])
    report.ignored, report.in_baseline = len(findings) - len(wanted), len(wanted) - len(new)
    report.notes += origin.fetched.notes
    failing = SEVERITIES[: SEVERITIES.index(given["fail_on"]) + 1] if given["fail_on"] in SEVERITIES else ()
    failed = any(found.severity in failing for found in new)
    if (budget := given["max_tokens"]) is not None and report.tokens > budget:
        message = f"It takes {report.tokens:,} tokens, and --max-tokens allows {budget:,}."
        fix = "Shorten or drop the costliest tools, or raise the budget."
        new.append(finding("max-tokens", "", "", message, fix))
        failed = True
    if given["form"] == "json":
        click.echo(formats.as_json(report, new))
    else:
        click.echo(formats.as_text(report, new, origin.title, given["show_all"]))
    sys.exit(failed)
