"""The arguments of `mcp-trim set`, such as `tools.hide+=drop_db`, to edits and back."""

import contextlib
import json
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.spelling import nearest
from mcp_trim.config import syntax
from mcp_trim.config.check import ConfigError, checked
from mcp_trim.config.edits import Edit
from mcp_trim.config.section import is_section
from mcp_trim.config.settings import Settings, UpstreamSettings
from mcp_trim.protocol.jsonrpc import Keys, member

_ASSIGNMENT = re.compile(r"(?P<key>[^=]+?)(?P<sign>[+-]?)=(?P<value>.*)", re.DOTALL)
_ACTIONS: dict[str, Literal["set", "add", "remove"]] = {"": "set", "+": "add", "-": "remove"}
_PHRASES = {"filler", "command"}  # Lists whose items may hold a comma.


def _paths(section: Any) -> Iterable[str]:
    """Each setting's dotted path, down to where the user's own names begin."""
    for key, kind in section.types().items():
        yield key
        if is_section(kind):
            yield from (f"{key}.{path}" for path in _paths(kind))


def _unknown(section: Any, before: Keys, words: Sequence[str]) -> UserError:
    path, known = ".".join(words), list(_paths(section))
    if section is Settings and words[0] in UpstreamSettings.types():
        return UserError(
            f"{words[0]} is a setting of one server. Name it first: `mcp-trim set NAME {path}=...`"
        )
    if section is Settings and UpstreamSettings.types().keys() & words[1:2] and not nearest(words[0], known):
        command = f"mcp-trim set {path.replace('.', ' ', 1)}=..."
        return UserError(printable(f"Put a space after a server's name: `{command}`"))
    if section is UpstreamSettings and words[0] in Settings.types():
        return UserError(f"{words[0]} is a setting of the whole proxy. Leave out the server's name.")
    lacks_group = [each for each in known if each.endswith(f".{path}")]
    close = lacks_group[0] if lacks_group else nearest(path, known)
    if section is Settings and not close and (close := nearest(path, _paths(UpstreamSettings))):
        close = f"NAME {close}"
    group = "".join(f"{key}." for key in before[2 if before[:1] == ("upstreams",) else 0 :])
    fix = f"Did you mean {group}{close}?" if close else f"There are: {', '.join(section.types())}."
    return UserError(printable(f"There is no setting {group}{path}. {fix}"))


def _resolved(kind: Any, before: Keys, words: Sequence[str]) -> tuple[Keys, Any]:
    """The keys that a dotted path stands for, and the type of their value."""
    if not words:
        return before, kind
    if is_section(kind):
        key = words[0].lower().replace("-", "_")
        if key not in kind.types():
            raise _unknown(kind, before, words)
        return _resolved(kind.types()[key], (*before, key), words[1:])
    if get_origin(kind) is not Mapping:
        raise UserError(printable(f"{before[-1]} has no settings under it. Write {before[-1]}=VALUE."))
    # A user's name may hold dots, so it runs up to the next word that is a setting, or a slip of one.
    item_kind = get_args(kind)[1]
    settings = item_kind.types() if is_section(item_kind) else {}
    end = next((index for index in range(1, len(words)) if words[index] in settings), len(words))
    if settings and end == len(words) > 1 and nearest(words[-1], settings):
        end -= 1
    return _resolved(item_kind, (*before, ".".join(words[:end])), words[end:])


def keys_for(upstream: str, path: str) -> tuple[Keys, Any]:
    """Raises UserError, with the nearest real key."""
    if upstream:
        return _resolved(UpstreamSettings, ("upstreams", upstream), path.split("."))
    return _resolved(Settings, (), path.split("."))


def _items(key: str, text: str) -> list[str]:
    with contextlib.suppress(ConfigError):  # A glob may begin with a bracket too.
        items = syntax.parsed(text, key) if text.startswith("[") else None
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    if key == "command":
        words = shlex.shlex(text, posix=True)
        words.whitespace_split, words.commenters = True, ""
        words.escape = "" if sys.platform == "win32" else "\\"
        try:
            return list(words)
        except ValueError:
            raise UserError("command has a quotation mark that is not closed.") from None
    if key not in _PHRASES and re.fullmatch(r"\[[^\[\]]*\]", text):  # YAML can't read `[a, *_b]`.
        return [item.strip("'\"") for item in _items(key, text[1:-1])]
    items = [text] if key in _PHRASES else text.split(",")
    return [item.strip() for item in items if item.strip()]


def _typed(keys: Keys, value: object) -> Any:
    """As the file would be read, so that `Brief` is written as `brief`, and `yes` as `true`."""
    given = Edit(keys, "set", value).applied_to({})
    if keys[0] == "upstreams" and keys[2:3] in (("env",), ("cwd",)):
        # These are valid only beside a command. Whether the file has one is checked later.
        given["upstreams"][keys[1]]["command"] = "any"
    typed = member(checked(given, "command line"), *keys)
    return int(typed) if isinstance(typed, float) and typed.is_integer() else typed


def edit_for(upstream: str, assignment: str) -> Edit:
    """Raises UserError, which never quotes the value."""
    if not (parts := _ASSIGNMENT.fullmatch(assignment)):
        raise UserError(
            "Write each change as KEY=VALUE, with no space around the sign, and a server's name first."
        )
    keys, kind = keys_for(upstream, parts["key"].strip())
    action, text = _ACTIONS[parts["sign"]], parts["value"]
    if not text.strip():
        raise UserError(printable(f"{keys[-1]} has no value. To remove it, use --unset {parts['key']}."))
    if get_origin(kind) is tuple:
        items = _items(keys[-1], text)
        return Edit(keys, action, items if action == "remove" else _typed(keys, items))
    if action != "set":
        raise UserError(printable(f"{keys[-1]} is no list, so {parts['sign']}= can't change it. Use =."))
    is_group = is_section(kind) or get_origin(kind) is Mapping
    if is_section(kind) and ":" not in text and not text.startswith("{"):
        inner = ", ".join(kind.types())
        raise UserError(printable(f"{keys[-1]} is a group. Add a dot and one of its settings: {inner}."))
    return Edit(keys, "set", _typed(keys, syntax.parsed(text, "command line") if is_group else text))


def _assignment_for(edit: Edit, path: str) -> str:
    sign = next(sign for sign, action in _ACTIONS.items() if action == edit.action)
    if not isinstance(edit.value, list):
        return f"{path}={edit.value if isinstance(edit.value, str) else json.dumps(edit.value)}"
    plain = ",".join(edit.value)
    is_plain = edit.keys[-1] != "command" and _items(edit.keys[-1], plain) == edit.value
    return f"{path}{sign}={plain if is_plain else json.dumps(edit.value, ensure_ascii=False)}"


def assignments_for(edits: Sequence[Edit]) -> list[str]:
    """The arguments of the one `mcp-trim set` that makes these edits, none of which may be an `unset`."""
    owners = {edit.keys[:2] if edit.keys[0] == "upstreams" else () for edit in edits}
    owner = owners.pop() if len(owners) == 1 else ()
    return [*owner[1:], *(_assignment_for(edit, ".".join(edit.keys[len(owner) :])) for edit in edits)]
