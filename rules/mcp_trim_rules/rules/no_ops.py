"""Keywords set to the value that they have when absent."""

from typing import Any

from ..draft import Draft, Rule

_NO_OPS: dict[str, tuple[Any, ...]] = {
    "additionalProperties": (True, {}),
    "propertyNames": ({"type": "string"},),
    "required": ([],),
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
_KEYWORDS = frozenset(_NO_OPS)


def _edit(draft: Draft) -> None:
    # `additionalProperties: true` is what exempts a property from `unevaluatedProperties`.
    keywords = (
        _KEYWORDS - {"additionalProperties"} if "unevaluatedProperties" in draft.keywords else _KEYWORDS
    )
    for node in draft.nodes:
        if keywords.isdisjoint(node.schema):
            continue
        for key in [key for key in node.schema if key in keywords]:
            value = node.schema[key]
            for no_op in _NO_OPS[key]:
                # In Python, 0 == False.
                if value == no_op and type(value) is type(no_op) and not draft.overrides(node, key):
                    draft.remove(node, key)


RULE = Rule(
    "no-ops", "safe", "Removes keywords that have no effect, such as `required: []`.", _edit, _KEYWORDS
)
