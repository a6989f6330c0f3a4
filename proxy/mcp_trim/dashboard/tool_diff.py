"""A tool before and after, as rows of a tree.

The differences come from comparing the two definitions, so none can be missed. The recorded changes only
put a rule's name to each.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from mcp_trim.base.errors import printable
from mcp_trim.dashboard.text_diff import Piece, attributed
from mcp_trim.protocol import jsonrpc
from mcp_trim_rules import ABSENT, Change, Evidence, escape

DESCRIBE = "describe"  # Stands for a rule where the config gave the text.
_INLINE = 64  # A value that is this short takes one row.
_LARGE = 100_000  # In a tool of this many bytes, so does any value that didn't change.
_DEEPEST = 40

Rules = tuple[str, ...]
_Sides = tuple[list[Piece] | None, list[Piece] | None, Rules]  # As in a row.


class Row(NamedTuple):
    depth: int
    key: str
    before: list[Piece] | None  # None where that side lacks the key.
    after: list[Piece] | None
    rules: Rules = ()
    evidence: Evidence = ()
    parameter: str = ""  # The one that it belongs to, in the input schema.

    @property
    def changed(self) -> bool:
        return self.before != self.after


def _visible(pieces: list[Piece]) -> list[Piece]:
    """Characters that would hide or reorder text are spelled out."""
    return [piece._replace(text="\n".join(map(printable, piece.text.split("\n")))) for piece in pieces]


def _quoted(pieces: list[Piece]) -> list[Piece]:
    return _visible([Piece('"'), *pieces, Piece('"')])


def _shown(value: Any, rule: str | None = None) -> list[Piece]:
    return _visible([Piece(f'"{value}"' if isinstance(value, str) else jsonrpc.dumps(value).decode(), rule)])


def _members(value: Any) -> dict[str, Any]:
    if value is ABSENT:
        return {}
    return value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}


def _distinct(rules: Iterable[str]) -> Rules:
    return tuple(dict.fromkeys(rules))


def _is_properties(path: str) -> bool:
    """The keyword, and not a parameter that is called "properties"."""
    return len(list(takewhile("properties".__eq__, reversed(path.split("/"))))) % 2 == 1


class _Diff:
    """Where no change was recorded at a path, `inherited` names the rules that changed a parent."""

    def __init__(self, changes: Sequence[Change], inline: float) -> None:
        self._inline = inline
        self._at: defaultdict[str, list[Change]] = defaultdict(list)
        for change in changes:
            self._at[change.path].append(change)
        added = [change.path.split("/") for change in changes if change.before is ABSENT]
        self._parents_of_added = {"/".join(steps[:n]) for steps in added for n in range(len(steps))}

    def _rules(self, path: str) -> Rules:
        return _distinct(change.rule for change in self._at.get(path, ()))

    def _rules_within(self, path: str, value: Any) -> Iterator[str]:
        yield from self._rules(path)
        if isinstance(value, dict | list) and path.count("/") < _DEEPEST:
            for key, member in _members(value).items():
                yield from self._rules_within(f"{path}/{escape(key)}", member)

    def _evidence(self, path: str) -> Evidence:
        return tuple(pair for change in self._at.get(path, ()) for pair in change.evidence)

    def _expands(self, old: Any, new: Any, path: str) -> bool:
        """Whether a value's members get rows of their own."""
        value = new if old is ABSENT else old
        if not isinstance(value, dict | list) or path.count("/") > _DEEPEST:
            return False
        if ABSENT in (old, new) or old == new:
            return not path or path in self._parents_of_added or len(jsonrpc.dumps(value)) > self._inline
        return type(old) is type(new) and (isinstance(old, dict) or len(old) == len(new))

    def rows(self, key: str, old: Any, new: Any, path: str, inherited: Rules) -> Iterator[Row]:
        depth = max(path.count("/") - 1, 0)
        if self._expands(old, new, path):
            rules = self._rules(path) or inherited
            if path:
                before, after = (None if side is ABSENT else list[Piece]() for side in (old, new))
                yield Row(depth, key, before, after, rules if before != after else ())
            for row in self._children(_members(old), _members(new), path, rules):
                # What went or came as a whole has its rule named once, at the top.
                yield row._replace(rules=()) if ABSENT in (old, new) and row.rules == rules else row
        elif old == new:
            yield Row(depth, key, _shown(old), _shown(new))
        elif isinstance(old, str) and isinstance(new, str):
            yield Row(depth, key, *self._text(old, new, path, inherited), self._evidence(path))
        else:
            yield Row(depth, key, *self._value(old, new, path, inherited), self._evidence(path))

    def _children(self, old: dict[str, Any], new: dict[str, Any], path: str, rules: Rules) -> Iterator[Row]:
        are_parameters = path.startswith("/inputSchema") and _is_properties(path)
        for key in old | new:
            place = f"{path}/{escape(key)}"
            for row in self.rows(printable(key), old.get(key, ABSENT), new.get(key, ABSENT), place, rules):
                yield row._replace(parameter=row.parameter or key) if are_parameters else row
        # Text that one rule moved here and another then removed is on neither side.
        place = f"{path}/description"
        changes = self._at.get(place)
        if changes and "description" not in old | new and changes[0].before is changes[-1].after is ABSENT:
            removers = self._rules(place)[1:]
            text = _shown(changes[0].after, ", ".join(removers))
            yield Row(
                path.count("/"), "description, once moved here", text, None, removers, self._evidence(place)
            )

    def _value(self, old: Any, new: Any, path: str, inherited: Rules) -> _Sides:
        changes = self._at.get(path)
        # The changes here may not explain it all: `brief` may have removed what a rule had left.
        is_explained = changes and (changes[-1].after is ABSENT) == (new is ABSENT)
        rules = self._rules(path) if is_explained else self._rules(path) + inherited
        rules = _distinct([*rules, *self._rules_within(path, old)])
        before, after = (None if side is ABSENT else _shown(side, ", ".join(rules)) for side in (old, new))
        return before, after, rules

    def _text(self, old: str, new: str, path: str, inherited: Rules) -> _Sides:
        changes = self._at.get(path, [])
        steps = [(change.rule, change.after if isinstance(change.after, str) else "") for change in changes]
        if not steps or steps[-1][1] != new:
            steps.append((", ".join(inherited), new))
        if changes and changes[-1].rule == DESCRIBE:  # A person's text takes the place of all the old.
            before, after = [Piece(old, DESCRIBE)], [Piece(new, DESCRIBE)]
        else:
            before, after = attributed(old, steps)
        rules = _distinct(piece.rule for piece in (*before, *after) if piece.rule)
        return _quoted(before), _quoted(after), rules


def rows(before: Any, after: Any, changes: Sequence[Change]) -> list[Row]:
    inline = _INLINE if len(jsonrpc.dumps(before)) < _LARGE else float("inf")
    return list(_Diff(changes, inline).rows("", before, after, "", ()))


def only_changes(all_rows: Sequence[Row]) -> list[Row]:
    """With their parents, which say where they are."""
    kept: list[Row] = []
    parents: list[Row] = []
    for row in all_rows:
        parents = [parent for parent in parents if parent.depth < row.depth] + [row]
        if row.changed:
            kept += parents
            parents = []
    return kept
