"""A union of constants is a long way to write an enum."""

from typing import Any

from ..draft import Draft, Rule
from ..schema.walk import UNIONS


def _edit(draft: Draft) -> None:
    for node in draft.nodes:
        for keyword in UNIONS:
            if keyword in node.schema and node.parent and (enum := _as_enum(node.schema[keyword])):
                same_type = node.schema.get("type", enum["type"]) == enum["type"]
                if same_type and "enum" not in node.schema and "$ref" not in node.schema:
                    draft.merge(node, keyword, enum, node.path)


def _as_enum(branches: Any) -> dict[str, Any] | None:
    """The enum for these branches, if they are distinct bare strings. Gemini refuses an enum of numbers."""
    if not (isinstance(branches, list) and branches):
        return None
    values = [branch.get("const") if isinstance(branch, dict) else None for branch in branches]
    if not all(isinstance(value, str) for value in values) or len(set(values)) < len(values):
        return None
    bare = branches == [{"const": value, "type": "string"} for value in values]
    return {"type": "string", "enum": values} if bare else None


RULE = Rule("constant-unions", "safe", "Writes a union of bare strings as an `enum`.", _edit, UNIONS)
