"""A definition that one place uses is shorter in that place."""

from ..draft import Draft, Rule
from ..evidence.class_names import repeats_names
from ..schema.references import References
from ..schema.walk import DEFINITIONS, Node
from .wrappers import can_merge

_MAX_DEPTH = 10
"""Some model APIs limit nesting, so no definition is moved deeper than this."""


def _edit(draft: Draft) -> None:
    for references in draft.references:
        if references.understood and references.root not in draft.frozen:
            for definition, user in _movable(draft, references):
                draft.remove_definition(references.root, definition)
                draft.merge(user, "$ref", definition.schema, definition.path)


def _movable(draft: Draft, references: References) -> list[tuple[Node, Node]]:
    parts: dict[Node, list[Node]] = {d: [] for d, users in references.users.items() if len(users) == 1}
    for node, home in references.home.items():
        if home in parts:
            parts[home].append(node)
    found = []
    for definition, nodes in parts.items():
        (user,) = references.users[definition]
        if (
            user.parent
            and user.keyword not in DEFINITIONS
            and user not in draft.frozen
            and definition not in draft.frozen
            and "discriminator" not in user.parent.schema
            and can_merge(user, "$ref", definition.schema)
            # Innermost first, which also rules out a cycle.
            and not any("$ref" in node.schema for node in nodes)
            # The definition's name goes with it, and that may be a fact: `Cents`, `IsoDate`.
            and repeats_names(definition.key, user, draft)
            and user.depth + max(node.depth for node in nodes) <= _MAX_DEPTH
        ):
            found.append((definition, user))
    return found


RULE = Rule(
    "single-use-definitions", "safe", "Moves a definition to the one place that uses it.", _edit, DEFINITIONS
)
