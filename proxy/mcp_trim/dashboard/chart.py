"""The overview's bars: bytes saved over time, by the clock of the proxy's machine."""

import math
import sqlite3
from datetime import datetime, timedelta
from typing import NamedTuple

from mcp_trim.dashboard.request import Content
from mcp_trim.ledger import reads


class Span(NamedTuple):
    bars: int
    step: timedelta
    each: str
    label: str  # For strftime.


SPANS = {
    "1h": Span(30, timedelta(minutes=2), "2 minutes", "%H:%M"),
    "24h": Span(24, timedelta(hours=1), "hour", "%H:%M"),
    "7d": Span(28, timedelta(hours=6), "6 hours", "%a %H:%M"),
    "30d": Span(30, timedelta(days=1), "day", "%b %d"),
    "90d": Span(90, timedelta(days=1), "day", "%b %d"),
}


class Bar(NamedTuple):
    label: str
    saved: int
    would_save: int


def _edges(span: Span) -> list[datetime]:
    now = datetime.now()
    current = now - (now - datetime.min) % span.step
    return [current + span.step * n for n in range(1 - span.bars, 2)]


def _round_up(value: int) -> int:
    power = 10 ** int(math.log10(value))
    return next(int(step * power) for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * power >= value)


def chart(db: sqlite3.Connection, name: str) -> Content:
    """Unless a span is named, the shortest that shows everything, up to 30 days."""
    if name not in SPANS:
        first = reads.first_fetch(db)
        name = next((n for n in ("1h", "24h", "7d") if _edges(SPANS[n])[0].timestamp() <= first), "30d")
    span = SPANS[name]
    edges = _edges(span)
    sums = reads.savings(db, [edge.timestamp() for edge in edges])
    bars = [Bar(edge.strftime(span.label), *figures) for edge, figures in zip(edges, sums, strict=False)]
    tallest = max(max(bar.saved, 0) + max(bar.would_save, 0) for bar in bars)
    return {
        "spans": SPANS,
        "span": name,
        "each": span.each,
        "bars": bars,
        "top": _round_up(max(tallest, 100)),
    }
