"""One server in a client's settings file, read the same way whichever client's spelling it has."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_trim.base.errors import UserError
from mcp_trim.config.edits import Keys
from mcp_trim.install.clients import ClientFormat
from mcp_trim.protocol.jsonrpc import member

Place = tuple[str, Keys]  # Of an entry: the real path of its file, and its keys there.


class MalformedError(UserError):
    """The entry can't work as it is written."""


@dataclass(eq=False)
class Entry:
    """A change to `fields` is a change to the file, once that is saved."""

    client: ClientFormat
    path: Path
    in_project: bool  # The file came with the current folder, and the user did not name it.
    document: dict[str, Any]  # The whole file.
    keys: Keys  # From the top of the file.
    fields: dict[str, Any]
    outcome: str = ""  # What the report says of it.

    def __post_init__(self) -> None:
        self.as_read = json.dumps(self.fields)
        self.real_path = str(self.path.resolve())
        self.place: Place = self.real_path, self.keys

    @property
    def name(self) -> str:
        return self.keys[-1]

    @property
    def project(self) -> str:
        """Claude Code keeps each project's servers in the user's file."""
        return self.keys[1] if self.keys[0] == "projects" else ""

    @property
    def connection(self) -> dict[str, Any]:
        """Where the command or URL is. The Cline CLI writes them under `transport`."""
        nested = self.fields.get("transport")
        return nested if isinstance(nested, dict) else self.fields

    @property
    def disabled(self) -> bool:
        """By a key of its own, or by a list: Gemini CLI has two, and Claude Code one for each project."""
        allowed = member(self.document, "mcp", "allowed") if self.client.name == "gemini-cli" else None
        lists = ("mcp", "excluded"), ("projects", self.project, "disabledMcpServers")
        return (
            self.fields.get("disabled") is True
            or self.fields.get("enabled") is False
            or any(self._is_in(member(self.document, *keys)) for keys in lists)
            or bool(allowed and not self._is_in(allowed))
        )

    def _is_in(self, names: object) -> bool:
        return isinstance(names, list) and (self.name in names or "*" in names)

    @property
    def runs_command(self) -> bool:
        """With both a command and a URL, `type` decides. Gemini CLI takes the URL."""
        kind = self.connection.get("type", "stdio")
        takes_url = self.client.name == "gemini-cli" or kind not in ("stdio", "local")
        return bool(self.connection.get("command")) and not (self.url and takes_url)

    @property
    def words(self) -> list[Any]:
        """The command and its arguments, as written. opencode has both in `command`."""
        command, arguments = self.connection.get("command"), self.connection.get("args", [])
        if self.client.name == "opencode":
            return [*command] if command and isinstance(command, list) else [None]
        return [command, *(arguments if isinstance(arguments, list) else [None])]

    @words.setter
    def words(self, words: list[Any]) -> None:
        if self.client.name == "opencode":
            self.connection["command"] = words
        else:
            self.connection.update(command=words[0], args=words[1:])

    @property
    def env(self) -> Any:
        return self.connection.get("environment" if self.client.name == "opencode" else "env") or {}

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

    @property
    def signs_in(self) -> bool:
        """Whether the entry shows that the client signs in to this server."""
        oauth = self.fields.get("oauth")
        if self.client.name == "cline":  # It also notes a failed attempt under that key.
            return bool(
                member(oauth, "tokens") or member(oauth, "clientId") or self.fields.get("oauthClient")
            )
        return bool(self.fields.get("auth") or (oauth and member(oauth, "enabled") is not False))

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
        """The folder that the client has open, as far as that can be known."""
        if self.project:
            return Path(self.project)
        folder = self.path.parent
        return folder.parent if folder.name == ".vscode" else Path.cwd()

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

        return self.client.variable.sub(value, text)

    @staticmethod
    def read_file(name: str, folder: Path) -> str:
        """A file that the entry names, or nothing if it can't be read."""
        try:
            return (folder / name if name[:1] != "~" else Path(name).expanduser()).read_text("utf-8-sig")
        except (OSError, ValueError, RuntimeError):
            return ""

    def leave(self, reason: object) -> None:
        self.fields = json.loads(self.as_read)
        self.outcome = f"left alone: {reason}"
