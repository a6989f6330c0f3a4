"""Markup that was meant for a documentation site or a terminal."""

import re

from ..draft import Draft, Rule

_PARAGRAPH_BREAK = re.compile(r"</p>\s*+<p>")
_PARAGRAPH = re.compile(r"</?p>")
_STYLED = re.compile(r"<(code|i|b|em|strong)>(?! )([^<]++)</\1>")
# Links within a documentation site lead nowhere from here. Full URLs stay, and so does a link whose
# words don't say what it is about.
_DEAD_LINK = re.compile(
    r"(?<![!\w`\]])\[(?!(?:here|this|link|text|title)\])"
    r"([^\[\]\n]{1,80}+)\]\((?:(?:ref|doc):|#tag/|#operation/)[^()\s]{1,200}+\)"
)
_CLICK_MARK = re.compile(r"(?m)^[ \t]*+\x08\n")


def _edit(draft: Draft) -> None:
    for node, text in [(draft.top, draft.description), *draft.unread().items()]:
        if not ("<p>" in text or "](" in text or "\x08" in text) or "```" in text:
            continue
        # Prose that only mentions tags doesn't begin with one.
        if text.startswith("<p>") and text.count("<p>") == text.count("</p>") and "html" not in text.lower():
            text = _STYLED.sub(r"\2", _PARAGRAPH.sub("", _PARAGRAPH_BREAK.sub("\n", text)))
        text = _CLICK_MARK.sub("", _DEAD_LINK.sub(r"\1", text))
        draft.describe(node, text)


RULE = Rule("markup", "safe", "Removes generators' HTML tags, dead links and terminal marks.", _edit)
