"""Reads a WWW-Authenticate header."""

import re
from collections.abc import Iterable

Challenge = dict[str, str]  # Its parameters, by their names in lower case.

# A parameter with a quoted or a bare value, or else the name of a scheme.
_PART = re.compile(r'([^\s,="]++)(?:\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^\s,]*)))?')


def bearer_challenge(headers: Iterable[str]) -> Challenge | None:
    """The parameters of the Bearer challenge, which may stand among others, or None if there is none."""
    schemes: dict[str, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    for part in _PART.finditer(", ".join(headers)):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            parameters = schemes.setdefault(name.lower(), {})
        else:
            parameters.setdefault(name.lower(), bare or re.sub(r"\\(.)", r"\1", quoted or ""))
    return schemes.get("bearer")
