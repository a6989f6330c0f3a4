"""Reads the config file, and works out which settings apply to one upstream."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.config.settings import RuleChoices, Settings, Shared, UpstreamSettings

_CHOICE_FLAGS = {"mode", "level"}  # click has checked these already.


def _checked(given: object, source: object) -> dict[str, Any]:
    from mcp_trim.config.check import checked  # Slow to import, and many users have no config file.

    return checked(given, source)


def _parsed(path: Path) -> object:
    from ruamel.yaml import YAML  # Slow to import, and many users have no config file.
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    class AsWritten(SafeConstructor):
        """An API key such as 0123 or 12e3 is not a number. The settings convert what should be one."""

    for kind in ("int", "float", "bool", "timestamp"):
        AsWritten.add_constructor(f"tag:yaml.org,2002:{kind}", AsWritten.construct_scalar)
    yaml = YAML(typ="safe")
    yaml.Constructor = AsWritten
    try:
        return yaml.load(path.read_bytes())
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}.") from None
    except MarkedYAMLError as error:
        line = (error.problem_mark or error.context_mark).line + 1
        # What the library quotes may be a secret.
        problem = printable(re.split(r" with value| '.{3}", str(error.problem))[0])
        hint = "Use plain spaces, not tabs or no-break ones, "
        hint += "and quote text that begins with * or !, or holds ': '."
        raise UserError(f"{path}: line {line}: not valid YAML: {problem}. {hint}") from None
    except (YAMLError, ValueError, RecursionError):
        raise UserError(f"{path}: not readable as YAML. Save it as plain UTF-8 text.") from None


class Config:
    """The config file under a command's flags. `flags` are top-level settings, and None means not given."""

    def __init__(self, path: Path | None = None, **flags: object) -> None:
        self.path = path or files.config_path()
        self._flags = {key: value for key, value in flags.items() if value is not None}
        if self._flags.keys() - _CHOICE_FLAGS:
            self._flags = _checked(self._flags, "command line")
        self.stamp = self.stamp_now()
        self.given = _checked(_parsed(self.path), self.path) if self.stamp else {}  # Only what the file sets.
        self.settings = Settings.of(self.given | self._flags)
        self._handed_out: dict[str, UpstreamSettings] = {}

    def stamp_now(self) -> tuple[int, int, int] | None:
        """None for a file that is missing or empty, as it is while an editor saves it."""
        try:
            status = os.stat(self.path)  # noqa: PTH116 (on every request, and a third quicker)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return 0, 0, 0  # Reading it will say why.
        return (status.st_mtime_ns, status.st_size, status.st_ino) if status.st_size else None

    def read_again(self) -> "Config":
        """An upstream whose settings are unchanged keeps the very same object."""
        edited = Config(self.path, **self._flags)
        edited._handed_out = dict(self._handed_out)
        return edited

    def upstream(self, name: str | None = None, client: str = "") -> UpstreamSettings:
        """What applies to a name, whether or not the file has it. ${VAR} is left as written."""
        name = name or ""
        settings = self._combined(self.given.get("upstreams", {}).get(name, {}))
        if self._handed_out.get(name) != settings:
            self._handed_out[name] = settings
        return self._handed_out[name].for_client(client)

    def remote(self, name: str) -> UpstreamSettings:
        """A configured upstream, ready to connect to."""
        if not self.upstream(name).served:
            fix = "Add it under `upstreams:`."
            raise UserError(f"{self.path} has no upstream {name!r} with a url or a command. {fix}")
        return self._connectable(self.upstream(name), f"{self.path}: upstreams.{name}.")

    def given_url(self, url: str, headers: dict[str, str]) -> UpstreamSettings:
        """An upstream from the command line, ready to connect to."""
        given = _checked({"upstreams": {"URL": {"url": url, "headers": headers}}}, "command line")
        return self._connectable(self._combined(given["upstreams"]["URL"]), "")

    def _combined(self, own: dict[str, Any]) -> UpstreamSettings:
        """A flag beats `clients:`, then come the upstream and the top level. Rule choices add up."""
        shared = {key: value for key, value in self.given.items() if key in Shared.types()}
        rules = {
            key: [choice for layer in (shared, own) for choice in layer.get("rules", {}).get(key, ())]
            for key in RuleChoices.types()
        }
        clients: dict[str, dict[str, Any]] = {}
        for layer in (shared, own):
            for client, choices in layer.get("clients", {}).items():
                clients[client] = clients.get(client, {}) | choices | self._flags
        return UpstreamSettings.of(shared | own | {"rules": rules, "clients": clients} | self._flags)

    def _connectable(self, upstream: UpstreamSettings, place: str) -> UpstreamSettings:
        try:
            upstream = upstream.expanded()
        except ValueError as error:
            raise UserError(f"{place}{error}.") from None
        return replace(upstream, ca_file=self._located(upstream.ca_file), cwd=self._located(upstream.cwd))

    def _located(self, path: str) -> str:
        """A relative path starts at the config file's folder."""
        return path and str(self.path.parent / os.path.expanduser(path))  # noqa: PTH111 (never raises)
