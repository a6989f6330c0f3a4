"""Makes a YAML text say something new, and keeps every comment and every byte that need not change.

ruamel.yaml finds the places. It doesn't write the text, since its round trip re-indents the whole file, and
drops the comments that follow a deleted key.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from mcp_trim.base.formatting import yaml_text
from mcp_trim.config import syntax
from mcp_trim.config.edits import as_text
from mcp_trim.config.syntax import Pair, pairs_along
from mcp_trim.protocol.jsonrpc import Keys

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


def _inline_yaml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{yaml_text(key)}: {_inline_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline_yaml, value)) + "]"
    return yaml_text(value) if isinstance(value, str) else json.dumps(value)


def _next_line(text: str, index: int) -> int:
    return text.find("\n", index) + 1 or len(text)


class YamlText:
    def __init__(self, text: str) -> None:
        self._text = self._result = text
        self._root = syntax.nodes(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_json = text.lstrip("\ufeff \r\n").startswith("{")
        groups = (pair for pair in pairs_along(self._root, ("upstreams",)) if _is_block(pair.value))
        indents = (pair.value.start_mark.column - pair.key.start_mark.column for pair in groups)
        self._indent = next(indents, 0) or _USUAL_INDENT

    def has_comment(self, keys: Keys) -> bool:
        if not (pair := self._pair_at(keys)):
            return False
        end = self._pair_end(pair) if pair.parent.flow_style else _next_line(self._text, self._pair_end(pair))
        return bool(self._comments(pair.key.start_mark.index, end, [pair.key, pair.value]))

    def opens_braces(self, keys: Keys) -> bool:
        """Whether this group is in braces, and the one around it is not."""
        pair = self._pair_at(keys)
        return bool(pair and getattr(pair.value, "flow_style", False) and not pair.parent.flow_style)

    def rewritten(self, old: Any, new: dict[str, Any]) -> str:
        """`old` is what the text says now. Check the result, since an anchor or a merge can defeat this."""
        self._result = self._text
        if isinstance(old, dict):
            self._update_mapping(self._root, old, new)
        else:
            self._add_lines(len(self._text), self._block(new, 0))
        return self._result

    # Comparing. Each collection is changed from its end backwards, so that the earlier places stay true.

    def _update_mapping(self, node: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
        changed = {key: value for key, value in new.items() if key not in old or as_text(value) != old[key]}
        written = {key.value for key, _ in node.value}
        if added := {key: value for key, value in changed.items() if key not in written}:
            self._append(node, added)
        for key, value in reversed(node.value):
            pair = Pair(node, key, value)
            if key.value in changed:
                self._update(pair, old.get(key.value), changed[key.value])
            elif key.value in old and key.value not in new:
                self._remove(node, [key, value], self._pair_end(pair))

    def _update(self, pair: Pair, old: Any, new: Any) -> None:
        if isinstance(old, dict | list) and self._is_alias(pair):
            return  # Writing it out would cut its tie to the anchor.
        kept = [item for item in old if item in new] if type(old) is type(new) is list else []
        if isinstance(old, dict) and isinstance(new, dict):
            self._update_mapping(pair.value, old, new)
        elif kept and new[: len(kept)] == kept:
            if added := new[len(kept) :]:
                self._append(pair.value, added)
            for node, item in zip(reversed(pair.value.value), reversed(old), strict=True):
                if item not in new:
                    self._remove(pair.value, [node], self._end(node))
        else:
            self._replace(pair, new)

    # Finding places in the original text.

    def _pair_at(self, keys: Keys) -> Pair | None:
        pairs = pairs_along(self._root, keys)
        return pairs[-1] if len(pairs) == len(keys) else None

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1 or int(self._text.startswith("\ufeff"))

    def _is_alias(self, pair: Pair) -> bool:
        """The library gives an alias the node of its anchor."""
        return bool(pair.value.start_mark.index < pair.key.start_mark.index)

    def _after_colon(self, key: Any) -> int:
        colon = re.compile(r"\s*:").match(self._text, key.end_mark.index)
        return colon.end() if colon else int(key.end_mark.index)

    def _pair_end(self, pair: Pair) -> int:
        colon = self._after_colon(pair.key)
        if _is_blank(pair.value):
            return colon
        if self._is_alias(pair):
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

    # Writing the result.

    def _inline(self, value: object) -> str:
        return json.dumps(value, ensure_ascii=False) if self._is_json else _inline_yaml(value)

    def _block(self, group: dict[str, Any], column: int) -> list[str]:
        lines = []
        for key, value in group.items():
            head = " " * column + yaml_text(key) + ":"
            if value and isinstance(value, dict):
                lines += [head, *self._block(value, column + self._indent)]
            else:
                lines.append(f"{head} {_inline_yaml(value)}")
        return lines

    def _splice(self, start: int, end: int, text: str) -> None:
        self._result = self._result[:start] + text + self._result[end:]

    def _add_lines(self, after: int, lines: Sequence[str]) -> None:
        """Below the line that holds the place `after`."""
        place = _next_line(self._result, after)
        gap = self._newline if lines and self._result[place - 1] != "\n" else ""
        self._splice(place, place, gap + "".join(line + self._newline for line in lines))

    def _append(self, node: Any, entries: Any) -> None:
        if node.flow_style:
            place, comma = (self._last_entry_end(node), ", ") if node.value else (node.end_mark.index - 1, "")
            self._splice(place, place, comma + self._inline(entries)[1:-1])
        elif node.id == "mapping":
            self._add_lines(self._end(node), self._block(entries, node.value[0][0].start_mark.column))
        else:
            dash = self._text.rfind("-", 0, node.value[0].start_mark.index)
            indent = " " * (dash - self._line_start(dash))
            self._add_lines(self._end(node), [f"{indent}- {yaml_text(item)}" for item in entries])

    def _replace(self, pair: Pair, value: object) -> None:
        start, end = self._after_colon(pair.key), self._pair_end(pair)
        column = pair.key.start_mark.column + self._indent
        lines = [" " * column + comment for comment in self._comments(start, end, [pair.value])]
        if value and isinstance(value, dict) and not pair.parent.flow_style:
            written, lines = "", lines + self._block(value, column)
        else:
            gap = re.compile(r" +(?=[^\s#])").match(self._text, start, end)
            written = (gap[0] if gap else " ") + self._inline(value)
        self._splice(start, end, written)
        self._add_lines(start, lines)

    def _remove(self, parent: Any, nodes: list[Any], end: int) -> None:
        """A key with its value, or an item. In brackets, one comma goes with it. Its comments stay."""
        start = nodes[0].start_mark.index
        if not parent.flow_style:
            start, end = self._line_start(start), _next_line(self._result, end)
            line, comments = self._text[start:end], self._comments(start, end, nodes)
            indent = " " * (len(line) - len(line.lstrip(" ")))
            self._splice(start, end, "".join(indent + comment + self._newline for comment in comments))
        elif comma := re.compile(r"\s*, *").match(self._result, end):
            self._splice(start, comma.end(), "")
        else:
            before = self._text[:start].rstrip()
            self._splice(len(before) - 1 if before.endswith(",") else start, end, "")
