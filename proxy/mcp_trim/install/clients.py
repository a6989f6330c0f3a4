"""Where each client keeps its servers, and how its settings file is laid out."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mcp_trim.protocol.clients import KNOWN_CLIENTS

_EDITORS = ("Code", "Code - Insiders", "VSCodium")
_BRACED_VARIABLE = r"\$\{(?:env:)?(?P<name>[^}]*?)(?::-(?P<default>[^}]*))?\}"


class ClientFormat(NamedTuple):
    name: str
    user_files: Callable[[], list[Path]]
    project_files: tuple[str, ...] = ()  # From the current folder.
    groups: tuple[tuple[str, ...], ...] = (("mcpServers",),)  # Where the entries are. "*" is any key.
    variable: re.Pattern[str] = re.compile(_BRACED_VARIABLE)  # What the client fills in.

    @property
    def title(self) -> str:
        return KNOWN_CLIENTS[self.name].title


def _from_environment(name: str, default: Path) -> Path:
    return Path(os.environ.get(name, "").strip() or default)


def _xdg_settings() -> Path:
    return _from_environment("XDG_CONFIG_HOME", Path.home() / ".config")


def _app_settings() -> Path:
    """Where a desktop app keeps its settings. Only on Linux does it heed XDG_CONFIG_HOME."""
    by_system = {
        "darwin": Path.home() / "Library/Application Support",
        "win32": _from_environment("APPDATA", Path.home() / "AppData/Roaming"),
    }
    return by_system.get(sys.platform) or _xdg_settings()


def cline_folder() -> Path:
    own = _from_environment("CLINE_DIR", Path.home() / ".cline")
    return _from_environment("CLINE_DATA_DIR", own / "data") / "settings"


def claude_code_folder() -> Path:
    return _from_environment("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def gemini_folder() -> Path:
    return _from_environment("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _cline() -> list[Path]:
    file = "cline_mcp_settings.json"
    users = [_app_settings() / editor / "User" for editor in (*_EDITORS, "Cursor", "Windsurf")]
    users.append(Path.home() / ".vscode-server/data/User")
    older = [user / "globalStorage/saoudrizwan.claude-dev/settings" / file for user in users]
    return [_from_environment("CLINE_MCP_SETTINGS_PATH", cline_folder() / file), *older]


def _windsurf() -> list[Path]:
    devin = _app_settings() if os.name == "nt" else Path.home() / ".config"
    return [Path.home() / ".codeium/windsurf/mcp_config.json", devin / "devin/mcp_config.json"]


def _claude_desktop() -> list[Path]:
    """Installed as a Windows package, it reads a private copy of the roaming folder."""
    packages = _from_environment("LOCALAPPDATA", Path.home() / "AppData/Local") / "Packages"
    folders = [_app_settings(), *sorted(packages.glob("Claude_*/LocalCache/Roaming"))]
    return [folder / "Claude/claude_desktop_config.json" for folder in folders]


def _opencode() -> list[Path]:
    """In the order that opencode merges them."""
    own = _xdg_settings() / "opencode"
    folders = [own, Path.home() / ".opencode", _from_environment("OPENCODE_CONFIG_DIR", own)]
    files = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    return [own / "config.json", *files, _from_environment("OPENCODE_CONFIG", files[0])]


CLIENTS = {
    client.name: client
    for client in (
        ClientFormat("cline", _cline),
        ClientFormat("windsurf", _windsurf),
        ClientFormat("cursor", lambda: [Path.home() / ".cursor/mcp.json"], (".cursor/mcp.json",)),
        ClientFormat(
            "vscode",
            lambda: [_app_settings() / editor / "User/mcp.json" for editor in _EDITORS],
            (".vscode/mcp.json",),
            groups=(("servers",),),
        ),
        ClientFormat(
            "claude-code",
            lambda: [_from_environment("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"],
            (".mcp.json",),
            groups=(("mcpServers",), ("projects", "*", "mcpServers")),
        ),
        ClientFormat("claude-desktop", _claude_desktop, variable=re.compile("(?!)")),  # It fills in nothing.
        ClientFormat(
            "gemini-cli",
            lambda: [gemini_folder() / "settings.json"],
            (".gemini/settings.json",),
            variable=re.compile(rf"{_BRACED_VARIABLE}|\$(?P<bare>\w+)"),
        ),
        ClientFormat(
            "opencode",
            _opencode,
            ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"),
            groups=(("mcp",), ("mcp", "servers")),
            variable=re.compile(r"\{(?:env:(?P<name>[^}]+)|file:(?P<file>[^}]+))\}"),
        ),
    )
}
