"""Writes the replies of `find_tools`. Each fits a client's cap, and holds only whole definitions."""

from collections.abc import Container, Iterable
from dataclasses import replace
from typing import Any

from mcp_trim.base import limits
from mcp_trim.config.settings import Mode, UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.definition_text import definition_text
from mcp_trim.listing.details import part, reply_size, split_part
from mcp_trim.listing.own_names import CALL, FIND, READ, own_name
from mcp_trim.listing.own_tools import overview
from mcp_trim.listing.result import Definition
from mcp_trim.listing.summary import summaries
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.tools import is_marked_read_only
from mcp_trim.search.index import Index

BEST_MATCHES = 5
RUNNERS_UP = 25
_ADVICE_BYTES = 400
_SUMMARY_CHARACTERS = 70
_NAMES_BYTES = 5_000
_FOR_THE_MODEL = ("name", "title", "description", "inputSchema", "annotations")


def _size(value: object) -> int:
    """With the comma or colon after it."""
    return reply_size(jsonrpc.dumps(value).decode()) + 1


def _shortened(text: str) -> str:
    return text if len(text) <= _SUMMARY_CHARACTERS else text[:_SUMMARY_CHARACTERS].rsplit(" ", 1)[0] + "…"


def at_safe(sent: Iterable[bytes], settings: UpstreamSettings) -> list[dict[str, Any]]:
    """What the model gets of these tools. Not at `compact`, which counts on the whole list being in view."""
    mode: Mode = "annotate" if settings.mode == "annotate" else "strip"
    listing = make_listing(
        jsonrpc.array_of(sent), replace(settings, level="safe", mode=mode, on_demand=False)
    )
    return [
        {key: tool[key] for key in _FOR_THE_MODEL if key in tool} for tool in jsonrpc.loads(listing.served)
    ]


class Finder:
    """For one thread at a time."""

    def __init__(self, sent: Iterable[bytes], taken: Container[str], settings: UpstreamSettings) -> None:
        """`sent` holds the tools that may be found, each with a name of its own."""
        tools = at_safe(sent, settings)
        self._tools = {tool["name"]: jsonrpc.dumps(tool) for tool in tools}
        self._summaries = dict(zip(self._tools, summaries(tools), strict=True))
        self._any_reads = any(map(is_marked_read_only, tools))
        self._index = Index(tools, self._summaries)
        self._find, self._call, self._read = (own_name(role, taken) for role in (FIND, CALL, READ))

    def find(self, query: str) -> str:
        name, token = split_part(query)
        if token and name in self._tools:
            return self._in_parts(name, token)
        named, ranked, related = self._index.search(query, BEST_MATCHES + RUNNERS_UP)
        matches = [*named, *ranked, *related]
        if not (named or ranked):
            return jsonrpc.dumps(self._nothing_found()).decode()

        # What fits, in this order: the best match, the others' names, more definitions, and summaries.
        room = limits.REPLY_BYTES - _ADVICE_BYTES
        best = named or ranked[:BEST_MATCHES]
        found, room = self._definitions(best[:1], room)
        if named and not found:
            return self._in_parts(named[0], "")
        others = {}
        for name in matches[len(found) :]:
            if (size := _size(name) + _size("")) <= room:
                others[name], room = "", room - size
        more, room = self._definitions(best[1:], room)
        found |= more
        others = {name: "" for name in others if name not in found}
        for name in others:
            if (size := _size(summary := _shortened(self._summaries[name]))) <= room:
                others[name], room = summary, room - size

        advice = f"Run one with {self._read} if it has readOnlyHint, or else with {self._call}."
        advice = advice if self._any_reads else f"Run one with {self._call}."
        if others:
            advice += f" For the definition of one of the others, give {self._find} its name."
        reply = {"tools": list(found.values()), **({"others": others} if others else {}), "next": advice}
        return jsonrpc.dumps(reply).decode()

    def _definitions(self, names: list[str], room: int) -> tuple[dict[str, Any], int]:
        """Those that fit, and the room that is left."""
        found = {}
        for name in names:
            if (size := reply_size(self._tools[name].decode()) + 1) <= room:
                found[name], room = jsonrpc.loads(self._tools[name]), room - size
        return found, room

    def _in_parts(self, name: str, token: str) -> str:
        """As text, which is shorter than JSON and can be cut between lines."""
        tool = jsonrpc.loads(self._tools[name])
        runner = self._read if is_marked_read_only(tool) else self._call
        return part(name, Definition(f"{definition_text(tool)}\nRun it with {runner}."), self._find, token)

    def _nothing_found(self) -> dict[str, Any]:
        names = dict.fromkeys(self._tools, "")
        advice = "Nothing matched. Search again with other words, in the language of the tools' names."
        if _size(names) <= _NAMES_BYTES:
            return {"tools": [], "others": names, "next": f"{advice} Or give a name."}
        return {"tools": [], "next": f"{advice}\n{overview(list(names))}"}
