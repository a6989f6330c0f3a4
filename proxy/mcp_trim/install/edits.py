"""Changes to an entry's fields that note how to take them back."""

from typing import Any

from mcp_trim.install.journal import Change


def add(fields: dict[str, Any], group: str, key: str, value: str, change: Change) -> None:
    """Add to `env` or `headers`, unless the user has set that key."""
    if group not in fields:
        change.added.append((group,))
    if key not in (fields.get(group) or {}):
        fields[group] = {**(fields.get(group) or {}), key: value}
        change.added.append((group, key))


def replace(fields: dict[str, Any], key: str, value: str, change: Change) -> None:
    before = fields.get(key)
    change.replaced[key] = before if isinstance(before, str) else None, value
    fields[key] = value


def take_back(fields: dict[str, Any], change: Change) -> None:
    """A value that the user has changed since, and a group that they have added to, stay."""
    for key, (before, after) in change.replaced.items():
        if fields.get(key) == after:
            fields[key] = before
            if before is None:
                del fields[key]
    for group, *inner in reversed(change.added):
        if inner and isinstance(fields.get(group), dict):
            fields[group].pop(inner[0], None)
        elif not inner and not fields.get(group):
            fields.pop(group, None)
