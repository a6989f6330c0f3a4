import pytest

from rules.support import (
    parameter,
)


def test_the_bounds_of_the_safe_range_go():
    assert parameter("huge-bounds", {"type": "integer", "minimum": 1 - 2**53, "maximum": 1e300}) == {
        "type": "integer"
    }


@pytest.mark.parametrize("schema", [{"maximum": 2**53 - 2}, {"minimum": 2**60}, {"maximum": -(2**60)}])
def test_a_real_bound_stays(schema):
    assert parameter("huge-bounds", schema) == schema
