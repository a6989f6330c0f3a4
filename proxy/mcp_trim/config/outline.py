"""Reads a config as a person would, by its indentation and brackets, even if it is not valid YAML."""

import contextlib
import re
from collections.abc import Iterator

from mcp_trim.config import syntax
from mcp_trim.config.check import ConfigError
from mcp_trim.protocol.jsonrpc import Keys

_LINE_START = re.compile(r"(?:[\s\ufeff\u200b\]},]|-(?!\S))*")
# A comment, a bracket or comma, a quoted text, an anchor, or a plain text up to a key's colon.
_TOKEN = re.compile(
    r"""\#.* | [\[\]{},] | "(?:\\.|[^"\\])*" | '[^']*' | &\S+
    | [^\s:] (?: [^\s\[\]{},:] | :(?=[^\s\[{"']) | (?<=\S)\[[^\s\[\],]*\] | \s+(?=[^\s\[\]{},:\#]) )*""",
    re.VERBOSE,
)
_HAS_KEYS = re.compile(r":(?!\w)|\{")
_DOTTED_KEY = re.compile(r"(?:^|\.)(upstreams|clients|tools)\.(?:(tools)\.)?")
_BRACKET = ""  # Stands among the open words for a bracket that is still open.
_MOST_WORDS = 1_000_000  # Aliases can multiply a small file.


def _unquoted(token: str) -> str:
    with contextlib.suppress(ConfigError):
        return str(syntax.parsed(token, "")) if "\\" in token and token[0] == '"' else token.strip("'\"")
    return token


def _last_bracket(opened: list[tuple[int, str]]) -> int:
    """The place just after it, or 0 if none is open."""
    return next((at for at in range(len(opened), 0, -1) if opened[at - 1][1] == _BRACKET), 0)


def _words(text: str) -> Iterator[tuple[Keys, str]]:
    """Each key, value, anchor and alias as it is written, with the words that it stands under."""
    opened: list[tuple[int, str]] = []  # Each with its line's indentation.
    for line in text.expandtabs().splitlines():
        indent = len(line) - len(_LINE_START.sub("", line, count=1))
        tokens = [token for token in _TOKEN.findall(line, indent) if token[0] != "#"]
        if (bracket := _last_bracket(opened)) and not _HAS_KEYS.search(line.partition(" #")[0]):
            del opened[bracket:]  # The items of an open list may be indented anyhow.
        else:
            while tokens and opened and opened[-1][0] >= indent:
                opened.pop()
        for token in tokens:
            if token in ("[", "{"):
                opened.append((indent, _BRACKET))
            elif token in ("]", "}", ","):
                if bracket := _last_bracket(opened):
                    del opened[bracket if token == "," else bracket - 1 :]
                elif token == ",":
                    del opened[-1:]
            elif not re.fullmatch(r"[|>][-+]?|!!\w+", token):
                is_key = f"{token}:" in line
                for word in filter(None, _DOTTED_KEY.split(token) if is_key else [token]):
                    yield tuple(above for _, above in opened if above), word
                    if word[0] != "&":
                        opened.append((indent, _unquoted(word) or word))


def paths(text: str) -> list[Keys] | None:
    """The way to each word, such as (upstreams, db, tools, hide, drop_db). None if there are too many."""
    found: list[Keys] = []
    anchors: dict[str, Keys] = {}
    work = 0
    for above, word in _words(text):
        if word[0] == "&":
            anchors[f"*{word[1:]}"] = above
        elif (anchor := anchors.get(word)) is not None:
            work += sum(map(len, found))
            found += [above + path[len(anchor) :] for path in found if path[: len(anchor)] == anchor != path]
        else:
            found.append((*above, _unquoted(word)))
        if (work := work + len(above)) > _MOST_WORDS:
            return None
    written = set(found)
    # A key of one's own replaces the one that `<<` merges in.
    return [
        tuple(word for word in path if word != "<<")
        for path in found
        if set(path) != {"<<"}
        and ("<<" not in path[:-1] or (*path[: (at := path.index("<<"))], path[at + 1]) not in written)
    ]
