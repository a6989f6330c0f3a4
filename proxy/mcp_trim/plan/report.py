"""A plan as a table, and as JSON."""

from typing import Any

from mcp_trim.base.errors import printable
from mcp_trim.base.formatting import command_line, counted, share, some_of, table
from mcp_trim.config.assignments import assignments_for
from mcp_trim.listing.tokens import TOKENIZER
from mcp_trim.plan.asking import Survey
from mcp_trim.plan.conversation import Conversation
from mcp_trim.plan.costs import Size
from mcp_trim.plan.planner import PRICES, Note, Plan, PlanRow
from mcp_trim.plan.server import ANY_CLIENT

_FIGURES = ("direct", "safe", "now", "planned")


def _figures(*rows: PlanRow) -> dict[str, Size]:
    return {name: Size.of(getattr(row, name) for row in rows) for name in _FIGURES}


def _row_notes(rows: list[PlanRow]) -> list[str]:
    groups: dict[str, list[tuple[str, Note]]] = {}
    for row in rows:
        notes = [row.note] if row.note else []
        if row.pinned and row.step in ("brief", "on_demand"):
            notes.append(Note(f"listed whole: {some_of(row.pinned)}."))
        if row.step in ("observe", "annotate"):
            notes.append(Note(f"nothing is trimmed or planned in {row.step} mode."))
        for note in notes:
            groups.setdefault(note.text, []).append((row.server.title, note))
    lines = []
    for text, group in groups.items():
        edits = [edit for _, note in group for edit in note.edits]
        command = f" {command_line(['mcp-trim', 'set', *assignments_for(edits)])}" if edits else ""
        lines.append(f"{some_of([title for title, _ in group])}: {text}{command}")
    return lines


def _small_model_notes(plan: Plan) -> list[str]:
    if not (small := plan.for_small_model):
        return []
    before = {row.server: row for row in plan.rows}
    moved = [row for row in small.rows if row.step == "on_demand" != before[row.server].step]
    opening = f"{plan.planned.tokens:,} tokens are still too many for a small model."
    if not moved:
        blocked = [row for row in small.rows if row.note != before[row.server].note]
        return [f"{opening} on_demand would help, but:", *_row_notes(blocked)] if blocked else []
    return [
        f"{opening} With on_demand for {some_of([row.server.title for row in moved])}, there would be "
        f"{small.planned.tokens:,}. Its price is {PRICES['on_demand']}. "
        f"To plan that, run this again with `--budget {small.budget}`."
    ]


def _fits(plan: Plan, survey: Survey) -> bool | None:
    """None if that depends on servers that could not be counted."""
    has_limit = plan.budget is not None or plan.client.tool_limit
    return None if plan.fits and has_limit and survey.uncounted else plan.fits


def _limit_notes(plan: Plan, survey: Survey) -> list[str]:
    client, budget, total, notes = plan.client, plan.budget, plan.planned, []
    uncounted = ", ".join(survey.uncounted)
    if budget is not None and not plan.fits_budget:
        notes.append(f"It can't fit the budget of {budget:,} tokens: {total.tokens:,} is the least.")
    elif budget is not None and uncounted:
        notes.append(f"That leaves {budget - total.tokens:,} of the budget of {budget:,} tokens.")
    elif budget is not None:
        notes.append(f"That fits the budget of {budget:,} tokens.")
    if limit := client.tool_limit:
        verdict = f"which leaves room for {limit - total.tools}" if uncounted else "which fit"
        verdict = verdict if plan.fits_tool_limit else "so it can't fit them all"
        notes.append(f"{client.title} takes {limit} tools. It would get {total.tools:,}, {verdict}.")
    if notes and uncounted:
        notes.append(f"The tools of {uncounted} could not be counted, and come on top of that.")
    return notes


