"""A docstring's parameter section belongs on the parameters, where a client's panel shows it."""

import re

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..evidence.filler import filler_evidence
from ..schema.walk import Node, without_null
from ..text.docstrings import ParameterSection, SectionEntry, parameter_sections
from ..text.normal_form import states_fact
from ..text.sections import without_lines
from ..text.word_lists import english
from ..text.wording import covers, wording
from ..text.words import lowered, mentions
from .schema_echo import without_echoes

_HINTS = "arg param input 参数 參數 引数 パラメータ 매개변수 파라미터".split()
# The Python SDK gives a function its `ctx`, so no caller can.
_CONTEXT = re.compile(
    r"(?i)(?:(?:the|an?|fastmcp|mcp|server|request|tool|execution|session) ?){0,3}"
    r"(?:[ck]ontexto?|上下文(?:对象)?|コンテキスト|컨텍스트)"
    r"(?: object)?(?: (?:used )?for [a-z ,]{1,40})?[.。]?"
)


def _edit(draft: Draft) -> None:
    if "\n" not in draft.description or not mentions(draft.description, _HINTS):
        return
    if mentions(draft.description, ["the above", "as above"]):
        return
    root = draft.input_nodes[0]
    lines = draft.description.split("\n")
    sections = parameter_sections(lines, root.schema.get("properties", {}))
    if not sections:
        return
    nodes = {n.key: n for n in draft.nodes if n.parent is root and n.keyword == "properties"}
    entries = [entry for section in sections for entry in section.entries]
    said: dict[SectionEntry, str] = {}
    moves: dict[SectionEntry, tuple[Node, str]] = {}
    for entry in entries:
        node = nodes.get(entry.name)
        if _is_context(entry):
            said[entry] = "the SDK's context object, which no caller passes"
        elif node and (source := _source(text := _text(entry, node), node, draft)):
            said[entry] = source
        elif node and _has_room(node, text):
            moves[entry] = node, text
    draft.run_again = True  # What stays may be able to go once other rules have run.
    rest = _without(lines, sections, [*said, *moves])
    # A key costs more than a name and a colon, and no tool may grow.
    cost = (
        sum(size({"description": text}) for _, text in moves.values()) + size(rest) - size(draft.description)
    )
    if not rest or cost > sum(change.saved for change in draft.changes):
        moves, rest = {}, _without(lines, sections, list(said))
    if rest and (said or moves):
        sources = said | dict.fromkeys(moves, "moved to the parameter")
        evidence = tuple(
            (" ".join(lines[n].strip() for n in e.lines), sources[e]) for e in entries if e in sources
        )
        draft.describe(draft.top, rest, evidence)
        for node, text in moves.values():
            draft.describe(node, text)


def _is_context(entry: SectionEntry) -> bool:
    is_named = entry.name == "ctx" or (entry.name == "context" and "mcp" in entry.text.lower())
    return is_named and _CONTEXT.fullmatch(entry.text) is not None and not states_fact(entry.text)


def _text(entry: SectionEntry, node: Node) -> str:
    """The entry's text, after its type unless the schema states that too."""
    schema = without_null(node.schema)
    stated = {True: {"required"}, False: {"optional", "none"}, None: set()}[node.presence]
    for part in (schema, schema.get("items")):
        if isinstance(part, dict):
            stated |= english.TYPES.get(str(part.get("type")), set())
    written = entry.type.lower().replace("dict[str, any]", "dict")
    if stated >= lowered(written) and written.count("list") < 2:
        return entry.text
    return f"({entry.type}) {entry.text}".rstrip()


def _source(text: str, node: Node, draft: Draft) -> str:
    """What else in the tool says what an entry does. Empty if nothing does."""
    present = node.description
    if covers(present, text):
        return "the parameter's description"
    if "schema-echo" not in draft.options.skip:
        text, _ = without_echoes(text, node)
    if text and (covers(present, text) or _ends_with(present, text)):
        return "the parameter's description and schema"
    if not text or ("filler" not in draft.options.skip and filler_evidence(text, node, draft)):
        return "the names and the schema"
    return ""


def _ends_with(present: str, text: str) -> bool:
    """Whether the entry is what follows a description's label: "Travel mode: car or bus"."""
    label, colon, rest = present.partition(": ")
    return bool(colon) and wording(rest) == wording(text) and not states_fact(label)


def _has_room(node: Node, text: str) -> bool:
    # Some model APIs refuse a `$ref` with anything beside it.
    present = node.schema.get("description", "")
    return "$ref" not in node.schema and isinstance(present, str) and covers(text, present)


def _without(lines: list[str], sections: list[ParameterSection], entries: list[SectionEntry]) -> str:
    going = set(entries)
    gone = {number for entry in going for number in entry.lines}
    for section in sections:
        if section.is_complete and going.issuperset(section.entries):
            gone.update(section.heading)
    return without_lines(lines, gone)


RULE = Rule("docstring", "safe", "Moves a docstring's parameter section onto the parameters.", _edit)
