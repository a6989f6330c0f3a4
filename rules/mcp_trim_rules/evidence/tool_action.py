"""A tool's verb and its object: `get_issue_comment` gets an issue comment.

They come from the tool's name, and again from the first words of its description. No later word counts, since
"Sends an email from a sender to a recipient" doesn't say whose address `address` is.
"""

import re
from itertools import pairwise, takewhile
from typing import NamedTuple

from ..list_cache import list_cache
from ..text.normal_form import PLURAL, normal_words, singular, singular_words
from ..text.word_lists import english

Words = tuple[str, ...]

LONGEST = 120
"""Characters. A longer description is never filler, and a longer name is not looked into."""

_KIND = {verb: kind for kind, verbs in english.VERBS.items() for verb in verbs}
_READING_KINDS = ("read", "list")
_READING = ("get", "fetch", "retrieve")
_SYNONYMS = {"read": _READING, "list": _READING, "update": ("update", "modify"), "delete": ("remove",)}
_PARTICIPLES = {"get": "got", "send": "sent", "run": "run", "read": "read", "set": "set", "stop": "stopped"}
_VERSION = re.compile(r"[vV]\d++$")
_OPENING = re.compile(
    r"""\s*+(?:\[[^\]]{1,40}+\]\ ?|(\w{1,30}+)\ \|\ )?     # A label, such as "[Billing]" or "Acme |".
    (?:(?:Use\ this\ tool\ to|This\ tool|Tool\ to|Bulk|Batch|[A-Z][a-z]{4,}ly)\ )?
    ([A-Za-z]++\ [A-Za-z0-9'\ -]{0,120}+|[\u4e00-\u9fff]{3,30}+(?=[。，\n]|\Z))""",
    re.VERBOSE,
)
_OR = re.compile(r"/(?=[A-Za-z])|(?:, | \()or |,(?=(?: \w++){1,2},? or )")  # Other ways to write "or".
_FRAME = re.compile(
    r" (?:(?:detailed )?(?:information|details) (?:about|of|for|on)|(?:a |the )?list of|new or existing)(?= )"
    r"|(?:(?<=^Search)|(?<=^Searches)) for(?= )"
)
_PROPER_NAME = re.compile(r"(?: ([a-z]++))??(?: (?:an?|the|all|new|specific|existing))*+((?: [A-Z]\w++)++)")
_NOT_THE_OBJECT = english.ARTICLES | {"all", "new", "existing", "single", "specific", "one", "multiple"}
_NOT_THE_ONLY_ONE = english.NEGATIONS | {"and", "or"}
_TO_ANOTHER = frozenset({"to", "into", "onto", "on", "from", "with", "against"})
_ASPECTS = frozenset({"information", "detail", "tool"})
_AFTER_OBJECT = (
    english.PREPOSITIONS
    | english.NEGATIONS
    | frozenset("that using within inside across against between under onto via after before".split())
)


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
    def may_tie(self) -> bool:
        """Also true if a verb of no known kind leads to a second thing: "attach … to"."""
        return self.ties or (self.kind == "other" and self.link in _TO_ANOTHER)

    @property
    def makes(self) -> bool:
        """Whether the object is sure to be new. What is added or inserted may exist already."""
        return self.kind == "create" and self.verb not in ("add", "insert")


class Product(NamedTuple):
    """Whose things a tool acts on: "Acme" in "Gets an Acme user"."""

    names: Words = ()
    """In lower case, and not split further."""
    is_sure: bool = False
    """False if it only stands before the object, where it may be a role: "Grants Admin access"."""


class Action(NamedTuple):
    name: Words
    """All the words of the tool's name."""
    clauses: tuple[Clause, ...]
    said: Words
    """The first words of its description."""
    proper_names: Words
    """Those among them that have a capital."""
    product: Product
    has_two_sides: bool
    """It moves a thing, or names two products, so a word before a noun may tell which is meant."""
    only_reads: bool


def endings(words: Words) -> list[Words]:
    """The phrase, and the phrase less its first words: "issue comment" and "comment"."""
    return [words[start:] for start in range(len(words))]


@list_cache
def participle(verb: str) -> str:
    return _PARTICIPLES.get(verb) or verb.removesuffix("e").replace("ify", "ifi") + "ed"


def gerund(verb: str) -> str:
    return verb + "ting" if verb.endswith("et") else verb.removesuffix("e") + "ing"


