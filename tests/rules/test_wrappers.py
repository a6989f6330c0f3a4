import pytest

from rules.support import (
    NULL,
    parameter,
    run,
    string,
    tool,
)


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_a_wrapper_goes(keyword):
    given = {"description": "A login", keyword: [{"allOf": [string(maxLength=8)]}]}
    assert parameter("wrappers", given) == string("A login", maxLength=8)


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [string(), NULL]},
        {"description": "A login", "allOf": [string("Lower case")]},
        {"additionalProperties": False, "allOf": [{"properties": {"a": {}}}]},
        {"description": "The whole", "allOf": [{"$ref": "#"}]},
    ],
)
def test_near_misses(schema):
    assert parameter("wrappers", schema) == schema


def test_a_wrapper_that_a_reference_leads_through_stays():
    given = tool(a={"allOf": [string()]}, b={"$ref": "#/properties/a/allOf/0"})
    assert run("wrappers", given) == given
