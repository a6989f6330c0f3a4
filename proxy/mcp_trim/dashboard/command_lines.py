"""The commands that the pages give to copy."""

import os
import sys
from collections.abc import Sequence

from mcp_trim.base import files
from mcp_trim.base.formatting import command_line
from mcp_trim.config.file import Config

_WINDOWS_SYNTAX = set('&|<>^%$;`()"')


def data_dir_option() -> list[str]:
    """For a command that uses the ledger, and that in another terminal would not find this one."""
    return ["--data-dir", str(files.data_dir().absolute())] if os.environ.get("MCP_TRIM_DATA_DIR") else []


def _can_be_quoted(argument: str) -> bool:
    """A server names its tools. No quotes tame a control character, and cmd and PowerShell agree on none."""
    return argument.isprintable() and not (sys.platform == "win32" and _WINDOWS_SYNTAX & set(argument))


def command(verb: str, arguments: Sequence[str], config: Config, option: str = "--config") -> str:
    """It doesn't count on this process's $MCP_TRIM_CONFIG. Empty if it would not be safe to paste."""
    if not all(map(_can_be_quoted, arguments)):
        return ""
    path = config.path.absolute()
    is_needless = path == files.usual_config_path() or (verb == "audit" and not path.exists())
    place = [] if is_needless else [option, str(path)]
    if any(argument.startswith("-") and "=" in argument for argument in arguments):
        return command_line(["mcp-trim", verb, *place, "--", *arguments])
    return command_line(["mcp-trim", verb, *arguments, *place])
