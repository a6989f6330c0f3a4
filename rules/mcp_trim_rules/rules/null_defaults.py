"""`default: null` is how generators say that a parameter may be left out, which `required` already says."""

from ..draft import Draft, Rule


def _edit(draft: Draft) -> None:
    for node in draft.nodes:
        if node.schema.get("default", False) is None and not draft.overrides(node, "default"):
            draft.remove(node, "default")


RULE = Rule("null-defaults", "safe", "Removes `default: null`.", _edit, ("default",))