@list_cache
def action_of(name: str, description: str, is_read_only: bool = False) -> Action:
    match = _OPENING.match(_OR.sub(" or ", description.removeprefix(f"{name} ")))
    label, opening = match.groups("") if match else ("", "")
    written = normal_words(_VERSION.sub("", name[:LONGEST]))
    words = tuple(map(singular, written))
    opening = _FRAME.sub("", opening, count=1)
    said = normal_words(opening)
    if not opening.isascii() and said[0] not in _KIND:
        said = ()  # In Chinese, only a known verb shows where the object begins.
    clauses = _clauses(written, said)
    kind = clauses[0].kind if clauses else "other"
    names = [] if opening[1:].islower() else list(_PROPER_NAME.finditer(opening))
    has_rival = any(n[1] in _NOT_THE_ONLY_ONE or opening.startswith(" or ", n.end()) for n in names)
    has_two_sides = has_rival or kind == "move" or any(n[1] in _TO_ANOTHER for n in names[1:])
    product = _product(names[0], kind, name) if len(names) == 1 and not has_two_sides else Product()
    product = Product((label.lower(),), is_sure=True) if label else product
    proper_names = singular_words("".join(found[2] for found in names))
    said = tuple(map(singular, said))
    # The first word of `query_set_owner` is no verb. The description settles it, unless it only "runs" it.
    verbs = (_KIND.keys() & said[:1]) - english.VERBS["submit"] or _KIND.keys() & written
    only_reads = is_read_only or (kind in _READING_KINDS and _reads(*verbs))
    return Action(words, tuple(clauses), said, proper_names, product, has_two_sides, only_reads)


def _product(found: re.Match[str], kind: str, tool: str) -> Product:
    """The only proper name, if it is on the object or is where that is. "To Acme" may be a second one."""
    link, words = found[1], tuple(found[2].lower().split())
    if link in ("in", "on") or (link == "from" and kind != "create") or tool.lower().startswith(words[0]):
        return Product(words, is_sure=True)
    is_on_object = english.PREPOSITIONS.isdisjoint(found.string[: found.end()].split())
    return Product(words if is_on_object else ())


def _clauses(written: Words, said: Words) -> list[Clause]:
    words = tuple(map(singular, written))
    if _does_several(words, tuple(map(singular, said))):
        # Only an object that they share counts: `create_or_update_file`.
        last_verb = max((place for place, word in enumerate(words) if word in _KIND), default=len(words))
        shared = _clause("", written[last_verb + 1 :])
        return [] if shared.rest else [shared]
    clauses = [clause for clause in (_of_name(written, said), _of_opening(said, words)) if clause]
    if any(map(_has_two_ends, clauses)):
        return [clause._replace(kind="move") for clause in clauses]
    if clauses:  # Of "a file or a folder", a description may pick one.
        return [clause._replace(object=()) if clause.link in ("and", "or") else clause for clause in clauses]
    nouns = _clause("", written)
    return [nouns] if len(nouns.object) == 1 and not nouns.rest else []  # As in `tags`.


def _does_several(name: Words, said: Words) -> bool:
    """As in `find_and_tag`, "Adds or removes", or "Finds old orders and deletes them"."""
    if "and" in name or "or" in name[:3] or (said[1:2] == ("or",) and not _reads(said[0], *said[2:3])):
        return True
    starts_by_reading = any(map(_reads, (*name[:1], *said[:1])))
    later = (
        [word for before, word in pairwise(said) if before in ("and", "then")] if starts_by_reading else []
    )
    deletes = starts_by_reading and not english.VERBS["delete"].isdisjoint(name)
    return deletes or any(
        word in _KIND and word not in english.ALSO_NOUNS and not _reads(word) for word in later
    )


def _reads(*verbs: str) -> bool:
    return all(_KIND.get(verb) in _READING_KINDS for verb in verbs)


def _has_two_ends(clause: Clause) -> bool:
    """As a move has, and "creates a backup", and "creates a branch from a branch"."""
    if clause.kind == "move" or not clause.object:
        return clause.kind == "move"
    is_a_copy = clause.kind == "create" and clause.object[-1] in english.COPIES
    if is_a_copy or (clause.kind == "submit" and clause.link == "from"):
        return True
    return clause.link != "by" and clause.rest[-1:] == clause.object[-1:]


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
    """Its first word is a verb if we know it, or if the name has it."""
    if len(said) < 2 or said[0] in _NOT_THE_OBJECT | _AFTER_OBJECT:
        return None
    verb, is_indefinite = singular(said[0]), said[1] in ("a", "an")
    if said[0] == "return+" and _KIND.keys().isdisjoint(name) and verb not in name:
        verb = "get"
    clause = _clause(verb, said[1:])
    # After a word that we don't know, "a" and "an" may be another language's "to": "Zahlung an Kunde".
    is_confirmed = set(name).intersection(clause.object) if is_indefinite else verb in name
    if not (verb in _KIND or is_confirmed):
        return None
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
