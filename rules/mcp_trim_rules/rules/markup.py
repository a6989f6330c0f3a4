"""Markup that was meant for a documentation site or a terminal."""

import re

from ..draft import Draft, Rule

_PARAGRAPH_BREAK = re.compile(r"</p>\s*+<p>")
_PARAGRAPH = re.compile(r"</?p>")
_CODE = re.compile(r"<code>(?! )([^<]++)</code>")
# A link within a documentation site leads nowhere from here. It goes where its words say what it is about and
# are part of the sentence: "see [loans]", "the ID of a [loan]". Full URLs stay.
_DEAD_LINK = re.compile(
    r"(\b(?i:see|an?|the|our|of|using)\s)\[(?!(?:here|this|link|text|title|label|name)\])"
    r"([A-Za-z][^\[\]\n]{2,80}+)\]\((?:(?:ref|doc):|#tag/|#operation/)[\w#/-]{1,200}+\)"
)
# Text that speaks of markup may be showing what the caller must write.
_SHOWS_SYNTAX = re.compile(
    r"(?i)\b(?:html|xml|markup|markdown|syntax|tags?(?!/)|wrap\w*|enclos\w+|surround\w*|paragraphs?|cit[ea]\w*"
    r"|links?|linking|writ\w+|format\w*|form|mention\w*|embed\w*|rich)\b|&lt;|>(?:\.\.\.|…)<"
)
_CLICK_MARK = re.compile(r"(?m)^[ \t]*+\x08\n")


def _edit(draft: Draft) -> None:
    for node, text in [(draft.top, draft.description), *draft.unread().items()]:
        if not ("<p>" in text or "](" in text or "\x08" in text) or "```" in text:
            continue
        if not _SHOWS_SYNTAX.search(text):
            text = _DEAD_LINK.sub(r"\1\2", text)
            # Prose that only mentions tags doesn't begin with one.
            if text.startswith("<p>") and text.count("<p>") == text.count("</p>"):
                text = _CODE.sub(r"\1", _PARAGRAPH.sub("", _PARAGRAPH_BREAK.sub("\n", text)))
        draft.describe(node, _CLICK_MARK.sub("", text))


RULE = Rule("markup", "safe", "Removes generators' HTML tags, dead links and terminal marks.", _edit)
