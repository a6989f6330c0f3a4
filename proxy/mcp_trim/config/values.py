"""The kinds of value that settings have. A check raises a ValueError that never quotes the value."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any
from urllib.parse import urlsplit

from mcp_trim.base.spelling import did_you_mean
from mcp_trim.clients import KNOWN_CLIENTS
from mcp_trim.config.names import is_name

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VARIABLE_NAME = re.compile(r"[^=\s\0]+")
_AROUND_A_NAME = " '\"\u2018\u2019\u201c\u201d"
VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_KEY_LIKE = re.compile(r"[^\W_]{16}")  # A variable's name has short words. People paste keys in its place.


def _must(is_right: Callable[[Any], object], reason: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if not is_right(value):
            raise ValueError(reason)

    return check


def _known_rule(name: str) -> None:
    from mcp_trim_rules import RULES

    known = [rule.name for rule in RULES]
    if name not in known:
        raise ValueError(f"there is no such rule; `mcp-trim rules` lists them.{did_you_mean(name, known)}")


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        # YAML joins an over-indented line, which may hold a secret, to the URL above it. Hosts are logged.
        is_one_word = len((parts.hostname or "").split()) == 1
        if parts.scheme in ("http", "https") and is_one_word and parts.port != 0:
            return
    except ValueError:
        pass
    raise ValueError("must be an http:// or https:// URL, such as http://127.0.0.1:8000/mcp")


def _url_with_variables(url: str) -> None:
    """One with a ${VAR} is checked once that is filled in."""
    if url and not VARIABLE.search(url):
        check_url(url.strip())


_POSITIVE = _must(lambda number: number > 0, "must be greater than 0")
_KNOWN = _must(lambda name: name in KNOWN_CLIENTS, f"unknown client; use one of {', '.join(KNOWN_CLIENTS)}")

Seconds = Annotated[float, _POSITIVE]
Count = Annotated[int, _POSITIVE]
Port = Annotated[int, _must(lambda number: 0 <= number <= 65535, "must be a port, from 0 to 65535")]
RuleName = Annotated[str, _known_rule]
UpstreamName = Annotated[str, _must(is_name, "a name may hold letters, digits, spaces, '_', '.' and '-'")]
ClientName = Annotated[str, _KNOWN]
VariableName = Annotated[
    str, _must(_VARIABLE_NAME.fullmatch, "is not a variable's name; write `NAME: value`")
]
HeaderName = Annotated[str, _must(_HEADER_NAME.fullmatch, "is not a header name")]
WebUrl = Annotated[str, check_url]
UpstreamUrl = Annotated[str, _url_with_variables]


def with_meant_names(patterns: Iterable[str]) -> tuple[str, ...]:
    """YAML reads `a, b`, `-a -b` or `get_a get_b` as one odd name. It stays, beside the names meant."""
    names = []
    for pattern in patterns:
        parts = re.split(r"(?:^|\s)-" if pattern.startswith("-") else r",(?![^\[]*\])", pattern)
        if "_" in pattern:  # A tool's name may hold spaces, but then hardly an underscore too.
            parts += [word for part in parts for word in part.split() if word.strip("*")]
        names += [pattern, *filter(None, (part.strip(_AROUND_A_NAME) for part in parts))]
    return tuple(dict.fromkeys(names))


def expand(text: str, key: str) -> str:
    """Fill in ${VAR} from the environment. $${VAR} stands for the text ${VAR}."""

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in os.environ:
            if _KEY_LIKE.search(match[2]):
                raise ValueError(
                    f"{key}: its ${{…}} names no variable that is set. Write a key without ${{}}"
                )
            raise ValueError(f"{key}: the environment variable {match[2]} is not set. Set it and try again")
        return os.environ[match[2]]

    return VARIABLE.sub(value, text)


def expand_line(text: str, key: str) -> str:
    """As `expand`, for a value that must fit on one line, such as a header's."""
    filled = expand(text, key).strip()
    if not filled.isprintable():
        raise ValueError(f"{key}: holds a line break or a control character. Remove it")
    return filled
