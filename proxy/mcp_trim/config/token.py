"""The token that a proxy asks for when it listens beyond loopback."""

import os
import secrets

from mcp_trim.base import files
from mcp_trim.base.errors import UserError

TOKEN_HEADER = "X-MCP-Trim-Token"
_FIX = "Set MCP_TRIM_DATA_DIR to a writable folder, or set MCP_TRIM_TOKEN."


def known_token() -> str:
    """From MCP_TRIM_TOKEN or the data folder, or "" if there is none yet."""
    if token := os.environ.get("MCP_TRIM_TOKEN", "").strip():
        return token
    path = files.data_dir() / "token"
    try:
        return path.read_text("utf-8-sig", "replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise UserError(f"The access token in {path} can't be read: {error.strerror}. {_FIX}") from None


def access_token() -> str:
    """The known token, or a new one that is kept in the data folder."""
    if not known_token():
        path = files.data_dir() / "token"
        with files.locked(path, fix=_FIX), files.writing(path, _FIX):
            if not known_token():  # Proxies that start together agree on one token.
                files.write_atomically(path, secrets.token_urlsafe(24).encode() + b"\n")
    return known_token()
