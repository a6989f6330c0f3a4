"""One server in a client's settings file, read the same way whichever client's spelling it has."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_trim.base.errors import UserError
from mcp_trim.protocol.jsonrpc import Keys, member

if TYPE_CHECKING:
    from mcp_trim.clients.client import Client

Place = tuple[str, Keys]  # Of an entry: the real path of its file, and its keys there.
# They say how to reach the server, so nothing in them is a rule for a tool.
CONNECTION_KEYS = frozenset(
    "command args cwd env environment envFile url serverUrl httpUrl headers type transport oauth".split()
)


class MalformedError(UserError):
    """The entry can't work as it is written."""


class Entry:
    """A change to `fields` is a change to the file, once that is saved."""

    def __init__(self, client: "Client", path: Path, in_project: bool, document: Any, keys: Keys) -> None:
        """`keys` lead to the entry from the top of `document`, which is the whole file."""
        self.client, self.path, self.document, self.keys = client, path, document, keys
        self.in_project = in_project  # The file came with the current folder, and the user did not name it.
        self.fields: dict[str, Any] = member(document, *keys)
        self.as_read = json.dumps(self.fields)
        self.real_path = str(path.resolve())
        self.place: Place = self.real_path, keys
        self.outcome = ""  # What the report says of it.

    @property
    def name(self) -> str:
        return self.keys[-1]

    @property
    def project(self) -> str:
        """A client may keep each project's servers in the user's file."""
        return self.keys[1] if self.keys[0] == "projects" else ""

    @property
    def connection(self) -> dict[str, Any]:
        """Where the command or URL is: in the entry itself, or under its `transport`."""
        nested = self.fields.get("transport")
        return nested if isinstance(nested, dict) else self.fields

    @property
    def disabled(self) -> bool:
        fields = self.fields
        return fields.get("disabled") is True or fields.get("enabled") is False or self.client.turns_off(self)

    def is_named_in(self, names: object) -> bool:
        return isinstance(names, list) and (self.name in names or "*" in names)

    @property
    def runs_command(self) -> bool:
        """With both a command and a URL, `type` decides, unless the client always takes the URL."""
        kind = self.connection.get("type", "stdio")
        takes_url = self.client.prefers_url or kind not in ("stdio", "local")
        return bool(self.connection.get("command")) and not (self.url and takes_url)

    @property
    def words(self) -> list[Any]:
        """The command and its arguments, as written."""
        command, arguments = self.connection.get("command"), self.connection.get("args", [])
        if self.client.command_is_list:
            return [*command] if command and isinstance(command, list) else [None]
        return [command, *(arguments if isinstance(arguments, list) else [None])]

    @words.setter
    def words(self, words: list[Any]) -> None:
        if self.client.command_is_list:
            self.connection["command"] = words
        else:
            self.connection.update(command=words[0], args=words[1:])

    @property
    def env(self) -> Any:
        return self.connection.get(self.client.env_key) or {}

    @property
    def url_key(self) -> str:
        return next((key for key in ("serverUrl", "httpUrl") if self.connection.get(key)), "url")

    @property
    def url(self) -> str:
        found = self.connection.get(self.url_key)
        return found.strip() if isinstance(found, str) else ""

    @property
    def says_sse(self) -> bool:
        return any(self.connection.get(key) == "sse" for key in ("type", "transportType", "transport"))

    def headers(self) -> dict[str, str]:
        """As the client would send them. Raises MalformedError."""
        given = self.connection.get("headers", {})
        if not isinstance(given, dict) or not all(isinstance(value, str) for value in given.values()):
            raise MalformedError("`headers` must be an object of texts.")
        sent = {name: self.filled_in(text).strip() for name, text in given.items()}
        if not all(re.fullmatch(r"[!-9;-~]+", name) and text.isprintable() for name, text in sent.items()):
            raise MalformedError("one of its `headers` holds a character that HTTP doesn't allow there.")
        return sent

    @property
    def workspace(self) -> Path:
        return self.client.workspace(self)

    @property
    def folder(self) -> Path:
        """Where its command starts."""
        return self.workspace / self.filled_in(str(self.connection.get("cwd") or "."))

    def has_variable(self, text: str) -> bool:
        return bool(re.search(self.client.variable, text))

    def filled_in(self, text: str) -> str:
        """With the client's variables replaced. One that has no value here stays as written.

        A project's file is other people's text, so it gets none of this shell's secrets.
        """
        if self.in_project:
            return text
        known = {
            **os.environ,
            "userHome": str(Path.home()),
            "workspaceFolder": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "pathSeparator": os.sep,
            "/": os.sep,
        }

        def value(match: re.Match[str]) -> str:
            parts = match.groupdict()
            if parts.get("file"):
                return self.read_file(parts["file"], self.path.parent).strip() or match[0]
            default = match[0] if parts.get("default") is None else parts["default"]
            return known.get((parts.get("name") or parts.get("bare") or "").strip(), default)

        return re.sub(self.client.variable, value, text)

    @staticmethod
    def read_file(name: str, folder: Path) -> str:
        """A file that the entry names, or nothing if it can't be read."""
        try:
            return (folder / name if name[:1] != "~" else Path(name).expanduser()).read_text("utf-8-sig")
        except (OSError, ValueError, RuntimeError):
            return ""

    def fingerprint(self, old_name: str = "") -> str:
        """Tells two servers apart, and keeps none of the secrets in their arguments or headers."""
        traits: tuple[Any, ...] = self.url, self.connection.get("headers") or {}
        if self.runs_command:
            project = str(self.path) if self.in_project else self.project
            traits = old_name or self.name, self.words, project, self.connection.get("cwd"), self.env
        return hashlib.sha256(json.dumps(traits, sort_keys=True).encode()).hexdigest()[:16]

    def leave(self, reason: object) -> None:
        self.fields = json.loads(self.as_read)
        self.outcome = f"left alone: {reason}"
