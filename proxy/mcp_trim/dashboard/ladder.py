"""A stored list as it would be at each step of the ladder, with today's rules and its other settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from mcp_trim.ledger.lists import Page
from mcp_trim.ledger.stored_list import StoredList, keyed_tools
from mcp_trim.ledger.writes import texts_of
from mcp_trim.listing.build import make_listings
from mcp_trim.listing.result import Definition

STEPS = ("safe", "compact", "brief", "on_demand")


class Step(NamedTuple):
    pages: list[Page]
    tokens: dict[str, int]  # By each listed tool's key.
    definitions: Mapping[str, Definition]  # By name, at level `brief`.


def _step(listed: StoredList, name: str) -> Step:
    settings = replace(listed.settings, mode="strip", level="safe", on_demand=name == "on_demand")
    if name != "on_demand":
        settings = replace(settings, level=name)  # type: ignore[arg-type]
    made = make_listings([page.original for page in listed.pages], settings, listed.server)
    return Step(
        [Page(*texts_of(listing)) for listing in made],
        {key: tokens for key, _, tokens in keyed_tools([listing.served for listing in made], listed.view)},
        {name: definition for listing in made for name, definition in listing.definitions.items()},
    )


def ladder(listed: StoredList) -> dict[str, Step]:
    return {name: _step(listed, name) for name in STEPS}
