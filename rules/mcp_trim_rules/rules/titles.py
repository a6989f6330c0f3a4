"""Pydantic gives every field a title made from its name, and every model one made from its class."""

import re

from ..draft import Draft, Rule
from ..evidence.class_names import repeats_names

# The Python SDK names a tool's schemas after the function behind it.
_GENERATED = re.compile(r"[a-z_]\w*(?:Arguments|Output)")


def _edit(draft: Draft) -> None:
    for node in draft.nodes:
        title = node.schema.get("title")
        if isinstance(title, str) and (
            title.lower().replace(" ", "_") == node.name.lower()
            or (not node.parent and _GENERATED.fullmatch(title))
            or repeats_names(title, node, draft)
        ):
            draft.remove(node, "title", ((title, "the name"),))
        elif isinstance(title, str) and title == node.schema.get("description"):
            draft.remove(node, "title", ((title, "the description"),))


RULE = Rule("titles", "safe", "Removes a schema's `title` that repeats a name.", _edit, ("title",))
