"""The MCP clients that we know, and what each hands its model of a tool list."""

from typing import Literal, NamedTuple


class View(NamedTuple):
    """What a client hands its model of each tool, on every request. None passes on any other member.

    whole:    the name, the description and the input schema
    standard: the same less the schema's `$schema`, which some clients drop. Dropping it is no sure saving.
    names:    the name alone. The client has a tool search of its own, which fetches one definition at a time.
    """

    parts: Literal["whole", "standard", "names"] = "standard"
    added_tokens: int = 0  # Of what the client adds to each tool's schema.
    prefix: str = ""  # Before each tool's name.


SURE = View()  # For any client.
# The settings for a client with a tool search of its own, which the other steps would harm or not help.
FOR_OWN_SEARCH = {"level": "safe", "on_demand": False}
OWN_CLIENT = "mcp-trim"  # How `doctor`, `plan` and `audit` name themselves. No model gets their lists.


class KnownClient(NamedTuple):
    name: str  # As in `install` and under `clients:` in the config.
    title: str
    client_info: tuple[str, ...]  # What it sends as `clientInfo.name`, in lower case.
    view: View = SURE
    prefix: str = ""  # Before each tool's name, with {} for the server's.
    measured: bool = False  # Whether those two were read from its requests to a model.
    tool_limit: int | None = None  # The most tools that it accepts, from all servers together.
    first_page_only: bool = False  # It never follows a list's `nextCursor`.

    @property
    def searches_tools(self) -> bool:
        return self.view.parts == "names"

    def view_of(self, server: str) -> View:
        return self.view._replace(prefix=server and self.prefix.format(server))


_GEMINI = View("whole", added_tokens=55)  # It gives every tool a parameter `wait_for_previous`.
_VS_CODE = ("visual studio code", "visual studio code - insiders", "visual-studio-code")
KNOWN_CLIENTS = {
    client.name: client
    for client in (
        KnownClient(
            "cline", "Cline", ("cline", "@cline/core"), SURE, "{}__", measured=True, first_page_only=True
        ),
        KnownClient("windsurf", "Windsurf", ("windsurf", "windsurf-client"), tool_limit=100),
        KnownClient("cursor", "Cursor", ("cursor", "cursor-vscode")),
        KnownClient("vscode", "VS Code", _VS_CODE),
        KnownClient(
            "claude-code", "Claude Code", ("claude-code",), View("names"), "mcp__{}__", measured=True
        ),
        KnownClient("claude-desktop", "Claude Desktop", ("claude-ai",)),
        KnownClient(
            "gemini-cli", "Gemini CLI", ("gemini-cli-mcp-client",), _GEMINI, "mcp_{}_", measured=True
        ),
        KnownClient("opencode", "opencode", ("opencode",), View("whole"), "{}_", measured=True),
        KnownClient("codex", "Codex", ("codex-mcp-client", "codex"), View("names"), measured=True),
    )
}
_BY_CLIENT_INFO = {name: client for client in KNOWN_CLIENTS.values() for name in client.client_info}
_BY_OUR_NAMES = {name: row for row in KNOWN_CLIENTS.values() for name in (row.name, row.title.lower())}


def known_client(client_info_name: str) -> KnownClient | None:
    return _BY_CLIENT_INFO.get(client_info_name.lower())


def client_called(name: str) -> KnownClient:
    """By its `clientInfo.name`, our name for it, or its title. A stranger gets a row of the sure defaults."""
    wanted = name.lower()
    return known_client(name) or _BY_OUR_NAMES.get(wanted) or KnownClient(name, name, (wanted,))


def model_view(tool: object, view: View = SURE) -> dict[str, object]:
    """What the model gets of one tool on every request."""
    members = tool if isinstance(tool, dict) else {}
    name = members.get("name")
    name = view.prefix + name if isinstance(name, str) else name
    if view.parts == "names":
        return {"name": name}
    schema = members.get("inputSchema")
    if view.parts == "standard" and isinstance(schema, dict) and "$schema" in schema:
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    return {"name": name, "description": members.get("description"), "inputSchema": schema}
