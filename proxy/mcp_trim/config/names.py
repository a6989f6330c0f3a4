"""Names for upstreams and wrapped servers."""

import itertools
import re
from collections.abc import Container


def free_name(entry_name: str, taken: Container[str]) -> str:
    """The entry's own name, as far as a URL and the config file allow, and numbered if it is taken."""
    base = re.sub(r"[^\w.-]+", "-", entry_name)[-60:].strip(".-") or "server"
    numbered = (f"{base}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([base], numbered) if name not in taken)
