import pytest

from rules.support import (
    parameter,
    run,
    string,
    tool,
)


def test_a_first_sentence_that_restates_the_name_goes():
    given = string("The shelf ID. Find it with list_shelves.")
    assert parameter("filler-openings", given, "shelf_id") == string("Find it with list_shelves.")


@pytest.mark.parametrize(
    "text",
    [
        "The shelf ID or slug. Find it with list_shelves.",
        "The shelf ID. Also takes a slug.",
        "The shelf ID, e.g. North-1.",
        "The shelf ID.",
        "The shelf ID. Higher ones are included too.",
        "The shelf ID. Prefix with ! to invert this.",
        "The shelf ID. Not the room's.",
        "The shelf ID. Its books must be returned first.",
        "The shelf ID. It will be emptied.",
        "The shelf ID. Then a colon and the row.",
    ],
)
def test_near_misses(text):
    assert parameter("filler-openings", string(text), "shelf_id") == string(text)


def test_an_abbreviation_ends_no_sentence():
    given = string("Max. Anzahl der Treffer")
    assert parameter("filler-openings", given, "max") == given


def test_an_opening_that_alone_tells_two_parameters_apart_stays():
    rest = "A two-letter code."
    given = tool(menu_lang=string(f"The language of the menu. {rest}"), other=string(f"For the cook. {rest}"))
    assert run("filler-openings", given) == given
