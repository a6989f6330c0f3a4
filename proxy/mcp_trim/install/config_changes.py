"""What `install` adds to our config, and what `uninstall` takes out again. The journal lists both."""

from pathlib import Path
from typing import Any

from mcp_trim.base.errors import UserError
from mcp_trim.config.editor import Editor
from mcp_trim.config.edits import Edit, Keys
from mcp_trim.config.file import Config
from mcp_trim.install.journal import Journal
from mcp_trim.install.route_check import Candidate
from mcp_trim.install.trials import remove_trials

_CONNECTION_KEYS = ("url", "transport", "headers", "oauth", "command", "env", "cwd")
_FOR_OWN_SEARCH = {"level": "safe", "on_demand": False}


class Additions:
    def __init__(self, config: Config, record: Journal) -> None:
        self.path = str(config.path.resolve())
        self.added: list[str] = []  # The new upstreams.
        self._given, self._record = config.given, record
        self._in_use: set[str] = set()
        self._edits: list[Edit] = []

    def provide_upstream(self, candidate: Candidate) -> None:
        """Adds the candidate's upstream, unless the config has it."""
        name, connection = candidate.upstream.name, candidate.connection()
        self._in_use.add(name)
        if not candidate.upstream.is_new or name in self.added:
            return
        self.added.append(name)
        given, written = self._given.get("upstreams", {}), self._record.upstreams.setdefault(self.path, {})
        if name in given:
            values = {
                ("url",): connection["url"],
                ("transport",): connection.get("transport"),
                ("oauth", "account"): candidate.upstream.account,
            }
            for keys, value in values.items():
                self._edits.append(Edit(("upstreams", name, *keys), "set" if value else "unset", value))
            has_settings = name not in written
        else:
            earlier = given.get(candidate.upstream.settings_from, {})
            kept = {key: value for key, value in earlier.items() if key not in _CONNECTION_KEYS}
            self._edits.append(Edit(("upstreams", name), "set", connection | kept))
            has_settings = bool(kept)
        # From an upstream with the user's settings, `uninstall` takes only the connection.
        (self._record.extended.setdefault(self.path, {}) if has_settings else written)[name] = connection

    def keep_on_safe(self, client: str) -> bool:
        """False if the user has set these keys, or has taken ours out."""
        present = self._given.get("clients", {}).get(client, {})
        missing = {key: value for key, value in _FOR_OWN_SEARCH.items() if key not in present}
        written = self._record.clients.setdefault(self.path, {})
        if not missing or client in written:
            return False
        written[client] = missing
        self._edits += [Edit(("clients", client, key), "set", value) for key, value in missing.items()]
        return True

    def apply(self, editor: Editor) -> None:
        """To the config as it is now, which the user may have edited during the checks."""
        before, now = (given.get("upstreams", {}) for given in (self._given, editor.checked()))
        for name in self._in_use:
            if any(now.get(name, {}).get(key) != before.get(name, {}).get(key) for key in _CONNECTION_KEYS):
                raise UserError(f"{editor.path}: {name} was edited just now. Run the command again.")
        remove_trials(editor)
        for edit in self._edits:
            editor.apply(edit)


def _leaves(written: dict[str, Any], keys: Keys) -> dict[Keys, str]:
    """Each value under its path of keys, as the editor reads it."""
    leaves: dict[Keys, str] = {}
    for key, value in written.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        leaves |= _leaves(value, (*keys, key)) if isinstance(value, dict) else {(*keys, key): text}
    return leaves


class Removals:
    """What no entry needs any more in one config file. Whatever the user has edited stays."""

    def __init__(self, path: str, record: Journal, client: str) -> None:
        """Takes it out of the journal. If the file can't be changed, raises UserError instead."""
        editor = Editor(Path(path))
        used = {change.name for change in record.every_change() if change.config == path}
        upstreams, extended, clients = (
            part.get(path, {}) for part in (record.upstreams, record.extended, record.clients)
        )
        self._unwanted: dict[Keys, object] = {}  # With the values that we wrote.
        self.removed: list[str] = []
        self.edited: list[str] = []
        for name in [name for name in upstreams if name not in used]:
            keys = ("upstreams", name)
            if editor.get(keys) == upstreams[name] and not editor.has_comment(keys):
                self._unwanted[keys] = upstreams[name]
                self.removed.append(name)
            elif editor.get(keys) is not None:
                self.edited.append(name)
        for name in extended.keys() - used:
            self._unwanted |= _leaves(extended[name], ("upstreams", name))
        client_is_gone = all(change.client != client for change in record.every_change())
        if client_is_gone:
            self._unwanted |= _leaves(clients.get(client, {}), ("clients", client))

        self.apply(editor)
        if editor.changed:
            editor.pending()  # Raises now, while the rest can still go ahead without this file.
        for written in (upstreams, extended):
            for name in written.keys() - used:
                del written[name]
        if client_is_gone:
            clients.pop(client, None)

    def apply(self, editor: Editor) -> None:
        remove_trials(editor)
        for keys, value in self._unwanted.items():
            if editor.get(keys) == value:
                editor.unset(keys)
