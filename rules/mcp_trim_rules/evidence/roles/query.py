"""In a tool that only reads, a parameter can only narrow or page the results, so "Filter by" says nothing."""

from ...list_cache import list_cache
from ...text.normal_form import PLURAL, normal_words
from ...text.word_lists import english
from ..name_slots import FIXED, Slots, joined
from ..tool_action import Action, Clause, endings
from .own_parameter import OwnParameter


def slots(own: OwnParameter, action: Action) -> Slots:
    yield from _of_tool(action)
    if not action.only_reads:
        return
    name = own.name
    # One thing can't be narrowed down, so in `get_photo` a "color filter" is something else.
    gets_one = bool(action.clauses) and all(clause.kind == "read" for clause in action.clauses)
    if not own.may_page_or_sort and own.schema.type != "boolean" and not gets_one:
        yield from ((slot, FIXED[slot]) for slot in ("filter", "only", "to_list"))
    if not english.LIST_VERBS.keys().isdisjoint(name.words):
        yield "in_results", FIXED["in_results"]
    if name.words in (("latitude",), ("longitude",)) and any(map(_lists, action.clauses)):
        yield "name", [(name.last, place) for place in FIXED["center"]]
    if name.words[0] == "include":  # "Include note content", on `include_content` in `get_notes`.
        included = normal_words(own.schema.name)[1:]
        yield "include", [("include", *clause.object[-1:], *included) for clause in action.clauses]
    if name.words[0] == "maximum" and own.schema.type in ("integer", "number"):
        yield "amount", own.spellings_after(())


@list_cache
def _of_tool(action: Action) -> list[tuple[str, frozenset[str]]]:
    results, listed = ["result"], ["result"]
    if action.only_reads:
        objects = [clause.object for clause in action.clauses]
        nouns = joined(ending for words in objects for ending in endings(words))
        results += [*FIXED["results"], *nouns, *(noun + "entry" for noun in nouns)]
        results += [word + words[-1] for words in objects for word in words[:-1]]
        if any(map(_lists, action.clauses)):
            listed += ["item", *(noun + PLURAL for noun in nouns if not _may_search_within(action.clauses))]
    verbs = [verb for clause in action.clauses for verb in clause.verbs]
    return [("results", joined(results)), ("listed", joined(listed)), ("verb", joined(verbs))]


def _lists(clause: Clause) -> bool:
    """In `read_lines`, an offset may count lines or bytes."""
    return clause.kind == "list" and clause.verb != "read"


def _may_search_within(clauses: tuple[Clause, ...]) -> bool:
    """`search_files` may return files, or the matches in them. So may a tool that names two things."""
    things = {"".join(clause.object[-1:]) for clause in clauses}
    is_within = any(
        clause.link in ("for", "inside", "within") or "containing" in clause.object for clause in clauses
    )
    is_search = any(clause.verb in ("search", "query", "find") for clause in clauses)
    return is_search and (
        is_within or len(things) > 1 or bool(things & (english.CONTAINERS | {"file", "log"}))
    )
