"""Changes one key of a YAML text, and keeps every other byte and every comment.

ruamel.yaml finds the places. It doesn't write the text, since its round trip re-indents the whole file, and
drops the comments that follow a deleted key.
"""

import copy
import json
import re
from collections.abc import Container, Iterator
from typing import Any

from mcp_trim.base.formatting import yaml_text
from mcp_trim.config import syntax
from mcp_trim.config.edits import Keys, inline_yaml
from mcp_trim.config.syntax import Pair, pairs_along

_COMMENT = re.compile(r"#[^\r\n]*")
_USUAL_INDENT = 2


def _is_block(node: Any) -> bool:
    return node.id != "scalar" and not node.flow_style


def _is_blank(node: Any) -> bool:
    """A key with nothing after it. The library puts such a node at the next token."""
    return bool(node.id == "scalar" and not node.value and not node.style)


def _children(node: Any) -> list[Any]:
    return [part for pair in node.value for part in pair] if node.id == "mapping" else list(node.value)


def _scalars(node: Any) -> Iterator[Any]:
    if node.id != "scalar":
        for child in _children(node):
            yield from _scalars(child)
    elif not _is_blank(node):
        yield node


def _nested(keys: Keys, value: object) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


class YamlText:
    """Each change returns the new text, for the caller to check: an alias or a merge can defeat it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._root = syntax.nodes(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_json = text.lstrip("\ufeff \r\n").startswith("{")
        groups = (pair for pair in pairs_along(self._root, ("upstreams",)) if _is_block(pair.value))
        indents = (pair.value.start_mark.column - pair.key.start_mark.column for pair in groups)
        self._indent = next(indents, 0) or _USUAL_INDENT

    def with_value(self, keys: Keys, value: object) -> str:
        pairs = pairs_along(self._root, keys)
        missing = keys[len(pairs) :]
        node = pairs[-1].value if pairs else self._root
        if missing and node is not None and node.id == "mapping":
            return self._with_member(node, _nested(missing, value))
        if pairs:
            return self._with_replaced(pairs[-1], _nested(missing, value))
        return self._with_lines(len(self._text), self._block(_nested(keys, value), 0))

    def with_items(self, keys: Keys, items: list[str]) -> str | None:
        """None if no list is written there."""
        if not (node := self._list_at(keys)):
            return None
        if node.flow_style:
            return self._with_flow_entry(node, self._inline(items)[1:-1])
        dash = self._text.rindex("-", 0, node.value[0].start_mark.index)
        indent = " " * (dash - self._line_start(dash))
        return self._with_lines(self._end(node), [f"{indent}- {yaml_text(item)}" for item in items])

    def without_items(self, keys: Keys, items: Container[str]) -> str | None:
        """None if no list is written there."""
        if not (node := self._list_at(keys)):
            return None
        shorter = copy.copy(self)
        for item in reversed(node.value):  # From the end, so that the places before it stay true.
            if item.id == "scalar" and item.value in items:
                start, end = item.start_mark.index, self._end(item)
                if node.flow_style:
                    shorter._text = shorter._without_flow_entry(start, end)
                else:
                    shorter._text = shorter._without_lines(start, end, [item])
        return shorter._text

    def without(self, keys: Keys, keep: int = 0) -> str:
        """Also without the groups that it leaves empty, but for the first `keep`, and any with a comment."""
        pairs = pairs_along(self._root, keys)
        if len(pairs) < len(keys):
            return self._text
        while len(pairs) > keep + 1 and len(pairs[-1].parent.value) == 1:
            # We write a group in braces only inside another, so an outer one is the user's.
            if pairs[-1].parent.flow_style != pairs[-2].parent.flow_style or self._comments_of(pairs[-2]):
                break
            pairs.pop()
        parent, key, value = pair = pairs[-1]
        if parent.flow_style:
            return self._without_flow_entry(key.start_mark.index, self._pair_end(pair))
        return self._without_lines(key.start_mark.index, self._pair_end(pair), [key, value])

    def has_comment(self, keys: Keys) -> bool:
        pairs = pairs_along(self._root, keys)
        return len(pairs) == len(keys) and bool(self._comments_of(pairs[-1]))

    # Finding places.

    def _list_at(self, keys: Keys) -> Any:
        pairs = pairs_along(self._root, keys)
        return pairs[-1].value if len(pairs) == len(keys) and pairs[-1].value.id == "sequence" else None

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1 or int(self._text.startswith("\ufeff"))

    def _next_line(self, index: int) -> int:
        return self._text.find("\n", index) + 1 or len(self._text)

    def _after_colon(self, key: Any) -> int:
        colon = re.compile(r"\s*:").match(self._text, key.end_mark.index)
        return colon.end() if colon else int(key.end_mark.index)

    def _pair_end(self, pair: Pair) -> int:
        colon = self._after_colon(pair.key)
        if _is_blank(pair.value):
            return colon
        if pair.value.start_mark.index < colon:  # An alias, whose node is that of its anchor.
            alias = re.compile(r"\s*\*[^\s,\]}]+").match(self._text, colon)
            return alias.end() if alias else colon
        return self._end(pair.value)

    def _end(self, node: Any) -> int:
        """After its last character. The library's own mark takes in the comments that follow."""
        if _is_block(node):
            return self._last_entry_end(node)
        start = node.start_mark.index
        return int(start + len(self._text[start : node.end_mark.index].rstrip()))

    def _last_entry_end(self, node: Any) -> int:
        last = node.value[-1]
        return self._pair_end(Pair(node, *last)) if node.id == "mapping" else self._end(last)

    def _comments(self, start: int, end: int, nodes: list[Any]) -> list[str]:
        """Those between the two places, where a # in one of the nodes' scalars is text."""
        scalars = (scalar for node in nodes for scalar in _scalars(node))
        spans = sorted((scalar.start_mark.index, self._end(scalar)) for scalar in scalars)
        found = []
        for left, right in [*(span for span in spans if span[0] >= start), (end, end)]:
            found += _COMMENT.findall(self._text, start, left)
            start = right
        return found

    def _comments_of(self, pair: Pair) -> list[str]:
        end = self._pair_end(pair) if pair.parent.flow_style else self._next_line(self._pair_end(pair))
        return self._comments(pair.key.start_mark.index, end, [pair.key, pair.value])

    # Writing.

    def _inline(self, value: object) -> str:
        return json.dumps(value, ensure_ascii=False) if self._is_json else inline_yaml(value)

    def _block(self, group: dict[str, Any], column: int) -> list[str]:
        lines = []
        for key, value in group.items():
            head = " " * column + yaml_text(key) + ":"
            if value and isinstance(value, dict):
                lines += [head, *self._block(value, column + self._indent)]
            else:
                lines.append(f"{head} {inline_yaml(value)}")
        return lines

    def _with_lines(self, after: int, lines: list[str], text: str | None = None) -> str:
        """Below the line that holds the place `after`."""
        text = self._text if text is None else text
        place = text.find("\n", after) + 1 or len(text)
        gap = self._newline if lines and text[:place].lstrip("\ufeff") and text[place - 1] != "\n" else ""
        return text[:place] + gap + "".join(line + self._newline for line in lines) + text[place:]

    def _with_member(self, mapping: Any, member: dict[str, Any]) -> str:
        if mapping.flow_style:
            return self._with_flow_entry(mapping, self._inline(member)[1:-1])
        column = mapping.value[0][0].start_mark.column
        return self._with_lines(self._end(mapping), self._block(member, column))

    def _with_flow_entry(self, node: Any, entry: str) -> str:
        place, comma = (self._last_entry_end(node), ", ") if node.value else (node.end_mark.index - 1, "")
        return self._text[:place] + comma + entry + self._text[place:]

    def _with_replaced(self, pair: Pair, value: object) -> str:
        start, end = self._after_colon(pair.key), self._pair_end(pair)
        column = pair.key.start_mark.column + self._indent
        lines = [" " * column + comment for comment in self._comments(start, end, [pair.value])]
        if value and isinstance(value, dict) and not pair.parent.flow_style:
            written, lines = "", lines + self._block(value, column)
        else:
            gap = re.compile(r" +(?=[^\s#])").match(self._text, start, end)
            written = (gap[0] if gap else " ") + self._inline(value)
        return self._with_lines(start, lines, self._text[:start] + written + self._text[end:])

    def _without_lines(self, start: int, end: int, nodes: list[Any]) -> str:
        start, end = self._line_start(start), self._next_line(end)
        line = self._text[start:end]
        indent = " " * (len(line) - len(line.lstrip(" ")))
        comments = "".join(indent + comment + self._newline for comment in self._comments(start, end, nodes))
        return self._text[:start] + comments + self._text[end:]

    def _without_flow_entry(self, start: int, end: int) -> str:
        before, after = self._text[:start], self._text[end:]
        if comma := re.match(r"\s*, *", after):
            return before + after[comma.end() :]
        return (before.rstrip()[:-1] if before.rstrip().endswith(",") else before) + after
