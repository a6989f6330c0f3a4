"""The MCP clients that we know, and what each does with a tool list."""

from typing import NamedTuple


class KnownClient(NamedTuple):
    name: str  # As in `install` and under `clients:` in the config.
    title: str
    client_info: tuple[str, ...]  # What it sends as `clientInfo.name`, in lower case.
    searches_tools: bool = False  # Its model gets names only, and definitions through a search of its own.
    tool_limit: int | None = None  # The most tools that it accepts, from all servers together.


KNOWN_CLIENTS = {
    client.name: client
    for client in (
        KnownClient("cline", "Cline", ("cline", "@cline/core")),
        KnownClient("windsurf", "Windsurf", ("windsurf", "windsurf-client"), tool_limit=100),
        KnownClient("cursor", "Cursor", ("cursor", "cursor-vscode")),
        KnownClient("vscode", "VS Code", ("visual studio code", "visual studio code - insiders")),
        KnownClient("claude-code", "Claude Code", ("claude-code",), searches_tools=True),
        KnownClient("claude-desktop", "Claude Desktop", ("claude-ai",)),
        KnownClient("gemini-cli", "Gemini CLI", ("gemini-cli-mcp-client",)),
        KnownClient("opencode", "opencode", ("opencode",)),
        KnownClient("codex", "Codex", ("codex-mcp-client",), searches_tools=True),
    )
}
_BY_CLIENT_INFO = {name: client for client in KNOWN_CLIENTS.values() for name in client.client_info}


def known_client(client_info_name: str) -> KnownClient | None:
    return _BY_CLIENT_INFO.get(client_info_name.lower())
