import pytest

from rules.support import (
    parameter,
    string,
)

GUID = "^([0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12})$"
EMAIL = (
    r"^(?:[A-Za-z0-9_'+\-]+\.)*[A-Za-z0-9_'+\-]*[A-Za-z0-9_+-]@(?:[A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
)


@pytest.mark.parametrize(("form", "pattern"), [("uuid", GUID), ("email", EMAIL)])
def test_a_generated_pattern_goes(form, pattern):
    assert parameter("format-patterns", string(format=form, pattern=pattern)) == string(format=form)


@pytest.mark.parametrize(
    "schema",
    [
        string(pattern=GUID),
        string(format="uuid", pattern=GUID.replace("A-F", "")),
        string(format="email", pattern=r"@library\.example$"),
    ],
)
def test_near_misses(schema):
    assert parameter("format-patterns", schema) == schema
