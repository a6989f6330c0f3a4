import pytest

from mcp_trim_rules import Options
from rules.support import (
    checked,
    descriptions,
    run,
    string,
    tool,
)

ADVICE = "Shelf marks are made of a letter for the room and a number for the case. Ask at the desk for a map."


def said(*texts):
    tools = [tool(f"t{number}", text) for number, text in enumerate(texts)]
    return [each["description"] for each in run("repeated-passages", *tools)]


def test_a_shared_passage_becomes_its_first_words_and_a_pointer():
    assert said(f"Lends. {ADVICE}", f"Renews. {ADVICE} Once only.") == [
        f"Lends. {ADVICE}",
        "Renews. Shelf marks… (as in t0). Once only.",
    ]


def test_a_passage_that_does_not_end_its_paragraph_is_given_its_last_words():
    assert said(f"Lends. {ADVICE} Twice.", f"Renews. {ADVICE}")[1] == "Renews. Shelf marks… a map (as in t0)."


def test_a_pointer_leads_to_its_text_in_one_step():
    texts = [f"To look. {ADVICE}", f"To put. {ADVICE}", f"To put. {ADVICE}"]
    tools = [tool(f"t{number}", "Does it.", mark=string(text)) for number, text in enumerate(texts)]
    marks = [descriptions(each)["mark"] for each in checked(tools, Options("compact"))]
    assert marks == [texts[0], texts[1], "As in t1"]


def test_a_sentence_on_nearly_every_tool_needs_no_pointer():
    verbs = ["Lends.", "Renews.", "Reserves.", "Cancels."]
    assert said(*(f"Library API. {verb}" for verb in verbs)) == ["Library API. Lends.", *verbs[1:]]


def test_a_parameters_passage_points_to_its_namesake():
    tools = [tool(name, "Does it.", mark=string(f"Where to {name}. {ADVICE}")) for name in ("look", "put")]
    assert descriptions(run("repeated-passages", *tools)[1]) == {
        "mark": "Where to put. Shelf marks… (as in look)."
    }


@pytest.mark.parametrize(
    "texts",
    [
        ["Does the job that it is asked to do and nothing more than that, whatever the time of day."] * 5,
        [
            f"{verb} This is irreversible, as the record and all its copies are gone for good."
            for verb in "AB"
        ],
        [
            f"{verb}. Never leave the reading room with a book that has no stamp on its cover."
            for verb in "AB"
        ],
        *[
            [f"Lends.{rest}", f"Renews.{rest}"]
            for rest in (
                " Don't use this tool without checking with the user about the date first.",
                "\n\n- Shelf marks are made of a letter. Ask at the desk for a map of all the rooms.",
                "\n\nThe extra parameter of this tool takes any of the following words:\n\n- due",
                "\n\nThe extra parameter of this tool takes any of the words that follow.\n- due",
                " Calling this tool during the opening hours of the library is not permitted anywhere.",
                " No personal data may be placed in the free text fields of a loan or of a reservation.",
                " Dieses Werkzeug darf allein mit der ausdrücklichen Zustimmung des Benutzers laufen.",
                " The same unit is used for every duration in the reply and in all of the filters.",
                " Valid only for members of staff who have signed the register at the front desk.",
                " It is made of a letter for the room and a number for the case, with a dash.",
            )
        ],
        ["Lends. Staff only.", "Renews. Staff only.", "Searches."],
    ],
)
def test_near_misses(texts):
    assert said(*texts) == texts


def test_a_pointer_opens_with_words_that_tell_something():
    passage = "If this is a reference book, the desk will keep it behind the counter until closing time."
    assert said(f"Lends. {passage}", f"Renews. {passage}")[1] == f"Renews. {passage}"
    passage = passage.replace("If this is", "If it is")
    assert (
        said(f"Lends. {passage}", f"Renews. {passage}")[1] == "Renews. If it is a reference book… (as in t0)."
    )
