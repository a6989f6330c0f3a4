"""What a client does when its model calls one of a server's tools: run it, ask first, or refuse.

These rules go by a tool's name, so `on_demand` would get round them. Clients change faster than we do, and so
reading them fails closed: a tool that a client's settings mention anywhere else counts as restricted too.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mcp_trim.clients.entry import CONNECTION_KEYS, Entry
from mcp_trim.protocol.jsonrpc import Keys, member
from mcp_trim.protocol.tools import is_marked_read_only

ALLOW, ASK, DENY = "allow", "ask", "deny"
DEPENDS = "depends"  # On the call's arguments or the tool's annotations, both of which `call_tool` hides.


class Location(NamedTuple):
    path: Path
    keys: Keys = ()  # A list's item has its number.

    def __str__(self) -> str:
        return f"`{'.'.join(self.keys)}` in {self.path}" if self.keys else str(self.path)


class ToolRule(NamedTuple):
    pattern: str  # `*` is any text, and `?` any character.
    decision: str
    place: Location | None = None  # Of the text that names the tool.
    bare: bool = False  # Whether the pattern is of the server's name for a tool, and not the client's.


def plain_name(name: str) -> str:
    """As most clients spell a name for a model."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def _parsed(path: Path) -> Any:
    import tomllib  # `wrap` imports this module, and reads no client's settings.

    from mcp_trim.base import jsonc

    text = path.read_text("utf-8-sig")
    if path.suffix == ".toml":
        return tomllib.loads(text)
    if path.suffix == ".md":  # An agent's definition. Clients forgive broken YAML there, so take its words.
        head = re.match(r"\s*---(.*?)^---", text, re.DOTALL | re.MULTILINE)
        sections = re.split(r"\n(?=\w)", head[1]) if head else []
        return {words[0]: words[1:] for each in sections if (words := re.findall(r"[\w*?.-]+", each))}
    return jsonc.loads(text)


class SettingsReader:
    """Reads a client's settings files, and remembers them for the search for mentions."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self.documents: dict[Path, Any] = {entry.path: entry.document}
        self.unreadable: list[Path] = []
        self.of_other_servers: set[Location] = set()  # Names that a rule ties to another server.

    def read(self, path: Path, *keys: str) -> Any:
        """The value at these keys, or None."""
        if path not in self.documents:
            try:
                self.documents[path] = _parsed(path)
            except (FileNotFoundError, NotADirectoryError):
                return None
            except (OSError, ValueError, RecursionError):
                self.documents[path] = None
                self.unreadable.append(path)
        return member(self.documents[path], *keys)

    def read_variable(self, name: str, key: str = "") -> None:
        """Settings that this shell gives the client as JSON, all of them or those under one key."""
        if text := os.environ.get(name):
            try:
                self.documents[Path(f"${name}")] = {key: json.loads(text)} if key else json.loads(text)
            except (ValueError, RecursionError):
                self.unreadable.append(Path(f"${name}"))

    def scan(self, folders: Iterable[Path], *patterns: str) -> None:
        """Takes in files that we draw no rules from."""
        for folder in folders:
            for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
                self.read(path)

    def project_folders(self) -> list[Path]:
        """Clients look for a project's settings from the open folder upwards."""
        starts = self._entry.workspace, self._entry.path.parent
        return list(dict.fromkeys(folder for start in starts for folder in (start, *start.parents)))

    def merged_files(self) -> list[Path]:
        """The client's files of servers, with the one that wins last."""
        entry = self._entry
        paths = [*entry.client.user_files(), *(entry.workspace / name for name in entry.client.project_files)]
        paths = [entry.path if path.resolve() == entry.path.resolve() else path for path in paths]
        return list(dict.fromkeys([*paths, entry.path]))

    def listed(self, decision: str, path: Path, *keys: str, bare: bool = False) -> Iterator[ToolRule]:
        """A rule for each name in a list. What stands in brackets narrows a rule to some arguments."""
        given = self.read(path, *keys)
        items = enumerate(given) if isinstance(given, list) else [(None, given)]
        for number, name in items:
            if isinstance(name, str):
                place = Location(path, keys if number is None else (*keys, str(number)))
                yield ToolRule(name.partition("(")[0], decision, place, bare)

    def in_entry(self, decision: str, key: str) -> Iterator[ToolRule]:
        return self.listed(decision, self._entry.path, *self._entry.keys, key, bare=True)


def _texts(document: object) -> Iterator[tuple[Keys, str]]:
    """Every key and every string."""
    waiting: list[tuple[Keys, object]] = [((), document)]
    while waiting:
        keys, value = waiting.pop()
        if isinstance(value, str):
            yield keys, value
        elif isinstance(value, dict):
            yield from (((*keys, key), key) for key in value)
            waiting += [((*keys, key), item) for key, item in value.items()]
        elif isinstance(value, list):
            waiting += [((*keys, str(number)), item) for number, item in enumerate(value)]


def _possible_names(text: str) -> set[str]:
    """Those in a text such as `a|b`, `a, b`, `name(arguments)`, `name:arguments` or the regex `a.*`."""
    names = re.sub(r"(?<=[a-zA-Z0-9*])\(.*", "", text, count=1).replace(".*", "*")
    parts = [part.strip(" ^$()") for part in re.split(r"[|,]", names)]
    return {text, *parts, *(part.partition(":")[0] for part in parts)}


