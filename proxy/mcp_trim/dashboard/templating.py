"""The templates, and how they write figures, times and links."""

import json
import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from urllib.parse import urlencode

import jinja2

from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import counted, minute, share
from mcp_trim.clients import client_called
from mcp_trim.listing.tokens import TOKENIZER


def width(part: int, whole: int) -> str:
    """As an SVG length."""
    return f"{min(max(part / whole, 0), 1):.2%}" if whole > 0 else "0%"


def moment(at: float) -> str:
    return datetime.fromtimestamp(at).strftime("%Y-%m-%d %H:%M:%S")


def signed(value: int) -> str:
    return f"{value:+,}".replace("-", "\N{MINUS SIGN}") if value else "0"


def ago(at: float) -> str:
    seconds = time.time() - at
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def link(page: str, query: Mapping[str, object] | None = None, /, **changes: object) -> str:
    given = urlencode({key: value for key, value in {**(query or {}), **changes}.items() if value})
    return f"{page}?{given}" if given else page


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {f.__name__: f for f in (counted, share, width, moment, minute, signed, ago, printable)}
_TEMPLATES.filters |= {"number": "{:,}".format, "json": partial(json.dumps, indent=2)}
_TEMPLATES.globals |= {"link": link, "tokenizer": TOKENIZER, "client_called": client_called}


def html(template: str, /, **content: object) -> bytes:
    return _TEMPLATES.get_template(f"{template}.html").render(content).encode(errors="backslashreplace")
