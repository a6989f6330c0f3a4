"""An object whose fields aren't listed may be sent as a string of JSON, which the server gets as the object.

Some model APIs ignore `additionalProperties`, and then have no other way to fill it.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member

OPEN_OBJECT = {"type": "object", "additionalProperties": True}
AS_TEXT = {"type": "string", "description": "As JSON"}

# The keys that lead to a value in a call's arguments. None stands for each item of an array.
ArgumentPath = Sequence[str | None]


def places_of_text(schema: object, place: tuple[str | None, ...] = ()) -> tuple[ArgumentPath, ...]:
    """Where a schema of ours has this very `AS_TEXT`."""
    if schema is AS_TEXT:
        return (place,)
    inner: list[tuple[object, tuple[str | None, ...]]] = []
    if isinstance(schema, list):
        inner = [(each, place) for each in schema]
    elif isinstance(schema, dict):
        fields = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        inner = [(each, (*place, name)) for name, each in fields.items()] + [(schema.get("anyOf"), place)]
        inner += [(schema.get(keyword), (*place, None)) for keyword in ("items", "prefixItems")]
    return tuple(dict.fromkeys(found for each in inner for found in places_of_text(*each)))


def _decoded(value: Any, place: ArgumentPath) -> Any:
    if place and place[0] is None:
        return [_decoded(item, place[1:]) for item in value] if isinstance(value, list) else value
    if place and place[0] is not None:
        inner = member(value, place[0])
        return value if inner is None else value | {place[0]: _decoded(inner, place[1:])}
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):  # The server then says what is wrong.
            return jsonrpc.loads(value.encode(errors="backslashreplace"))
    return value


def with_objects(arguments: Any, places: Iterable[ArgumentPath]) -> Any:
    """A copy of a call's arguments, with the JSON at these places read."""
    for place in places:
        arguments = _decoded(arguments, place)
    return arguments
