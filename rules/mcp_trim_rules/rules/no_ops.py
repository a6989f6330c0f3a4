"""Keywords set to the value that they have when absent."""

from typing import Any

from ..draft import Draft, Rule

_NO_OPS: dict[str, tuple[Any, ...]] = {
    "propertyNames": ({"type": "string"},),
    "examples": ([],),
    "minLength": (0,),
    "minItems": (0,),
    "minProperties": (0,),
    "uniqueItems": (False,),
    "deprecated": (False,),
    "readOnly": (False,),
    "writeOnly": (False,),
    "nullable": (False,),
}
# Without these, some model APIs close an open object or refuse the request. None gets an output schema.
_IN_OUTPUT: dict[str, tuple[Any, ...]] = _NO_OPS | {"additionalProperties": (True, {}), "required": ([],)}
_KEYWORDS = frozenset(_IN_OUTPUT)


def _edit(draft: Draft) -> None:
    for node in draft.nodes:
        if _KEYWORDS.isdisjoint(node.schema):
            continue
        # `additionalProperties: true` is what exempts a property from `unevaluatedProperties`.
        is_output = node.path.startswith("/outputSchema") and "unevaluatedProperties" not in draft.keywords
        no_ops = _IN_OUTPUT if is_output else _NO_OPS
        for key in [key for key in node.schema if key in no_ops]:
            value = node.schema[key]
            for no_op in no_ops[key]:
                # In Python, 0 == False.
                if value == no_op and type(value) is type(no_op) and not draft.overrides(node, key):
                    draft.remove(node, key)


RULE = Rule(
    "no-ops", "safe", "Removes keywords that have no effect, such as `minLength: 0`.", _edit, tuple(_KEYWORDS)
)
