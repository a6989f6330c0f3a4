"""Runs the rules over a list of tools until nothing more changes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mcp_trim_json import as_text

from .draft import Draft, Rule
from .list_cache import list_cache, work_on_list
from .model import Failure, Level, Options, Template, Trimmed
from .rules import RULES
from .rules.templates import remove_kept_template
from .schema.walk import LimitError
from .text.wording import loses_much, vocabulary

DEFAULTS = Options()
_MAX_ROUNDS = 20


@work_on_list()
def trim(tools: Sequence[Any], options: Options = DEFAULTS) -> Trimmed:
    """Trim a list of tools. The input is left as it is, and no JSON value in it makes this raise."""
    return run_rules(tools, options)[0]


@work_on_list()
def find_templates(tools: Sequence[Any], options: Options = DEFAULTS) -> list[Template]:
    """The templates that `safe` keeps, since they may state a unit. Each phrase suits `Options.filler`."""
    _, drafts = run_rules(tools, replace(options, level="safe"))
    return [template] if (template := remove_kept_template(drafts.values())) else []


def run_rules(tools: Sequence[Any], options: Options) -> tuple[Trimmed, dict[int, Draft]]:
    """Also gives the drafts, by their places in the list. A malformed or failed tool has none."""
    result, drafts = Trimmed(list(tools), [], []), {}
    for index, tool in enumerate(tools):
        if _well_formed(tool):
            try:
                drafts[index] = _trimmed_alone(tool, options)
            except Exception as error:
                result.failures.append(_failure(tool["name"], error))
    try:
        _run_list_rules(list(drafts.values()), _rules_for(options.level, options.skip, frozenset()))
    except Exception as error:
        # A tool may already point to text in another, so all of them go back to the original.
        result.failures.extend(_failure(draft.name, error) for draft in drafts.values())
        return result, {}
    for index, draft in drafts.items():
        if draft.changes:
            result.tools[index] = draft.top.schema
            result.changes.extend(draft.changes)
    return result, drafts


def _trimmed_alone(tool: dict[str, Any], options: Options) -> Draft:
    """If the tool would lose many words altogether, it is trimmed again with its docstring left whole."""
    draft = _run_tool_rules(Draft(tool, options))
    if draft.description == tool.get("description"):
        return draft
    checked = ("docstring", "boilerplate")
    removed = [text for change in draft.changes if change.rule in checked for text, _ in change.evidence]
    if removed and loses_much(" ".join(removed), vocabulary(as_text(draft.top.schema).replace("\\n", " "))):
        # Null defaults stay too: they show what is optional, and a second trim must decide the same.
        return _run_tool_rules(Draft(tool, replace(options, skip=(*options.skip, *checked, "null-defaults"))))
    return draft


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


@list_cache
def _rules_for(level: Level, skip: tuple[str, ...], keywords: frozenset[str]) -> list[Rule]:
    """Those that are switched on, and that schemas with these keywords give something to do."""
    chosen = [rule for rule in RULES if rule.name not in skip and rule.level in ("safe", level)]
    return [rule for rule in chosen if not rule.needs or not keywords.isdisjoint(rule.needs)]


def _run_tool_rules(draft: Draft) -> Draft:
    """Runs the rules until the tool stops changing. If they only remove things, one round is enough."""
    if draft.exempt:
        return draft
    for _ in range(_MAX_ROUNDS):
        count, draft.run_again = len(draft.changes), False
        for rule in _rules_for(draft.options.level, draft.options.skip, draft.keywords):
            if edit := rule.edit_tool:
                draft.rule = rule.name
                edit(draft)
            if draft.is_stale:
                draft.refresh()
        if not draft.run_again or len(draft.changes) == count:
            return draft
    raise LimitError(f"it was still changing after {_MAX_ROUNDS} rounds of the rules")


def _run_list_rules(drafts: list[Draft], rules: list[Rule]) -> None:
    for _ in range(_MAX_ROUNDS):
        counts = {draft: len(draft.changes) for draft in drafts}
        for rule in rules:
            if rule.edit_list:
                for draft in drafts:
                    draft.rule = rule.name
                rule.edit_list(drafts)
        changed = [draft for draft, count in counts.items() if len(draft.changes) > count]
        if not changed:
            return
        for draft in changed:
            _run_tool_rules(draft)
    raise LimitError(f"the list was still changing after {_MAX_ROUNDS} rounds of the rules")
