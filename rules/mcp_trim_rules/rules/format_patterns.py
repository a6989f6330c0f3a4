"""Zod spells out `format: uuid` and `format: email` as long patterns. Only its exact ones go."""

from ..draft import Draft, Rule

_HEX = "[0-9a-fA-F]"
_UUID = f"{_HEX}{{8}}-{_HEX}{{4}}-[1-8]{_HEX}{{3}}-[89abAB]{_HEX}{{3}}-{_HEX}{{12}}"
_NIL = "00000000-0000-0000-0000-000000000000"
_DOMAIN = r"[A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
_GENERATED = (
    ("uuid", f"^({_UUID}|{_NIL})$"),
    ("uuid", f"^({_UUID}|{_NIL}|{_NIL.replace('0', 'f')})$"),
    ("uuid", f"^({_HEX}{{8}}-{_HEX}{{4}}-{_HEX}{{4}}-{_HEX}{{4}}-{_HEX}{{12}})$"),
    ("email", r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@(" + _DOMAIN),
    ("email", r"^(?:[A-Za-z0-9_'+\-]+\.)*[A-Za-z0-9_'+\-]*[A-Za-z0-9_+-]@(?:" + _DOMAIN),
)


def _edit(draft: Draft) -> None:
    for node in draft.loosenable():
        if "pattern" in node.schema and (node.schema.get("format"), node.schema["pattern"]) in _GENERATED:
            draft.remove(node, "pattern")


RULE = Rule(
    "format-patterns",
    "safe",
    "Removes a generator's `pattern` that only spells out `format: uuid` or `email`.",
    _edit,
    ("pattern",),
)
