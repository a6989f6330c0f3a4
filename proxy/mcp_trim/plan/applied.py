"""What `plan --apply` wrote, so that a later plan replaces, and `--undo` takes back, just that.

A plan only sets keys that were unset, and adds items to lists. So taking one back never needs an old value,
and a value that the user has changed since is the user's.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.config import last_valid
from mcp_trim.config.editor import Editor, editing
from mcp_trim.config.edits import Edit, Keys, as_list, value_at
from mcp_trim.config.file import Config
from mcp_trim.plan.planner import own_search_edits


class Written(NamedTuple):
    keys: Keys
    value: Any  # For a list, the one item that was added.
    is_item: bool
    depth: int = 0  # How many of the keys the user's own text had, which stay when it is taken back.

    @property
    def server(self) -> str:
        return self.keys[1] if self.keys[0] == "upstreams" else ""

    def stands_in(self, given: dict[str, Any]) -> bool:
        present = value_at(given, self.keys)
        return self.value in as_list(present) if self.is_item else bool(present == self.value)

    def is_free_in(self, given: dict[str, Any]) -> bool:
        return not self.stands_in(given) if self.is_item else value_at(given, self.keys) is None

    def undoing(self) -> Edit:
        return Edit(self.keys, "remove", [self.value]) if self.is_item else Edit(self.keys, "unset")

    def is_same(self, other: "Written") -> bool:
        return (self.keys, self.value) == (other.keys, other.value)


class ClientPlan(BaseModel):
    budget: int | None = None
    written: list[Written] = Field(default_factory=list)


class Record(BaseModel):
    """Of one config file."""

    plans: dict[str, ClientPlan] = Field(default_factory=dict)  # By client. "" is a plan with no client.
    shared: list[Written] = Field(default_factory=list)  # What every plan needs, which goes with the last.

    def of(self, client: str) -> ClientPlan:
        return self.plans.get(client) or ClientPlan()

    def lists(self) -> list[list[Written]]:
        return [self.shared, *(plan.written for plan in self.plans.values())]


def _path(config_path: Path) -> Path:
    return last_valid.copy_path(config_path).with_suffix(".plan.json")


def read(config: Config) -> Record:
    """Without what the user has changed or removed since."""
    path = _path(config.path)
    try:
        record = Record.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Record()
    except (OSError, ValidationError):
        fix = "Delete it. The settings that it wrote then count as your own."
        raise UserError(f"{path}, the record of what `plan` wrote, can't be read. {fix}") from None
    for written in record.lists():
        written[:] = [each for each in written if each.stands_in(config.given)]
    return record


def _save(record: Record, config_path: Path) -> None:
    try:
        files.write_atomically(_path(config_path), record.model_dump_json(indent=2).encode())
    except OSError as error:
        fix = "`--undo` won't know of these settings. Free some space, or set MCP_TRIM_DATA_DIR."
        raise UserError(f"{_path(config_path)} can't be written: {error.strerror}. {fix}") from None


def without_plan(config: Config, client: str, servers: Collection[str]) -> Config:
    """As it would be if this client's plan had never touched these servers."""
    written = read(config).of(client).written
    return config.with_edits(each.undoing() for each in written if each.server in servers)


def _as_written(edits: Iterable[Edit]) -> list[Written]:
    return [
        Written(edit.keys, value, edit.action == "add")
        for edit in edits
        for value in (edit.value if edit.action == "add" else [edit.value])
    ]


def _by_key(written: Iterable[Written]) -> Iterator[tuple[Written, list[Any]]]:
    """The first of each key, with all the values: a long list is edited once, not once for each item."""
    groups: dict[Keys, list[Written]] = {}
    for each in written:
        groups.setdefault(each.keys, []).append(each)
    for group in groups.values():
        yield group[0], [each.value for each in group]


def _take_back(file: Editor, written: Iterable[Written]) -> None:
    for first, values in _by_key(written):
        if first.is_item:
            file.remove(first.keys, values, first.depth)
        else:
            file.unset(first.keys, first.depth)


def _write(file: Editor, record: Record, wanted: Iterable[Written], into: list[Written]) -> None:
    for first, values in _by_key(wanted):
        # A group that a plan made is no part of the user's text, even if it is there by now.
        others = (each for written in record.lists() for each in written)
        made = [each.depth for each in others if first.keys[: each.depth + 1] == each.keys[: each.depth + 1]]
        depth = min([file.depth(first.keys), *made])
        if first.is_item:
            file.add(first.keys, values)
        else:
            file.set(first.keys, first.value)
        into += [first._replace(value=value, depth=depth) for value in dict.fromkeys(values)]


def apply(
    config: Config,
    client: str,
    servers: Collection[str],
    edits: Sequence[Edit],
    budget: int | None,
    *,
    protect: bool,
) -> bool:
    """Replaces this client's plan for these servers. Returns whether the config changed.

    `protect` keeps the clients with a search of their own on `safe` even if there are no edits.
    """
    with editing(config.path) as file:
        before, wanted = file.text, _as_written(edits)
        record = read(Config(config.path))
        plan = record.plans[client] = record.of(client)
        plan.budget = budget
        stale = [old for old in plan.written if old.server in servers and not any(map(old.is_same, wanted))]
        _take_back(file, stale)
        plan.written[:] = [old for old in plan.written if old not in stale]
        # The file may have been edited while the servers were asked.
        now = Config(config.path, (b"", file.checked()))
        _write(file, record, [each for each in wanted if each.is_free_in(now.given)], plan.written)
        if edits or protect:
            _write(file, record, _as_written(own_search_edits(now)), record.shared)
        file.save()
        _save(record, config.path)
        return file.text != before


def undo(config_path: Path, client: str | None, servers: Collection[str] | None = None) -> list[Written]:
    """Takes back one client's plan or all, for some servers or all. Returns what went."""
    if not _path(config_path).exists():
        return []
    with editing(config_path) as file:
        record, gone = read(Config(config_path)), []
        for name, plan in list(record.plans.items()):
            if client in (None, name):
                gone += [each for each in plan.written if servers is None or each.server in servers]
                plan.written[:] = [each for each in plan.written if each not in gone]
                if not plan.written:
                    del record.plans[name]
        if not record.plans:
            gone, record.shared = gone + record.shared, []
        _take_back(file, reversed(gone))
        file.save()
        _save(record, config_path)
        return gone


def hand_over(config: Config, edits: Sequence[Edit]) -> None:
    """What the user sets is theirs, even if a plan had given it that value. Call it under the lock."""
    if not _path(config.path).exists():
        return
    record, chosen = read(config), _as_written(edit for edit in edits if edit.action == "add")
    set_keys = [edit.keys for edit in edits if edit.action == "set"]
    for written in record.lists():
        written[:] = [
            each
            for each in written
            if not any(map(each.is_same, chosen))
            and not any(each.keys[: len(keys)] == keys for keys in set_keys)
        ]
    _save(record, config.path)
