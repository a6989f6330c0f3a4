"""The findings for a list under one upstream's settings."""

from typing import Any

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.describe import described
from mcp_trim_rules.audit import Finding, audit


def findings_for(tools: list[Any], settings: UpstreamSettings) -> list[Finding]:
    """With `describe:` in place, so what a person wrote is no longer missed. Nor is it ever filler."""
    written, placed = described(tools, settings.describe)
    a_persons = {(writing.tool, writing.pointer) for writing in placed}
    return [found for found in audit(written, settings.options) if (found.tool, found.path) not in a_persons]
