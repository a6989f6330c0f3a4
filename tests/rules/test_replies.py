import pytest

from rules.support import (
    run,
    string,
    summary,
    tool,
)


@pytest.mark.parametrize(
    "rest",
    [
        "\n\nReturns:\n    A receipt with the day that it is due",
        "\n\nRaises:\n    OSError: the printer jammed",
        "\n\nReturns a receipt with the shelf mark.",
        " Returns a receipt.",
        " Returns a receipt with:\n- days: 1 to 7",
        "\n\nReturns: Confirmation message",
        '\n\n### Responses:\n\n**Example:**\n```json\n{"use": 1}\n\n# Late\n```',
        "\n\nReturns an object with:\n- days: 1 to 7",
    ],
)
def test_prose_about_the_reply_goes(rest):
    text = "Lends a book to a reader for a week."
    assert summary("replies", text + rest) == text


@pytest.mark.parametrize(
    "text",
    [
        "Returns: the loans of a reader",
        "Lends it.\n\nReturns:\n    A ticket to pass to renew",
        "Lends it.\n\nRaises:\n    ValueError: copies is even",
        "Lends it.\n\nReturns at most 20 receipts.",
        "Lends it. Returns only the ID.",
        "Lends it.\nReturns: a receipt. Closed on Sundays.",
        "Lends it. Returns the ticket needed to renew.",
        "Lends it. Returns a ticket. It expires at noon.",
        "Lends it.\noutput: a file name",
        "Weighs it.\n\nReturns:\n    The weight in grams",
        "Weighs it.\n\nReturns: The size in MB",
        "Lends it.\n\nReturns: A confirmation code",
        "List vans. Returns vans for hire with prices.",
        "Lends it.\n\nOutput: Writes a receipt (title, day) as\nPlain text. The desk files it.",
        "Lends it.\nArgs:\n    returns: how many came back",
    ],
)
def test_near_misses(text):
    assert summary("replies", text, copies=string(), output=string()) == text


def test_what_tells_two_tools_apart_stays():
    tools = [tool("a", "Finds books.\n\nReturns: titles"), tool("b", "Finds books.\n\nReturns: covers")]
    assert run("replies", *tools) == tools


def test_a_long_list_of_fields_stays_on_one_tool():
    fields = " Returns these:\n- title: Printed\n- author: Surname, initials\n- shelf: Floor, aisle, row"
    texts = ["Finds the books that a reader may borrow.", "Finds the books that are back this week."]
    trimmed = run("replies", tool("a", texts[0] + fields), tool("b", texts[1] + fields))
    assert [each["description"] for each in trimmed] == [texts[0] + fields, texts[1]]


def test_an_output_schemas_prose_goes():
    given = tool() | {"outputSchema": {"properties": {"due": string("A weekday")}}}
    assert run("replies", given)["outputSchema"] == {"properties": {"due": string()}}


@pytest.mark.parametrize("section", ["Returns: a receipt", "Returns:\nA receipt", "Returns:\n- day\n- fee"])
def test_the_line_after_a_section_stays(section):
    assert summary("replies", f"Lends it.\n{section}\nClosed on Sundays.") == "Lends it.\nClosed on Sundays."
