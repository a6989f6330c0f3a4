"""Takes over what earlier versions installed and planned.

They wrote their upstreams and settings into the user's config, and listed them in the data folder: in
installs.json, and in a .plan.json for each config. A value that is still as they wrote it moves to our file.
Any other is the user's, and stays. Each step can be repeated, so a kill loses nothing.
"""

import asyncio
import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.clients import CLIENTS, OTHER, Client
from mcp_trim.clients.entry import Entry
from mcp_trim.config.editor import Editor
from mcp_trim.config.edits import Edit, as_list, as_text
from mcp_trim.config.file import Config, content_of
from mcp_trim.config.state import ClientPlan, Record, State
from mcp_trim.install import routing, wrapping
from mcp_trim.install.naming import new_id
from mcp_trim.install.proxy import RunningProxy
from mcp_trim.install.settings_file import SettingsFile
from mcp_trim.install.transaction import Write
from mcp_trim.protocol.jsonrpc import Keys, member

_WRITTEN = ("upstreams", "extended", "clients")  # The journal's lists of values, each by config file.


def _journal_path() -> Path:
    return files.data_dir() / "installs.json"


def _plan_paths(config_path: Path) -> list[Path]:
    """They were named for the config's path as it was typed, which may be a link."""
    spellings = [
        path for path in (config_path, files.usual_config_path()) if path.resolve() == config_path.resolve()
    ]
    typed = {os.fsencode(os.path.abspath(path)) for path in (*spellings, config_path.resolve())}  # noqa: PTH100
    paths = (
        files.data_dir() / "configs" / f"{hashlib.sha256(each).hexdigest()[:16]}.plan.json" for each in typed
    )
    return [path for path in paths if files.stamp(path)]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        yield json.loads(content_of(path) or b"{}")
    except (ValueError, LookupError, TypeError, AttributeError):
        fix = "Delete it. What it lists must then be undone by hand, or from the backups."
        raise UserError(f"{path}, an earlier version's record, is damaged. {fix}") from None


def _client_of(file: str, change: dict[str, Any]) -> Client:
    """The first version didn't record the client, so it is guessed from the file."""
    group = change["keys"][0]
    possible = [client for client in CLIENTS.values() if any(keys[0] == group for keys in client.groups)]
    usual = (c for c in possible if Path(file) in map(Path.resolve, c.user_files()))
    in_project = (c for c in possible if any(map(Path(file).match, c.project_files)))
    guess = next(usual, None) or next(in_project, None) or (OTHER if OTHER in possible else possible[0])
    return CLIENTS.get(change.get("client", ""), guess)


def _entry_of(file: str, change: dict[str, Any]) -> Entry | None:
    entries = SettingsFile(_client_of(file, change), Path(file)).entries
    return next((entry for entry in entries if list(entry.keys) == change["keys"]), None)


def _config_of(file: str, change: dict[str, Any], current: Path) -> Path:
    if change.get("config"):
        return Path(change["config"])
    entry = _entry_of(file, change)
    return (wrapping.config_path(entry) or files.usual_config_path()) if entry else current


def configs(current: Path) -> list[Path]:
    """Those that have something left to take over."""
    with _reading(_journal_path()) as journal:
        changes = journal.get("changes", {})
        named = [_config_of(file, change, current) for file in changes for change in changes[file]]
        return [*(Path(path) for key in _WRITTEN for path in journal.get(key, ())), *named]


def _record(file: str, change: dict[str, Any], upstream: Any) -> Record:
    """`upstream` is what the config says under its name now, which is what the entry reaches."""
    kind = change["kind"]
    kept = {key: change[key] for key in ("fingerprint", "account", "replaced", "added") if key in change}
    record = Record(_client_of(file, change).name, file, tuple(change["keys"]), change["name"], **kept)
    record.wrapped, record.signs_in = kind == "wrapped", kind == "awaits login"
    if change.get("config"):
        record.url = member(upstream, "url") or "".join(routing.urls(record)[:1])
        record.transport = member(upstream, "transport") or ""
        record.account = member(upstream, "oauth", "account") or record.account
        record.shared_url = change.get("route", "")
        record.route = f"{record.name}/{new_id()}" if record.signs_in and record.url else ""
    # The first version made other fingerprints.
    if not change.get("client") and (entry := _entry_of(file, change)):
        with contextlib.suppress(UserError):
            if routing.uses(entry, record) or (record.wrapped and wrapping.wrapped(entry)):
                (wrapping.unwrap if record.wrapped else routing.unroute)(entry, record)
            record.fingerprint = entry.fingerprint()
    return record


def _unset_unless_edited(editor: Editor, keys: Keys, written: object) -> None:
    if isinstance(written, dict):
        for key, value in written.items():
            _unset_unless_edited(editor, (*keys, key), value)
    elif editor.get(keys) == as_text(written):
        editor.apply(Edit(keys, "unset"))


