"""Tells when a title, or the name of a class or a definition, says no more than the names around it."""

from ..draft import Draft
from ..schema.walk import Node
from ..text.normal_form import singular_words
from ..text.word_lists import english
from ..text.words import marks
from .tool_action import LONGEST


def repeats_names(title: str, node: Node, draft: Draft) -> bool:
    if len(title) > LONGEST or len(node.name) > LONGEST or marks(title) or "," in title:
        return False
    said, own = singular_words(title), singular_words(node.name)
    if "".join(said) == "".join(own):
        return True
    is_class = not node.parent or not node.schema.keys().isdisjoint(("properties", "enum", "$ref"))
    if not is_class or node.is_one_of_several:
        return False
    names = [above.name for above in node.lineage()]
    # A class that holds the whole input is named after the tool. The class of one parameter tells its role.
    if english.CLASS_WORDS.issuperset(own[-1:]):
        names.append(draft.name)
    known = english.CLASS_WORDS.union(*(singular_words(name[:LONGEST]) for name in names))
    return known.issuperset(said)
