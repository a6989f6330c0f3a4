"""`uninstall`: takes back what the journal says that `install` did, and keeps every later edit."""

from pathlib import Path
from typing import Any

from mcp_trim.base.errors import UserError
from mcp_trim.config.editor import Editor
from mcp_trim.config.edits import Keys
from mcp_trim.install import approvals, autostart, journal, route_check, routing, wrapping
from mcp_trim.install.clients import CLIENTS
from mcp_trim.install.entry import Entry, LeftAloneError
from mcp_trim.install.journal import Change, Journal
from mcp_trim.install.naming import made_by
from mcp_trim.install.outcome import Outcome
from mcp_trim.install.settings_file import SettingsFile, open_all

_REMEMBERED = {"kind", "name", "fingerprint", "account"}  # Nothing that holds a URL.


def _restore(entry: Entry, changes: list[Change]) -> tuple[Change | None, bool]:
    """The change that the entry came from, and whether the entry still depends on it."""
    if fitting := [change for change in changes if made_by(change, entry)]:
        change = max(reversed(fitting), key=lambda change: change.keys == entry.keys)
        try:
            (routing.unroute if change.kind == "routed" else wrapping.unwrap)(entry, change)
        except LeftAloneError as reason:
            entry.leave(reason)
            return change, True
        return change, False
    if wrapping.wrapped(entry):
        entry.leave("`install` did not wrap it.")
    elif moved := [change for change in changes if change.route and routing.may_still_use(entry, change)]:
        entry.leave("its URL was edited after `install`, and may still need its upstream.")
        return moved[-1], True
    return None, False


def _restore_file(file: SettingsFile, record: Journal, routes: list[Change]) -> None:
    own, staying = record.of(file.path), []
    former = {change.keys: change for change in record.former_of(file.path)}
    for entry in file.entries:
        change, stays = _restore(entry, [*routes, *own])
        staying += [change] if change and stays else []
        # An entry that was renamed is known by its name in the config.
        known_as = change.keys if change else entry.keys
        for approval in own:
            if approval.kind == "approved" and approval.keys in (entry.keys, known_as):
                approvals.withdraw(entry, approval)
        entry.outcome = entry.outcome.removeprefix("; ")
        last = change or next((c for c in own if c.keys == entry.keys and c.kind != "approved"), None)
        if last and not stays:
            former[entry.keys] = Change(keys=entry.keys, **last.model_dump(include=_REMEMBERED))
    own[:], record.former_of(file.path)[:] = staying, former.values()


def _leaves(written: dict[str, Any], keys: Keys = ()) -> dict[Keys, str]:
    """Each value under its path of keys, as the editor reads it."""
    leaves: dict[Keys, str] = {}
    for key, value in written.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        leaves |= _leaves(value, (*keys, key)) if isinstance(value, dict) else {(*keys, key): text}
    return leaves


def _clean_config(path: str, record: Journal, outcome: Outcome) -> None:
    """Plans to take out of one config file what no entry needs any more."""
    editor, client = Editor(Path(path)), outcome.client.name
    used = {change.name for change in record.every_change() if change.config == path}
    unwanted: list[Keys] = []
    removed, edited = [], []
    for name in [name for name in record.upstreams.get(path, ()) if name not in used]:
        written, keys = record.upstreams[path].pop(name), ("upstreams", name)
        if editor.get(keys) == written and not editor.has_comment(keys):
            unwanted.append(keys)
            removed.append(name)
        elif editor.get(keys) is not None:
            edited.append(name)
    ours: dict[Keys, str] = {}
    for name in [name for name in record.extended.get(path, ()) if name not in used]:
        ours |= _leaves(record.extended[path].pop(name), ("upstreams", name))
    if all(change.client != client for change in record.every_change()):
        ours |= _leaves(record.clients.get(path, {}).pop(client, {}), ("clients", client))
    unwanted += [keys for keys, value in ours.items() if editor.get(keys) == value]

    def edit(current: Editor) -> None:
        route_check.remove_trials(current)
        for keys in unwanted:
            if current.get(keys) == editor.get(keys):
                current.unset(keys)

    edit(trial := Editor(Path(path)))
    if trial.changed:
        trial.pending()  # Raises now, while the config can still be left out.
    outcome.config_edits[Path(path)] = edit
    if removed:
        outcome.notes.append(f"{path}: upstreams removed: {', '.join(removed)}")
    if edited:
        outcome.notes.append(f"{path}: upstreams kept, since they were edited: {', '.join(edited)}")


def uninstall(client_name: str, settings: Path | None, config_path: Path, *, dry_run: bool) -> Outcome:
    client = CLIENTS[client_name]
    with journal.opened(read_only=dry_run) as record:
        outcome = Outcome(client, dry_run, *open_all(client, settings), installs=False)
        # A client may have copied an entry between its files, as Cline does when it moves its settings.
        routes = [change for file in outcome.files for change in record.of(file.path) if change.route]
        for file in outcome.files:
            _restore_file(file, record, routes)
        written_to = [*record.upstreams, *record.extended, *record.clients]
        for path in dict.fromkeys([*written_to, str(config_path.resolve())]):
            before = record.model_copy(deep=True)
            try:
                _clean_config(path, record, outcome)
            except UserError as error:  # The client gets its servers back, even if our config is broken.
                record.upstreams, record.extended, record.clients = (
                    before.upstreams,
                    before.extended,
                    before.clients,
                )
                if path in written_to:
                    outcome.errors.append(f"{error.message}\nCorrect that, then run this command again.")
        outcome.commit(record)
    if outcome.changed:
        outcome.next_steps.append(f"Restart {client.title}, or reload its MCP servers.")
        if autostart.for_this_system().is_on():
            outcome.next_steps.append("If no other client uses the proxy: `mcp-trim autostart off`")
    return outcome
