import pytest

from rules.support import (
    parameter,
    run,
    string,
    tool,
)


@pytest.mark.parametrize(
    "keyword",
    [
        {"propertyNames": string()},
        {"minItems": 0},
        {"deprecated": False},
    ],
)
def test_a_no_op_goes(keyword):
    assert parameter("no-ops", {"type": "object", **keyword}) == {"type": "object"}


@pytest.mark.parametrize(
    "schema",
    [
        {"additionalProperties": False},
        {"additionalProperties": True},
        {"additionalProperties": {}},
        {"required": []},
        {"minimum": 0},
        {"maxItems": 0},
        {"minItems": False},
        {"items": {}},
        {"properties": {}},
        {"additionalProperties": True, "unevaluatedProperties": False},
    ],
)
def test_near_misses(schema):
    assert parameter("no-ops", schema) == schema


def test_a_no_op_that_a_reference_points_at_stays():
    given = tool(a={"additionalProperties": True}, b={"$ref": "#/properties/a/additionalProperties"})
    assert run("no-ops", given) == given


def test_a_no_op_that_hides_another_goes_with_it():
    given = {"minItems": 0, "allOf": [{"minItems": 0}]}
    assert parameter("no-ops", given) == {"allOf": [{}]}


def test_no_model_api_needs_them_in_an_output_schema():
    given = tool() | {"outputSchema": {"type": "object", "required": [], "additionalProperties": True}}
    assert run("no-ops", given)["outputSchema"] == {"type": "object"}
