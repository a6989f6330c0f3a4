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
        "Lists books. Lists bookings too.",
    ],
)
def test_a_summary_that_says_something_else(text):
    assert summary("said-twice", text) == text


def test_items_described_like_their_array():
    given = {"type": "array", "description": "ISO dates", "items": string("ISO dates")}
    assert parameter("said-twice", given) == given | {"items": string()}


def test_fields_of_one_name_are_described_once():
    edge = holder(width=string("In points"))
    result = parameter("said-twice", holder(top=edge, bottom=edge))
    assert result == holder(top=edge, bottom=holder(width=string()))


def test_a_name_with_two_meanings_stays_described():
    points, pixels = holder(width=string("In points")), holder(width=string("In pixels"))
    given = holder(top=points, image=pixels, bottom=points)
    assert parameter("said-twice", given) == given


def test_neighbours_tell_two_meanings_apart():
    edge = holder(width=string("In points"), dash=string())
    image = holder(width=string("In pixels"), url=string())
    result = parameter("said-twice", holder(top=edge, image=image, bottom=edge))
    assert result == holder(top=edge, image=image, bottom=holder(width=string(), dash=string()))


def test_a_tools_own_parameter_stays_described():
    given = tool(edge=holder(width=string("In points")), width=string("In points"))
    assert run("said-twice", given) == given
