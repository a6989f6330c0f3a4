"""What `install` and `plan` decided. It is one private JSON file beside the config, which stays the user's.

`wrap` reads it at its start, so it needs no parser or validator but the standard library's.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.config.edits import Edit
from mcp_trim.protocol.jsonrpc import Keys, member

VERSION = 1
CONNECTION_KEYS = frozenset({"url", "transport", "headers", "oauth", "command", "env", "cwd"})


@dataclass(eq=False)
class Record:
    """One entry of a client's settings file that goes through mcp-trim, or is about to."""

    client: str
    file: str  # Its real path.
    keys: Keys  # Of the entry.
    name: str = ""  # Its settings go by this. The upstream at /mcp itself has none.
    fingerprint: str = ""  # Of the entry as the user wrote it.
    inherits: list[str] = field(default_factory=list)  # Other names whose settings it has too.

    url: str = ""  # Of its server.
    transport: str = ""
    account: str = ""
    signs_in: bool = False
    route: str = ""  # NAME/ID, under /mcp/.
    shared_url: str = ""  # The entry's URL, if that is /mcp/NAME and so no route of its own.

    # What was changed in the entry.
    wrapped: bool = False
    launcher: list[str] = field(default_factory=list)  # How an entry wrapped by hand used to start mcp-trim.
    replaced: dict[str, list[Any]] = field(default_factory=dict)  # By key: before, and after.
    added: list[list[str]] = field(default_factory=list)  # Paths to keys that weren't there.
    approved: list[str] = field(default_factory=list)

    @property
    def place(self) -> tuple[str, Keys]:
        return self.file, tuple(self.keys)

    @property
    def connection(self) -> dict[str, Any]:
        """As it would stand under `upstreams:`."""
        oauth = {"account": self.account} if self.account else {}
        return _without_empty({"url": self.url, "transport": self.transport, "oauth": oauth})


@dataclass
class ClientPlan:
    budget: int | None = None
    whole_lists: bool = False
    edits: list[Edit] = field(default_factory=list)  # Each sets a value, or adds to a list.


def _without_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value or (key, value) == ("budget", 0)}


def _merged(first: Any, second: Any, key: str = "") -> Any:
    """The first wins. Lists add up, but for `only`, where that would bring tools back."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _merged(first.get(key), second.get(key), key) for key in first | second}
    if isinstance(first, list) and isinstance(second, list) and not (key == "only" and first):
        return list(dict.fromkeys([*first, *second]))
    return second if first is None else first


def _less_connection(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in CONNECTION_KEYS}


@dataclass
class State:
    records: list[Record] = field(default_factory=list)
    # Entries that were uninstalled or replaced, and have settings or a login to come back to. No URL is kept.
    former: list[Record] = field(default_factory=list)
    plans: dict[str, ClientPlan] = field(default_factory=dict)  # By client. "" is a plan with no client.

    @classmethod
    def parse(cls, content: bytes, config_path: Path) -> "State":
        path = printable(str(files.state_path(config_path)))
        try:
            data = json.loads(content or b"{}")
            if data.get("version", VERSION) > VERSION:
                raise UserError(f"{path} was written by a newer mcp-trim. Upgrade this one.")
            records, former = (
                [Record(**each) for each in data.get(key, ())] for key in ("records", "former")
            )
            state = cls(records, former, {key: ClientPlan(**p) for key, p in data.get("plans", {}).items()})
            for plan in state.plans.values():
                plan.edits = [Edit(tuple(keys), action, value) for keys, action, value in plan.edits]
            state.applied_to({})
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            fix = "Restore it, or delete it and put the clients' files back from their backups."
            raise UserError(f"{path}, which holds what `install` and `plan` did, is damaged. {fix}") from None
        return state

    def as_json(self) -> bytes:
        """Empty if there is nothing to keep."""
        text = json.dumps(
            {"version": VERSION, **vars(self)}, indent=2, default=lambda each: _without_empty(vars(each))
        )
        return f"{text}\n".encode() if self.records or self.former or self.plans else b""

    def applied_to(self, own: dict[str, Any]) -> dict[str, Any]:
        """The user's settings with ours beneath them."""
        given = own
        for record in self.records:
            present = member(given, "upstreams", record.name) or {}
            layers = [_less_connection(member(own, "upstreams", name) or {}) for name in record.inherits]
            if not (present.get("url") or present.get("command")):
                layers.append(record.connection)
            for layer in filter(None, layers):
                given = _merged(given, {"upstreams": {record.name: layer}})
        for plan in self.plans.values():
            planned: dict[str, Any] = {}
            for edit in plan.edits:
                planned = edit.applied_to(planned)
            given = _merged(given, planned)
        return given

    def routes(self, own: dict[str, Any], given: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """The settings of each entry's route. The user's credentials never follow it to another URL."""
        routes = {}
        for record in (record for record in self.records if record.route):
            users = member(own, "upstreams", record.name) or {}
            is_same_server = users.get("url", record.url) == record.url and not users.get("command")
            connection = _merged(users if is_same_server else {}, record.connection)
            routes[record.route] = connection | _less_connection(given["upstreams"][record.name])
        return routes

    def drop_planned(self, clients: Iterable[str], is_dropped: Callable[[Edit], bool]) -> list[Edit]:
        """Returns what was dropped from these clients' plans."""
        dropped: list[Edit] = []
        for plan in (self.plans[client] for client in clients if client in self.plans):
            dropped += filter(is_dropped, plan.edits)
            plan.edits = [edit for edit in plan.edits if not is_dropped(edit)]
        return dropped

    def give_way_to(self, users: Edit) -> list[Edit]:
        """Drops the planned values that the user's edit covers, and returns them."""
        dropped: list[Edit] = []
        for plan in self.plans.values():
            for edit in [edit for edit in plan.edits if users.covers(edit)]:
                # A plan turns `on_demand` off only to keep a client's bans, so no wider setting lifts that.
                if edit.value is False and edit.keys[: len(users.keys)] != users.keys:
                    continue
                plan.edits.remove(edit)
                if users.action not in ("add", "remove"):
                    dropped.append(edit)
                    continue
                if kept := [item for item in edit.value if item not in users.value]:
                    plan.edits.append(edit._replace(value=kept))
                if kept != edit.value:
                    dropped.append(edit)
        return dropped