def _finder(pattern: str) -> Callable[[str], bool]:
    """Searches a name for a hook's regex, in linear time, since a project's file is other people's text."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        regex = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(regex).isinstance_python
    except SchemaError:  # A glob, or a look-ahead, which may match any name.
        return lambda _name: "(?" in pattern


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


class _Mentions:
    """The texts in a client's settings that may name one of a server's tools."""

    def __init__(self, entry: Entry, documents: dict[Path, Any]) -> None:
        # Each with whether a bare name counts there.
        self._names: defaultdict[str, list[tuple[Location, bool]]] = defaultdict(list)
        self._globs: list[tuple[str, Location, bool]] = []
        self._hooks: list[tuple[Callable[[str], bool], Location]] = []
        server = _letters(entry.name)
        for path, document in {path.resolve(): each for path, each in documents.items()}.items():
            for keys, text in _texts(document):
                is_in_scope = self._is_in_scope(entry, keys)
                if is_in_scope and keys[-1] == "matcher" != text and text:
                    self._hooks.append((_finder(text), Location(path, keys)))
                for name in _possible_names(text):
                    if not re.search(r"[*?[]", name):
                        self._names[name].append((Location(path, keys), is_in_scope))
                    elif is_in_scope or server in _letters(name):
                        self._globs.append((name, Location(path, keys), is_in_scope))

    @staticmethod
    def _is_in_scope(entry: Entry, keys: Keys) -> bool:
        """Inside an entry for this server, or under a known key for rules that is not in another's entry."""
        for group in sorted(entry.client.groups, key=len, reverse=True):
            if len(keys) > len(group) and all(map(fnmatchcase, keys, group)):
                name, *inside = keys[len(group) :]
                return name == entry.name and bool(inside) and inside[0] not in CONNECTION_KEYS
        return entry.client.holds_rules(keys)

    def of(self, tool: str, full_names: set[str]) -> Iterator[Location]:
        for name in sorted({tool, *full_names}):
            is_full = name in full_names and name != tool
            yield from (place for place, is_in_scope in self._names.get(name, ()) if is_in_scope or is_full)
            yield from (place for finds, place in self._hooks if is_full and finds(name))
            for pattern, place, is_in_scope in self._globs:
                if (is_in_scope or is_full) and fnmatchcase(name, pattern):
                    yield place


class ToolRules:
    """A client's rules for the tools of one entry."""

    def __init__(self, entry: Entry) -> None:
        self._entry, self._settings = entry, SettingsReader(entry)
        self.rules = tuple(entry.client.rules(entry, self._settings))
        self.has_only_list = isinstance(entry.fields.get(entry.client.only_key), list)
        self._only = {
            rule.pattern: rule.place for rule in self._settings.in_entry(ALLOW, entry.client.only_key)
        }

    @cached_property
    def _mentions(self) -> _Mentions:
        for path in self._settings.merged_files():
            self._settings.read(path)
        return _Mentions(self._entry, self._settings.documents)

    def _matching(self, tool: str) -> list[ToolRule]:
        name = self._entry.client.tool_name(self._entry.name, tool)
        return [r for r in self.rules if fnmatchcase(tool if r.bare else name, r.pattern.replace("[", "[[]"))]

    def decision(self, tool: str) -> str:
        if self.has_only_list and tool not in self._only:
            return DENY
        return next((rule.decision for rule in self._matching(tool)), ASK)

    def approves(self, tool: str) -> bool:
        return self.decision(tool) == ALLOW

    def approves_by_name(self, tool: str) -> bool:
        """Whether a rule picks this tool out, and doesn't just approve the whole server."""
        return self.approves(tool) and self._matching(tool)[0] not in self._matching("any-other-tool")

    def bans(self, tool: str) -> bool:
        return self.decision(tool) == DENY

    def is_bypassed(self, definition: dict[str, Any], call_tool: str | None, read_tool: str | None) -> bool:
        """Whether a ban or a prompt is lost when the tool runs through our tools, which have these names."""
        tool, rules = definition["name"], self._matching(definition["name"])
        ours = [call_tool, read_tool if is_marked_read_only(definition) else None]
        for name in (name for name in ours if name and not self.bans(name)):
            shared = self._matching(name)
            # Whichever rule wins here, since versions of a client differ in the order that they apply them.
            if any(r.decision == DEPENDS or (r.decision != ALLOW and r not in shared) for r in rules):
                return True
            if self.bans(tool) or (self.approves(name) and not self.approves(tool)):
                return True
        return False

    def doubt(self, tool: str) -> str:
        """Why the tool may be under a rule that we don't understand, with the file and key. Or nothing."""
        entry, mentions = self._entry, self._mentions
        if self._settings.unreadable:
            return f"{self._settings.unreadable[0]} can't be read, and may hold rules"
        name = entry.client.tool_name(entry.name, tool)
        known = [self._only.get(tool), *(rule.place for rule in self._matching(tool))]
        understood = {Location(place.path.resolve(), place.keys) for place in known if place}
        unescaped = (
            entry.client.tool_name("SERVER", "TOOL").replace("TOOL", tool).replace("SERVER", entry.name, 1)
        )
        places = (
            place
            for place in mentions.of(tool, {name, unescaped})
            if place not in understood and place not in self._settings.of_other_servers
        )
        return next((f"{place} may be a rule for {tool}, and mcp-trim can't tell" for place in places), "")

    def rule_to_add(self, tools: Sequence[str]) -> str:
        """How the user can have these tools run unasked. Nothing if they do already."""
        missing = [tool for tool in tools if not self.approves(tool)]
        return self._entry.client.how_to_approve(self._entry, missing) if missing else ""
