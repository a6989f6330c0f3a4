"""What a wrapped server starts on while the config is wrong. `wrap` runs this in a child process.

It is the last valid config, narrowed by each `hide` and `only` of the wrong file that can be read as this
server's. Anything else that looks meant to hide a tool stops the server, unless it is plainly another's.
"""

import contextlib
import json
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from mcp_trim.base.spelling import nearest
from mcp_trim.clients import KNOWN_CLIENTS, OTHER
from mcp_trim.config import last_valid, outline, syntax
from mcp_trim.config.check import ConfigError, Problem, checked
from mcp_trim.config.edits import Edit
from mcp_trim.config.names import as_name
from mcp_trim.config.settings import KEYS, SECRET_KEYS
from mcp_trim.config.values import with_meant_names
from mcp_trim.protocol.jsonrpc import Keys, member

_LISTING = {"tools", "hide", "only"}
_HIDING = _LISTING | {"mode", "clients"}  # The keys that decide which tools are hidden.
_OTHER_SETTINGS = KEYS - _LISTING - {"upstreams", "clients", "rules"}  # What follows one is its value.
_FREE_TEXT = {*SECRET_KEYS, "describe"}
_HIDING_WORD = re.compile(r"(?i)tool|hid|only|(dis|en)abl|(ex|in)clu|deny|denied|block|allow|(black|white)l")
# Keys that may stand where a new server's name does, and mean more than one server.
_NO_SERVERS = {*KEYS, *KNOWN_CLIENTS, "name", "all", "*", "defaults", "global", "mcpServers"} - {OTHER.name}
_SLIP = 0.75  # Two swapped letters in a short name pass for it, but the word `client` passes for none.


@cache
def _meant_key(word: str) -> str:
    return nearest(word, KEYS)


def _harmless_key(problem: Problem) -> Keys:
    """The path of a server's wrong setting, if that setting can't be meant to hide a tool."""
    keys = tuple(map(str, problem.keys))
    depth = 4 if keys[2:3] == ("clients",) else 2
    meant = [_meant_key(key) for key in keys[depth:]]
    is_harmless = problem.upstream and meant and meant[0] and _HIDING.isdisjoint(meant)
    return keys[: depth + 1] if is_harmless else ()


def _may_hide(keys: Sequence[str]) -> bool:
    """Whether one of these keys is `hide` or `only`, a slip of them, or a client's word for them."""
    if not {"hide", "only"}.isdisjoint(keys):
        return "parameters" not in keys  # A tool's parameter may have any name.
    before_value = takewhile(lambda key: key not in _OTHER_SETTINGS, keys)
    is_alike = any(_HIDING_WORD.search(key) or _meant_key(key) in _LISTING for key in before_value)
    return is_alike and {"pin", "pins"}.isdisjoint(keys)


def _hides_nothing(name: str, paths: Sequence[Keys]) -> bool:
    """Whether each word in this server's section is plainly meant as a setting that hides no tool."""
    own = (path[2:4] for path in paths if path[:2] == ("upstreams", name) and path[2:])
    meant = ([_meant_key(re.split("[:= ]", word)[0]) for word in words] for words in own)
    return all(keys in (["tools"], ["tools", "pin"]) or keys[0] not in ("", *_HIDING) for keys in meant)


def _is_at_fault(name: str, problem: Problem, paths: Sequence[Keys]) -> bool:
    """Whether the mistake is in the very settings that decide which tools this server lists."""
    if problem.keys[:1] == ("clients",):
        return _may_hide([str(key) for key in problem.keys[2:3]])
    return problem.upstream == name and not (_harmless_key(problem) or _hides_nothing(name, paths))


def _valid_part(written: Any, problems: Sequence[Problem]) -> dict[str, Any] | None:
    """Without the upstreams at fault and wrong top-level values. None if that could lose a `hide`."""
    if not isinstance(rest := written, dict):
        return None
    for problem in problems:
        keys: tuple[Any, ...] = _harmless_key(problem)
        # An upstream called `tools` is another's setting that lacks an indent.
        if not keys and problem.upstream and problem.upstream not in KEYS:
            keys = problem.keys[:2]
        elif not keys and problem.keys and isinstance(written.get(problem.keys[0]), str):
            keys = problem.keys[:1]
        if not keys:
            return None
        rest = Edit(keys, "unset").applied_to(rest)
    with contextlib.suppress(ConfigError):
        return last_valid.without_secrets(checked(rest, ""))
    return None


def _servers_in(path: Keys, known: Collection[str]) -> list[str]:
    """The keys of this path that are plainly servers' names. A new name must stand where one would."""
    keys = list(takewhile(lambda key: key in known or key not in _OTHER_SETTINGS, path[:-1]))
    # A server may share a client's name.
    keys = [key for above, key in pairwise(["", *keys]) if above != "clients" or key not in KNOWN_CLIENTS]
    if found := [key for key in keys if as_name(key) in known and (key not in KEYS or key in path[1:2])]:
        return found
    match path[1:] if _meant_key(path[0]) == "upstreams" else path:
        case [first, second, *_] if not nearest(first, _NO_SERVERS, _SLIP):
            return [first] if second in KEYS or not _may_hide([first]) else []
    return []


