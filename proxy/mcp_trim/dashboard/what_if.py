"""A stored list as today's rules would make it under other settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from mcp_trim.config.settings import ToolChoices, UpstreamSettings
from mcp_trim.ledger.lists import Cost, StoredPage
from mcp_trim.ledger.stored_list import StoredList, counted_tools
from mcp_trim.ledger.writes import texts_of
from mcp_trim.listing.build import make_listings
from mcp_trim.listing.result import Definition

STEPS: dict[str, dict[str, Any]] = {
    "safe": {"level": "safe", "on_demand": False},
    "compact": {"level": "compact", "on_demand": False},
    "brief": {"level": "brief", "on_demand": False},
    "on_demand": {"level": "safe", "on_demand": True},
}
_MEANINGS = {
    "level: safe": "What each tool already says",
    "rules": "Your own `skip`, `keep` and `filler`",
    "tools": "The tools that you hide",
    "on_demand": "The tools left to a search, less our own",
    "level: compact": "What another tool says",
    "level: brief": "Documentation held back until it is needed",
    "describe": "The descriptions that you wrote",
    "mode: observe": "Sends the list as it came",
    "mode: annotate": "Marks filler, and leaves it in",
}


class Preview(NamedTuple):
    pages: list[StoredPage]
    tokens: dict[str, int]  # By each listed tool's key.
    definitions: Mapping[str, Definition]  # By name, at level `brief`.


class Effect(NamedTuple):
    setting: str
    meaning: str
    saved: int  # Negative if it adds tokens.


def preview(listed: StoredList, settings: UpstreamSettings, originals: Sequence[bytes] = ()) -> Preview:
    """Of this list, or else of other pages from the same server."""
    made = make_listings(originals or listed.originals, settings, listed.server)
    served = counted_tools([listing.served for listing in made], listed.view)
    return Preview(
        [StoredPage(*texts_of(listing)) for listing in made],
        {key: tokens for key, (_, tokens) in served.items()},
        {name: definition for listing in made for name, definition in listing.definitions.items()},
    )


def ladder(listed: StoredList) -> dict[str, Preview]:
    """At each step, with its other settings as they were."""
    settings = replace(listed.settings, mode="strip")
    return {step: preview(listed, replace(settings, **changes)) for step, changes in STEPS.items()}


def effects(listed: StoredList, cost: Cost) -> list[Effect]:
    """The settings are turned on one after another, so their effects add up. Those of the later ones are
    worked out, and the first has the rest of what was really saved."""
    chosen = listed.settings
    so_far = UpstreamSettings(tools=ToolChoices(pin=chosen.tools.pin))
    steps = {"level: safe": so_far}
    for key in ("rules", "tools", "on_demand", "level", "describe"):
        if getattr(chosen, key) != getattr(so_far, key):
            so_far = replace(so_far, **{key: getattr(chosen, key)})
            steps[f"level: {chosen.level}" if key == "level" else key] = so_far
    left = [sum(preview(listed, each).tokens.values()) for each in steps.values()] if len(steps) > 1 else [0]
    in_strip_mode = cost.tokens_saved + cost.tokens_would_save
    left.insert(0, left[-1] + in_strip_mode)
    saved = {step: before - after for step, (before, after) in zip(steps, pairwise(left), strict=True)}
    if chosen.mode != "strip":
        saved[f"mode: {chosen.mode}"] = cost.tokens_before - cost.tokens_after - in_strip_mode
    return [Effect(setting, _MEANINGS.get(setting, ""), tokens) for setting, tokens in saved.items()]
