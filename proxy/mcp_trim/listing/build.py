"""What becomes of one tools array: it is filtered, trimmed, and given its written descriptions. No I/O."""

from itertools import compress
from typing import Any

import mcp_trim_rules as rules
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden, matches, name_patterns
from mcp_trim.listing.describe import described
from mcp_trim.listing.own_tools import own_tools
from mcp_trim.listing.result import Listing
from mcp_trim.protocol import jsonrpc


def _chosen(names: list[Any], settings: UpstreamSettings) -> tuple[list[bool], list[Any]]:
    """Which of the upstream's tools are listed, and the tools of our own that follow them."""
    allowed = [not is_hidden(name, settings.tools) for name in names]
    if not (settings.on_demand and names):
        return allowed, []
    shown = [ok and matches(name, settings.tools.pin) for name, ok in zip(names, allowed, strict=True)]
    unlisted = compress(names, (ok and not show for ok, show in zip(allowed, shown, strict=True)))
    return shown, own_tools(list(dict.fromkeys(n for n in unlisted if isinstance(n, str))), names)


def make_listing(original: bytes, settings: UpstreamSettings) -> Listing:
    """Raises ValueError if the array can't be read."""
    tools = jsonrpc.loads(original)
    names = [jsonrpc.member(tool, "name") for tool in tools]
    # Written before trimming as well as after, so that no rule counts on text that is about to be replaced.
    written, placed = described(tools, settings.describe)
    shown, ours = _chosen(names, settings)
    visible = list(compress(written, shown))
    trimmed = rules.trim(visible, settings.options)
    written_places = {(writing.tool, writing.pointer) for writing in placed}
    changes = [change for change in trimmed.changes if (change.tool, change.path) not in written_places]

    def encoded(result: list[Any]) -> bytes:
        if result == tools and not ours:
            return original
        return jsonrpc.dumps(described(result, settings.describe)[0] + ours)

    stripped = served = encoded(trimmed.tools)
    if settings.mode == "annotate":
        served = encoded(rules.annotate(visible, settings.options).tools)
    elif settings.mode == "observe":
        served = original

    trimmed_bytes = sum(change.saved for change in changes)
    hidden_bytes = described_bytes = 0
    if placed or ours or not all(shown):
        filtered_size = len(jsonrpc.dumps([*compress(tools, shown), *ours]))
        hidden_bytes = len(jsonrpc.dumps(tools)) - filtered_size
        described_bytes = len(stripped) + trimmed_bytes - filtered_size if placed else 0
    used = [
        entry for entry, p in name_patterns(settings.tools).items() if any(matches(n, [p]) for n in names)
    ]
    return Listing(
        settings=settings,
        original=original,
        served=served,
        stripped=stripped,
        tools_before=len(tools),
        tools_after=len(tools if settings.mode == "observe" else visible + ours),
        hidden_bytes=hidden_bytes,
        trimmed_bytes=trimmed_bytes,
        described_bytes=described_bytes,
        changes=jsonrpc.dumps(
            [{key: value for key, value in c._asdict().items() if value is not rules.ABSENT} for c in changes]
        ),
        failures=[(tool, reason) for tool, reason in trimmed.failures],
        matched=frozenset(used + [writing.entry for writing in placed]),
    )
