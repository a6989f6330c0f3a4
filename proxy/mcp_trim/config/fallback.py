"""What a wrapped server starts on while the config is wrong. `wrap` runs this in a child process.

It is the last valid config, which also hides what the wrong file hides and brings no tool back. If the
mistake itself may be meant to hide one of the server's tools, the server must not start.
"""

import contextlib
import json
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

from mcp_trim.base.spelling import nearest
from mcp_trim.clients import KNOWN_CLIENTS
from mcp_trim.config import last_valid, syntax
from mcp_trim.config.check import ConfigError, Problem, checked
from mcp_trim.config.edits import Edit, Keys, as_list
from mcp_trim.config.settings import KEYS
from mcp_trim.config.values import with_meant_names
from mcp_trim.protocol.jsonrpc import member

_LISTING = {"tools", "hide", "only"}
_HIDING = _LISTING | {"mode", "clients"}  # The keys that decide which tools are hidden.


def _harmless_key(problem: Problem) -> Keys:
    """The path of a server's wrong setting, if that setting can't be meant to hide a tool."""
    keys = tuple(map(str, problem.keys))
    depth = 4 if keys[2:3] == ("clients",) else 2
    meant = [nearest(key, KEYS) for key in keys[depth:]]
    is_harmless = problem.upstream and meant and meant[0] and _HIDING.isdisjoint(meant)
    return keys[: depth + 1] if is_harmless else ()


def _may_hide_from(name: str, written: Any, problems: Sequence[Problem]) -> bool:
    """Whether a mistake may be meant to hide one of this server's tools."""
    for_all_servers = (problem.keys[2:3] for problem in problems if problem.keys[:1] == ("clients",))
    if any(nearest(str(key), KEYS) in _LISTING for keys in for_all_servers for key in keys):
        return True
    if not isinstance(upstreams := member(written, "upstreams"), dict):
        return any(problem.upstream == name for problem in problems)
    # A `tools` just below the server's lines may be its own, and lack an indent.
    stray = _LISTING & {key for problem in problems for key in problem.keys[:2]}
    in_order = [*upstreams, *(after for key, after in pairwise(written) if key == "upstreams")]
    is_above_stray = any(above == name and key in stray for above, key in pairwise(in_order))
    return is_above_stray or any(each.upstream == name and not _harmless_key(each) for each in problems)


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


def _tool_lists(text: str, written: Any, name: str) -> dict[Keys, list[str]]:
    """The lists under each `tools` that concerns this server, wherever it stands, by their proper place."""
    lists: dict[Keys, list[str]] = defaultdict(list)
    server, ours = ("upstreams", name), {*KEYS, *KNOWN_CLIENTS}
    parts = (block for key, indented, block in syntax.blocks(text) if not (indented and key in ours))
    for keys, item in (pair for part in (text, *parts) for pair in syntax.readable_values(part)):
        match keys:
            case [*_, owner, "tools", key] if owner == name:
                lists[*server, "tools", key].append(item)
            case [*above, "clients", owner, "tools", key] if above[-1:] in ([], [name]):
                if client := nearest(owner, KNOWN_CLIENTS):
                    lists[*(server if above else ()), "clients", client, "tools", key].append(item)
    # Only the parsed file has its aliases filled in.
    for_clients = ((*above, "clients", client) for above in ((), server) for client in KNOWN_CLIENTS)
    for place in ((*owner, "tools", key) for owner in (server, *for_clients) for key in ("hide", "only")):
        lists[place] += (item for item in as_list(member(written, *place)) if isinstance(item, str))
    return {place: items for place, items in lists.items() if items and place[-1] != "pin"}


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
    for name in names:
        # Where the file can't be read, a section that the copy doesn't have may be anything.
        is_named = not name.isascii() or re.search(rf"\b{re.escape(name)}", text)
        is_new = valid_part is None and is_named and member(last, "upstreams", name) is None
        if usable is None or is_new or _may_hide_from(name, written, problems):
            return None
        lists = _tool_lists(text, written, name)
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
