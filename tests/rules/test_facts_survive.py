"""Puts a role, a unit or a negation into descriptions that would be filler without it. Each test is seeded.

The same word also goes into the tool's summary or its name, where it must not pass for a source.
"""

import random

import pytest

from mcp_trim_rules import Options, split, trim
from rules.support import checked, string, tool, with_keywords

# Most of these are in none of the rules' word lists.
ROLES = (
    "sender recipient buyer seller landlord tenant donor pilot guarantor predecessor arrival payee".split()
)
UNITS = "seconds grams cents furlongs lumens knots carats decibels acres zloty calories".split()
NEGATIONS = "not never no without except unless nor".split()
FACTS = [
    *(
        (word, form)
        for word in ROLES
        for form in ("{text} of the {fact}", "{fact} {text}", "{text} for the {fact}")
    ),
    *((word, form) for word in UNITS for form in ("{text} in {fact}", "{text} ({fact})", "{text}, {fact}")),
    *((word, form) for word in NEGATIONS for form in ("{fact} {text}", "{text} {fact}")),
]
VERBS = "get list create update delete send cancel move resize".split()
THINGS = "invoice parcel booking report".split()
NAMES = "id name email address amount status weight project_id limit query text".split()
FILLER = ["{name}", "The {name}", "{name} to process", "{name} of the {thing}", "{thing} {name} to {verb}"]
SUMMARIES = [
    "{verb} the {thing}.",
    "{verb} a {thing} for a {fact}.",
    "{verb} a {thing} from one {fact} to another.",
    "{verb} a {thing}. Mind the {fact} {name}.",
]
TOOL_NAMES = [
    "{verb}_{thing}",
    "{verb}_{thing}_for_{fact}",
    "{verb}_{fact}_and_{thing}",
    "set_{thing}_{fact}",
]


def probes(seed):
    """Each is a fact, a tool that states it, and the same tool without it."""
    chance = random.Random(seed)
    for _ in range(250):
        fact, form = chance.choice(FACTS)
        name = chance.choice(NAMES)
        words = {"verb": chance.choice(VERBS), "thing": chance.choice(THINGS), "fact": fact}
        words["name"] = name.replace("_", " ")
        text = chance.choice(FILLER).format(**words)
        owner = (
            chance.choice(TOOL_NAMES).format(**words),
            chance.choice(SUMMARIES).format(**words).capitalize(),
        )
        ending = chance.choice(["", ".", ". Ask at the desk."])
        schema = {"type": chance.choice(["string", "integer", "array"])}
        tools = [
            with_keywords(
                tool(*owner, **{name: schema | {"description": said + ending}}, key=string()),
                required=["key"],
            )
            for said in (form.format(text=text, fact=fact), text)
        ]
        yield fact, *tools


def as_a_docstring(given):
    name, schema = next(iter(given["inputSchema"]["properties"].items()))
    summary = f"{given['description']}\n\nArgs:\n    {name}: {schema['description']}"
    return tool(given["name"], summary, **{name: {"type": schema["type"], "title": name.title()}})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("level", ["safe", "compact"])
def test_a_role_a_unit_or_a_negation_survives(seed, level):
    for fact, stated, _ in probes(seed):
        for given in (stated, as_a_docstring(stated)):
            (trimmed,) = checked([given], Options(level))
            entries = trimmed["description"].partition("Args:")[2]
            assert fact in split(f"{entries} {trimmed['inputSchema']}"), given


def test_most_of_the_same_descriptions_go_without_their_fact():
    changes = [trim([plain]).changes for _, _, plain in probes(0)]
    assert sum(map(bool, changes)) > len(changes) / 2


def test_evidence_has_every_word_that_went():
    for _, _, plain in probes(1):
        for change in trim([plain]).changes:
            kept = change.after if isinstance(change.after, str) else ""
            assert split(" ".join([*(words for words, _ in change.evidence), kept])) == split(change.before)
