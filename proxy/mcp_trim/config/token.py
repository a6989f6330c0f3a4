"""The token that a proxy asks for when it listens beyond loopback."""

import os
import secrets

from mcp_trim.base import files
from mcp_trim.base.errors import UserError

TOKEN_HEADER = "X-MCP-Trim-Token"


def known_token() -> str:
    """From MCP_TRIM_TOKEN or the data folder, or "" if there is none yet."""
    if token := os.environ.get("MCP_TRIM_TOKEN", "").strip():
        return token
    try:
        return (files.data_dir() / "token").read_text("utf-8-sig", "replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise _unusable(error) from None


def access_token() -> str:
    """The known token, or a new one that is kept in the data folder."""
    if not known_token():
        path = files.data_dir() / "token"
        try:
            with files.locked(path):  # Proxies that start together agree on one token.
                if not known_token():
                    files.write_atomically(path, secrets.token_urlsafe(24).encode() + b"\n")
        except OSError as error:
            raise _unusable(error) from None
    return known_token()


def _unusable(error: OSError) -> UserError:
    return UserError(
        f"The access token can't be kept in {files.data_dir() / 'token'}: {error.strerror}. "
        "Set MCP_TRIM_DATA_DIR to a writable folder, or set MCP_TRIM_TOKEN."
    )
