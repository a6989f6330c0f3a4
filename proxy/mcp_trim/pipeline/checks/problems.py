"""Says what is wrong with a call's arguments, and how to mend it."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import ValidationError

from mcp_trim.base.spelling import nearest
from mcp_trim.listing.own_tools import fitting
from mcp_trim.pipeline.checks.validator import schema_errors
from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.jsonrpc import member

_PROBLEMS = 5
_LIST_CHARACTERS = 600
_LIKENESS = 0.7  # Of a name to the one that was probably meant.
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
    # With floats in place of exact numbers, as a server reads them.
    given = json.loads(jsonrpc.dumps({} if arguments is None else arguments))
    causes = (cause for error in schema_errors(tool, given) for cause in _causes(error))
    lines = list(dict.fromkeys(map(_explained, causes)))
    return "\n".join(lines[:_PROBLEMS] + ["And more."] * (len(lines) > _PROBLEMS))


def _branches(error: ValidationError) -> list[list[ValidationError]]:
    branches: dict[object, list[ValidationError]] = {}
    for inner in error.context or ():
        branches.setdefault(next(iter(inner.relative_schema_path), None), []).append(inner)
    return list(branches.values())


def _causes(error: ValidationError) -> Iterator[ValidationError]:
    """Of a choice between schemas, the errors of the one that the model was clearly aiming at."""
    aimed_at = [errors for errors in _branches(error) if not any(map(_rules_out, errors))]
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
    if misspelt := nearest(name, (key for key in given if key not in declared), _LIKENESS):
        fix += f" (you sent '{misspelt}')"
    return f"missing required property {place}. Fix: {fix}."


def _unknown(error: ValidationError) -> str:
    declared = list(member(error.schema, "properties") or ())
    fix = f"remove it. The properties are {_listed(declared)}" if declared else "remove it"
    if meant := nearest(error.message, declared, _LIKENESS):
        fix = f"name it '{meant}', or remove it"
    return f"unknown property {_place([*error.absolute_path, error.message])}. Fix: {fix}."


def _not_a_choice(error: ValidationError, choices: list[Any]) -> str:
    texts = [choice for choice in choices if isinstance(choice, str)]
    meant = nearest(error.instance, texts, _LIKENESS) if isinstance(error.instance, str) else ""
    hint = f" The closest is {_one_of([meant])}." if meant and len(choices) > 1 else ""
    place = _place(error.absolute_path)
    return f"{place} has a value that is not allowed. Fix: use {_one_of(choices)}.{hint}"


def _wrong_type(error: ValidationError, wanted: list[str]) -> str:
    place, given = _place(error.absolute_path), _TYPES.get(type(error.instance), "number")
    return f"{place} has the wrong type ({given}). Fix: send it as {' or '.join(dict.fromkeys(wanted))}."


def _no_branch(error: ValidationError) -> str:
    """The value fits none of a choice of schemas, and no one of them is plainly the one that was meant."""
    firsts = [next(filter(_rules_out, errors), errors[0]) for errors in _branches(error)]
    if choices := [choice for first in firsts if not first.relative_path for choice in _choices(first)]:
        if all(map(_rules_out, firsts)):
            return _not_a_choice(error, choices)
    elif all(first.validator == "type" and not first.relative_path for first in firsts):
        return _wrong_type(error, [name for first in firsts for name in _types(first.schema)])
    fixes = list(dict.fromkeys(map(_way_out, firsts)))
    if len(fixes) == 1:
        return _explained(firsts[0])
    options = _listed(fixes, ", or ")
    return f"{_place(error.absolute_path)} fits none of its allowed forms. Fix: either {options}."


def _way_out(error: ValidationError) -> str:
    """The fix for one branch. It names its place, since the branches may each fail at another."""
    place = _place(error.absolute_path)
    if choices := _choices(error):
        return f"set {place} to {_one_of(choices)}"
    fix = _explained(error).partition(" Fix: ")[2].removesuffix(".")
    return fix.replace(" it", f" {place}", 1) if error.validator in ("type", *_BOUNDS) else fix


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
        return _not_a_choice(error, choices)
    if keyword == "type":
        return _wrong_type(error, _types(error.schema))
    return _no_branch(error) if error.context else f"{place} is not allowed here. Fix: remove it."
