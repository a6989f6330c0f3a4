"""What a list costs, and what trimming would save. The fields are those of `--format json`'s summary."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from mcp_trim.clients import DEFAULT_VIEW, KNOWN_CLIENTS, View
from mcp_trim.config.settings import Level, UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.choices import entries, unmatched
from mcp_trim.listing.describe import outline_of
from mcp_trim.listing.tokens import TOKENIZER, tool_tokens
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules.audit import Finding

_COSTLIEST = 5


@dataclass
class Filler:
    parameters: int = 0
    descriptions: int = 0
    bytes: int = 0
    tokens: int = 0


@dataclass
class Report:
    tools: int
    bytes: int  # As compact JSON, so that a file's indentation doesn't count.
    tokens: int
    client: str | None  # Whose view of the list the tokens are counted in.
    tokenizer: str = TOKENIZER
    parameters: int = 0
    descriptions: int = 0  # Within input schemas.
    filler: Filler = field(default_factory=Filler)
    levels: dict[str, dict[str, Any]] = field(default_factory=dict)  # As `_saving`, with each rule's bytes.
    configured: dict[str, Any] | None = None  # As `_saving`, where the config does more than trim.
    costliest: list[dict[str, Any]] = field(default_factory=list)
    ignored: int = 0
    in_baseline: int = 0
    notes: list[str] = field(default_factory=list)


def _saving(report: Report, served: bytes, view: View) -> dict[str, Any]:
    tokens = sum(tool_tokens(jsonrpc.loads(served), view))
    saved = {"bytes_saved": report.bytes - len(served), "tokens_saved": report.tokens - tokens}
    return {"bytes": len(served), "tokens": tokens, **saved}


def _count_filler(report: Report, tools: list[Any], findings: list[Finding], view: View) -> None:
    filler = [found for found in findings if found.check == "filler"]
    places, without = {(found.tool, found.path) for found in filler}, list(tools)
    for index, tool in enumerate(tools):
        if outline := outline_of(tool):
            report.parameters += len(outline.names)
            for node in outline.nodes:
                report.descriptions += "description" in node.schema
                if (str(tool.get("name")), f"{node.path}/description") in places:
                    node.schema.pop("description", None)
            without[index] = {**tool, "inputSchema": outline.root.schema}
    if filler:
        report.filler = Filler(
            parameters=sum(bool(found.parameter) for found in filler),
            descriptions=len(filler),
            bytes=sum(found.bytes for found in filler),
            tokens=report.tokens - sum(tool_tokens(without, view)),
        )


def make_report(
    tools: list[Any], findings: list[Finding], settings: UpstreamSettings, client: str | None
) -> Report:
    view, array = KNOWN_CLIENTS[client].view() if client else DEFAULT_VIEW, jsonrpc.dumps(tools)
    tokens = tool_tokens(tools, view)
    report = Report(len(tools), len(array), sum(tokens), client)
    for tool, count in sorted(zip(tools, tokens, strict=True), key=lambda pair: -pair[1])[:_COSTLIEST]:
        name = str(jsonrpc.member(tool, "name"))
        report.costliest.append({"tool": name, "bytes": len(jsonrpc.dumps(tool)), "tokens": count})
    _count_filler(report, tools, findings, view)
    for level in get_args(Level):  # With the upstream's `rules:`, and none of its other settings.
        listing = make_listing(array, UpstreamSettings(level=level, rules=settings.rules))
        by_rule: Counter[str] = Counter()
        for change in jsonrpc.loads(listing.changes):
            by_rule[change["rule"]] += change["saved"]
        report.levels[level] = _saving(report, listing.served, view) | {"rules": by_rule}
        report.notes += [f"Level {level} leaves {tool} as it is: {why}." for tool, why in listing.failures]
    if entries(settings) or settings.on_demand:
        listing = make_listing(array, replace(settings, mode="strip"))
        report.configured = _saving(report, listing.served, view) | {
            "described_bytes": listing.described_bytes
        }
        report.notes += [f"{entry} matches nothing." for entry in unmatched(settings, listing.matched)]
    return report
