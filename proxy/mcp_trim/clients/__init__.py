"""The MCP clients that we know. Each has one module here, and no other package names one.

`wrap` imports all of this at its start, so nothing here imports a library or reads a file on import.
"""

from functools import lru_cache

from mcp_trim.clients.claude_code import ClaudeCode
from mcp_trim.clients.claude_desktop import ClaudeDesktop
from mcp_trim.clients.client import DEFAULT_VIEW, Client, View
from mcp_trim.clients.cline import Cline
from mcp_trim.clients.codex import Codex
from mcp_trim.clients.cursor import Cursor
from mcp_trim.clients.devin import Devin
from mcp_trim.clients.gemini_cli import GeminiCli
from mcp_trim.clients.lm_studio import LmStudio
from mcp_trim.clients.opencode import OpenCode
from mcp_trim.clients.roo_code import RooCode
from mcp_trim.clients.vscode import VsCode
from mcp_trim.clients.windsurf import Windsurf

__all__ = ["DEFAULT_VIEW", "Client", "View"]

OWN_CLIENT = "mcp-trim"  # How `doctor`, `plan` and `audit` name themselves. No model gets their lists.
# Any file with an `mcpServers` table, and any name that we don't know.
OTHER = Client("other", "your client")
# Those that `install` can set up.
CLIENTS = {
    client.name: client
    for client in (
        Cline(),
        RooCode(),
        GeminiCli(),
        LmStudio(),
        OpenCode(),
        Windsurf(),
        ClaudeCode(),
        ClaudeDesktop(),
        Cursor(),
        Devin(),
        VsCode(),
        OTHER,
    )
}
KNOWN_CLIENTS = CLIENTS | {Codex.name: Codex()}
EXAMPLES = CLIENTS[Cline.name], CLIENTS[Windsurf.name]  # For help texts, and entries to copy.
EXAMPLE = EXAMPLES[0].name
PER_REQUEST_META = {key for client in KNOWN_CLIENTS.values() for key in client.per_request_meta}
_BY_ANY_NAME = {
    name: client
    for client in KNOWN_CLIENTS.values()
    for name in (client.name, client.title.lower(), *client.client_info)
}


@lru_cache(256)
def client_called(name: str, version: str = "") -> Client:
    """By its `clientInfo`, our name for it, or its title. One that we don't know gets the defaults."""
    known = _BY_ANY_NAME.get(name.lower())
    return known.at_version(version) if known else Client(name, name)


def model_view(tool: object, view: View = DEFAULT_VIEW) -> dict[str, object]:
    """What the model gets of one tool on every request."""
    members = tool if isinstance(tool, dict) else {}
    name = members.get("name")
    if view.server and isinstance(name, str):
        name = client_called(view.client).tool_name(view.server, name)
    if view.is_searched:
        return {"name": name} if view.parts == "names" else {}
    schema = members.get("inputSchema")
    if view.parts == "standard" and isinstance(schema, dict) and "$schema" in schema:
        schema = {key: value for key, value in schema.items() if key != "$schema"}
    if view.parts == "closed" and isinstance(schema, dict):
        schema = schema | {"additionalProperties": False}
    return {"name": name, "description": members.get("description"), "inputSchema": schema}
