"""Parameters that tell the model too little: filler, no description, or no type."""

import re
from collections.abc import Iterator, Mapping

from ..schema.outline import ELEMENTS
from ..schema.walk import Node, escape
from .advice import in_python, python_type, what_to_add
from .audited_tool import AuditedTool, description, has
from .findings import Finding, finding, quoted

_TYPING = ("type", "enum", "const", "properties", "items")
_ANYTHING = re.compile(r"\bany (?:json|type|value)", re.IGNORECASE)  # No type would be true.


def _describe(tool: AuditedTool, node: Node, action: str) -> str:
    python = in_python(node, python_type(tool, node), 'description="..."')
    return f"{action} {python}"


def empty_descriptions(
    tool: AuditedTool, check: str, sizes: Mapping[str, int], message: str = ""
) -> Iterator[Finding]:
    """`sizes` has the bytes of each description that says nothing, by its path."""
    for node in tool.nodes if sizes else ():
        if (path := f"{node.path}/description") in sizes and (text := description(node.schema)):
            said = message or f"{quoted(text)} says nothing that the names and the schema don't."
            fix = "Delete it."
            if node in tool.names:
                fix = _describe(tool, node, f"Replace it with {what_to_add(tool, node)}.")
            yield finding(check, tool.name, path, said, fix, tool.names.get(node, ""), sizes[path])


def missing_facts(tool: AuditedTool) -> Iterator[Finding]:
    for node in tool.nodes:  # `true` is a schema too, but the walk has no node for it.
        properties = node.schema.get("properties")
        for key in [k for k, v in properties.items() if v is True] if isinstance(properties, dict) else ():
            path, message = f"{node.path}/properties/{escape(key)}", f"{quoted(key)} has `true` for a schema."
            fix = "Write an object with a type and a description."
            yield finding("no-type", tool.name, path, message, fix)
    for node, name in tool.parameters.items():
        # The text may stand on what the parameter consists of.
        text = next(filter(None, (description(part.schema) for part in tool.facets(node, ELEMENTS))), "")
        choices = node.schema.get("enum")
        is_fixed = "const" in node.schema or (isinstance(choices, list) and len(choices) == 1)
        if not text and not is_fixed:
            if name in tool.documented:
                problem = 'is described only in the tool\'s text, so clients show "No description"'
                action = "Move that line to the parameter's `description`."
            else:
                problem = "has no description"
                action = f"Add a description that gives {what_to_add(tool, node)}."
            fix = _describe(tool, node, action)
            yield tool.finding("no-description", node, f"{quoted(name)} {problem}.", fix)
        if not _is_typed(tool, node) and not _ANYTHING.search(text):
            message = f"{quoted(name)} has no type, so the model must guess one."
            fix = f"Add a `type`, or `anyOf` with each type that it takes. {in_python(node, 'TYPE')}"
            yield tool.finding("no-type", node, message, fix)


def _is_typed(tool: AuditedTool, node: Node) -> bool:
    """A `$ref` that we can't follow may lead to a type."""
    facets = tool.facets(node)
    not_null = [facet for facet in facets if facet.schema.get("type") != "null"] or facets
    return has(not_null, *_TYPING) or any("$ref" in f.schema and not tool.target(f) for f in facets)
