"""Says what is wrong with a call's arguments, and how to mend it."""

import difflib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import ValidationError

from mcp_trim import wire
from mcp_trim.gate.on_demand import fitting
from mcp_trim.gate.validator import schema_errors
from mcp_trim.wire import member

_PROBLEMS = 5
_LIST_CHARACTERS = 600
_TYPES = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object", type(None): "null"}
_BOUNDS = {
    "minimum": ("is too small", "a number of at least {}"),
    "maximum": ("is too large", "a number of at most {}"),
    "exclusiveMinimum": ("is too small", "a number above {}"),
    "exclusiveMaximum": ("is too large", "a number below {}"),
    "minLength": ("is too short", "a string of length {} or more"),
    "maxLength": ("is too long", "a string of length {} or less"),
    "minItems": ("has too few items", "at least {}"),
    "maxItems": ("has too many items", "at most {}"),
    "minProperties": ("has too few properties", "at least {}"),
    "maxProperties": ("has too many properties", "at most {}"),
    "pattern": ("has the wrong form", "a string that matches {}"),
}


def problems(tool: bytes, arguments: object) -> str:
    """A line for each, or nothing for a good call. Raises if the tool's schema can't be used."""
    given = json.loads(wire.dumps({} if arguments is None else arguments))  # With floats, as servers read it.
    causes = (cause for error in schema_errors(tool, given) for cause in _causes(error))
    lines = list(dict.fromkeys(map(_explained, causes)))
    return "\n".join(lines[:_PROBLEMS] + ["And more."] * (len(lines) > _PROBLEMS))


def _causes(error: ValidationError) -> Iterator[ValidationError]:
    """Of a choice between schemas, the errors of the one that the model was clearly aiming at."""
    branches: dict[object, list[ValidationError]] = {}
    for inner in error.context or ():
        branches.setdefault(inner.relative_schema_path[0] if inner.relative_schema_path else None, []).append(
            inner
        )
    aimed_at = [errors for errors in branches.values() if not any(map(_rules_out, errors))]
    if len(aimed_at) != 1:
        yield error
    for inner in aimed_at[0] if len(aimed_at) == 1 else ():
        yield from _causes(inner)


def _rules_out(error: ValidationError) -> bool:
    """Whether the value is of another type than a branch, or carries another branch's tag."""
    depth, only_one = len(error.relative_path), error.validator == "const" or len(_choices(error)) == 1
    return (error.validator == "type" and depth == 0) or (only_one and depth <= 1)


def _choices(error: ValidationError) -> list[Any]:
    value: Any = error.validator_value
    return value if error.validator == "enum" else [value] if error.validator == "const" else []


def _place(path: Iterable[str | int]) -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in path)
    return f"'{steps.removeprefix('.')}'" if steps else "the arguments object"


def _listed(texts: list[str], joint: str = ", ") -> str:
    shown = fitting(texts, _LIST_CHARACTERS)
    return joint.join(shown) + (f" (and {len(texts) - len(shown)} more)" if len(shown) < len(texts) else "")


def _types(schema: object) -> list[str]:
    named = member(schema, "type")
    options = member(schema, "anyOf") or member(schema, "oneOf")
    if named is None and isinstance(options, list):
        return list(dict.fromkeys(name for option in options for name in _types(option)))
    return [name for name in (named if isinstance(named, list) else [named]) if isinstance(name, str)]


def _closest(word: object, candidates: Iterable[object]) -> str | None:
    texts = {text.lower(): text for text in candidates if isinstance(text, str) and len(text) < 200}
    close = difflib.get_close_matches(word[:200].lower(), texts, 1, 0.7) if isinstance(word, str) else []
    return texts[close[0]] if close else None


def _one_of(choices: list[Any]) -> str:
    texts = [json.dumps(choice, ensure_ascii=False) for choice in choices]
    return f"{'one of ' * (len(texts) > 1)}{_listed(texts)}"


def _missing(error: ValidationError) -> str:
    name, declared = error.message, member(error.schema, "properties") or {}
    place, kind = _place([*error.absolute_path, name]), " or ".join(_types(member(declared, name)))
    fix = " ".join(filter(None, ["provide the", place, kind, "argument"]))
    if isinstance(choices := member(declared, name, "enum"), list) and choices:
        fix += f", as {_one_of(choices)}"
    given: Any = error.instance
    if misspelt := _closest(name, (key for key in given if key not in declared)):
        fix += f" (you sent '{misspelt}')"
    return f"missing required property {place}. Fix: {fix}."


def _unknown(error: ValidationError) -> str:
    declared = list(member(error.schema, "properties") or ())
    fix = f"remove it. The properties are {_listed(declared)}" if declared else "remove it"
    if meant := _closest(error.message, declared):
        fix = f"name it '{meant}', or remove it"
    return f"unknown property {_place([*error.absolute_path, error.message])}. Fix: {fix}."


def _wanted(error: ValidationError) -> str:
    """One way to satisfy a branch."""
    if choices := _choices(error):
        return f"{_place(error.absolute_path)} as {_one_of(choices)}"
    if error.validator == "type":
        return f"{_place(error.absolute_path)} as {' or '.join(_types(error.schema))}"
    return _explained(error).partition(" Fix: ")[2].removesuffix(".")


def _explained(error: ValidationError) -> str:
    place, keyword = _place(error.absolute_path), str(error.validator)
    if keyword == "required":
        return _missing(error)
    if keyword == "additionalProperties":
        return _unknown(error)
    if keyword in _BOUNDS:
        cause, wanted = _BOUNDS[keyword]
        return f"{place} {cause}. Fix: give it {wanted.format(error.validator_value)}."
    if choices := _choices(error):
        meant = _closest(error.instance, choices)
        hint = f" The closest is {_one_of([meant])}." if meant and len(choices) > 1 else ""
        return f"{place} has a value that is not allowed. Fix: use {_one_of(choices)}.{hint}"
    if keyword == "type":
        given, wanted = _TYPES.get(type(error.instance), "number"), " or ".join(_types(error.schema))
        return f"{place} has the wrong type ({given}). Fix: send it as {wanted}."
    if error.context:
        telling = [inner for inner in error.context if _rules_out(inner)]
        if len(telling) < len(error.context) and not any(map(_choices, telling)):
            telling = list(error.context)
        options = _listed(list(dict.fromkeys(map(_wanted, telling))), "; ")
        return f"{place} fits none of its allowed forms. Fix: complete one of them: {options}."
    return f"{place} is not allowed here. Fix: remove it."
