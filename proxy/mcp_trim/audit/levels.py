"""What each level makes of a list, with the upstream's `rules:` and none of its other settings."""

import gc
import multiprocessing
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from mcp_trim.base import limits
from mcp_trim.listing.brief import briefed
from mcp_trim.listing.own_names import DETAILS, own_name
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import Failure, Options, Trimmed, trim

_LONG_LIST_BYTES = limits.MB  # From here on, a second process saves more time than it takes to start.


class AtLevel(NamedTuple):
    array: bytes
    rule_bytes: Counter[str]  # What each rule saves.
    failures: list[Failure]


def start_levels(array: bytes, options: Options) -> Callable[[Trimmed | None], dict[str, AtLevel]]:
    """Returns a function for the result, which takes the list at `safe` if the caller has it by then.

    A long list is trimmed on another core meanwhile.
    """
    if len(array) < _LONG_LIST_BYTES:
        return lambda safe: _levels(array, options, safe)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), gc.disable)
    levels = pool.submit(_levels, array, options, None)
    pool.shutdown(wait=False)
    return lambda _safe: levels.result()


def _levels(array: bytes, options: Options, safe: Trimmed | None) -> dict[str, AtLevel]:
    tools = jsonrpc.loads(array)
    safe = safe or trim(tools, replace(options, level="safe"))
    brief = briefed(
        tools, safe.tools, (), own_name(DETAILS, [jsonrpc.member(tool, "name") for tool in tools])
    )
    return {
        "safe": _summed(safe),
        "compact": _summed(trim(tools, replace(options, level="compact"))),
        "brief": _summed(Trimmed(brief.tools, safe.changes + brief.changes, safe.failures)),
    }


def _summed(trimmed: Trimmed) -> AtLevel:
    rule_bytes: Counter[str] = Counter()
    for change in trimmed.changes:
        rule_bytes[change.rule] += change.saved
    return AtLevel(jsonrpc.dumps(trimmed.tools), rule_bytes, trimmed.failures)
