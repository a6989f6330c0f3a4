"""The base of every group of settings, and how one is built from plain data."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Self, get_args, get_origin, get_type_hints


class ConfigSection:
    """Each subclass is a frozen dataclass, whose fields are the keys of one group in the config file."""

    @classmethod
    @cache
    def types(cls) -> dict[str, Any]:
        return get_type_hints(cls)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From data that was checked before, perhaps by another version: what doesn't fit is left out."""
        types = cls.types()
        values = {key: _built(types[key], value) for key, value in given.items() if key in types}
        return cls(**{key: value for key, value in values.items() if value is not None})

    @staticmethod
    def check_together(given: Mapping[str, Any]) -> None:
        """Raises ValueError if keys that are each valid contradict one another."""


def is_section(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, ConfigSection)


def _built(kind: Any, value: Any) -> Any:
    """None if the value has the wrong shape."""
    if is_section(kind):
        return kind.of(value) if isinstance(value, dict) else None
    if get_origin(kind) is Mapping:
        if not isinstance(value, dict):
            return None
        items = {key: _built(get_args(kind)[1], item) for key, item in value.items()}
        return {key: item for key, item in items.items() if item is not None}
    if get_origin(kind) is tuple:
        texts = value if isinstance(value, list | tuple) else [value]
        return tuple(text for text in texts if isinstance(text, str))
    if kind in (str, str | None):
        return value if isinstance(value, str) else None
    return None if isinstance(value, dict | list) else value
