"""What each setting does to a list's tokens. They are turned on one after another, so the effects add up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mcp_trim.config.settings import RuleChoices, ToolChoices, UpstreamSettings
from mcp_trim.ledger.lists import Cost
from mcp_trim.ledger.stored_list import StoredList
from mcp_trim.plan import costs
from mcp_trim.plan.server import Server
from mcp_trim.protocol.clients import KnownClient


class Effect(NamedTuple):
    setting: str
    meaning: str
    saved: int  # Negative if it adds tokens.


def _steps(chosen: UpstreamSettings) -> Iterator[tuple[str, str, UpstreamSettings]]:
    pins = ToolChoices(pin=chosen.tools.pin)
    so_far = UpstreamSettings(tools=pins)
    yield "level: safe", "What each tool already says", so_far
    steps = [
        (
            "rules",
            "Your own `skip`, `keep` and `filler`",
            {"rules": chosen.rules},
            chosen.rules != RuleChoices(),
        ),
        ("tools", "The tools that you hide", {"tools": chosen.tools}, chosen.tools != pins),
        ("on_demand", "The tools left to a search, less our own", {"on_demand": True}, chosen.on_demand),
        ("level: compact", "What another tool says", {"level": "compact"}, chosen.level == "compact"),
        (
            "level: brief",
            "Documentation held back until it is needed",
            {"level": "brief"},
            chosen.level == "brief",
        ),
        ("describe", "The descriptions that you wrote", {"describe": chosen.describe}, bool(chosen.describe)),
    ]
    for setting, meaning, change, is_used in steps:
        if is_used:
            so_far = replace(so_far, **change)  # type: ignore[arg-type]
            yield setting, meaning, so_far


def effects(listed: StoredList, cost: Cost, client: KnownClient) -> list[Effect]:
    """The later steps are worked out with today's rules. The first has the rest of what was really saved."""
    server = Server(
        "", tuple(page.original for page in listed.pages), info=listed.server, prefix=listed.view.prefix
    )
    client = client._replace(first_page_only=False)  # These are the pages that it fetched.
    steps = list(_steps(listed.settings))
    left = [costs.listed(server, step[2], client).cost.tokens for step in steps] if steps[1:] else [0]
    in_strip_mode = cost.tokens_saved + cost.tokens_would_save
    left.insert(0, left[-1] + in_strip_mode)
    found = [
        Effect(*step[:2], before - after) for step, before, after in zip(steps, left, left[1:], strict=False)
    ]
    if listed.settings.mode != "strip":
        meaning = (
            "Sends the list as it came"
            if listed.settings.mode == "observe"
            else "Marks filler, and leaves it in"
        )
        undone = cost.tokens_before - cost.tokens_after - in_strip_mode
        found.append(Effect(f"mode: {listed.settings.mode}", meaning, undone))
    return found
