"""What becomes of one tools array: it is filtered, trimmed, described and made brief. No I/O."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import mcp_trim_rules as rules
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.brief import Briefed, briefed
from mcp_trim.listing.choices import is_hidden, matches, matching_entries
from mcp_trim.listing.describe import described
from mcp_trim.listing.own_names import DETAILS, own_name
from mcp_trim.listing.own_tools import on_demand_tools
from mcp_trim.listing.result import ListContext, Listing, ServerInfo, list_context
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.tools import is_for_app_only, is_marked_read_only

WHOLE_LIST = ListContext()


def _chosen(
    tools: list[Any], names: list[Any], settings: UpstreamSettings, context: ListContext
) -> tuple[list[bool], list[Any]]:
    """Which of the upstream's tools are listed, and the tools of `on_demand` that follow them."""
    allowed = [not is_hidden(name, settings.tools) for name in names]
    if not (settings.on_demand and names):
        return allowed, []
    stays = [matches(n, settings.tools.pin) or is_for_app_only(t) for n, t in zip(names, tools, strict=True)]
    shown = [ok and stay for ok, stay in zip(allowed, stays, strict=True)]
    if not context.first_page:
        return shown, []
    unlisted = list(compress(tools, (ok and not stay for ok, stay in zip(allowed, stays, strict=True))))
    distinct = dict.fromkeys(name for t in unlisted if isinstance(name := jsonrpc.member(t, "name"), str))
    any_reads = any(map(is_marked_read_only, unlisted))
    return shown, on_demand_tools(list(distinct), names, context.server, any_reads=any_reads)


def _as_json(changes: list[rules.Change]) -> bytes:
    return jsonrpc.dumps(
        [{key: value for key, value in c._asdict().items() if value is not rules.ABSENT} for c in changes]
    )


def make_listing(original: bytes, settings: UpstreamSettings, context: ListContext = WHOLE_LIST) -> Listing:
    """Raises ValueError if the array can't be read."""
    tools = jsonrpc.loads(original)
    names = [jsonrpc.member(tool, "name") for tool in tools]
    # Written before trimming as well as after, so that no rule counts on text that is about to be replaced.
    written, placed = described(tools, settings.describe)
    shown, ours = _chosen(tools, names, settings, context)
    visible = list(compress(written, shown))
    trimmed = rules.trim(visible, settings.options)
    written_places = {(writing.tool, writing.pointer) for writing in placed}
    changes = [change for change in trimmed.changes if (change.tool, change.path) not in written_places]

    brief = Briefed(described(trimmed.tools, settings.describe)[0], [], {})
    can_ask_for_details = context.first_page or context.after_details_tool
    if settings.level == "brief" and can_ask_for_details and not settings.on_demand:
        details_tool = own_name(DETAILS, [*names, *context.taken]) if context.first_page else ""
        brief = briefed(visible, brief.tools, settings.tools.pin, details_tool)
        changes += brief.changes

    def encoded(result: list[Any]) -> bytes:
        if result == tools and not ours:
            return original
        return jsonrpc.escape_line_ends(jsonrpc.dumps(result + ours), unless_raw_in=original)

    stripped = served = encoded(brief.tools)
    listed = brief.tools + ours
    if settings.mode == "annotate":
        served = encoded(described(rules.annotate(visible, settings.options).tools, settings.describe)[0])
        listed = visible + ours
    elif settings.mode == "observe":
        served, listed = original, tools

    hidden_bytes = described_bytes = 0
    if placed or ours or not all(shown):
        filtered_size = len(jsonrpc.dumps([*compress(tools, shown), *ours]))
        hidden_bytes = len(jsonrpc.dumps(tools)) - filtered_size
        trimmed_bytes = sum(change.saved for change in changes)
        described_bytes = len(stripped) + trimmed_bytes - filtered_size if placed else 0
    used = matching_entries(names, settings.tools)
    return Listing(
        settings=settings,
        original=original,
        served=served,
        stripped=stripped,
        tools_before=len(tools),
        tools_after=len(listed),
        hidden_bytes=hidden_bytes,
        described_bytes=described_bytes,
        changes=_as_json(changes),
        failures=[(tool, reason) for tool, reason in trimmed.failures],
        matched=frozenset(used + [writing.entry for writing in placed]),
        details_tool=brief.tools[-1]["name"] if len(brief.tools) > len(visible) else "",
        definitions=brief.definitions,
        server=context.server,
    )


def make_listings(pages: Sequence[bytes], settings: UpstreamSettings, server: ServerInfo) -> list[Listing]:
    """All the pages of a list, each as the proxy would serve it."""
    made: list[Listing] = []
    for page in pages:
        context = list_context(settings, not made, made[0].details_tool if made else "", server)
        made.append(make_listing(page, settings, context))
    return made
