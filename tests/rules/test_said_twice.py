import pytest

from rules.support import (
    parameter,
    run,
    string,
    summary,
    tool,
)


def holder(**fields):
    return {"type": "object", "properties": fields}


def test_a_summary_that_the_description_begins_with():
    assert summary("said-twice", "Lend a book\n\nLend a book for a week.") == "Lend a book for a week."


@pytest.mark.parametrize(
    "text",
    [
        "Lend a book\n\nLend a map for a week.",
        "Lend a book!\n\nLend a book now.",
        "Deprecated. Deprecated fields go.",
        "Staff only. Staff only shelves are hidden.",
        "Cancel an order\n\nCancel an order item.",
        "Lists books. Lists bookings too.",
    ],
)
def test_a_summary_that_says_something_else(text):
    assert summary("said-twice", text) == text


def test_items_described_like_their_array():
    given = {"type": "array", "description": "ISO dates", "items": string("ISO dates")}
    assert parameter("said-twice", given) == given | {"items": string()}


def repeated(text, names):
    return holder(**{name: holder(width=string(text), dash=string()) for name in names})


def widths(given):
    fields = parameter("said-twice", given)["properties"].values()
    return [field["properties"]["width"].get("description") for field in fields]


def test_a_type_that_is_written_out_many_times_is_described_once():
    assert (
        widths(repeated("How bold it looks", ["top", "bottom", "left", "right"]))
        == ["How bold it looks"] + [None] * 3
    )
    assert (
        widths(repeated("In points", ["top_edge", "low_edge", "left_edge", "edge"]))
        == ["In points"] + [None] * 3
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [("In points", ["top", "bottom", "left", "right"]), ("How bold it looks", ["top", "bottom"])],
)
def test_a_unit_stays_on_each_sibling_and_so_does_any_text_on_a_few(text, names):
    assert widths(repeated(text, names)) == [text] * len(names)


def test_a_field_with_two_meanings_stays_described():
    given = repeated("How bold it looks", "abcd")
    given["properties"] |= repeated("How far it reaches", "e")["properties"]
    assert parameter("said-twice", given) == given


def test_a_tools_own_parameter_stays_described():
    given = tool(edge=holder(width=string("In points")), width=string("In points"))
    assert run("said-twice", given) == given
