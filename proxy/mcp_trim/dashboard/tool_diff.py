"""A tool before and after, as rows of a tree.

The differences come from comparing the two definitions, so none can be missed. The recorded changes only
put a rule's name to each.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mcp_trim import wire
from mcp_trim.dashboard.text_diff import Piece, followed
from mcp_trim.errors import printable
from mcp_trim_rules import ABSENT, Change
from mcp_trim_rules.schema import escape

DESCRIBE = "describe"  # Stands for a rule where the config gave the text.
_INLINE = 64  # A value that is this short takes one row.
_LARGE = 100_000  # In a tool of this many bytes, so does any value that didn't change.
_DEEPEST = 40


class Row(NamedTuple):
    depth: int
    key: str
    before: list[Piece] | None  # None where that side lacks the key.
    after: list[Piece] | None
    rules: tuple[str, ...] = ()

    @property
    def changed(self) -> bool:
        return self.before != self.after


def _visible(pieces: list[Piece]) -> list[Piece]:
    """Characters that would hide or reorder text are spelled out."""
    return [piece._replace(text="\n".join(map(printable, piece.text.split("\n")))) for piece in pieces]


def _quoted(pieces: list[Piece]) -> list[Piece]:
    return _visible([Piece('"'), *pieces, Piece('"')])


def _shown(value: Any, rule: str | None = None) -> list[Piece]:
    return _visible([Piece(f'"{value}"' if isinstance(value, str) else wire.dumps(value).decode(), rule)])


def _members(value: dict[str, Any] | list[Any]) -> dict[str, Any]:
    return value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}


class _Diff:
    def __init__(self, changes: Sequence[Change], inline: float) -> None:
        self._inline = inline
        self._at: defaultdict[str, list[Change]] = defaultdict(list)
        for change in changes:
            self._at[change.path].append(change)

    def _rules(self, path: str, old: Any, inherited: tuple[str, ...]) -> tuple[str, ...]:
        """Those that acted here, or else within, or else on what holds this."""
        rules = [change.rule for change in reversed(self._at.get(path, ()))]
        if not rules and isinstance(old, dict | list) and path.count("/") < _DEEPEST:
            for key, value in _members(old).items():
                rules += self._rules(f"{path}/{escape(key)}", value, ())
        return tuple(dict.fromkeys(rules)) or inherited

    def rows(self, key: str, old: Any, new: Any, path: str, inherited: tuple[str, ...]) -> Iterator[Row]:
        depth = path.count("/") - 1
        same = old == new
        opens = isinstance(old, dict | list) and type(old) is type(new) and depth < _DEEPEST
        if opens and isinstance(old, list) and len(old) != len(new):
            opens = False
        if opens and (not same or not path or len(wire.dumps(old)) > self._inline):
            if path:
                yield Row(depth, key, [], [])
            own = tuple(change.rule for change in self._at.get(path, ()))
            yield from self._children(_members(old), _members(new), path, own or inherited)
        elif same:
            yield Row(max(depth, 0), key, _shown(old), _shown(new))
        elif isinstance(old, str) and isinstance(new, str):
            yield self._text(depth, key, old, new, path, inherited)
        else:
            rules = self._rules(path, old, inherited)
            sides = [None if side is ABSENT else _shown(side, ", ".join(rules)) for side in (old, new)]
            yield Row(depth, key, sides[0], sides[1], rules)

    def _children(
        self, old: dict[str, Any], new: dict[str, Any], path: str, inherited: tuple[str, ...]
    ) -> Iterator[Row]:
        # When a wrapper goes, what it held appears beside its old place.
        unwrapping = [
            rule
            for key, value in old.items()
            if key not in new and isinstance(value, dict | list)
            for rule in self._rules(f"{path}/{escape(key)}", value, ())
        ]
        for key in old | new:
            rules = inherited if key in old else inherited or tuple(dict.fromkeys(unwrapping))
            place = f"{path}/{escape(key)}"
            yield from self.rows(printable(key), old.get(key, ABSENT), new.get(key, ABSENT), place, rules)

    def _text(self, depth: int, key: str, old: str, new: str, path: str, inherited: tuple[str, ...]) -> Row:
        changes = self._at.get(path, [])
        steps = [(change.rule, change.after) for change in changes if isinstance(change.after, str)]
        if not steps or steps[-1][1] != new:
            steps.append((", ".join(self._rules(path, old, inherited)), new))
        if changes and changes[-1].rule == DESCRIBE:  # A person's text takes the place of all the old.
            before, after = [Piece(old, DESCRIBE)], [Piece(new, DESCRIBE)]
        else:
            before, after = followed(old, steps)
        rules = dict.fromkeys(piece.rule for piece in (*before, *after) if piece.rule)
        return Row(depth, key, _quoted(before), _quoted(after), tuple(rules))


def rows(before: Any, after: Any, changes: Sequence[Change]) -> list[Row]:
    inline = _INLINE if len(wire.dumps(before)) < _LARGE else float("inf")
    return list(_Diff(changes, inline).rows("", before, after, "", ()))
