import pytest

from rules.support import (
    summary,
)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("\n\n## Responses:\n\n**200**: Successful Response\nContent-Type: application/json", ""),
        ("\nError Responses:\n404: Not Found\n409: It is on loan", "\nError Responses:\n409: It is on loan"),
        ("\n\nReturns:\n    dict[str, Any]: The response.", ""),
        ("\n\nReturns:\n    _type_: _description_", ""),
        ("\n\nReturns:\n    The book details\n\nSlow at night.", "\n\nSlow at night."),
    ],
)
def test_boilerplate_goes(rest, expected):
    assert summary("boilerplate", f"Gets a book.{rest}", "get_book") == f"Gets a book.{expected}"


@pytest.mark.parametrize(
    "rest",
    [
        "Responses:\n404: No such shelf",
        "Responses:\n200: Not Found",
        "Responses:\n202: Accepted\n409: Conflict\n429: Too Many Requests",
        "Responses:\n404: Not Found\n    if the book is lost",
        "Responses:\nContent-Type: text/csv",
        "Responses:\n429: Too Many Requests\nWait a minute.",
        "Returns:\n    The book with its records",
        "Returns:\n    The book ID",
        "Returns:\n    The book\n\n    with its loans",
        "Returns: The book\nwith its loans",
        "## Returns\nThe book\n\nwith its loans",
        "Returns:\n    The book and its reviews",
    ],
)
def test_near_misses(rest):
    assert summary("boilerplate", f"Gets a book.\n{rest}", "get_book") == f"Gets a book.\n{rest}"


def test_that_a_change_returns_the_thing_is_a_fact():
    text = "Deletes a book.\n\nReturns:\n    The deleted book"
    assert summary("boilerplate", text, "delete_book") == text
