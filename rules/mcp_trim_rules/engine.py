"""Runs the rules over a list of tools until nothing more changes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .draft import Draft, Rule
from .model import Failure, Level, Options, Template, Trimmed
from .rules import RULES
from .rules.templates import templates_in
from .schema.walk import LimitError

DEFAULTS = Options()
_MAX_ROUNDS = 20


def trim(tools: Sequence[Any], options: Options = DEFAULTS) -> Trimmed:
    """Trim a list of tools. The input is left as it is, and no JSON value in it makes this raise."""
    result = Trimmed(list(tools), [], [])
    for index, draft in finished(tools, options, result.failures):
        if draft.changes:
            result.tools[index] = draft.top.schema
            result.changes.extend(draft.changes)
    return result


def find_templates(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Template]:
    """Templates in words that `safe` doesn't know to be empty. Each phrase suits `Options.filler`."""
    drafts = [draft for _, draft in _each_settled(tools, replace(options, level="safe"), [])]
    return [template for template, _ in templates_in(drafts)]


def finished(tools: Sequence[Any], options: Options, failures: list[Failure]) -> Iterable[tuple[int, Draft]]:
    """The drafts, with their places in the list. A malformed tool has none, nor one that joins `failures`."""
    list_rules = [rule for rule in _chosen(options.level, options.skip) if rule.edit_list]
    if not list_rules:
        return _each_settled(tools, options, failures)  # One at a time, so that memory stays small.
    drafts = dict(_each_settled(tools, options, failures))
    try:
        _settle_list(list(drafts.values()), list_rules)
    except Exception as error:
        # By now the tools lean on one another's text, so none can be kept without the rest.
        failures += [_failure(draft.name, error) for draft in drafts.values()]
        return []
    return drafts.items()


def _each_settled(
    tools: Sequence[Any], options: Options, failures: list[Failure]
) -> Iterator[tuple[int, Draft]]:
    for index, tool in enumerate(tools):
        if _well_formed(tool):
            try:
                yield index, _settle(Draft(tool, options))
            except Exception as error:
                failures.append(_failure(tool["name"], error))


def _well_formed(tool: Any) -> bool:
    return (
        isinstance(tool, dict)
        and isinstance(tool.get("name"), str)
        and isinstance(tool.get("description") or "", str)
        and isinstance(tool.get("inputSchema"), dict)
        and isinstance(tool["inputSchema"].get("properties", {}), dict)
    )


def _failure(tool: str, error: Exception) -> Failure:
    return Failure(tool, str(error) if isinstance(error, LimitError) else f"a rule raised {error!r}")


def _chosen(level: Level, skip: tuple[str, ...]) -> list[Rule]:
    return [rule for rule in RULES if rule.name not in skip and rule.level in ("safe", level)]


_TRIGGERS = frozenset().union(*(rule.needs for rule in RULES))


@lru_cache(maxsize=1024)
def _plan(level: Level, skip: tuple[str, ...], keywords: frozenset[str]) -> list[tuple[str, Any]]:
    return [
        (rule.name, rule.edit_tool)
        for rule in _chosen(level, skip)
        if rule.edit_tool and (not rule.needs or rule.needs & keywords)
    ]


def _settle(draft: Draft) -> Draft:
    """The rules are ordered so that one round finishes a tool from which things were only removed."""
    if draft.exempt:
        return draft
    options = draft.options
    for _ in range(_MAX_ROUNDS):
        count, draft.unsettled = len(draft.changes), False
        for name, edit in _plan(options.level, options.skip, draft.keywords & _TRIGGERS):
            draft.rule = name
            edit(draft)
        if not draft.unsettled or len(draft.changes) == count:
            return draft
    raise LimitError(f"it was still changing after {_MAX_ROUNDS} rounds of the rules")


def _settle_list(drafts: list[Draft], rules: list[Rule]) -> None:
    for _ in range(_MAX_ROUNDS):
        counts = {draft: len(draft.changes) for draft in drafts}
        for rule in rules:
            for draft in drafts:
                draft.rule = rule.name
            if rule.edit_list:
                rule.edit_list(drafts)
        changed = [draft for draft, count in counts.items() if len(draft.changes) > count]
        if not changed:
            return
        for draft in changed:
            _settle(draft)
    raise LimitError(f"the list was still changing after {_MAX_ROUNDS} rounds of the rules")
