"""A sentence that a generator put on every tool to name the API."""

from itertools import pairwise

from ..draft import Draft, Rule
from ..text.normal_form import states_fact
from ..text.sentences import refers_back, sentences, with_gaps, without_sentences
from ..text.wording import is_warning, may_state_condition

_FEWEST_TOOLS = 4


def _edit(drafts: list[Draft]) -> None:
    if len(drafts) < _FEWEST_TOOLS:
        return
    home, *others = drafts
    stamp = next(filter(_only_names_the_api, sentences(home.description)), "")
    # If some tool lacks the sentence, it tells the tools apart and must stay.
    for draft in others if stamp and all(stamp in other.description for other in others) else ():
        parts = with_gaps(draft.description)
        pairs = enumerate(pairwise([*(text for text, _ in parts), ""]))
        gone = {n: "" for n, (text, following) in pairs if text == stamp and not refers_back(following)}
        if gone and not draft.exempt and "```" not in draft.description:
            draft.describe(draft.top, without_sentences(parts, gone), ((stamp, f"the same in {home.name}"),))


def _only_names_the_api(sentence: str) -> bool:
    """Any other sentence may state a fact, which would then seem true of the first tool alone."""
    is_prose = sentence.isascii() and sentence[:1].isupper() and "\n" not in sentence
    return (is_prose and sentence.endswith(" API.")) and not (
        states_fact(sentence) or may_state_condition(sentence) or is_warning(sentence)
    )


RULE = Rule("repeated-passages", "compact", "Names the API once, not in every tool.", edit_list=_edit)
