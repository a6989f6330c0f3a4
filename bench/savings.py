"""What each step of the ladder saves on the lists of `--corpus`."""

import statistics

import lists
from report import table

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.tokens import TOKENIZER, tool_tokens
from mcp_trim.protocol import jsonrpc

STEPS = {
    "`level: safe`": lambda _tools: {},
    "`level: compact`": lambda _tools: {"level": "compact"},
    "`level: brief`": lambda _tools: {"level": "brief"},
    "`tools: {only}`, every other tool": lambda tools: {"tools": {"only": [t["name"] for t in tools[::2]]}},
    "`on_demand`, nothing pinned": lambda _tools: {"on_demand": True},
}


def _shares(before, after):
    each = [1 - new / old for old, new in zip(before, after, strict=True)]
    figures = (
        min(each),
        statistics.median(each),
        statistics.mean(each),
        max(each),
        1 - sum(after) / sum(before),
    )
    return [f"{figure:.1%}" for figure in figures]


async def ladder(run):
    if not run.corpus:
        return
    arrays = [lists.encoded(tools) for tools in run.corpus]
    tokens = [sum(tool_tokens(tools)) for tools in run.corpus]
    rows = []
    for step, choices in STEPS.items():
        served = [
            make_listing(array, UpstreamSettings.of(choices(tools))).served
            for array, tools in zip(arrays, run.corpus, strict=True)
        ]
        left = [sum(tool_tokens(jsonrpc.loads(array))) for array in served]
        rows.append([step, *_shares(tokens, left), _shares([*map(len, arrays)], [*map(len, served)])[-1]])
    note = (
        f"{len(arrays)} servers. The median one has {statistics.median(map(len, run.corpus)):.0f} tools and "
        f"{statistics.median(tokens):,.0f} tokens ({TOKENIZER}, as Cline hands them on)."
    )
    table("Tokens saved", ["step", "worst", "median", "mean", "best", "total", "total bytes"], rows, note)
