"""A private copy of the last valid config and of our file beside it, for `wrap`.

While the config is unchanged, `wrap` reads the copy, and never loads a YAML parser or a validator. While it
is wrong, the servers that the mistake doesn't concern go on with the copy: see `fallback`.
"""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config.file import content_of, state_of
from mcp_trim.config.settings import SECRET_KEYS
from mcp_trim.config.state import Record, State

_CHECK_SECONDS = 1  # To wait for another process's check.


def copy_path(config_path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(config_path))).hexdigest()[:16]
    return files.data_dir() / "configs" / f"{name}.json"


def _fingerprint(content: bytes) -> str:
    """Of the file and of this installation, since another version may check the same file otherwise."""
    return f"{hashlib.sha256(content).hexdigest()} {files.code_stamp()}"


def without_secrets(given: dict[str, Any]) -> dict[str, Any]:
    """`wrap` connects to nothing, so it needs none."""
    upstreams = {
        name: {key: value for key, value in own.items() if key not in SECRET_KEYS}
        for name, own in given.get("upstreams", {}).items()
    }
    return given | {"upstreams": upstreams}


def recall(config_path: Path, content: bytes | None = None) -> dict[str, Any] | None:
    """The copy's settings, if there is one. With `content`, only if it was made from just that."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        copy = json.loads(copy_path(config_path).read_bytes())
        if content is None or copy["fingerprint"] == _fingerprint(content):
            return dict(copy["given"])
    return None


def keep(config_path: Path, content: bytes, given: dict[str, Any]) -> None:
    """A data folder that can't be written costs only the copy."""
    if recall(config_path, content) is None:
        with contextlib.suppress(OSError):
            copy = {"fingerprint": _fingerprint(content), "given": without_secrets(given)}
            files.write_atomically(copy_path(config_path), json.dumps(copy).encode())


def keep_state(config_path: Path, state: State) -> None:
    """Only what `wrap` needs, which is no URL."""
    renamed = [Record(r.client, "", (), r.name, inherits=r.inherits) for r in state.records if r.inherits]
    path, content = copy_path(config_path).with_suffix(".state"), State(renamed, [], state.plans).as_json()
    with contextlib.suppress(OSError, UserError):
        if content_of(path) != content:
            files.write_atomically(path, content)


def state_for(config_path: Path) -> tuple[State, str]:
    """From our file, or else from its copy, with the reason."""
    try:
        keep_state(config_path, state := state_of(config_path))
    except UserError as error:
        copy = content_of(copy_path(config_path).with_suffix(".state"))
        return State.parse(copy, config_path), error.message
    return state, ""


def checked(config_path: Path, content: bytes, names: Sequence[str]) -> tuple[dict[str, Any] | None, str]:
    """As `fallback.check`, but from the copy or a child process, so that this one never holds its memory."""
    with contextlib.ExitStack() as stack:
        if (given := recall(config_path, content)) is None:
            # A client starts its servers together, so wait for a check that another has begun.
            with contextlib.suppress(UserError):
                stack.enter_context(files.locked(copy_path(config_path), _CHECK_SECONDS))
            given = recall(config_path, content)
        return _check_in_child(config_path, content, names) if given is None else (given, "")


def settings_in(content: bytes, config_path: Path) -> dict[str, Any]:
    """For `wrap`'s reloader. Raises UserError if the file is wrong."""
    given, problem = checked(config_path, content, ())
    if problem or given is None:
        raise UserError(problem)
    return given


def _check_in_child(path: Path, content: bytes, names: Sequence[str]) -> tuple[dict[str, Any] | None, str]:
    command = [sys.executable, "-P", "-m", "mcp_trim.config.fallback", str(path), *names]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # It imports what we would.
    try:
        answer = subprocess.run(command, input=content, env=environment, capture_output=True, check=True)
        given, problem = json.loads(answer.stdout)
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise UserError(f"{path} could not be checked. Run `mcp-trim doctor`.") from None
    return given, problem
