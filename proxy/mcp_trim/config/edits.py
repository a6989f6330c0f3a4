"""A change to one setting, as a value: `set` parses it, `plan` proposes it, and the editor writes it."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from mcp_trim.protocol.jsonrpc import Keys


class Edit(NamedTuple):
    keys: Keys
    action: Literal["set", "add", "remove", "unset"]
    value: Any = None  # For `add` and `remove`, a list of items.

    @property
    def server(self) -> str:
        """The upstream whose settings it changes, or "" for the top level."""
        return "".join(self.keys[1:2]) if self.keys[0] == "upstreams" else ""

    def _scope(self) -> tuple[str, Keys]:
        """The client that it is for, or "", and the keys of the setting itself."""
        keys = self.keys[2:] if self.server else self.keys
        return (keys[1], keys[2:]) if keys[:1] == ("clients",) and keys[1:] else ("", keys)

    def covers(self, other: "Edit") -> bool:
        """Whether it changes the other's setting, at the same place or, if it sets it, at a wider one."""
        if other.keys[: len(self.keys)] == self.keys:
            return True
        (client, keys), (its_client, its_keys) = self._scope(), other._scope()
        is_wider = self.server in ("", other.server) and client in ("", its_client)
        return self.action == "set" and is_wider and its_keys[: len(keys)] == keys

    def applied_to(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """A changed copy of a config's plain data."""
        key, group = self.keys[0], dict(given) if isinstance(given, dict) else {}
        if len(self.keys) > 1:
            if isinstance(group.get(key), dict) or self.action in ("set", "add"):
                group[key] = self._replace(keys=self.keys[1:]).applied_to(group.get(key))
        elif self.action == "set":
            group[key] = self.value
        elif self.action == "unset":
            group.pop(key, None)
        else:
            present = as_list(group.get(key))
            if (items := self._changed_list(present)) != present:
                group[key] = items
        return group

    def _changed_list(self, present: list[Any]) -> list[Any]:
        if self.action == "remove":
            return [item for item in present if item not in self.value]
        if self.keys[-1] == "command":  # Only its words may repeat.
            return [*present, *self.value]
        return present + [item for item in dict.fromkeys(self.value) if item not in present]


def as_list(value: object) -> list[Any]:
    """One item may stand where a list is expected."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def as_text(value: object) -> Any:
    """As it is read back from the file, where a number or `true` is a string."""
    if isinstance(value, dict):
        return {key: as_text(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [as_text(item) for item in value]
    return json.dumps(value) if isinstance(value, int | float) else value
