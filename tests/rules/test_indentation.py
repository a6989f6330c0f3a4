import pytest

from rules.support import (
    summary,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n    Lends it.\n\n    Notes:\n        One.  \n    ", "Lends it.\n\nNotes:\n    One."),
        ("Lends it.\r\n\r\n\r\n\r\n\tFor a week.\r\n", "Lends it.\n\nFor a week."),
        (
            "Lends it.\n    One.\nPut in by a program.\n    Two.",
            "Lends it.\nOne.\nPut in by a program.\nTwo.",
        ),
        ("Lends it.       For a week. ", "Lends it. For a week."),
        (
            "Lends a book to a reader who has no fines and no more than five\nbooks on loan.",
            "Lends a book to a reader who has no fines and no more than five books on loan.",
        ),
    ],
)
def test_spare_white_space_goes(text, expected):
    assert summary("indentation", text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "for book in shelf:\n    lend(book)",
        "- fiction\n  - crime",
        "Runs this.\n```\nx = 1  \n\n\n\n    y = 2\n```",
        "Pads with 'a.    b'",
        "Lends a book to a reader in one of the ways that are listed here\nshort\nlong",
        "Lends a book to a reader in one of the ways that are listed here\nshort: a day",
        "  ",
    ],
)
def test_white_space_that_means_something_stays(text):
    assert summary("indentation", text) == text
