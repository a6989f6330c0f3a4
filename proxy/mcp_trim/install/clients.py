"""The clients: where each keeps its servers, and how it spells a transport."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import platformdirs

_EDITORS = ("Code", "Code - Insiders", "VSCodium")


class ClientFormat(NamedTuple):
    name: str
    title: str
    user_files: Callable[[], list[Path]]
    project_files: tuple[str, ...] = ()  # From the current folder.
    groups: tuple[tuple[str, ...], ...] = (("mcpServers",),)  # Where the entries are. "*" is any key.


def _app_settings() -> Path:
    return platformdirs.user_config_path(roaming=True)


def _from_environment(name: str, default: Path) -> Path:
    return Path(os.environ.get(name, "").strip() or default)


def _cline() -> list[Path]:
    file = "settings/cline_mcp_settings.json"
    data = _from_environment(
        "CLINE_DATA_DIR", _from_environment("CLINE_DIR", Path.home() / ".cline") / "data"
    )
    users = [_app_settings() / editor / "User" for editor in (*_EDITORS, "Cursor", "Windsurf")]
    users.append(Path.home() / ".vscode-server/data/User")
    older = [user / "globalStorage/saoudrizwan.claude-dev" / file for user in users]
    return [_from_environment("CLINE_MCP_SETTINGS_PATH", data / file), *older]


def _windsurf() -> list[Path]:
    devin = _app_settings() if os.name == "nt" else Path.home() / ".config"
    return [Path.home() / ".codeium/windsurf/mcp_config.json", devin / "devin/mcp_config.json"]


CLIENTS = {
    client.name: client
    for client in (
        ClientFormat("cline", "Cline", _cline),
        ClientFormat("windsurf", "Windsurf", _windsurf),
        ClientFormat("cursor", "Cursor", lambda: [Path.home() / ".cursor/mcp.json"], (".cursor/mcp.json",)),
        ClientFormat(
            "vscode",
            "VS Code",
            lambda: [_app_settings() / editor / "User/mcp.json" for editor in _EDITORS],
            (".vscode/mcp.json",),
            groups=(("servers",),),
        ),
        ClientFormat(
            "claude-code",
            "Claude Code",
            lambda: [_from_environment("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"],
            (".mcp.json",),
            groups=(("mcpServers",), ("projects", "*", "mcpServers")),
        ),
    )
}
