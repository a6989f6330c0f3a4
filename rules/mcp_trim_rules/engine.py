"""Runs the rules over a list of tools until nothing more changes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from .draft import Draft, Rule
from .model import Failure, Level, Options, Template, Trimmed
from .rules import RULES
from .rules.templates import templates_in
from .schema import LimitError

DEFAULTS = Options()
_MAX_ROUNDS = 40


def trim(tools: Sequence[Any], options: Options = DEFAULTS) -> Trimmed:
    """Trim a list of tools. The input is left as it is, and no JSON value makes this raise."""
    drafts, failures = run(tools, options)
    result = Trimmed(list(tools), [], failures)
    for index, draft in drafts.items():
        if draft.changes:
            result.tools[index] = draft.top.schema
            result.changes.extend(draft.changes)
    return result


def find_templates(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Template]:
    """Templates in words that `safe` doesn't know to be empty. Each phrase suits `Options.filler`."""
    drafts, _ = run(tools, Options("safe", options.skip, options.keep, options.filler))
    return [template for template, _ in templates_in(list(drafts.values()))]


def run(tools: Sequence[Any], options: Options) -> tuple[dict[int, Draft], list[Failure]]:
    """The finished drafts by their place in the list. A malformed or failed tool has none."""
    drafts: dict[int, Draft] = {}
    failures: list[Failure] = []
    for index, tool in enumerate(tools):
        if _well_formed(tool):
            try:
                drafts[index] = _settle(Draft(tool, options))
            except Exception as error:
                failures.append(_failure(tool["name"], error))
    list_rules = [rule for rule in _chosen(options.level, options.skip) if rule.edit_list]
    try:
        _settle_list(list(drafts.values()), list_rules)
    except Exception as error:
        # By now the tools lean on one another's text, so none can be kept without the rest.
        return {}, failures + [_failure(draft.name, error) for draft in drafts.values()]
    return drafts, failures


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
        for draft.rule, edit in _plan(options.level, options.skip, draft.keywords & _TRIGGERS):
            edit(draft)
        if not draft.unsettled or len(draft.changes) == count:
            return draft
    raise LimitError(f"it was still changing after {_MAX_ROUNDS} rounds of the rules")


def _settle_list(drafts: list[Draft], rules: list[Rule]) -> None:
    for _ in range(_MAX_ROUNDS):
        counts = [len(draft.changes) for draft in drafts] if rules else []
        for rule in rules:
            for draft in drafts:
                draft.rule = rule.name
            if rule.edit_list:
                rule.edit_list(drafts)
        changed = [draft for draft, count in zip(drafts, counts, strict=False) if len(draft.changes) > count]
        if not changed:
            return
        for draft in changed:
            _settle(draft)
    raise LimitError(f"the list was still changing after {_MAX_ROUNDS} rounds of the rules")
