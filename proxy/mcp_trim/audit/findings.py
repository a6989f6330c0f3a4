"""The findings for a list under one upstream's settings."""

from typing import Any

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.describe import described
from mcp_trim_rules import Trimmed
from mcp_trim_rules.audit import Finding, audited


def findings_for(tools: list[Any], settings: UpstreamSettings) -> list[Finding]:
    return findings_and_safe(tools, settings)[0]


def findings_and_safe(tools: list[Any], settings: UpstreamSettings) -> tuple[list[Finding], Trimmed | None]:
    """With `describe:` in place, so what a person wrote is no longer missed. Nor is it ever filler.

    The server's own list at level `safe` comes too, unless `describe:` changed what the rules saw.
    """
    written, placed = described(tools, settings.describe)
    written_places = {(writing.tool, writing.pointer) for writing in placed}
    findings, trimmed = audited(written, settings.options)
    return [f for f in findings if (f.tool, f.path) not in written_places], None if placed else trimmed
