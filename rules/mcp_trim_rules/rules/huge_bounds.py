"""Zod gives every integer the bounds of JavaScript's safe range."""

from mcp_trim_json import NUMBERS

from ..draft import Draft, Rule

_HUGE = 2**53 - 1


def _edit(draft: Draft) -> None:
    for node in draft.loosenable():
        low, high = node.schema.get("minimum"), node.schema.get("maximum")
        if low and isinstance(low, NUMBERS) and low <= -_HUGE:
            draft.remove(node, "minimum")
        if high and isinstance(high, NUMBERS) and high >= _HUGE:
            draft.remove(node, "maximum")


RULE = Rule(
    "huge-bounds",
    "safe",
    "Removes a `minimum` or `maximum` at ±(2^53 − 1) or beyond.",
    _edit,
    ("minimum", "maximum"),
)
