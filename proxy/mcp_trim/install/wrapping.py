"""Puts `mcp-trim wrap` in front of a stdio entry's command, and takes it away."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path, PureWindowsPath
from typing import Any

from mcp_trim.install import launcher
from mcp_trim.install.clients import ClientFormat
from mcp_trim.install.journal import Change
from mcp_trim.install.settings_file import Entry, LeftAloneError, SettingsFile

_OURS = re.compile(r"(^|[\\/])mcp[-_]trim(\.exe|@.*)?$", re.IGNORECASE)
_PLACE_FLAGS = {"MCP_TRIM_CONFIG": "--optional-config", "MCP_TRIM_DATA_DIR": "--data-dir"}
_CLINE_CONNECTS_ITSELF = re.compile(r"npx (-y |--yes )*mcp-remote(@[^/\s]+)? https?://\S+")


def _words(entry: Entry) -> list[Any]:
    arguments = entry.connection.get("args", [])
    return [entry.connection.get("command"), *(arguments if isinstance(arguments, list) else [None])]


def _set_words(entry: Entry, words: list[Any]) -> None:
    entry.connection.update(command=words[0], args=words[1:])


def _wrap_index(words: list[Any]) -> int | None:
    """Where `wrap` is, however mcp-trim is started: by path, `python -m`, uvx or `cmd /c`."""
    after_ours = (n for n in range(1, len(words)) if words[n] == "wrap" and _OURS.search(str(words[n - 1])))
    return next(after_ours, None)


def wrapped_name(entry: Entry) -> str | None:
    """None if the entry isn't wrapped, and "" if it is with no --name."""
    words = _words(entry)
    if (start := _wrap_index(words)) is None:
        return None
    options = words[start : words.index("--", start) if "--" in words[start:] else None]
    return str(options[options.index("--name") + 1]) if "--name" in options[:-1] else ""


def fingerprint(entry: Entry, file: SettingsFile) -> str:
    """Tells two servers apart without keeping their arguments or environment, which may be secrets."""
    project = str(file.path) if file.in_project else entry.project
    traits = (
        entry.name,
        _words(entry),
        project,
        entry.connection.get("cwd"),
        entry.connection.get("env") or {},
    )
    return hashlib.sha256(json.dumps(traits, sort_keys=True).encode()).hexdigest()[:16]


def _launcher(entry: Entry) -> list[str]:
    sets_python = {"PYTHONPATH", "PYTHONHOME"} & set(entry.connection.get("env") or ())
    return launcher.as_module() if sets_python else launcher.command()


def check(entry: Entry, client: ClientFormat) -> None:
    """Raises LeftAloneError for an entry that the client starts in a way that `wrap` wouldn't."""
    command, *arguments = words = _words(entry)
    environment = entry.connection.get("env", {})
    if not command or not all(isinstance(word, str) for word in words) or not isinstance(environment, dict):
        raise LeftAloneError("`command` must be text, `args` a list of texts and `env` an object.")
    if " " in command and not Path(command).is_file() and not shutil.which(command):
        raise LeftAloneError(
            "its `command` holds spaces and names no file. Keep only the program there, and use `args`."
        )
    if command.startswith("~") or (client.name == "vscode" and any(word[:2] == "~/" for word in arguments)):
        raise LeftAloneError("it relies on the client to expand `~`. Write the whole path.")
    if entry.fields.get("sandboxEnabled"):
        raise LeftAloneError("it runs in the client's sandbox, where mcp-trim can't reach its own files.")
    if client.name != "cline":
        return
    program = PureWindowsPath(command).stem.lower()
    if not environment and _CLINE_CONNECTS_ITSELF.fullmatch(" ".join([program, *arguments])):
        raise LeftAloneError(
            "Cline connects to this mcp-remote URL itself. Make it a `url` entry to route it."
        )
    if sys.platform == "win32" and " " in _launcher(entry)[0]:
        raise LeftAloneError(
            "the Cline CLI can't start a path with a space. Install mcp-trim in another folder."
        )


def wrap(entry: Entry, change: Change) -> None:
    fields, words = entry.connection, _words(entry)
    if "args" not in fields:
        change.added.append(("args",))
    places = [
        word for variable, place in launcher.places().items() for word in (_PLACE_FLAGS[variable], place)
    ]
    ours = [*_launcher(entry), "wrap", "--name", change.name, *places, "--"]
    _set_words(entry, [*ours, *words])
    entry.outcome = f"wrapped: {' '.join(ours)} {PureWindowsPath(words[0]).name}{' …' if words[1:] else ''}"


def follow_move(entry: Entry) -> bool:
    """Point a wrapped entry at this mcp-trim if the one that it names is gone."""
    words = _words(entry)
    if not Path(words[0]).is_absolute() or Path(words[0]).exists():
        return False
    _set_words(entry, [*_launcher(entry), *words[_wrap_index(words) :]])
    entry.outcome = f"wrapped again, since mcp-trim has moved to {entry.connection['command']}"
    return True


def unwrap(entry: Entry, change: Change) -> None:
    """The command is the one that follows `--` now, so the user's edits to it are kept."""
    words = _words(entry)
    rest = words[_wrap_index(words) :]
    if "--" not in rest[:-1]:
        raise LeftAloneError("its `args` no longer hold `--` before the server's command. Unwrap it by hand.")
    _set_words(entry, rest[rest.index("--") + 1 :])
    change.undo(entry.connection)
    entry.outcome = "unwrapped"
