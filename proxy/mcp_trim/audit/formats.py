"""A report as text for a person, and as JSON for a program."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from mcp_trim.audit.blanks import DESCRIBABLE
from mcp_trim.audit.report import Report
from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import counted, share, table
from mcp_trim.clients import KNOWN_CLIENTS
from mcp_trim_rules.audit import SEVERITIES, Finding, Group, grouped

EXAMPLES = 3
_COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}


def as_json(report: Report, findings: list[Finding]) -> str:
    counts, groups = Counter(found.severity for found in findings), grouped(findings)
    summary = vars(report) | {
        "severities": {severity: counts[severity] for severity in SEVERITIES},
        "checks": {group.check: len(group.findings) for group in groups},
    }
    listed = [found._asdict() for group in groups for found in group.findings]
    return json.dumps({"summary": summary, "findings": listed}, indent=2, default=vars)


def _table(*rows: Sequence[str], names: int = 0) -> list[str]:
    return ["", *(f"  {line}" for line in table(rows, left=[names]))]


def _figures(report: Report) -> Iterator[str]:
    filler, reader = report.filler, f"{KNOWN_CLIENTS[report.client].title}'s" if report.client else "a"
    size = f"{report.bytes:,} bytes, of which {reader} model reads {report.tokens:,} tokens"
    yield f"  Size     {size} ({report.tokenizer})"
    yield (
        f"  Filler   on {filler.parameters:,} of {counted(report.parameters, 'parameter')}, "
        f"{share(filler.descriptions, report.descriptions)} of descriptions: "
        f"{filler.bytes:,} bytes ({share(filler.bytes, report.bytes)} of the list), {filler.tokens:,} tokens"
    )
    if report.configured and (written := report.configured["described_bytes"]):
        yield f"  Written  {written:+,} bytes from `describe:`, counted only in your config"
    left = report.levels | ({"your config": report.configured} if report.configured else {})
    rows = [
        (name, *_saving(after["bytes"], report.bytes), *_saving(after["tokens"], report.tokens))
        for name, after in left.items()
    ]
    untrimmed = "untrimmed", f"{report.bytes:,}", "", "", f"{report.tokens:,}", "", ""
    yield from _table(("Level", "bytes", "saved", "", "tokens", "saved", ""), untrimmed, *rows)
    by_level = [after["rules"] for after in report.levels.values()]
    if used := list(dict.fromkeys(name for saved in by_level for name in saved if saved[name])):
        used.sort(key=lambda name: -max(saved[name] for saved in by_level))
        rules = [(name, *(f"{saved[name]:,}" for saved in by_level)) for name in used]
        yield from _table(("Bytes saved by rule", *report.levels), *rules)
    tools = [
        (f"{tool['tokens']:,}", share(tool["tokens"], report.tokens), f"{tool['bytes']:,}", tool["tool"])
        for tool in report.costliest
    ]
    yield from _table(("tokens", "share", "bytes", "Costliest tools"), *tools, names=3)


def _saving(left: int, whole: int) -> tuple[str, str, str]:
    return f"{left:,}", f"{whole - left:,}", share(whole - left, whole)


def _examples(findings: list[Finding]) -> list[Finding]:
    """From different tools and about different parameters, if there are such."""
    tools: Counter[str] = Counter()
    parameters: Counter[str] = Counter()

    def repeats(found: Finding) -> int:
        tools[found.tool] += 1
        parameters[found.parameter] += 1
        return tools[found.tool] + parameters[found.parameter]

    return findings if len(findings) <= EXAMPLES else sorted(findings, key=repeats)[:EXAMPLES]


def _group(group: Group, show_all: bool) -> Iterator[str]:
    extent = f"{len(group.findings):,}" + (f" in {counted(group.tools, 'tool')}" if group.tools else "")
    extent += f", {group.bytes:,} bytes" if group.bytes else ""
    title = click.style(f"{group.severity} {group.check}", fg=_COLOURS[group.severity], bold=True)
    yield from ("", f"{title} ({extent}): {group.summary}")
    shown = group.findings if show_all else _examples(group.findings)
    for found in shown:
        yield printable(f"  {found.tool or 'the list'} {found.path}".rstrip())
        yield printable(f"    {found.message}")
        yield printable(f"    Fix: {found.fix}")
    if rest := len(group.findings) - len(shown):
        yield f"  and {rest:,} more (--all shows them)"


def as_text(report: Report, findings: list[Finding], source: str, show_all: bool) -> str:
    lines = [click.style(printable(f"{source}: {counted(report.tools, 'tool')}"), bold=True)]
    if report.tools:
        lines += ["", *_figures(report)]
    for group in grouped(findings):
        lines += _group(group, show_all)
    lines += ["", *(printable(f"Note: {note}") for note in report.notes)]
    counts = Counter(found.severity for found in findings)
    tally = [
        counted(counts["error"], "error"),
        counted(counts["warning"], "warning"),
        f"{counts['info']:,} info",
    ]
    verdict = ", ".join(tally) if counts else "No new findings" if report.in_baseline else "No findings"
    left_out = {"in the baseline": report.in_baseline, "ignored": report.ignored}
    remark = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    lines.append(click.style(f"{verdict} ({remark})." if remark else f"{verdict}.", bold=True))
    if any(found.check in DESCRIBABLE for found in findings):
        lines.append("Not your server? --describe prints a config block in which to write the descriptions.")
    return "\n".join(lines)
