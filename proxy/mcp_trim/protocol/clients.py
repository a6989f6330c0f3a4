"""The MCP clients that we know, and what each hands its model of a tool list."""

from typing import Literal, NamedTuple

# How much of a tool's definition the model gets on every request. No client passes on any other member.
#   whole:    the name, the description and the input schema
#   standard: the same less the schema's `$schema`, which some clients drop. Dropping it is no sure saving.
#   names:    the name alone. The client has a tool search of its own, which fetches one definition at a time.
View = Literal["whole", "standard", "names"]


class KnownClient(NamedTuple):
    name: str  # As in `install` and under `clients:` in the config.
    title: str
    client_info: tuple[str, ...]  # What it sends as `clientInfo.name`, in lower case.
    view: View = "standard"
    measured: bool = False  # Whether `view` was read from its requests to a model, or is only what is sure.
    tool_limit: int | None = None  # The most tools that it accepts, from all servers together.
    first_page_only: bool = False  # It never follows a list's `nextCursor`.

    @property
    def searches_tools(self) -> bool:
        return self.view == "names"


_VS_CODE = ("visual studio code", "visual studio code - insiders", "visual-studio-code")
KNOWN_CLIENTS = {
    client.name: client
    for client in (
        KnownClient("cline", "Cline", ("cline", "@cline/core"), measured=True, first_page_only=True),
        KnownClient("windsurf", "Windsurf", ("windsurf", "windsurf-client"), tool_limit=100),
        KnownClient("cursor", "Cursor", ("cursor", "cursor-vscode")),
        KnownClient("vscode", "VS Code", _VS_CODE),
        KnownClient("claude-code", "Claude Code", ("claude-code",), "names", measured=True),
        KnownClient("claude-desktop", "Claude Desktop", ("claude-ai",)),
        KnownClient("gemini-cli", "Gemini CLI", ("gemini-cli-mcp-client",), "whole", measured=True),
        KnownClient("opencode", "opencode", ("opencode",), "whole", measured=True),
        KnownClient("codex", "Codex", ("codex-mcp-client", "codex"), "names", measured=True),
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


def model_view(tool: object, view: View = "standard") -> dict[str, object]:
    """What the model gets of one tool on every request."""
    members = tool if isinstance(tool, dict) else {}
    if view == "names":
        return {"name": members.get("name")}
    schema = members.get("inputSchema")
    if view == "standard" and isinstance(schema, dict) and "$schema" in schema:
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    return {"name": members.get("name"), "description": members.get("description"), "inputSchema": schema}