def _notes(plan: Plan, survey: Survey) -> list[str]:
    client, found = plan.client, [*survey.notes, *_row_notes(plan.rows)]
    if searched := [row.server.title for row in plan.rows if row.server.view.is_searched]:
        which = "" if len(searched) == len(plan.rows) else f" for {some_of(searched)}"
        who = "Each client" if client is ANY_CLIENT else client.title
        found.append(
            f"{who} has a tool search of its own{which}, so its model gets a definition only when it needs "
            "one. brief, compact and on_demand would get in its way, so it stays on safe."
        )
    if searched and client is not ANY_CLIENT:
        found.append(f"If {client.search_is_off_when}, it sends whole lists: add --whole-lists.")
    elif client is ANY_CLIENT and any(row.step == "on_demand" and row.edits for row in plan.rows):
        found.append(
            "A client on another machine may have bans, and on_demand gets round them. "
            "Hide each banned tool: `mcp-trim set NAME tools.hide+=TOOL`."
        )
    return [*found, *filter(None, [client.plan_note]), *_limit_notes(plan, survey), *_small_model_notes(plan)]


def _table(plan: Plan) -> list[str]:
    def line(name: str, step: str, *rows: PlanRow) -> list[str]:
        figures = _figures(*rows)
        tokens = (f"{size.tokens:,}" for size in figures.values())
        return [name, f"{figures['direct'].tools:,}", *tokens, step, f"{sum(row.net for row in rows):+,}"]

    lines = [line(row.server.title, row.step, row) for row in plan.rows]
    heading = ["server", "tools", *_FIGURES, "step", "net saving"]
    return table([heading, *lines, line("total", "", *plan.rows)], left={0, 6})


def _legend(plan: Plan) -> list[str]:
    direct, safe = (_figures(*plan.rows)[name] for name in ("direct", "safe"))
    what = "safe alone" if safe.tools >= direct.tools else "safe, without the tools that you hide,"
    client, new = plan.client, Conversation.new(plan.client)
    whose = f"{client.title}'s own" if client.own_tokens else "a typical client's"
    steps = [step for step in PRICES if step != "safe" and any(row.step == step for row in plan.rows)]
    return [
        f"{what} saves {share(direct.tokens - safe.tokens, direct.tokens)}, and costs nothing.",
        *(f"{step} costs {PRICES[step]}." for step in steps),
        f"The net saving is over a new conversation of {new.requests} requests, less its extra ones.",
        f"Each request is taken to hold {new.other_tokens:,} other tokens: {whose} prompt and tools.",
    ]


def _summary(plan: Plan) -> str:
    direct, _, now, planned = (size.tokens for size in _figures(*plan.rows).values())
    if direct == now == planned and all(row.server.view.is_searched for row in plan.rows):
        return "There is nothing to save on each request."
    if planned < now:
        saved = now - planned
        return f"The plan saves {counted(saved, 'token')} ({share(saved, now)}) on every request."
    if planned > now:
        return f"The plan costs {counted(planned - now, 'token')} more on every request."
    saved = max(direct - now, 0)
    return f"mcp-trim already saves {counted(saved, 'token')} ({share(saved, direct)}) on every request."


def as_text(plan: Plan, survey: Survey) -> str:
    left_alone = [printable(f"  {each.title}: {each.reason}") for each in survey.left_alone]
    parts = [["Left alone:", *left_alone]] if left_alone else []
    if plan.rows:
        heading = f"Tokens of tools that {plan.client.title} hands its model on every request:"
        notes = list(map(printable, _notes(plan, survey)))
        parts = [[heading], _table(plan), *parts, [_summary(plan), *_legend(plan)], notes]
    return "\n\n".join("\n".join(part) for part in parts if part)


def as_json(plan: Plan, survey: Survey) -> dict[str, Any]:
    def figures(*rows: PlanRow) -> dict[str, int]:
        pairs = _figures(*rows).items()
        tokens = {f"tokens_{when}": size.tokens for when, size in pairs}
        tools = {f"tools_{when}": size.tools for when, size in pairs if when != "safe"}
        return tokens | tools | {"net_saving": sum(row.net for row in rows)}

    return {
        "client": plan.client.name or None,
        "tokenizer": TOKENIZER,
        "servers": [
            {
                "name": row.server.title,
                "upstream": row.server.name or None,
                "step": row.step,
                "step_costs": PRICES[row.step],
                **figures(row),
                "pinned": row.pinned,
            }
            for row in plan.rows
        ],
        "left_alone": [{"name": each.title, "reason": each.reason} for each in survey.left_alone],
        "total": figures(*plan.rows),
        "conversation": Conversation.new(plan.client)._asdict(),
        "budget": plan.budget,
        "fits": _fits(plan, survey),
        "notes": _notes(plan, survey),
    }
