"""How another program starts this mcp-trim, with no help from the user's shell."""

import os
import sys
import sysconfig
from pathlib import Path

from mcp_trim.base import files
from mcp_trim.net.child import find_program


def as_module() -> list[str]:
    """Takes no code from PYTHONPATH or from the current folder."""
    return [sys.executable, "-E", "-P", "-m", "mcp_trim"]


def command() -> list[str]:
    """Links are not followed: pipx's and Homebrew's outlast an upgrade, and their targets may not."""
    started_as = Path(sys.argv[0]).absolute()
    folder = started_as.parent if started_as.stem == "mcp-trim" else sysconfig.get_path("scripts")
    script = find_program(str(Path(folder, "mcp-trim")))
    return [script] if script else as_module()


def path_variables() -> dict[str, str]:
    """The variables that keep the config and the data where they are now, if that isn't the usual place."""
    known = (
        ("MCP_TRIM_CONFIG", "XDG_CONFIG_HOME", files.config_path()),
        ("MCP_TRIM_DATA_DIR", "XDG_DATA_HOME", files.data_dir()),
    )
    return {ours: str(path.absolute()) for ours, xdg, path in known if os.getenv(ours) or os.getenv(xdg)}