def _tool_lists(paths: Sequence[Keys], name: str, known: Collection[str]) -> dict[Keys, list[str]] | None:
    """This server's lists, by their proper place. None if anything else may be meant to hide its tools."""
    lists: dict[Keys, list[str]] = defaultdict(list)
    latest = ""  # The server that was named last. Lines below it may be its own, and wrongly indented.
    for path in paths:
        servers = _servers_in(path, known)
        is_misplaced_name = path[-1] in known and KEYS.isdisjoint(path[-2:-1]) and _FREE_TEXT.isdisjoint(path)
        if is_misplaced_name or (len(path) == 2 and path[1] not in KEYS):
            latest = path[-1]
        owners = [*servers, latest] if path[0] == "upstreams" and (servers or latest in known) else servers
        if owners and name not in map(as_name, owners):
            continue
        own = ("upstreams", name) if name in map(as_name, servers) else ()
        match path:
            case [*above, owner, "tools", "hide" | "only" as key, item]:
                client = nearest(owner, KNOWN_CLIENTS, _SLIP)
                if own and as_name(owner) == name and not (client and above[-1:] == ["clients"]):
                    lists[*own, "tools", key].append(item)
                elif client:
                    lists[*own, "clients", client, "tools", key].append(item)
                else:
                    return None
            case [*_, "tools", "hide" | "only" | "pin" | "pins"]:  # Its items follow.
                pass
            case [*keys, last]:
                run_on = re.findall(r"^(hide|only)\W", last) if _OTHER_SETTINGS.isdisjoint(keys) else []
                if _may_hide([key for key in keys if key not in servers] + run_on):
                    return None
    return lists


def _is_within(pattern: str, others: Sequence[str]) -> bool:
    """Whether one of the other globs surely matches every name that this one does."""
    is_name = not set("*?[") & set(pattern)
    return pattern in others or any(
        fnmatchcase(pattern, other) for other in others if is_name or not set("?[") & set(other)
    )


def _narrowed(usable: dict[str, Any], lists: dict[Keys, list[str]]) -> dict[str, Any] | None:
    """With only the tools that these lists allow too. None if that can't be worked out."""
    for place, items in lists.items():
        before, after = with_meant_names(member(usable, *place) or ["*"]), with_meant_names(items)
        both = [p for p in dict.fromkeys(after + before) if _is_within(p, before) and _is_within(p, after)]
        if place[-1] == "hide":
            usable = Edit(place, "add", items).applied_to(usable)
        elif place[-1] == "only" and both:
            usable = Edit(place, "set", both).applied_to(usable)
        else:
            return None
    return usable


def _usable(
    path: Path, content: bytes, problems: Sequence[Problem], names: Sequence[str]
) -> dict[str, Any] | None:
    # UTF-16 that lacks its byte order mark reads as text with NULs in it.
    text = content.decode(syntax.encoding_of(content), "replace").replace("\0", "")
    written = None
    with contextlib.suppress(ConfigError):
        written = syntax.parsed(syntax.decoded(content, path), path)
    last, valid_part = last_valid.recall(path), _valid_part(written, problems)
    usable = valid_part if last is None else last
    paths, known = outline.paths(text), {*names, *(member(usable, "upstreams") or ())}
    for name in names:
        # Where the file can't be read, a section that the copy doesn't have may be anything.
        is_named = not name.isascii() or re.search(rf"\b{re.escape(name)}", text)
        is_new = valid_part is None and is_named and member(last, "upstreams", name) is None
        if usable is None or is_new or paths is None:
            return None
        is_at_fault = any(_is_at_fault(name, problem, paths) for problem in problems)
        if is_at_fault or (lists := _tool_lists(paths, name, known)) is None:
            return None
        was_observing = (member(usable, "upstreams", name, "mode") or usable.get("mode")) == "observe"
        if was_observing and lists and "observe" not in text:  # Observing hides nothing.
            return None
        usable = _narrowed(usable, lists)
    return usable


def check(path: Path, content: bytes, names: Sequence[str]) -> tuple[dict[str, Any] | None, str]:
    """The settings to start on, or None, and what is wrong with the file.

    `names` are the server's own, and those whose settings it has.
    """
    try:
        given = last_valid.without_secrets(syntax.checked_file(content, path))
    except ConfigError as error:
        return _usable(path, content, error.problems, names), error.message
    last_valid.keep(path, content, given)
    return given, ""


if __name__ == "__main__":
    print(json.dumps(check(Path(sys.argv[1]), sys.stdin.buffer.read(), sys.argv[2:])))
