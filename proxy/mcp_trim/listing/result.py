"""What `make_listing` returns. It is plain data, which can be kept and used without loading the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mcp_trim.base.errors import label
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.json_text import ArgumentPath
from mcp_trim.protocol.jsonrpc import member

_INSTRUCTIONS_CHARACTERS = 1_000


class Definition(NamedTuple):
    """One tool of a list at level `brief`."""

    text: str  # All of it at level `safe`, as the model reads it. Empty for a tool that only an app calls.
    key: str = ""
    key_parameter: str = ""
    shortened: bool = False  # The rest is about how it is listed.
    needs_key: bool = False
    key_only_for: Sequence[str] = ()  # If there are any, a call without these arguments needs no key.
    json_as_text: Sequence[ArgumentPath] = ()

    def as_whole(self) -> "Definition":
        return Definition(self.text, self.key, self.key_parameter)

    def needs_key_for(self, arguments: object) -> bool:
        sent = arguments if isinstance(arguments, dict) else ()
        return self.needs_key and (not self.key_only_for or any(name in sent for name in self.key_only_for))


class ServerInfo(NamedTuple):
    """What the server said of itself."""

    name: str = ""
    title: str = ""
    instructions: str = ""

    @classmethod
    def of(cls, server_info: object, instructions: object) -> "ServerInfo":
        said = instructions[:_INSTRUCTIONS_CHARACTERS] if isinstance(instructions, str) else ""
        return cls(label(member(server_info, "name")), label(member(server_info, "title")), said)


class ListContext(NamedTuple):
    """What an array doesn't say about itself. The default suits a whole list."""

    first_page: bool = True
    after_details_tool: bool = False  # The first page carried `tool_details`.
    server: ServerInfo = ServerInfo()
    taken: tuple[str, ...] = ()  # Names of ours that the server has on a later page.


@dataclass(frozen=True, eq=False)
class Listing:
    """In `annotate` and `observe` modes the byte figures say what `strip` would do."""

    settings: UpstreamSettings
    original: bytes  # The array as the upstream sent it.
    served: bytes  # The array as the client gets it.
    stripped: bytes  # The array as it would be in `strip` mode.
    tools_before: int
    tools_after: int  # As served.
    hidden_bytes: int  # Removed by `tools:` and `on_demand`, less the size of the tools of `on_demand`.
    described_bytes: int  # Added by `describe:`.
    changes: bytes  # As JSON, since the objects would keep the memory of the whole parsed list in use.
    failures: Sequence[tuple[str, str]]  # Each tool that the rules left as it is, and why.
    matched: frozenset[str]  # Which of `entries(settings)` named something in this array.
    details_tool: str  # The name of our `tool_details`, if `stripped` has it.
    definitions: dict[str, Definition]  # Of the server's tools in `stripped`, at level `brief`.
    server: ServerInfo  # From its `ListContext`.


def list_context(
    settings: UpstreamSettings, first_page: bool, details_tool: str, server: ServerInfo, *taken: str
) -> ListContext:
    """`details_tool` is the first page's. What the settings don't use is left out, for the cache's sake."""
    if settings.on_demand:
        return ListContext(first_page, server=server)
    if settings.level == "brief" and not first_page:
        return ListContext(False, after_details_tool=bool(details_tool))
    return ListContext(taken=taken)
