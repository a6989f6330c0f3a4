import pytest

from rules.support import (
    NULL,
    parameter,
    run,
    string,
    tool,
)

OPTIONAL = {"anyOf": [string(), NULL]}


def test_the_null_branch_of_an_optional_parameter_goes():
    assert parameter("null-branches", OPTIONAL | {"description": "A login"}) == string("A login")


def test_that_of_a_required_one_stays():
    assert parameter("null-branches", OPTIONAL, required=True) == OPTIONAL
    assert parameter("null-branches", OPTIONAL, anyOf=[{"required": ["x"]}, {"required": ["y"]}]) == OPTIONAL


@pytest.mark.parametrize(
    "schema",
    [
        OPTIONAL | {"description": "Pass null to remove it"},
        OPTIONAL | {"description": "None clears it"},
        OPTIONAL | {"default": "main"},
        {"anyOf": [string(), {"type": "integer"}, NULL]},
        {"type": "array", "items": OPTIONAL},
    ],
)
def test_near_misses(schema):
    assert parameter("null-branches", schema) == schema


def test_the_tools_description_can_give_null_a_meaning():
    assert parameter("null-branches", OPTIONAL, owner=("edit", "A null field is erased.")) == OPTIONAL


def test_a_reply_may_still_be_null():
    given = tool() | {"outputSchema": {"properties": {"x": OPTIONAL}}}
    assert run("null-branches", given) == given
