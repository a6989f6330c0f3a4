"""What more could be done for a list. Unlike the savings, this is worked out with today's rules."""

from dataclasses import replace
from typing import NamedTuple

from mcp_trim.audit.findings import findings_for
from mcp_trim.ledger.stored_list import StoredList
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.describe import described
from mcp_trim.listing.token_worker import tool_tokens
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import Template, find_templates
from mcp_trim_rules.audit import Group, grouped


class Advice(NamedTuple):
    compact_bytes: int  # The list's size at that level.
    compact_tokens: int
    templates: list[Template]
    findings: list[Group]


def advise(listed: StoredList) -> Advice:
    settings = listed.settings
    compact = replace(settings, mode="strip", level="compact")
    arrays = [make_listing(page.original, compact).served for page in listed.pages]
    tools = [tool for page in listed.pages for tool in jsonrpc.loads(page.original)]
    written, _ = described(tools, settings.describe)
    return Advice(
        compact_bytes=sum(map(len, arrays)),
        compact_tokens=sum(sum(tool_tokens(array)) for array in arrays),
        templates=find_templates(written, settings.options) if settings.level == "safe" else [],
        findings=grouped(findings_for(tools, settings)),
    )
