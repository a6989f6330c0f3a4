"""What the guard refuses, in which words, and what it lets through."""

from decimal import Decimal

import pytest
from referencing.exceptions import Unresolvable

from harness import compact
from mcp_trim.pipeline.checks.problems import problems

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def shape(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def said(schema, arguments):
    return problems(compact({"name": "t", "inputSchema": schema}), arguments)


PETS = {"oneOf": [shape(["kind", "lives"], kind={"const": "cat"}), shape(["kind"], kind={"enum": ["dog"]})]}


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (INTEGER, "five", "'x' has the wrong type (string). Fix: send it as integer."),
        (INTEGER, 1.5, "'x' has the wrong type (number). Fix: send it as integer."),
        (STRING, 5, "'x' has the wrong type (integer). Fix: send it as string."),
        (STRING, None, "'x' has the wrong type (null). Fix: send it as string."),
        ({"anyOf": [STRING, NULL]}, [], "'x' has the wrong type (array). Fix: send it as string or null."),
        ({"maximum": 10}, Decimal("10.5"), "'x' is too large. Fix: give it a number of at most 10."),
        ({"minItems": 1}, [], "'x' has too few items. Fix: give it at least 1."),
        ({"pattern": "^\\d+$"}, "x1", "'x' has the wrong form. Fix: give it a string that matches ^\\d+$."),
        (
            {"anyOf": [{"type": "string", "enum": ["open", "shut"]}, NULL]},
            "OPEN",
            """'x' has a value that is not allowed. Fix: use one of "open", "shut". The closest is "open".""",
        ),
        (
            {"items": shape(["sku"], sku=STRING)},
            [{"sku": "a"}, {"SKU": "b"}],
            "missing required property 'x[1].sku'. "
            "Fix: provide the 'x[1].sku' string argument (you sent 'SKU').",
        ),
        (
            {**shape(limit=INTEGER), "additionalProperties": False},
            {"limt": 1, "zzz": 2},
            "unknown property 'x.limt'. Fix: name it 'limit', or remove it.\n"
            "unknown property 'x.zzz'. Fix: remove it. The properties are limit.",
        ),
        (PETS, {"kind": "cat"}, "missing required property 'x.lives'. Fix: provide the 'x.lives' argument."),
        (
            PETS,
            {"kind": "eel"},
            "'x' fits none of its allowed forms. "
            """Fix: either set 'x.kind' to "cat", or set 'x.kind' to "dog".""",
        ),
        (
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {},
            "'x' fits none of its allowed forms. "
            "Fix: either provide the 'x.a' argument, or provide the 'x.b' argument.",
        ),
        (
            {"anyOf": [{"minItems": 2}, {"items": {"type": "array"}}]},
            [1],
            "'x' fits none of its allowed forms. Fix: either give 'x' at least 2, or send 'x[0]' as array.",
        ),
        (
            {"anyOf": [{"const": "a"}, {"const": "b"}]},
            "z",
            """'x' has a value that is not allowed. Fix: use one of "a", "b".""",
        ),
        (
            {"$ref": "#"},
            {},
            "missing required property 'x.x'. Fix: provide the 'x.x' argument.",
        ),
    ],
)
def test_cause_and_fix(schema, value, expected):
    assert said(shape(["x"], x=schema), {"x": value}) == expected


@pytest.mark.parametrize("arguments", [None, {}])
def test_no_arguments(arguments):
    expected = "missing required property 'keyword'. Fix: provide the 'keyword' string argument."
    assert said(shape(["keyword"], keyword=STRING), arguments) == expected


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (INTEGER, "5"),
        (INTEGER, "05"),
        (INTEGER, 5.0),
        (INTEGER, None),
        ({"type": "number"}, "2.5"),
        ({"type": "boolean"}, "True"),
        ({"type": "boolean"}, 1),
        ({"type": "array", "items": INTEGER}, "[1, 2]"),
        ({"type": "array", "items": INTEGER}, ["1"]),
        ({"type": "array", "items": {**STRING, "nullable": True}}, [None]),
        ({"type": "array", "items": [INTEGER, STRING]}, [1, "a"]),
        ({"type": "object"}, '{"a": 1}'),
        ({"enum": [1, 2]}, "2"),
        ({**STRING, "format": "date-time"}, "tomorrow"),
        ({"multipleOf": 0.1}, 0.3),
        ({"minimum": 0, "exclusiveMinimum": True}, 0.5),
        ({"oneOf": [INTEGER, STRING]}, "5"),
        ({"not": INTEGER}, "5"),
        ({"pattern": "^(?!x)"}, "a"),
        ({"pattern": "^[a-z]+$"}, "a\n"),
        ({"pattern": "^\\W$"}, "é"),
        ({"pattern": "^[a&&b]$"}, "a"),
        ({"required": "abc"}, {}),
        (shape(["depth"], depth={**INTEGER, "default": 3}), {}),
        (shape(["ids", "issueId"], ids={"items": STRING}, issueId=STRING), {"ids": [1], "issueId": 2}),
        ({**shape(), "additionalProperties": False, "$schema": DRAFT_7}, {"extra": 1}),
        ({"additionalProperties": False, "patternProperties": {"^(a+)+$": {}}}, {"a" * 99 + "!": 1}),
    ],
)
def test_what_real_servers_accept(schema, value):
    assert said(shape(x=schema), {"x": value}) == ""


def test_a_pattern_that_would_backtrack():
    """Also behind a `$ref` to a schema that names its dialect."""
    schema = {"$schema": DRAFT_7, **shape(word={"pattern": "^(a+)+$"}, more={"$ref": "#"})}
    assert said(schema, {"more": {"word": "a" * 99 + "!"}}).startswith("'more.word' has the wrong form")


def test_schemas_that_cannot_be_used():
    doubling = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)} | {"40": {}}
    with pytest.raises(TimeoutError):
        said({"$ref": "#/$defs/0", "$defs": doubling}, {})
    with pytest.raises(Unresolvable):
        said({"$ref": "#/$defs/gone"}, {})


def test_a_reply_stays_short():
    schema = shape(x={"items": {"enum": [f"choice-{n}" for n in range(300)]}})
    text = said(schema, {"x": ["z" * 10_000] * 100})
    assert len(text) < 4_000
    assert text.endswith("more).\nAnd more.")
