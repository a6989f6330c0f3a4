"""The parts of a fix: what a description should add, and how Python spells the change."""

import keyword
import re
from collections.abc import Sequence

from ..schema.outline import ELEMENTS, Outline
from ..schema.walk import Node
from .audited_tool import has, types

_PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict"}
_TO_ADD = {
    "integer": "its meaning, unit and range",
    "number": "its meaning, unit and range",
    "boolean": "what true and false each do",
    "array": "what each item is, and its format",
    "object": "what it is for, and what it holds",
}


def what_to_add(outline: Outline, node: Node) -> str:
    """Never wording: only the author knows the facts."""
    facets = outline.facets(node)
    if has(facets, "enum"):
        return "what each choice does"
    return _TO_ADD.get(next(iter(types(facets)), ""), "its meaning and format")


def python_type(outline: Outline, node: Node, element: str = "") -> str:
    """`element` replaces the type of the value, or of an array's items."""
    facets = outline.facets(node)
    scalars = [_PYTHON_TYPES[kind] for kind in types(outline.facets(node, ELEMENTS)) if kind in _PYTHON_TYPES]
    choices = next((facet.schema["enum"] for facet in facets if "enum" in facet.schema), None)
    written = element or " | ".join(scalars) or "TYPE"
    if isinstance(choices, list):
        written = literal(choices)
    elif "array" in types(facets):
        written = f"list[{written}]"
    nullable = any("null" in str(facet.schema.get("type")) for facet in facets)
    return f"{written} | None" if nullable else written


def literal(choices: Sequence[object]) -> str:
    shown = [
        f'"{choice}"' if str(choice).isidentifier() and isinstance(choice, str) else repr(choice)
        for choice in choices[:8]
    ]
    return f"Literal[{', '.join(shown)}{', ...' if len(choices) > 8 else ''}]"


def in_python(node: Node, annotation: str, *field: str) -> str:
    """A line for the function's signature or the model's body. `field` holds arguments for `Field`."""
    name = node.name
    if not name.isidentifier() or keyword.iskeyword(name):
        field = (f"alias={name!r}", *field)
        name = re.sub(r"^[^A-Za-z]+", "", re.sub(r"\W", "_", name)) or "value"
        name += "_" if keyword.iskeyword(name) else ""
    if field:
        annotation = f"Annotated[{annotation}, Field({', '.join(field)})]"
    return f"In Python: {name}: {annotation}"
