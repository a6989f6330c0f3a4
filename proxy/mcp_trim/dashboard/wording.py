"""Figures and times as the pages write them."""

import time
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from mcp_trim.base.formatting import counted, minute, share


def number(value: int) -> str:
    return f"{value:,}"


def size(value: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(value) < 999.5:
            return f"{value:.3g} {unit}"
        value /= 1000
    return f"{value:,.1f} TB"


def width(part: int, whole: int) -> str:
    """As an SVG length."""
    return f"{min(max(part / whole, 0), 1):.2%}" if whole > 0 else "0%"


def moment(at: float) -> str:
    return datetime.fromtimestamp(at).strftime("%Y-%m-%d %H:%M:%S")


def is_date(text: str) -> bool:
    """Whether a date field can hold it."""
    try:
        return not text or date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def signed(value: int) -> str:
    return f"{value:+,}".replace("-", "\N{MINUS SIGN}") if value else "0"


def ago(at: float) -> str:
    seconds = time.time() - at
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (number, counted, size, share, width, moment, minute, signed, is_date, ago)
}
