import pytest

from mcp_trim_rules import resolve

ROOT = {"$defs": {"a/b c": {"type": "string"}, "Any": True}, "anyOf": [{"type": "null"}], "title": "T"}


@pytest.mark.parametrize(
    ("ref", "expected"),
    [
        ("#", ROOT),
        ("#/$defs/a~1b%20c", {"type": "string"}),
        ("#/$defs/Any", True),
        ("#/anyOf/0", {"type": "null"}),
        *[(ref, None) for ref in ("#/anyOf/1", "#/anyOf/-1", "#/anyOf/00")],
        *[(ref, None) for ref in ("#/title", "#/title/0", "#Any", "other.json#/$defs/Any", 7)],
    ],
)
def test_resolve(ref, expected):
    assert resolve(ROOT, ref) == expected
