"""The one reader of the config's YAML. It is slow to import."""

import codecs
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingStartEvent, NodeEvent
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from mcp_trim.config.check import ConfigError, Problem, checked
from mcp_trim.config.settings import KEYS

_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_QUOTE_IT = "quote text that begins with *, ! or @, or holds ': ' or ${"
# By a word in the library's message, which is never shown, since it quotes the file.
_REASONS = {
    "duplicate key": "found a key twice. Keep one",
    "escape": "in double quotes, a backslash begins an escape. Put a Windows path in single quotes",
    "surrogate": "found half of an emoji's pair of \\u escapes. Write the character itself",
    "single document": "found a second document. Remove the line `---`",
}
# The library notices these only further down, so the place is where it began to read them.
_UNFINISHED = {
    "quoted scalar found unexpected": "this quotation mark is not closed",
    "expected ':'": "write it as `key: value`, with a space after the colon",
}


class Pair(NamedTuple):
    """Three nodes: a mapping, and one of its keys with its value."""

    parent: Any
    key: Any
    value: Any


class _AsWritten(SafeConstructor):
    """An API key such as 0123 or 12e3 is not a number. The check converts what should be one."""

    def text(self, node: Any) -> str:
        """JSON writes an emoji as two escapes, which the library leaves as two halves."""
        try:
            return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise ConstructorError(problem="surrogate", problem_mark=node.start_mark) from None


for _tag in ("str", "int", "float", "bool", "timestamp", "value"):
    _AsWritten.add_constructor(f"tag:yaml.org,2002:{_tag}", _AsWritten.text)


class _WithTabs(Scanner):
    """YAML allows a tab wherever it is no indentation, as before a comment. The library doesn't."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            length = 1
            while self.reader.peek(length) in " \t":
                length += 1
            if self.allow_simple_key and self.reader.peek(length) not in "#\r\n\0":
                return
            self.reader.forward(length)
            super().scan_to_next_token()


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.Scanner = _AsWritten, _WithTabs
    yaml.composer.warn_double_anchors = False  # The warning quotes the file.
    return yaml


def encoding_of(content: bytes) -> str:
    """Decoding with it keeps a byte order mark. Windows PowerShell's `>` writes UTF-16."""
    return _UTF_16.get(content[:2], "utf-8")


def decoded(content: bytes, source: object) -> str:
    try:
        return content.decode(encoding_of(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        reason = "not readable as YAML. Save it as plain UTF-8 text."
        raise ConfigError(source, [Problem((), reason, f"line {line}")]) from None


def nodes(text: str) -> Any:
    """The tree of a text that `parsed` accepts, with the place of each key and value. None if it is blank."""
    return _yaml().compose(text)


def parsed(text: str, source: object) -> Any:
    """Mappings, lists, strings and None."""
    try:
        # A `|` text at the very end must read the same once `set` has added a line below it.
        return _yaml().load(text if text.endswith("\n") else text + "\n")
    except MarkedYAMLError as error:
        keys, _ = _last_key_before(text, (error.problem_mark or error.context_mark).index)
        reason, place = _explained(error, keys)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        keys, place, reason = (), f"line {line}", "found a control character. Remove it"
    except Exception:  # On odd directives and escapes, the library raises all kinds.
        keys, place = _last_key_before(text, len(text))
        reason = f"remove any % directive; {_REASONS['escape']}"
    raise ConfigError(source, [Problem(keys, f"not valid YAML: {reason}.", place)])


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"


def _explained(error: MarkedYAMLError, keys: Sequence[object]) -> tuple[str, str]:
    """The reason and the place."""
    message, place = f"{error.context} {error.problem}", _place(error.problem_mark or error.context_mark)
    if "duplicate key" in message and keys and keys[-1] in KEYS:
        return f'found duplicate key "{keys[-1]}". Keep one', place
    for words, reason in _UNFINISHED.items():
        if words in message:
            return reason, _place(error.context_mark)
    usual = f"check the indentation and the brackets, use plain spaces and no tabs, and {_QUOTE_IT}"
    if "expected ','" in message:
        usual = f"close the bracket at {_place(error.context_mark)}, or add a comma, or {_QUOTE_IT}"
    return next((reason for word, reason in _REASONS.items() if word in message), usual), place


def _walk(text: str) -> Iterator[tuple[tuple[object, ...], Any, bool]]:
    """As far as the text can be read: each node's path, its event, and whether it is a key."""
    path: list[object] = []  # For each open collection, its latest key.
    expects_key: list[bool | None] = []  # None for a list.
    with contextlib.suppress(Exception):
        for event in _yaml().parse(text):
            if isinstance(event, NodeEvent) and expects_key:
                if expects_key[-1]:
                    path[-1] = getattr(event, "value", None)
                yield tuple(path), event, bool(expects_key[-1])
                if expects_key[-1] is not None:
                    expects_key[-1] = not expects_key[-1]
            if isinstance(event, CollectionStartEvent):
                path.append(None)
                expects_key.append(True if isinstance(event, MappingStartEvent) else None)
            elif isinstance(event, CollectionEndEvent):
                del path[-1], expects_key[-1]


def _last_key_before(text: str, index: int) -> tuple[tuple[object, ...], str]:
    """The path and the place of the last key that can be read, up to an index in the text."""
    last: tuple[tuple[object, ...], str] = (), "line 1"
    for path, event, is_key in _walk(text):
        if event.start_mark.index > index:
            break
        if is_key:
            last = path, _place(event.start_mark)
    return last


def pairs_along(root: Any, keys: Sequence[object]) -> list[Pair]:
    """One for each key, as far as the tree has them."""
    pairs, node = [], root
    for key in keys:
        members = node.value if node is not None and node.id == "mapping" else ()
        if not (found := next((member for member in members if member[0].value == key), None)):
            break
        pairs.append(Pair(node, *found))
        node = found[1]
    return pairs


def place_of(root: Any, keys: Sequence[object]) -> str:
    """Of the last of these keys that the tree has, if any."""
    return _place(pairs[-1].key.start_mark) if (pairs := pairs_along(root, keys)) else ""


def checked_file(content: bytes, source: object) -> dict[str, Any]:
    """The keys that a file sets, with values of the right types."""
    text = decoded(content, source)
    given = parsed(text, source)
    try:
        return checked(given, source)
    except ConfigError as error:
        root = nodes(text)
        located = [each._replace(place=place_of(root, each.keys)) for each in error.problems]
        raise ConfigError(source, located) from None
