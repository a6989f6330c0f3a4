"""A JSON Schema validator that objects only where real servers do, and in bounded time.

Each departure from the standard accepts more, never less. So `not` and `if`, which would turn that round, are
left out, and `oneOf` is read as `anyOf`. docs/large-catalogues.md gives the reasons.
"""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from pydantic_core import SchemaError, SchemaValidator, core_schema
from referencing import Registry

from mcp_trim.protocol.jsonrpc import member

CPU_SECONDS = 0.25
_ERRORS = 20
_PATTERN_CHARACTERS = 2_000  # Of a pattern, and of the text that it is tried on.
_Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError]]
_STANDARD: dict[str, _Keyword] = dict(Draft202012Validator.VALIDATORS)
_TRUE, _FALSE = "1 on t true y yes".split(), "0 off f false n no".split()
_TRUTHS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_IDENTIFIER = re.compile(r"(?:^|[_.-])i?ids?$|I[dD]s?$")
_READ_DIFFERENTLY = re.compile(r"&&|--|~~|\[\^?\]|\\[<>pPAz]|\[[^\]]*(?<!\\)\[")  # By Rust and JavaScript.
_ASCII_CLASSES = {r"\w": "[0-9A-Za-z_]", r"\W": "[^0-9A-Za-z_]", r"\d": "[0-9]", r"\D": "[^0-9]"}
_deadline: ContextVar[float] = ContextVar("deadline")
_drops_unknown: ContextVar[bool] = ContextVar("drops_unknown")


def _readings(value: object) -> Iterator[object]:
    """The value, and what a server that coerces would make of it."""
    yield value
    if isinstance(value, str):
        for read in (json.loads, float, lambda text: _TRUTHS[text.lower()]):
            with suppress(ValueError, KeyError):
                if (reading := read(value)) != value and not isinstance(reading, str):
                    yield reading
    elif isinstance(value, bool):
        yield int(value)
    elif value in (0, 1):
        yield bool(value)


def _coercing(keyword: str) -> _Keyword:
    def check(validator: Any, wanted: Any, value: Any, schema: dict[str, Any]) -> Iterable[ValidationError]:
        standard = _STANDARD[keyword]
        if any(not list(standard(validator, wanted, reading, schema)) for reading in _readings(value)):
            return ()
        return standard(validator, wanted, value, schema)

    return check


def _as_identifier(value: object) -> object:
    if isinstance(value, list):
        return [str(item) if type(item) is int else item for item in value]
    return str(value) if type(value) is int else value


def _properties(validator: Any, known: Any, value: Any, schema: dict[str, Any]) -> Iterator[ValidationError]:
    for name, item in value.items() if isinstance(value, dict) else ():
        if name in known and (item is not None or name in schema.get("required", ())):
            errors = list(validator.descend(item, known[name], path=name, schema_path=name))
            as_text = errors and _IDENTIFIER.search(name) and (text := _as_identifier(item)) != item
            if not as_text or list(validator.descend(text, known[name])):
                yield from errors


def _required(_: Any, names: Any, value: Any, schema: dict[str, Any]) -> Iterator[ValidationError]:
    for name in names if isinstance(value, dict) else ():
        declared = member(schema, "properties", name)
        if name not in value and not (isinstance(declared, dict) and "default" in declared):
            yield ValidationError(name)


def _additional(validator: Any, rule: Any, value: Any, schema: dict[str, Any]) -> Iterator[ValidationError]:
    if not isinstance(value, dict) or "patternProperties" in schema:
        return
    for name in (name for name in value if name not in schema.get("properties", ())):
        if rule is not False:
            yield from validator.descend(value[name], rule, path=name)
        elif not _drops_unknown.get():
            yield ValidationError(name)


@lru_cache(maxsize=4)  # For the items of an array. One compiled pattern may take 10 MB.
def _matcher(pattern: str) -> SchemaValidator | None:
    """Rust's engine takes linear time. Python's can backtrack for hours, and holds the GIL while it does."""
    if len(pattern) > _PATTERN_CHARACTERS or _READ_DIFFERENTLY.search(pattern):
        return None
    # Only ASCII is tried, and a class for all of Unicode is a hundred times slower to compile.
    pattern = re.sub(r"\\.", lambda escape: _ASCII_CLASSES.get(escape[0], escape[0]), pattern)
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:  # Such as look-ahead.
        return None


def _pattern(_: Any, pattern: Any, value: Any, _schema: dict[str, Any]) -> Iterator[ValidationError]:
    """Dialects disagree on letters beyond ASCII, and on line breaks."""
    plain = isinstance(value, str) and len(value) <= _PATTERN_CHARACTERS and value.isascii()
    matcher = _matcher(pattern) if plain and value.isprintable() else None
    if matcher and not matcher.isinstance_python(value):
        yield ValidationError("no match")


_NUMBER = int, float
# Each keyword that is checked, and the types that its own value may have.
_KEYWORDS: dict[str, tuple[_Keyword, tuple[type, ...]]] = {
    "type": (_coercing("type"), (str, list)),
    "enum": (_coercing("enum"), (list,)),
    "const": (_coercing("const"), (str, bool, *_NUMBER)),
    "properties": (_properties, (dict,)),
    "required": (_required, (list,)),
    "additionalProperties": (_additional, (bool, dict)),
    "pattern": (_pattern, (str,)),
    "items": (_STANDARD["items"], (dict,)),
    "$ref": (_STANDARD["$ref"], (str,)),
    "oneOf": (_STANDARD["anyOf"], (list,)),
    **{keyword: (_STANDARD[keyword], (list,)) for keyword in ("anyOf", "allOf", "prefixItems")},
    **{
        keyword: (_STANDARD[keyword], _NUMBER)
        for keyword in """minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems
        maxItems minProperties maxProperties""".split()
    },
}


def _bounded(check: _Keyword, shapes: tuple[type, ...]) -> Any:
    def run(validator: Any, wanted: Any, value: Any, schema: Any) -> Iterable[ValidationError]:
        if time.thread_time() > _deadline.get():  # A few nested `anyOf` and `$ref` can take forever.
            raise TimeoutError
        if type(wanted) not in shapes or wanted == [] or (value is None and schema.get("nullable") is True):
            return ()
        return check(validator, wanted, value, schema)

    return run


_Validator = validators.create({}, {keyword: _bounded(*entry) for keyword, entry in _KEYWORDS.items()})


def schema_errors(tool: bytes, arguments: object) -> list[ValidationError]:
    """Raises whatever a schema that can't be used makes jsonschema raise, such as for a remote `$ref`."""
    dialects = []

    def without_dialect(node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(node.get("$schema"), str):  # It would switch jsonschema to a standard validator.
            dialects.append(node.pop("$schema"))
        return node

    schema = json.loads(tool, object_hook=without_dialect)["inputSchema"]
    if not isinstance(schema, dict):
        raise TypeError
    # The TypeScript SDK names this draft, and writes `additionalProperties: false` where it ignores extras.
    _drops_unknown.set(any("draft-07" in dialect for dialect in dialects))
    _deadline.set(time.thread_time() + CPU_SECONDS)
    fetches_nothing: Registry[Any] = Registry()
    return list(islice(_Validator(schema, registry=fetches_nothing).iter_errors(arguments), _ERRORS))
