"""Stored logins: one private file for each, which several processes may share."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.oauth.challenge import Challenge

VERSION = 1
_LOCK_SECONDS = 45  # Longer than the request that the holder may be waiting for.
_EARLY_SECONDS = 60

AuthMethod = Literal["none", "client_secret_basic", "client_secret_post"]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", hide_input_in_errors=True)


class Credentials(_Stored):
    """mcp-trim's client id and secret at one issuer."""

    id: str = Field(min_length=1)
    secret: str = Field(default="", repr=False)
    auth_method: AuthMethod = "none"
    id_in_form: bool = True  # Beside HTTP Basic, some issuers need it and some refuse it.


class Tokens(_Stored):
    access: str = Field(pattern=r"^[!-~]+$", repr=False)  # It goes into a header.
    refresh: str = Field(default="", repr=False)
    issued_at: float
    expires_at: float | None = None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and time.time() >= self.expires_at

    @property
    def due(self) -> bool:
        """Whether to refresh: in the last minute, or the last quarter of a short life."""
        if not self.refresh or self.expires_at is None:
            return False
        return time.time() >= self.expires_at - min(_EARLY_SECONDS, (self.expires_at - self.issued_at) / 4)


class Login(_Stored):
    version: Literal[1] = 1
    name: str = ""  # Lets `logout NAME` find it after the upstream's URL has changed.
    resource: str = Field(repr=False)
    send_resource: bool = True
    issuer: str
    token_endpoint: str
    revocation_endpoint: str = ""
    added_scopes: tuple[str, ...] = ()  # From --scope. A later login asks for them again.
    client: Credentials
    tokens: Tokens


def read(path: Path) -> Login | None:
    try:
        stored = json.loads(path.read_bytes())
        version = stored.get("version") if isinstance(stored, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise UserError(
                f"The login in {path} was written by a newer mcp-trim, and was left as it is. "
                "Upgrade mcp-trim, or delete that file and sign in again."
            )
        return Login.model_validate(stored)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise UserError(
            f"The login in {path} can't be read ({reason}), and was left as it is. "
            "Restore that file, or delete it and sign in again."
        ) from None


def write(path: Path, login: Login) -> None:
    """For the holder of the lock, who has read the file."""
    files.write_atomically(path, login.model_dump_json(indent=2).encode() + b"\n")


def challenge_file(login_file: Path) -> Path:
    return login_file.with_suffix(".challenge")


def read_challenge(login_file: Path) -> Challenge | None:
    try:
        return TypeAdapter(Challenge).validate_json(challenge_file(login_file).read_bytes())
    except (OSError, ValueError):
        return None


def write_challenge(login_file: Path, challenge: Challenge) -> None:
    """Some servers ask for a sign-in only when a tool is called, which `login` can't do for itself."""
    needed = {key: challenge[key] for key in ("resource_metadata", "scope") if key in challenge}
    with contextlib.suppress(OSError):  # `login` will report a data folder that can't be written.
        if needed != read_challenge(login_file):
            files.write_atomically(challenge_file(login_file), json.dumps(needed).encode())


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes from changing a login. Reading needs no lock, since writes are atomic."""
    with files.locked(path, _LOCK_SECONDS), files.writing(path):
        yield
