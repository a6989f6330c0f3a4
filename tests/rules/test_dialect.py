import pytest

from rules.support import (
    run,
    string,
    tool,
    with_keywords,
)

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def stating(dialect, schema):
    return with_keywords(tool(x=schema, y=string()), **{"$schema": dialect})


@pytest.mark.parametrize("dialect", [DRAFT_7, "https://json-schema.org/draft/2020-12/schema"])
def test_it_goes_where_all_dialects_agree(dialect):
    assert run("dialect", stating(dialect, string())) == tool(x=string(), y=string())


@pytest.mark.parametrize(
    ("dialect", "schema"),
    [
        (DRAFT_7, {"items": [string()]}),
        (DRAFT_7, {"prefixItems": [string()]}),
        (DRAFT_7, {"dependencies": {"a": ["b"]}}),
        (DRAFT_7, {"$ref": "#/properties/y", "maxLength": 3}),
        ("http://json-schema.org/draft-04/schema#", string()),
        ("https://library.example/dialect", string()),
    ],
)
def test_near_misses(dialect, schema):
    assert run("dialect", stating(dialect, schema)) == stating(dialect, schema)
