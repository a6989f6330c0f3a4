"""What `make_listing` returns. It is plain data, which can be kept and used without loading the rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_trim.config.settings import UpstreamSettings


@dataclass(frozen=True, eq=False)
class Listing:
    """In `annotate` and `observe` modes the byte figures say what `strip` would do."""

    settings: UpstreamSettings
    original: bytes  # The array as the upstream sent it.
    served: bytes  # The array as the client gets it.
    stripped: bytes  # The array as it would be in `strip` mode.
    tools_before: int
    tools_after: int  # As served.
    hidden_bytes: int  # Removed by `tools:` and `on_demand`, less the size of our own two tools.
    trimmed_bytes: int  # Removed by the rules: the sum over `changes`.
    described_bytes: int  # Added by `describe:`.
    changes: bytes  # As JSON, since the objects would keep the memory of the whole parsed list in use.
    failures: Sequence[tuple[str, str]]  # Each tool that the rules left as it is, and why.
    matched: frozenset[str]  # Which of `entries(settings)` named something in this array.
