from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_trim.dashboard.text_diff import attributed
from mcp_trim.dashboard.tool_diff import rows
from mcp_trim_rules import ABSENT, Change, Options, trim

texts = st.text("ab .\n名", max_size=30)


def marked(pieces):
    return "".join(text if rule is None else f"[{rule}:{text}]" for text, rule in pieces or ())


def changed(before, after, changes):
    return [
        (row.key, marked(row.before), marked(row.after))
        for row in rows(before, after, changes)
        if row.changed
    ]


def test_each_piece_of_a_text_has_the_rule_that_took_it():
    steps = [
        ("margin", "Rows to return. Defaults to 10.\nSee above."),
        ("echo", "Rows to return.\nSee above."),
    ]
    before, after = attributed("Rows to return. Defaults to 10.\n    See above.", steps)
    assert marked(before) == "Rows to return.[echo: Defaults to 10.]\n[margin:    ]See above."
    assert marked(after) == "Rows to return.\nSee above."


def test_a_word_is_replaced_whole_and_chinese_by_the_character():
    assert [*map(marked, attributed("to assign", [("r", "to a")]))] == ["to [r:assign]", "to [r:a]"]
    assert marked(attributed("页码默认为一", [("r", "页码")])[0]) == "页码[r:默认为一]"


@settings(derandomize=True, database=None, deadline=None)
@given(texts, st.lists(texts, min_size=1, max_size=3))
def test_the_pieces_are_both_texts_and_what_is_unmarked_is_in_both(original, results):
    before, after = attributed(original, [(f"rule {n}", text) for n, text in enumerate(results)])
    assert ["".join(text for text, _ in side) for side in (before, after)] == [original, results[-1]]
    stayed = ["".join(text for text, rule in side if rule is None) for side in (before, after)]
    assert stayed[0] == stayed[1]


def test_a_long_text():
    middle = " ".join(f"w{n % 50}" for n in range(20_000))
    before, _ = attributed(f"Go. {middle} Stop. End", [("r", f"{middle} End")])
    assert marked(before) == f"[r:Go. ]{middle} [r:Stop. ]End"


def test_a_difference_shows_even_where_no_change_was_recorded():
    before = {"name": "a", "inputSchema": {"enum": [1, 2], "a/b": 1, "lost": "\u202efact"}}
    after = {"name": "a", "inputSchema": {"enum": [1], "new": True}}
    assert changed(before, after, [Change("r", "a", "/inputSchema/a~1b", 1, ABSENT, 8)]) == [
        ("enum", "[:[1,2]]", "[:[1]]"),
        ("a/b", "[r:1]", ""),
        ("lost", '[:"\\u202efact"]', ""),
        ("new", "", "[:true]"),
    ]


def test_every_real_change_has_its_rule_named():
    window = {
        "type": "object",
        "title": "Window",
        "properties": {"days": {"type": "integer", "title": "Days"}},
    }
    properties = {
        "window": {"allOf": [{"$ref": "#/$defs/Window"}]},
        "unit": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None, "title": "Unit"},
    }
    schema = {
        "type": "object",
        "properties": properties,
        "$defs": {"Window": window, "Unused": {"type": "null"}},
    }
    text = "\n    Reads the gauge.\n\n    Args:\n        unit: Either mm or inch, as the station is set\n    "
    tool = {"name": "read_gauge", "description": text, "inputSchema": schema}
    trimmed = trim([tool], Options("compact"))
    shown = rows(tool, trimmed.tools[0], trimmed.changes)
    named = {rule for row in shown for rule in row.rules}
    assert len(named) >= 5
    assert named == {change.rule for change in trimmed.changes}
    assert all(piece.rule != "" for row in shown for piece in [*(row.before or ()), *(row.after or ())])


def test_a_deep_schema_does_not_overflow_the_stack():
    before = after = {}
    for depth in range(400):
        before, after = {"items": before, "n": depth}, {"items": after}
    assert len(changed(before, after, [])) > 40


def test_text_that_was_moved_and_then_removed_shows_where_it_ended():
    tool = {"inputSchema": {"type": "object", "title": "A"}}
    changes = [
        Change("moves", "a", "/inputSchema/description", ABSENT, "The a", -22),
        Change("removes", "a", "/inputSchema/description", "The a", ABSENT, 22),
    ]
    assert changed(tool, tool, changes) == [("description, once moved here", '[removes:"The a"]', "")]
