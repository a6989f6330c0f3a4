import pytest

from rules.support import (
    NULL,
    parameter,
    string,
)


def test_null_goes():
    assert parameter("null-defaults", string(default=None)) == string()


@pytest.mark.parametrize("value", [0, False, "", [], {"default": None}])
def test_other_defaults_stay(value):
    assert parameter("null-defaults", {"default": value}) == {"default": value}


def test_a_parameter_named_default_stays():
    assert parameter("null-defaults", NULL, "default") == NULL


def test_null_stays_where_it_hides_another_default():
    given = {"allOf": [string(default="a")], "default": None}
    assert parameter("null-defaults", given) == given
