"""Puts `mcp-trim wrap` in front of a stdio entry's command, and takes it away."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from mcp_trim.base.errors import UserError
from mcp_trim.clients.entry import Entry
from mcp_trim.config.names import as_name
from mcp_trim.config.state import Record
from mcp_trim.install import changes, launcher
from mcp_trim.net.child import default_name, find_program
from mcp_trim.protocol.jsonrpc import member

_OURS = re.compile(r"(^|[\\/])mcp[-_]trim(\.exe|@.*)?$", re.IGNORECASE)
_PATH_OPTIONS = {"MCP_TRIM_CONFIG": "--optional-config", "MCP_TRIM_DATA_DIR": "--data-dir"}


class Wrapped(NamedTuple):
    """The parts of a wrapped entry's command line."""

    launcher: list[Any]  # How it starts mcp-trim: by path, `python -m`, uvx or `cmd /c`.
    ours: list[Any]  # From `wrap` to `--`, if that is there.
    options: dict[str, str]  # The same, as {"--name": "git"}.
    command: list[Any]  # The server's own.

    @property
    def name(self) -> str:
        return as_name(self.options.get("--name") or default_name([*map(str, self.command)]))

    @property
    def launcher_is_gone(self) -> bool:
        program = Path(str(self.launcher[0]))
        return program.is_absolute() and not os.path.exists(program)  # noqa: PTH110 (never raises)

    @property
    def is_from_another_machine(self) -> bool:
        """As in a team mate's entry. Its config and its data folder are theirs."""
        folders = [Path(self.options[name]).parent for name in _PATH_OPTIONS.values() if name in self.options]
        return self.launcher_is_gone and not all(map(os.path.isdir, folders))


def wrapped(entry: Entry) -> Wrapped | None:
    words, options = entry.words, {}
    after_ours = (n for n in range(1, len(words)) if words[n] == "wrap" and _OURS.search(str(words[n - 1])))
    if (start := next(after_ours, None)) is None:
        return None
    rest = words[start + 1 :]
    while rest and str(rest[0]).startswith("--") and (word := rest.pop(0)) != "--":
        option, equals, value = word.partition("=")
        options[option] = value if equals or not rest else str(rest.pop(0))
    return Wrapped(words[:start], words[start : len(words) - len(rest)], options, rest)


def _launcher(entry: Entry) -> list[str]:
    sets_python = {"PYTHONPATH", "PYTHONHOME"} & set(entry.env)
    words = launcher.as_module() if sets_python else launcher.command()
    if not entry.client.splits_word(words[0]):
        return words
    program = Path(words[0])
    if (on_path := shutil.which(program.name)) and program.samefile(on_path):
        return [program.name, *words[1:]]
    raise UserError(
        f"{entry.client.title} can't start a path with a space. Add {program.parent} to PATH, "
        "or install mcp-trim in another folder."
    )


def shown_program(command: str) -> str:
    """Less a flag or a variable's value that was written into it by mistake, and may be a secret."""
    return re.split(" -|=", command)[0]


def _path_options(entry: Entry, record: Record) -> Iterator[str]:
    for variable, place in launcher.path_variables().items():
        if entry.client.splits_word(place):
            changes.add(entry, record, "env", variable, place)
        else:
            yield from (_PATH_OPTIONS[variable], place)


def wrap(entry: Entry, record: Record) -> None:
    words = entry.words
    ours = [*_launcher(entry), "wrap", "--name", record.name, *_path_options(entry, record)]
    if "args" not in entry.connection:
        changes.note_added(record, "args")
    entry.words, record.wrapped = [*ours, "--", *words], True
    program = PureWindowsPath(shown_program(words[0])).name
    entry.outcome = f"wrapped: {' '.join(ours)} -- {program}{' …' if words[1:] else ''}"


def config_path(entry: Entry) -> Path | None:
    """The config file that a wrapped entry names on this machine."""
    if not (found := wrapped(entry)) or found.is_from_another_machine:
        return None
    given = found.options.get("--config") or found.options.get("--optional-config")
    given = given or member(entry.env, "MCP_TRIM_CONFIG")
    return entry.folder / entry.filled_in(str(given)) if given else None


def starts_another_copy(entry: Entry) -> bool:
    """One that a runner such as `uvx` fetches is the user's choice."""
    if not (found := wrapped(entry)):
        return False
    program, is_direct = str(found.launcher[0]), len(found.launcher) == 1 or "-m" in found.launcher
    if not is_direct or program == sys.executable or entry.has_variable(program):
        return False
    path = find_program(program)
    if not path or not _OURS.search(path):  # Two environments may link to one Python.
        return Path(program).is_absolute()
    return Path(path).resolve() != Path(launcher.command()[0]).resolve()


def point_at_this_copy(entry: Entry, record: Record) -> None:
    """If it is wrapped, and starts another."""
    if not (found := wrapped(entry)) or not starts_another_copy(entry):
        return
    ours = found.ours
    if found.is_from_another_machine:
        kept = (pair for pair in found.options.items() if pair[0] not in _PATH_OPTIONS.values())
        ours = ["wrap", *(word for pair in kept for word in pair), *_path_options(entry, record), "--"]
    entry.words = [*_launcher(entry), *ours, *found.command]
    record.launcher = record.launcher or ([] if record.wrapped else found.launcher + found.ours)
    entry.outcome = f"wrapped again, since it started another copy of mcp-trim than {entry.words[0]}"


def unwrap(entry: Entry, record: Record) -> None:
    """The command is the one that follows our words now, so the user's edits to it are kept."""
    if not (found := wrapped(entry)) or not found.command:
        raise UserError("it has no command after `wrap`. Correct it by hand.")
    entry.words = [*record.launcher, *found.command]
    entry.outcome = f"restored: it starts {record.launcher[0]} again" if record.launcher else "unwrapped"
    changes.undo(entry, record)
