"""`$schema` matters only to a schema that its dialects read differently."""

import re
from typing import Any

from ..draft import Draft, Rule
from ..schema.walk import ANNOTATIONS, DEFINITIONS

_KNOWN = re.compile(r"https?://json-schema\.org/(draft-07|draft/2019-09|draft/2020-12)/schema#?")
_DIFFERING = frozenset(
    {"additionalItems", "prefixItems", "unevaluatedItems", "minContains", "maxContains", "$vocabulary"}
    | {"dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"}
    | {"$anchor", "$dynamicAnchor", "$dynamicRef", "$recursiveAnchor", "$recursiveRef"}
)
_BESIDE_REF = ANNOTATIONS | {"$ref", "$schema", *DEFINITIONS}


def _edit(draft: Draft) -> None:
    for nodes in draft.schemas:
        stated = [node for node in nodes if "$schema" in node.schema]
        if not all(_KNOWN.fullmatch(str(node.schema["$schema"])) for node in stated):
            continue
        if stated and not any(_depends_on_dialect(node.schema) for node in nodes):
            for node in stated:
                if node not in draft.frozen:
                    draft.remove(node, "$schema")


def _depends_on_dialect(schema: dict[str, Any]) -> bool:
    return (
        not _DIFFERING.isdisjoint(schema)
        or isinstance(schema.get("items"), list)
        # Draft 7 ignores the keywords beside a `$ref`, and lets `$id` be an anchor.
        or ("$ref" in schema and not _BESIDE_REF.issuperset(schema))
        or ("$id" in schema and "#" in str(schema["$id"]))
    )


RULE = Rule(
    "dialect", "safe", "Removes `$schema` where the dialect makes no difference.", _edit, ("$schema",)
)
