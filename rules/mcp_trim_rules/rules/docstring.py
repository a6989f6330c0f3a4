"""A docstring's parameter section belongs on the parameters, where a client's panel shows it."""

from collections.abc import Iterable

from mcp_trim_json import size

from ..draft import Draft, Rule
from ..evidence.sources import covers, is_filler
from ..schema.walk import Node, without_null
from ..text.concepts import is_much
from ..text.docstrings import Entry, ParameterSection, parameter_sections
from ..text.sections import without_lines
from ..text.words import lowered, mentions
from .schema_echo import without_echoes

_HINTS = "arg param input 参数 參數 引数 パラメータ 매개변수 파라미터".split()
_TYPES = {
    "string": {"str", "string"},
    "integer": {"int", "integer", "number"},
    "number": {"float", "number"},
    "boolean": {"bool", "boolean"},
    "array": {"list", "array", "sequence"},
    "object": {"dict", "object", "mapping", "any"},
}


def _edit(draft: Draft) -> None:
    if "\n" not in draft.description or not mentions(draft.description, _HINTS):
        return
    if mentions(draft.description, ["the above", "as above"]):
        return
    root = draft.schemas[0][0]
    lines = draft.description.split("\n")
    sections = parameter_sections(lines, root.schema.get("properties", {}))
    if not sections:
        return
    nodes = {n.key: n for n in draft.nodes if n.parent is root and n.keyword == "properties"}
    entries = [entry for section in sections for entry in section.entries]
    said: list[Entry] = []
    moves: dict[Entry, tuple[Node, str]] = {}
    for entry in entries:
        if node := nodes.get(entry.name):
            text = _text(entry, node)
            if _is_said(text, node, draft):
                said.append(entry)
            elif _has_room(node, text):
                moves[entry] = node, text
    draft.unsettled = True  # What stays may be able to go once other rules have run.
    rest = _without(lines, sections, [*said, *moves])
    if not (said or moves) or _loses_much(rest, moves.values(), draft):
        return
    # A key costs more than a name and a colon, and no tool may grow.
    cost = (
        sum(size({"description": text}) for _, text in moves.values()) + size(rest) - size(draft.description)
    )
    if not rest or cost > sum(change.saved for change in draft.changes):
        moves, rest = {}, _without(lines, sections, said)
    if rest and (said or moves):
        draft.describe(draft.top, rest)
        for node, text in moves.values():
            draft.describe(node, text)


def _loses_much(rest: str, moves: Iterable[tuple[Node, str]], draft: Draft) -> bool:
    texts = [draft.name, rest, *(_lasting(text, node, draft) for node, text in moves)]
    for node in draft.schemas[0]:
        texts += [node.name, _lasting(str(node.schema.get("description", "")), node, draft)]
        texts += [str(node.schema[key]) for key in ("type", "default", "enum") if key in node.schema]
    return is_much(draft.description, lowered(" ".join(texts)))


def _lasting(text: str, node: Node, draft: Draft) -> str:
    """What the rules that follow will leave of this description."""
    if "schema-echo" not in draft.options.skip:
        text = without_echoes(text, node, draft)
    return "" if "filler" not in draft.options.skip and is_filler(text, node, draft) else text


def _text(entry: Entry, node: Node) -> str:
    """The entry's text, after its type unless the schema states that too."""
    schema = without_null(node.schema)
    stated = {"required"} if node.required else {"optional", "none"}
    for part in (schema, schema.get("items")):
        if isinstance(part, dict):
            stated |= _TYPES.get(str(part.get("type")), set())
    written = entry.type.lower().replace("dict[str, any]", "dict")
    if stated >= lowered(written) and written.count("list") < 2:
        return entry.text
    return f"({entry.type}) {entry.text}".rstrip()


def _is_said(text: str, node: Node, draft: Draft) -> bool:
    present = str(node.schema.get("description", ""))
    return covers(present, text) or covers(present, _lasting(text, node, draft))


def _has_room(node: Node, text: str) -> bool:
    # Some model APIs refuse a `$ref` with anything beside it.
    present = node.schema.get("description", "")
    return "$ref" not in node.schema and isinstance(present, str) and covers(text, present)


def _without(lines: list[str], sections: list[ParameterSection], entries: list[Entry]) -> str:
    going = set(entries)
    gone = {number for entry in going for number in entry.lines}
    for section in sections:
        if section.is_complete and going.issuperset(section.entries):
            gone.update(section.heading)
    return without_lines(lines, gone)


RULE = Rule("docstring", "safe", "Moves a docstring's parameter section onto the parameters.", _edit)
