import pytest

from mcp_trim_rules import sentences
from mcp_trim_rules.text.sentences import with_gaps


@pytest.mark.parametrize(
    "expected",
    [
        ["Lends a book.", "Is it out?", "Ask!", "`renew` extends it."],
        ["Takes a city, e.g. Oslo.", "Or a code, i.e. OSL.", "Vis z. B. Bonn, U.S. Mail or Dr. No."],
        ["Max. Anzahl der Treffer"],
        ["Waits 5 min.", "Given in ms.", "Costs 0.25 USD at v1.2."],
        ["See https://example.com/a.B?Q=1.", "Then sign in."],
        ["Runs `a. B` or ```\nx. Y\n\nz\n``` here.", "Done."],
        ['Prints "Hello. World" (once. Only).', "Done."],
        ["Steps:\n1. Open it\n2. Close it"],
        ["Counts 1, 2, ... N"],
        ["查询订单。", "返回列表！", "注文を「消す。戻す」。"],
    ],
)
def test_where_sentences_end(expected):
    text = " ".join(expected)
    assert sentences(text) == expected
    assert "".join(sentence + gap for sentence, gap in with_gaps(text)) == text


def test_a_blank_line_ends_one_and_a_line_break_does_not():
    assert sentences("\n  Lends a\nbook\r\n \r\nneeds a card.\n\nor not\n") == [
        "Lends a\nbook",
        "needs a card.",
        "or not",
    ]


def test_chinese_needs_no_space():
    assert sentences("查询订单。返回列表") == ["查询订单。", "返回列表"]
