"""The one rule for the names of upstreams and wrapped servers."""

import itertools
import re
from collections.abc import Container

_NAME = re.compile(r"\w([\w .-]*[\w.-])?")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def slug(text: str) -> str:
    """A valid name that needs no quoting in a URL or a shell."""
    return re.sub(r"[^\w.-]", "-", text).lstrip(".-") or "server"


def as_name(text: str) -> str:
    """The text itself if it is a valid name, and otherwise the nearest one."""
    return text if is_name(text) else slug(text)


def free_name(entry_name: str, taken: Container[str]) -> str:
    """A short name for a client's entry, numbered if it is taken."""
    base = slug(re.sub("-+", "-", slug(entry_name))[-60:]).rstrip(".-")
    numbered = (f"{base}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([base], numbered) if name not in taken)