class Migration:
    """Adds to the state. Once that is saved, `writes` finish the job."""

    def __init__(self, config_path: Path, state: State, *, dry_run: bool) -> None:
        self._path, self._state, self._dry_run = config_path, state, dry_run
        self.editor: Editor | None = None  # Of the config, less what has moved.
        self.writes: list[Write] = []
        self.notes: list[str] = []
        self.problem = ""  # Why the config keeps those values for now.
        with _reading(_journal_path()) as journal:
            as_read = json.dumps(journal)
            self._take_records(journal)
            written = {key: journal.get(key, {}).get(str(config_path.resolve()), {}) for key in _WRITTEN}
            try:
                if any(written.values()) or _plan_paths(config_path):
                    self._clean_config(written)
            except UserError as error:
                self.problem = f"{error.message}\nUntil then it keeps an earlier version's settings."
            if json.dumps(journal) != as_read:
                left = {key: {k: v for k, v in part.items() if v} for key, part in journal.items()}
                content = json.dumps(left, indent=2).encode() if any(left.values()) else b""
                self.writes.append(Write(_journal_path(), content_of(_journal_path()), content))

    def _take_records(self, journal: dict[str, Any]) -> None:
        state, upstreams = self._state, None
        with contextlib.suppress(UserError):  # A client gets its servers back even if the config is broken.
            upstreams = Editor(self._path).get(("upstreams",)) if journal else None
        for file, changes in journal.get("changes", {}).items():
            approved = journal.get("approved", {}).get(file, [])
            for change in [
                c for c in changes if _config_of(file, c, self._path).resolve() == self._path.resolve()
            ]:
                changes.remove(change)
                record = _record(file, change, member(upstreams, change["name"]))
                record.approved = [tool for keys, tool in approved if keys == change["keys"]]
                if all((each.place, each.name) != (record.place, record.name) for each in state.records):
                    state.records.append(record)
            approved[:] = [pair for pair in approved if any(pair[0] == c["keys"] for c in changes)]
        for file, changes in journal.pop("former", {}).items():
            for record in (_record(file, {"client": OTHER.name} | change, None) for change in changes):
                record.signs_in, record.wrapped = not record.wrapped, False  # It may have left a login.
                state.former = [*(each for each in state.former if each.place != record.place), record]

    def _needed_by_older_proxy(self) -> set[str]:
        """The upstreams that must stay in the config, since a running proxy may know of no other file."""
        routed = [record for record in self._state.records if record.shared_url and not self._dry_run]
        for url in {routing.proxy_in(record.shared_url) for record in routed}:
            proxy = RunningProxy(url, Config(self._path, (b"", {})))
            if (problem := asyncio.run(proxy.problem())) and proxy.answered:
                self.notes.append(f"{self._path} keeps the upstreams that `install` added, since {problem}")
                return {record.name for record in routed}
        return set()

    def _clean_config(self, written: dict[str, dict[str, Any]]) -> None:
        """Deletes from `written` what has left the config. On a UserError nothing has."""
        editor, needed = Editor(self._path), self._needed_by_older_proxy()
        plans = [plan for path in _plan_paths(self._path) for plan in self._take_plans(path, editor).items()]
        for name, connection in (written["upstreams"] | written["extended"]).items():
            if name not in needed and editor.get(("upstreams", name, "url")) == connection["url"]:
                _unset_unless_edited(editor, ("upstreams", name), connection)
        _unset_unless_edited(editor, ("clients",), written["clients"])  # These are the defaults now.
        if editor.changed:
            self.writes.append(Write(self._path, *editor.pending()))
            self.notes.append(f"{self._path}: what an earlier version wrote has moved to a file beside it.")
        self.editor = editor
        self.writes += [Write(path, content_of(path), b"") for path in _plan_paths(self._path)]
        for client, plan in plans:
            present = self._state.plans.setdefault(client, plan).edits
            present += [edit for edit in plan.edits if edit not in present]
        for key, values in written.items():
            for name in [name for name in values if key == "clients" or name not in needed]:
                del values[name]

    @staticmethod
    def _take_plans(path: Path, editor: Editor) -> dict[str, ClientPlan]:
        with _reading(path) as record:
            plans = {client: ClientPlan(budget) for client, budget in record.get("budgets", {}).items()}
            written = [(tuple(keys), *rest) for keys, *rest in record.get("written", ())]
            unedited = [each for each in written if as_text(each[1]) in as_list(editor.get(each[0]))]
            for keys, value, is_item, client, _ in unedited:
                edit = Edit(keys, "add", [value]) if is_item else Edit(keys, "set", value)
                if client in plans:  # The others only kept a searching client on `safe`, as is the default.
                    plans[client].edits.append(edit)
            for keys, value, is_item, _, depth in reversed(unedited):
                editor.apply(Edit(keys, "remove", [value]) if is_item else Edit(keys, "unset"), keep=depth)
            return plans
