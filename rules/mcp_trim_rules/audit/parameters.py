"""Parameters that tell the model too little: filler, no description, or no type."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ..model import ABSENT, Change
from ..schema.outline import Parameter
from ..schema.walk import escape
from .advice import in_python, python_type, what_to_add
from .findings import Finding, finding, quoted
from .subject import Subject, description, has

_TYPING = ("type", "enum", "const", "properties", "items")
_ANYTHING = re.compile(r"\bany (?:json|type|value)", re.IGNORECASE)  # No type would be true.


def _describe(tool: Subject, parameter: Parameter, action: str) -> str:
    python = in_python(parameter.node, python_type(tool.outline, parameter.node), 'description="..."')
    return f"{action} {python}"


def emptied(tool: Subject, changes: Iterable[Change], rule: str) -> Iterator[Finding]:
    """The descriptions that this rule removed from the tool. Other rules may have shortened them first."""
    saved: Counter[str] = Counter()
    paths = set()
    for change in changes:
        saved[change.path] += change.saved
        if change.rule == rule and change.after is ABSENT:
            paths.add(change.path)
    if not paths:
        return
    parameters = {parameter.node: parameter for parameter in tool.outline.parameters}
    for node in tool.outline.nodes:
        if (path := f"{node.path}/description") not in paths or not description(node.schema):
            continue
        message = f"{quoted(description(node.schema))} says nothing that the names and the schema don't."
        found = finding("filler", tool.name, path, message, "Delete it.")._replace(bytes=saved[path])
        if parameter := parameters.get(node):
            action = f"Replace it with {what_to_add(tool.outline, node)}."
            found = found._replace(parameter=parameter.name, fix=_describe(tool, parameter, action))
        yield found


def gaps(tool: Subject) -> Iterator[Finding]:
    for node in tool.outline.nodes:  # `true` is a schema too, but the walk has no node for it.
        properties = node.schema.get("properties")
        for key in [k for k, v in properties.items() if v is True] if isinstance(properties, dict) else ():
            path, message = f"{node.path}/properties/{escape(key)}", f"{quoted(key)} has `true` for a schema."
            yield finding(
                "no-type", tool.name, path, message, "Write an object with a type and a description."
            )
    for parameter in tool.parameters:
        name, node = quoted(parameter.name), parameter.node
        facets = tool.outline.facets(node)
        choices = node.schema.get("enum")
        is_fixed = "const" in node.schema or (isinstance(choices, list) and len(choices) == 1)
        if not tool.own_text(parameter) and not is_fixed:
            if parameter.name in tool.documented:
                message = f'{name} is described only in the tool\'s text, so clients show "No description".'
                action = "Move that line to the parameter's `description`."
            else:
                message = f"{name} has no description."
                action = f"Add a description that gives {what_to_add(tool.outline, node)}."
            yield tool.at(parameter, "no-description", message, _describe(tool, parameter, action))
        leads_elsewhere = any("$ref" in facet.schema and not tool.outline.target(facet) for facet in facets)
        typed = [facet for facet in facets if facet.schema.get("type") != "null"] or facets
        if (
            not has(typed, *_TYPING)
            and not leads_elsewhere
            and not _ANYTHING.search(tool.own_text(parameter))
        ):
            fix = f"Add a `type`, or `anyOf` with each type that it takes. {in_python(node, 'TYPE')}"
            yield tool.at(parameter, "no-type", f"{name} has no type, so the model must guess one.", fix)
