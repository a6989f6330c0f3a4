"""The bare type of a reply, which the model sees when it comes. Other words may help it to pick the tool."""

import re
from collections import Counter

from ..draft import Draft, Rule
from ..text.sections import outside_samples

# A bare 3 doesn't show what it counts, nor a bare true what it affirms, so those types are not here.
_TYPE = r"(?:an? )?(?:JSON )?(?:str(?:ing)?|object|dict(?:ionary|ionarie)?|list|array|any)s?"
_BARE_TYPE = re.compile(
    rf"(?:(?<=[.。]) |\n\n)Returns(?::\s++| )(?i:{_TYPE}(?:(?: of |\[|, ){_TYPE}){{0,4}})\]*+\.?\Z"
)


def _edit(drafts: list[Draft]) -> None:
    kept = {draft: _without_bare_type(draft.description) for draft in drafts}
    # What a tool returns may be all that tells it from another.
    sources = Counter(text for text, _ in {(text, draft.description) for draft, text in kept.items()})
    for draft, text in kept.items():
        if text != draft.description and sources[text] == 1 and not draft.exempt:
            draft.describe(draft.top, text, ((draft.description[len(text) :].strip(), "the reply itself"),))


def _without_bare_type(text: str) -> str:
    found = _BARE_TYPE.search(text) if "Returns" in text else None
    if not found or text.count("\n") not in outside_samples(text.split("\n")):
        return text
    return text[: found.start()].rstrip() or text


RULE = Rule("replies", "compact", "Removes a last remark that gives only the reply's type.", edit_list=_edit)
