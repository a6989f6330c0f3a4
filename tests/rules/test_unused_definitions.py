import pytest

from rules.support import (
    run,
    string,
    tool,
    with_keywords,
)


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def left(definitions, schema):
    given = with_keywords(tool(x=schema), **{"$defs": definitions})
    return list(run("unused-definitions", given)["inputSchema"].get("$defs", ["no table"]))


def test_what_is_reached_stays_and_the_rest_goes():
    assert left({"A": {"items": ref("B")}, "B": {}, "C": ref("D"), "D": ref("C")}, ref("A")) == ["A", "B"]


def test_the_table_goes_with_its_last_definition():
    assert left({"A": {}, "B": {}}, string()) == ["no table"]


@pytest.mark.parametrize(
    "schema",
    [
        ref("A/items"),
        ref("%41"),
        {"x-variants": [ref("A")]},
        {"discriminator": {"propertyName": "k", "mapping": {"a": "A"}}},
        string("JSON that matches A"),
    ],
)
def test_the_less_usual_ways_to_refer_to_one(schema):
    assert left({"A": {"items": {}}, "B": {}}, schema) == ["A"]


@pytest.mark.parametrize("schema", [{"$ref": "#leaf"}, {"$ref": "leaf.json"}, {"$dynamicRef": "#leaf"}])
def test_nothing_goes_beside_a_reference_that_cannot_be_followed(schema):
    assert left({"A": {}, "B": {}}, schema) == ["A", "B"]
