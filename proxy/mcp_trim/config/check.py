"""Checks what a file or a flag says against the types in `settings`, with pydantic's validator."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError
from pydantic_core import core_schema as schemas

from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.spelling import nearest
from mcp_trim.config import settings
from mcp_trim.config.names import as_name, is_name
from mcp_trim.config.section import is_section

_SCALARS: dict[type, CoreSchema] = {
    str: schemas.str_schema(),
    int: schemas.int_schema(),
    float: schemas.float_schema(allow_inf_nan=False),
    bool: schemas.bool_schema(),
}
_PLAIN_REASONS = {
    "dict_type": "must be a group of `key: value` lines",
    "list_type": "must be a list, such as [a, b]",
    "string_type": "must be text; put it in quotes",
}
# People paste their client's entries.
_CLIENTS_KEYS = {
    "mcpServers": "servers go under `upstreams`, and `mcp-trim install` needs none there",
    "args": "the arguments go in `command`, as in [npx, -y, NAME]",
    "type": "leave it out",
}
_MOST_SHOWN = 10
_SLIP = 0.75  # As alike as `hied` and `hide`.
_before = schemas.no_info_before_validator_function


class Problem(NamedTuple):
    keys: tuple[object, ...]  # Where it is. Never shown, since one may be a secret.
    text: str
    place: str = ""  # Its line and column.

    @property
    def upstream(self) -> str:
        """The upstream whose own settings hold it, or ""."""
        return as_name(str(self.keys[1])) if len(self.keys) > 1 and self.keys[0] == "upstreams" else ""


class ConfigError(UserError):
    """One missing colon turns a secret into a key, so it gives the place and quotes no stray word."""

    def __init__(self, source: object, problems: Sequence[Problem]) -> None:
        lines = [
            printable(": ".join(filter(None, (str(source), problem.place, problem.text))))
            for problem in problems[:_MOST_SHOWN]
        ]
        if len(problems) > _MOST_SHOWN:
            lines.append(f"{source}: and {len(problems) - _MOST_SHOWN:,} more")
        super().__init__("\n".join(lines))
        self.problems = problems


def _checked_by(check: Callable[[Any], None], schema: CoreSchema) -> CoreSchema:
    def validate(value: Any) -> Any:
        check(value)
        return value

    return schemas.no_info_after_validator_function(validate, schema)


def _section_schema(section: Any) -> CoreSchema:
    types = get_type_hints(section, include_extras=True)

    def without_blanks(given: Any) -> Any:
        """A key whose lines are all commented out reads as null, and means the default."""
        if not isinstance(given, dict):
            return {} if given is None else given
        return {key: value for key, value in given.items() if value is not None or key not in types}

    fields = {key: schemas.typed_dict_field(_schema(kind), required=False) for key, kind in types.items()}
    group = _before(without_blanks, schemas.typed_dict_schema(fields, extra_behavior="forbid"))
    return _checked_by(section.check_together, group)


def _schema(kind: Any) -> CoreSchema:
    origin, parts = get_origin(kind), get_args(kind)
    if is_section(kind):
        return _section_schema(kind)
    if origin is None:
        return _SCALARS[kind]
    if origin is Annotated:
        return _checked_by(parts[1], _schema(parts[0]))
    if origin is Literal:
        choices = schemas.literal_schema(list(parts))
        return _before(lambda value: value.lower() if isinstance(value, str) else value, choices)
    if origin is tuple:
        items = schemas.list_schema(_schema(parts[0]))
        return _before(lambda value: [value] if isinstance(value, str) else value, items)
    if origin is Mapping:
        return schemas.dict_schema(_schema(parts[0]), _schema(parts[1]))
    return schemas.nullable_schema(_schema(parts[0]))  # All that is left is `X | None`.


@cache
def _validator() -> SchemaValidator:
    return SchemaValidator(_schema(settings.Settings))


def _unknown_key(key: str) -> str:
    if places := [place for place, section in settings.SECTIONS.items() if key in section.types()]:
        return f"this setting belongs at another level: {' or '.join(places)}"
    if key in _CLIENTS_KEYS:
        return f"`{key}` is a client's key; here, {_CLIENTS_KEYS[key]}"
    if not key.isprintable():
        return "this key holds an invisible character, such as a no-break space; type its line again"
    close = nearest(key, settings.KEYS)
    return "unknown key; " + (f"did you mean {close}?" if close else "config.example.yaml shows them all")


def _shown(path: Sequence[str | int], error: ErrorDetails) -> Iterator[str]:
    """Our own words, slips of them, and a server's name. Any other may be a secret in the wrong place."""
    for depth, key in enumerate(path):
        has_group = depth + 1 < len(path) or isinstance(error["input"], dict)
        is_server = depth == 1 and path[0] == "upstreams" and has_group and is_name(str(key))
        ours = nearest(str(key), settings.KEYS, _SLIP)
        is_ours = ours and abs(len(ours) - len(str(key))) <= 2
        yield str(key) if isinstance(key, int) or is_server or is_ours else "*"


def _problem(error: ErrorDetails) -> Problem:
    path = keys = tuple(step for step in error["loc"] if step != "[key]")
    reason = _PLAIN_REASONS.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "extra_forbidden":
        reason = _unknown_key(str(keys[-1]))
    elif error["input"] is None and error["type"] == "string_type":
        reason = "is blank; fill it in, or remove it"
    # In `key:value` and `key=value`, YAML reads the value as part of the key.
    run_on = re.match(r"([\w-]+)([:= ])", str(keys[-1])) if keys else None
    if run_on and error["input"] in (None, keys[-1]):
        path = (*keys[:-1], run_on[1])
        reason = "put a space after the colon" if run_on[2] == ":" else "write it as `key: value`"
    return Problem(keys, f"{'.'.join(_shown(path, error)) or 'top level'}: {reason}")


def checked(given: object, source: object) -> dict[str, Any]:
    """The keys that were given, with values of the right types."""
    try:
        result: dict[str, Any] = _validator().validate_python(given)
    except ValidationError as error:
        by_place = {problem.keys: problem for problem in map(_problem, error.errors())}
        raise ConfigError(source, list(by_place.values())) from None
    return result
