"""What the model reads of a tool in brief: its details, in parts if they are long, and then its key."""

import json
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import islice

from mcp_trim.base import limits
from mcp_trim.listing.result import Definition

_NOTE_BYTES = 500  # Kept free in each reply, for what is said around the details.
_FOOTER_BYTES = 750  # With the line that a part may start with.
_PATH_CHARACTERS = 80
_SHOWN_NAME = 128
_MOST_NAMES = 50  # That are looked up for one reply, which seldom has room for so many.
_MOST_ALIKE = 5  # Of the tools that a shortened name may stand for.
_FIELD = re.compile(r"^( *)- (<.*?>|\S+)(?= \(|$)", re.MULTILINE)
_PART = re.compile(r"(.*)#(p\d+x[0-9a-f]{6})", re.DOTALL)
_HASHED = re.compile(r"(.+)_[0-9a-f]{6,8}")


def reply_size(text: str) -> int:
    """Of a text within a result that is written as JSON, which is what clients measure."""
    return len(json.dumps(text, ensure_ascii=False).encode(errors="backslashreplace")) - 2


def _pieces(text: str, room: int) -> Iterator[str]:
    """Cut after a line where there is one, or else after a word."""
    start = 0
    while start < len(text):
        piece = text[start : start + room]
        while (size := reply_size(piece)) > room:
            piece = piece[: len(piece) * room // size]
        if start + len(piece) < len(text):
            ends = (piece.rfind(gap, len(piece) // 2) + 1 for gap in "\n ,")
            piece = piece[: next(filter(None, ends), len(piece))]
        yield piece
        start += len(piece)


def _with_paths(pieces: Iterable[str]) -> Iterator[str]:
    """A part that starts deep in the outline says which fields it is inside."""
    around: dict[int, str] = {}  # The last field at each depth, by its margin.
    for piece in pieces:
        starts_at = len(field[1]) if (field := _FIELD.match(piece)) else sys.maxsize
        path = " > ".join(name for margin, name in around.items() if margin < starts_at)
        yield f"[Continued, inside {path[-_PATH_CHARACTERS:]}]\n{piece}" if path else piece
        for margin, name in _FIELD.findall(piece):
            around = {less: outer for less, outer in around.items() if less < len(margin)}
            around[len(margin)] = name


def _ending(definition: Definition) -> str:
    if definition.needs_key:
        return f"\n{definition.key_parameter}: {definition.key}"
    return "\nThis tool needs no key." if definition.key else ""


def whole_text(definition: Definition) -> str:
    return definition.text + _ending(definition)


def parts(name: str, definition: Definition, ask_with: str) -> dict[str, str]:
    """Each part of the details, under the token that asks for it. The first needs none.

    Only the part before gives a token, so the key at the end vouches for all of them.
    `ask_with` is the tool of ours that returns the next part, or "" if the client has none.
    """
    room = limits.REPLY_BYTES - _NOTE_BYTES
    ending = _ending(definition)
    if reply_size(definition.text + ending) <= room:
        return {"": definition.text + ending}
    pieces = list(_with_paths(_pieces(definition.text, room - _FOOTER_BYTES)))
    digest = sha256(definition.text.encode(errors="replace")).digest()
    tokens = [f"p{n}x{sha256(b'%d%s' % (n, digest)).hexdigest()[:6]}" for n in range(2, len(pieces) + 1)]

    def footer(number: int, token: str) -> str:
        ways = [f'give {ask_with} the name "{name[:_SHOWN_NAME]}#{token}"'] if ask_with else []
        if definition.needs_key:
            ways.append(f'call this tool with {definition.key_parameter} "{token}", which won\'t run it')
        return f"\n[Part {number} of {len(pieces)}. To read on, {', or '.join(ways)}.]"

    endings = [*(footer(number, token) for number, token in enumerate(tokens, 1)), ending]
    return {token: piece + end for token, piece, end in zip(["", *tokens], pieces, endings, strict=True)}


def part(name: str, definition: Definition, ask_with: str, token: object) -> str:
    """The one of `parts` that a token asks for, or else the first."""
    by_token = parts(name, definition, ask_with)
    return by_token.get(str(token), by_token[""])


def split_part(asked: str) -> tuple[str, str]:
    """A tool's name, and the token of a part if it has one."""
    match = _PART.fullmatch(asked.strip())
    return (match[1], match[2]) if match else (asked, "")


def refusal_text(name: str, definition: Definition, sent: object, ask_with: str) -> str:
    """For a call that came without the right key. Small models act on its last line, and on little else."""
    details, parameter = part(name, definition, ask_with, sent), definition.key_parameter
    text = f"Not run yet: the argument {parameter} is missing or wrong.\n\n{details}"
    if not details.endswith(_ending(definition)):  # More parts follow.
        return text
    advice = f'Follow the details above, and add "{parameter}": "{definition.key}" to the arguments.'
    return f"{text}\n\nCall {name[:_SHOWN_NAME]} again now. {advice}"


def _flat(name: str) -> str:
    return re.sub(r"\W", "_", name.lower())


def _endings(name: str) -> list[str]:
    """The name, and all that is left of it without some prefix. The longest come first."""
    return [name, *(name[gap.end() :] for gap in re.finditer(r"[\W_]", name[:-1]))]


class _Spellings:
    """Clients put the server's name before a tool's, replace characters, and shorten a long result."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._by_flat = defaultdict(list)
        for name in names:
            flat = _flat(name)
            for spelling in {flat, re.sub(r"[^a-z0-9]", "_", flat)}:  # A client may keep only ASCII.
                self._by_flat[spelling].append(name)
        self._sorted = sorted(self._by_flat)

    def meant_by(self, asked: str) -> list[str]:
        if asked in self._names:
            return [asked]
        asked = asked.strip()[-2 * _SHOWN_NAME :]
        hashed = _HASHED.fullmatch(asked)
        for ending in _endings(asked) + (_endings(hashed[1]) if hashed else []):
            if found := ([ending] if ending in self._names else self._by_flat.get(_flat(ending))):
                return found
        if "..." in asked and len(tail := _flat(asked.rpartition("...")[2])) >= 8:
            return self._spelled(flat for flat in self._sorted if flat.endswith(tail))
        for head in _endings(_flat(hashed[1])) if hashed else ():
            first, last = (bisect_left(self._sorted, bound) for bound in (head, head + chr(sys.maxunicode)))
            if len(head) >= 8 and first < last:
                return self._spelled(self._sorted[first:last])
        return []

    def _spelled(self, flats: Iterable[str]) -> list[str]:
        return [name for flat in islice(flats, _MOST_ALIKE) for name in self._by_flat[flat]]


def has_all(asked: Sequence[str], names: Collection[str]) -> bool:
    spellings = _Spellings(names)
    return all(spellings.meant_by(split_part(each)[0]) for each in asked[:_MOST_NAMES])


def _note(words: str, names: Sequence[str]) -> list[str]:
    shown = [name[:60] for name in names[:20]]
    while reply_size(", ".join(shown)) > _NOTE_BYTES // 2 - len(words) - 30:
        shown.pop()
    more = [f"{len(names) - len(shown)} more"] if len(shown) < len(names) else []
    return [f"{words}: {', '.join(shown + more)}."] if names else []


def details_text(
    asked: Sequence[str], definitions: Mapping[str, Definition], ask_with: str
) -> tuple[str, bool]:
    """The reply of `tool_details`, and whether it found any of the tools."""
    spellings = _Spellings(definitions)
    wanted: dict[str, str] = {}
    unknown = []
    for spelling, token in map(split_part, asked[:_MOST_NAMES]):
        meant = spellings.meant_by(spelling)
        wanted |= dict.fromkeys(meant, token)
        if not meant:
            unknown.append(spelling)
    room = limits.REPLY_BYTES - _NOTE_BYTES
    sections: list[str] = []
    left_over = []
    for name, token in wanted.items():
        section = part(name, definitions[name], ask_with, token)
        if sections and reply_size(section) > room:
            left_over.append(name)
        else:
            sections.append(section)
            room -= reply_size(section + "\n\n")
    notes = _note("Left out for length; ask again for", [*left_over, *asked[_MOST_NAMES:]])
    notes += _note("Not tools of this server", unknown)
    return "\n\n".join(sections + notes), bool(sections)
