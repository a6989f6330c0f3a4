"""JSON that comes out as it went in: no number is rounded or spelled in another way."""

import json
import os
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

NUMBERS = (int, float, Decimal)
"""The types that `loads` gives a number."""

# The encoder can only write an unknown type as a string, so this marks the quotes to take off again.
_MARK = os.urandom(16).hex()


class _Spelled(Decimal):
    """A number that a float would write differently, such as `1e-7`, `2.50` or `0.10000000000000001`."""

    __slots__ = ("text",)
    text: str

    def __str__(self) -> str:
        return self.text


def _number(text: str) -> float | Decimal:
    if repr(number := float(text)) == text:
        return number
    spelled = _Spelled(text)
    spelled.text = text
    return spelled


def _marked(number: object) -> str:
    if not isinstance(number, Decimal):
        raise TypeError(f"{type(number).__name__} is not a JSON type")
    return f"{_MARK}{number!s}{_MARK}"


_decode = json.JSONDecoder(parse_float=_number).decode  # `json.loads` would build one for each call.
_encode = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), check_circular=False, default=_marked
).encode


def loads(data: bytes | str) -> Any:
    """Parse so that `dumps` gives every number and string back. Raises `ValueError`."""
    try:
        return _decode(
            data if isinstance(data, str) else data.decode(json.detect_encoding(data), "surrogatepass")
        )
    except (RecursionError, ArithmeticError):
        raise ValueError("it is nested too deeply, or holds a number out of all range") from None


def as_text(value: object) -> str:
    """Compact JSON."""
    text = _encode(value)
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "") if _MARK in text else text


def dumps(value: object) -> bytes:
    """Compact JSON in UTF-8. A lone surrogate becomes its escape."""
    return as_text(value).encode(errors="backslashreplace")


def size(value: object) -> int:
    """The length of `dumps(value)`."""
    text = encode_basestring(value) if isinstance(value, str) else as_text(value)
    return len(text) if text.isascii() else len(text.encode(errors="backslashreplace"))
