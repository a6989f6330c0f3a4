import pytest

from rules.support import (
    parameter,
    string,
)


def test_constants_become_an_enum():
    given = {"anyOf": [string(const="a"), string(const="b")], "default": "a"}
    assert parameter("constant-unions", given) == string(enum=["a", "b"], default="a")


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [string("Asleep", const="a"), string(const="b")]},
        {"anyOf": [string(const="a"), string()]},
        {"anyOf": [{"type": "integer", "const": 1}, {"type": "integer", "const": 2}]},
        {"anyOf": [string(const="a"), {"type": "integer", "const": 1}]},
        {"oneOf": [string(const="a"), string(const="a")]},
        {"allOf": [string(const="a"), string(const="b")]},
        {"enum": ["a"], "anyOf": [string(const="a"), string(const="b")]},
    ],
)
def test_near_misses(schema):
    assert parameter("constant-unions", schema) == schema
