"""Finds what a misspelt name was meant to be."""

from collections.abc import Iterable

_CHARACTERS = 200  # Comparing takes quadratic time, and no name is longer.


def similar(word: str, known: Iterable[str], most: int, cutoff: float) -> list[str]:
    """The closest first, whatever their letter case."""
    import difflib  # `wrap` seldom needs it.

    by_lower_case = {name.lower(): name for name in sorted(known) if len(name) < _CHARACTERS}
    close = difflib.get_close_matches(word[:_CHARACTERS].lower(), by_lower_case, most, cutoff)
    return [by_lower_case[name] for name in close]


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Empty if none is close."""
    return "".join(similar(word, known, 1, cutoff))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """To follow a sentence. Empty if none is close."""
    return f" Did you mean {close}?" if (close := nearest(word, known)) else ""
