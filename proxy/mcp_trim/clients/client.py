"""All that may differ from one client to the next. The defaults suit a client that we know nothing of."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mcp_trim.clients.entry import Entry
from mcp_trim.clients.rules import SettingsReader, ToolRule
from mcp_trim.protocol.jsonrpc import Keys, member

HttpTransport = Literal["streamable-http", "sse"]
Parts = Literal["whole", "standard", "closed", "names", "nothing"]

BRACED_VARIABLE = r"\$\{(?:env:)?(?P<name>[^}]*?)(?::-(?P<default>[^}]*))?\}"
NO_VARIABLE = "(?!)"
HTTP_OR_SSE: Mapping[HttpTransport, str] = {"streamable-http": "http", "sse": "sse"}


class View(NamedTuple):
    """What a client hands its model of each of a server's tools, on every request.

    whole:    the name, the description and the input schema
    standard: the same less the schema's `$schema`, which some clients drop. Dropping it is no sure saving.
    closed:   the same as `whole`, with `additionalProperties: false` in the schema
    names:    the name alone. The client has a tool search of its own, which fetches one definition at a time.
    nothing:  not even that, or only a catalogue whose size the client caps
    """

    parts: Parts = "standard"
    added_tokens: int = 0  # Of what the client adds to each tool's schema.
    client: str = ""  # This and the server's name decide how a tool's name is spelled.
    server: str = ""

    @property
    def is_searched(self) -> bool:
        return self.parts in ("names", "nothing")


DEFAULT_VIEW = View()


class Client:
    name = ""  # As in `install` and under `clients:` in the config.
    title = ""
    client_info: Sequence[str] = ()  # What it sends as `clientInfo.name`, in lower case.
    per_request_meta: Sequence[str] = ()  # Keys of `_meta` that it changes with each request.

    def __init__(self, name: str = "", title: str = "") -> None:
        if title:
            self.name, self.title = name, title

    def at_version(self, version: str) -> "Client":
        """The client as it behaves in the version of its `clientInfo`."""
        return self

    def reader_of(self, entry: Entry, last_version: str) -> "Client":
        """The version or successor that reads this entry. `last_version` last connected, if any has."""
        return self

    # What it hands its model.

    parts: Parts = "standard"  # Of a whole list.
    added_tokens = 0
    own_tokens = 0  # Of its prompt and built-in tools, if they were measured.
    parts_with_search: Parts | None = None  # If it has a tool search of its own.
    search_is_off_when = "your model or settings turn that search off"
    measured = False  # Whether these were read from its requests to a model.
    tool_limit: int | None = None  # The most tools that it accepts, from all servers together.
    first_page_only = False  # It never follows a list's `nextCursor`.
    plan_note = ""  # What its user should know about a plan's figures.

    @property
    def searches_tools(self) -> bool:
        return self.parts_with_search is not None

    def searches(self, entry: Entry) -> bool:
        """Whether this entry's tools are behind the client's own search, as far as its settings show."""
        return self.searches_tools

    def view(self, server: str = "", *, whole_lists: bool = False) -> View:
        if self.parts_with_search and not whole_lists:
            return View(self.parts_with_search, 0, self.name, server)
        return View(self.parts, self.added_tokens, self.name, server)

    def tool_name(self, server: str, tool: str) -> str:
        """As its model and its rules know the tool."""
        return tool

    # Its files and their entries.

    file_name = "mcp.json"
    project_files: Sequence[str] = ()  # From the current folder.
    groups: Sequence[Keys] = (("mcpServers",),)  # Where the entries are. "*" is any key.
    variable = BRACED_VARIABLE  # The pattern of what the client fills in.
    env_key = "env"
    url_key = "url"  # For a new entry.
    command_is_list = False  # Whether `command` holds the arguments too.
    prefers_url = False  # In an entry with both a command and a URL.
    types: Mapping[HttpTransport, str] = {}  # The values of `type`. Empty if it detects the transport.
    default_transport: HttpTransport | None = None  # For an entry that doesn't say `sse`.
    shows_sign_ins = False  # Whether an entry shows it when the client has signed in to its server.
    install_note = ""  # What its user should know once its own file is changed.

    def user_files(self) -> list[Path]:
        return []

    def url_entry(self, url: str, *, sse: bool) -> dict[str, str]:
        kind = self.types.get("sse" if sse else "streamable-http")
        return ({"type": kind} if kind else {}) | {self.url_key: url}

    def transport(self, entry: Entry) -> HttpTransport | None:
        """The one that it uses for this entry. None if it tries both."""
        return "sse" if entry.says_sse else self.default_transport

    def workspace(self, entry: Entry) -> Path:
        """The folder that the client has open, as far as that can be known."""
        return Path(entry.project) if entry.project else Path.cwd()

    def turns_off(self, entry: Entry) -> bool:
        """Whether something outside the entry disables it."""
        return False

    def signs_in(self, entry: Entry) -> bool:
        """Whether the entry shows that the client signs in to this server."""
        oauth = entry.fields.get("oauth")
        return bool(entry.fields.get("auth") or (oauth and member(oauth, "enabled") is not False))

    def obstacles(self, entry: Entry) -> Iterator[str]:
        """What it does with a well-formed entry that wrapping or routing would break."""
        yield from ()

    def splits_word(self, word: str) -> bool:
        """Whether this word of a command would not reach the program whole."""
        return False

    def file_fault(self, entry: Entry) -> str:
        """Why this entry makes the client refuse its whole file, with the fix."""
        return ""

    def slow_start_note(self, entry: Entry, seconds: float) -> str:
        return ""

    # Its rules for tools.

    rules_are_readable = False  # False if it may keep some where we can't read them.
    rule_keys: Sequence[str] = ()  # Under these keys, a tool's bare name or `*` is taken to mean the tool.
    only_key = ""  # An entry's list of the only tools that the client keeps.
    approval_key = ""  # An entry's list that our read-only tools join, so that they run unasked.
    approval_note = ""  # Where that doesn't hold.

    @property
    def unknown_rules_risk(self) -> str:
        return (
            f"mcp-trim can't read {self.title}'s rules for tools. With on_demand, a tool that it bans or "
            "asks about runs under the name call_tool, so hide each of those first."
        )

    def holds_rules(self, keys: Keys) -> bool:
        return any(key in self.rule_keys for key in keys)

    def rules(self, entry: Entry, settings: SettingsReader) -> Iterator[ToolRule]:
        """The first that matches decides. Each file that may hold a rule must be read through `settings`."""
        yield from ()

    def approval_list(self, entry: Entry) -> tuple[str, Path] | None:
        """The key and the file of a list that approves tools by the client's names for them."""
        return None

    def how_to_approve(self, entry: Entry, tools: Sequence[str]) -> str:
        if self.approval_key:
            return f"Add {json.dumps([*tools])} to `{self.approval_key}` in the entry {entry.name}."
        if listed := self.approval_list(entry):
            names = [self.tool_name(entry.name, tool) for tool in tools]
            return f"Add {json.dumps(names)} to `{listed[0]}` in {listed[1]}."
        return f"When the client asks, choose to always allow {' and '.join(tools)}."
