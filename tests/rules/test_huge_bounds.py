import pytest

from rules.support import (
    parameter,
    run,
    tool,
    with_keywords,
)


def test_the_bounds_of_the_safe_range_go():
    assert parameter("huge-bounds", {"type": "integer", "minimum": 1 - 2**53, "maximum": 1e300}) == {
        "type": "integer"
    }


@pytest.mark.parametrize("schema", [{"maximum": 2**53 - 2}, {"minimum": 2**60}, {"maximum": -(2**60)}])
def test_a_real_bound_stays(schema):
    assert parameter("huge-bounds", schema) == schema


@pytest.mark.parametrize("inner", [{"maximum": 2**53 - 1}, {"$ref": "#/$defs/Safe"}])
@pytest.mark.parametrize("keyword", ["oneOf", "not", "if"])
def test_no_bound_goes_where_accepting_more_would_refuse_a_call(keyword, inner):
    schema = {keyword: [inner, {"minimum": 2**53}] if keyword == "oneOf" else inner}
    definitions = {"$defs": {"Safe": {"maximum": 2**53 - 1}}} if "$ref" in inner else {}
    given = with_keywords(tool(n=schema), **definitions)
    assert run("huge-bounds", given) == given
