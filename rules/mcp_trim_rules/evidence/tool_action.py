"""A tool's verb and its object: `get_issue_comment` gets an issue comment.

They come from the tool's name, and again from the first words of its description. No later word counts, since
"Sends an email from a sender to a recipient" doesn't say whose address `address` is.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from ..list_cache import list_cache
from ..text.normal_form import PLURAL, normal_words, singular, singular_words
from ..text.word_lists import english

Words = tuple[str, ...]

LONGEST = 120
"""Characters. A longer description is never filler, and a longer name is not looked into."""

_KIND = {verb: kind for kind, verbs in english.VERBS.items() for verb in verbs}
_READING = ("get", "fetch", "retrieve")
_SYNONYMS = {"read": _READING, "list": _READING, "update": ("update", "modify"), "delete": ("remove",)}
_PARTICIPLES = {"get": "got", "send": "sent", "run": "run", "read": "read", "set": "set", "stop": "stopped"}
_VERSION = re.compile(r"[vV]\d++$")
_OPENING = re.compile(
    r"""\s*+(?:\[[^\]]{1,40}+\]\ ?|(\w{1,30}+)\ \|\ )?     # A label, such as "[Billing]" or "Acme |".
    (?:(?:Use\ this\ tool\ to|This\ tool|Tool\ to|Bulk|Batch|[A-Z][a-z]{4,}ly)\ )?
    ([A-Za-z]++\ [A-Za-z'\ -]{0,120}+)""",
    re.VERBOSE,
)
_FRAME = re.compile(
    r" (?:(?:detailed )?(?:information|details) (?:about|of|for|on)|(?:a |the )?list of)(?= )"
)
_PRODUCT = re.compile(r"^\w++ (?:(?:an?|the|all|new|specific|existing) )*+([A-Z]\w++) \w| in ([A-Z]\w++)$")
_PROPER_NAME = re.compile(r" ([A-Z]\w++)(?= ([a-z]++)|)")
_NOT_THE_OBJECT = english.ARTICLES | {"all", "new", "existing", "single", "specific", "one", "multiple"}
_ASPECTS = frozenset({"information", "detail", "tool"})
_AFTER_OBJECT = english.PREPOSITIONS | english.NEGATIONS | {"that", "using", "within", "inside", "across"}


class Clause(NamedTuple):
    """`add_card_to_list` is the verb "add", the object "card" and the rest "to list"."""

    kind: str
    """A key of `english.VERBS`, or "other"."""
    verbs: Words
    """The verb, then others that mean the same."""
    object: Words
    rest: Words
    is_one_thing: bool = False
    """It says "an issue comment", so the object's words don't name two things, as "user manager" may."""

    @property
    def verb(self) -> str:
        return self.verbs[0]

    @property
    def link(self) -> str:
        """The word after the object, such as "to"."""
        return self.rest[0] if self.rest else ""

    @property
    def ties(self) -> bool:
        """Whether the verb ties one thing to another."""
        return self.verb in ("set", "add", "remove")

    @property
    def makes(self) -> bool:
        """Whether the object is sure to be new. What is added or inserted may exist already."""
        return self.kind == "create" and self.verb not in ("add", "insert")


class Action(NamedTuple):
    name: Words
    """All the words of the tool's name."""
    clauses: tuple[Clause, ...]
    product: Words
    """Whose things the tool acts on: "Acme" in "Gets an Acme user"."""
    branded: Words
    """The opening's only proper name, with the word after it: "Acme user"."""

    @property
    def only_reads(self) -> bool:
        return bool(self.clauses) and self.clauses[0].kind in ("read", "list")


def endings(words: Words) -> list[Words]:
    """The phrase, and the phrase less its first words: "issue comment" and "comment"."""
    return [words[start:] for start in range(len(words))]


def participle(verb: str) -> str:
    return _PARTICIPLES.get(verb) or verb.removesuffix("e").replace("ify", "ifi") + "ed"


def gerund(verb: str) -> str:
    return verb + "ting" if verb.endswith("et") else verb.removesuffix("e") + "ing"


@list_cache
def action_of(name: str, description: str) -> Action:
    match = _OPENING.match(description)
    label, opening = match.groups("") if match else ("", "")
    written = normal_words(_VERSION.sub("", name[:LONGEST]))
    words = tuple(map(singular, written))
    opening = _FRAME.sub("", opening, count=1)
    said = normal_words(opening)
    products = {label, *(word for found in _PRODUCT.findall(opening) for word in found)} - {""}
    product = singular_words(products.pop()) if len(products) == 1 else ()
    names = _PROPER_NAME.findall(opening)
    branded = singular_words(" ".join(names[0])) if len(names) == 1 else ()
    if "and" in words or "or" in words[:3] or said[1:2] == ("or",):
        # It does one of several things, so only an object that they share counts: `create_or_update_file`.
        last_verb = max((place for place, word in enumerate(words) if word in _KIND), default=len(words))
        shared = _clause("", written[last_verb + 1 :])
        return Action(words, () if shared.rest else (shared,), product, branded)
    clauses = [clause for clause in (_of_name(written, said), _of_opening(said, words)) if clause]
    # "Creates a branch from a branch" has two ends as well.
    if any(clause.kind == "move" or _names_object_twice(clause) for clause in clauses):
        clauses = [clause._replace(kind="move") for clause in clauses]
    nouns = _clause("", written)
    if not clauses and len(nouns.object) == 1 and not nouns.rest:  # As in `tags`.
        clauses = [nouns]
    return Action(words, tuple(clauses), product, branded)


def _names_object_twice(clause: Clause) -> bool:
    return bool(clause.object) and clause.rest[:1] != ("by",) and clause.rest[-1:] == clause.object[-1:]


def _of_name(written: Words, said: Words) -> Clause | None:
    """The verb is a known one, or the word of the name that the description begins with."""
    words = tuple(map(singular, written))
    places = [place for place, word in enumerate(words) if word in _KIND]
    if not places and said and singular(said[0]) in words:
        places = [words.index(singular(said[0]))]
    if not places:
        return None
    # In `post_delete`, the first is a noun.
    is_noun = words[places[0]] in english.ALSO_NOUNS and words[places[-1]] not in english.ALSO_NOUNS
    place = places[-1] if is_noun and places[-1] == len(words) - 1 else places[0]
    is_last = _ASPECTS.issuperset(words[place + 1 :])  # As in `project-create`.
    return _clause(words[place], written[:place] if is_last else written[place + 1 :])


def _of_opening(said: Words, name: Words) -> Clause | None:
    """Its first word is a verb if we know it, if the name has it, or if "a" follows."""
    if len(said) < 2 or said[0] in _NOT_THE_OBJECT | _AFTER_OBJECT:
        return None
    verb, is_indefinite = singular(said[0]), said[1] in ("a", "an")
    if not (verb in _KIND or verb in name or is_indefinite):
        return None
    clause = _clause(verb, said[1:])
    if "s" in clause.object:
        return None  # "A user's manager" is two things.
    return clause._replace(is_one_thing=is_indefinite)


def _clause(verb: str, following: Words) -> Clause:
    phrase = tuple(takewhile(lambda word: word not in _AFTER_OBJECT, following))
    nouns = [word for word in phrase if word not in _NOT_THE_OBJECT]
    kind = _KIND.get(verb, "other")
    while nouns and singular(nouns[-1]) in _ASPECTS:
        nouns.pop()
    if kind == "read" and nouns and (nouns[-1].endswith(PLURAL) or nouns[1:][-1:] == ["list"]):
        kind, nouns = "list", nouns[:-1] if nouns[-1] == "list" else nouns
    rest = tuple(singular(word) for word in following[len(phrase) :] if word not in _NOT_THE_OBJECT)
    return Clause(kind, (verb, *_SYNONYMS.get(kind, ())), tuple(map(singular, nouns)), rest)
