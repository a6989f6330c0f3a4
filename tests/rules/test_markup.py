import pytest

from rules.support import (
    parameter,
    string,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>In <code>kg</code>.</p> <p>Whole ones.</p>", "In kg.\nWhole ones."),
        ("<p>Wrap it in <b> and </b>.</p>", "Wrap it in <b> and </b>."),
        ("See [loans](ref:loans).", "See loans."),
        ("Example:\n\b\n  lend 7", "Example:\n  lend 7"),
    ],
)
def test_markup_goes(text, expected):
    assert parameter("markup", string(text)) == string(expected)


@pytest.mark.parametrize(
    "text",
    [
        "Wrap each line in <p> and </p>",
        "<p> starts a paragraph",
        "See [here](ref:loans).",
        "<p>HTML, in which <b> is allowed</p>",
        "See [loans](https://library.example/loans).",
        "Write a link as `[text](ref:page)`",
    ],
)
def test_near_misses(text):
    assert parameter("markup", string(text)) == string(text)
