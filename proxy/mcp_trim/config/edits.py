"""A change to one setting, as a value: `set` parses it, `plan` proposes it, and the editor writes it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mcp_trim.base.formatting import yaml_text

Keys = tuple[str, ...]


class Edit(NamedTuple):
    keys: Keys
    action: Literal["set", "add", "remove", "unset"]
    value: Any = None  # For `add` and `remove`, a list of items.

    def applied_to(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """A changed copy of a config's plain data."""
        key, group = self.keys[0], dict(given) if isinstance(given, dict) else {}
        if len(self.keys) > 1:
            if key in group or self.action in ("set", "add"):
                group[key] = self._replace(keys=self.keys[1:]).applied_to(group.get(key))
        elif self.action == "set":
            group[key] = self.value
        elif self.action == "add":
            group[key] = list(dict.fromkeys([*as_list(group.get(key)), *self.value]))
        elif self.action == "remove" and key in group:
            group[key] = [item for item in as_list(group[key]) if item not in self.value]
        else:
            group.pop(key, None)
        return group


def value_at(given: object, keys: Sequence[str]) -> Any:
    """None if it isn't set."""
    for key in keys:
        given = given.get(key) if isinstance(given, dict) else None
    return given


def as_list(value: object) -> list[Any]:
    """One item may stand where a list is expected."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def inline_yaml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{yaml_text(key)}: {inline_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline_yaml, value)) + "]"
    return yaml_text(value) if isinstance(value, str) else json.dumps(value)
