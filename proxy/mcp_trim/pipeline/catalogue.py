"""One upstream's whole list of tools, as the steps read it. Its methods are slow enough for a thread."""

import difflib
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import mcp_trim_rules as rules
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.choices import is_hidden
from mcp_trim.listing.describe import described
from mcp_trim.listing.own_names import CALL, FIND, own_name
from mcp_trim.listing.own_tools import fitting, overview
from mcp_trim.protocol import jsonrpc

if TYPE_CHECKING:
    from mcp_trim.search.index import Index

BEST_MATCHES = 5
RUNNERS_UP = 25
DEFINITION_BYTES = 7_000  # For the best matches together. The first comes whole at any size.
_NAMED_BYTES = 64_000  # The same, for tools that were asked for by name.
_SUMMARY_CHARACTERS = 70
_NAMES_CHARACTERS = 4_000


class Catalogue:
    def __init__(self, array: bytes, settings: UpstreamSettings) -> None:
        """Raises ValueError if the array can't be read."""
        self.size = len(array)
        self.names: set[str] = set()  # Hidden ones too.
        self.tools: dict[str, bytes] = {}  # The others, as sent. Parsed, they would take many times the room.
        # One at a time, since parsing a long list in one go would hold the GIL.
        for tool in jsonrpc.items(array):
            name = jsonrpc.member(jsonrpc.loads(tool), "name")
            if isinstance(name, str) and name not in self.names:
                self.names.add(name)
                if not is_hidden(name, settings.tools):
                    self.tools[name] = tool
        self.find_name, self.call_name = own_name(FIND, self.names), own_name(CALL, self.names)
        self._settings = settings
        self._index: Index | None = None
        self._searching = threading.Lock()

    def find(self, query: str) -> str:
        """The text of a `find_tools` result."""
        from mcp_trim.search.index import Index, summary

        with self._searching:
            self._index = self._index or Index(map(self._written, self.tools))
            named, ranked, related = self._index.search(query, BEST_MATCHES + RUNNERS_UP)
        found = self._definitions(named or ranked[:BEST_MATCHES], _NAMED_BYTES if named else DEFINITION_BYTES)
        if not found:
            return jsonrpc.dumps(self._nothing_found()).decode()
        reply: dict[str, Any] = {"tools": found}
        advice = f"Run one with {self.call_name}."
        if others := [*named, *ranked, *related][len(found) :]:
            reply["others"] = {name: _shortened(summary(self._written(name))) for name in others}
            advice += f" For the definition of one of the others, give {self.find_name} its name."
        return jsonrpc.dumps({**reply, "next": advice}).decode()

    def similar_names(self, name: str) -> list[str]:
        by_lower_case = {known.lower(): known for known in self.tools}
        close = difflib.get_close_matches(name[:200].lower(), by_lower_case, 3, 0.75)
        return [by_lower_case[known] for known in close]

    def _written(self, name: str) -> dict[str, Any]:
        """With the descriptions from `describe:`."""
        tool: dict[str, Any] = described([jsonrpc.loads(self.tools[name])], self._settings.describe)[0][0]
        return tool

    def _definitions(self, names: list[str], room: int) -> list[dict[str, Any]]:
        """At level `safe`, since `compact` counts on the rest of the list being in view."""
        apply = rules.annotate if self._settings.mode == "annotate" else rules.trim
        options = replace(self._settings.options, level="safe")
        definitions: list[dict[str, Any]] = []
        for name in names:
            tool = described(apply([self._written(name)], options).tools, self._settings.describe)[0][0]
            tool.pop("icons", None)  # Often whole images, and of no use to a model.
            room -= len(jsonrpc.dumps(tool))
            if definitions and room < 0:
                break
            definitions.append(tool)
        return definitions

    def _nothing_found(self) -> dict[str, Any]:
        names = list(self.tools)
        advice = "Nothing matched. Search again with other words, in the language of the tools' names."
        if fitting(names, _NAMES_CHARACTERS) == names:
            return {"tools": [], "others": dict.fromkeys(names, ""), "next": f"{advice} Or give a name."}
        return {"tools": [], "next": f"{advice}\n{overview(names)}"}


def _shortened(text: str) -> str:
    return text if len(text) <= _SUMMARY_CHARACTERS else text[:_SUMMARY_CHARACTERS].rsplit(" ", 1)[0] + "…"
