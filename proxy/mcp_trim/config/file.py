"""Reads the config file, and reads it again when it changes."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.config import settings
from mcp_trim.config.settings import Settings, UpstreamSettings

_PLAIN_REASONS = {
    "model_type": "must be a group of `key: value` lines",
    "dict_type": "must be a group of `key: value` lines",
    "tuple_type": "must be a list, such as [a, b]",
    "string_type": "must be text; put it in quotes",
}


def _reason(problem: Mapping[str, Any]) -> str:
    if problem["type"] != "extra_forbidden":
        return _PLAIN_REASONS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    sections = [kind for kind in vars(settings).values() if isinstance(kind, type(BaseModel))]
    known = {key for section in sections for key in getattr(section, "model_fields", ())}
    key = str(problem["loc"][-1])
    if key in known:
        return "this setting belongs at another level; see config.example.yaml"
    close = difflib.get_close_matches(key.lower(), sorted(known), n=1)
    return "unknown key; " + (f"did you mean {close[0]}?" if close else "config.example.yaml shows them all")


def validated(given: object, source: object) -> Settings:
    """Errors name the key and never its value, which may be a secret."""
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            path = ".".join(str(step) for step in problem["loc"] if step != "[key]") or "top level"
            # In `key:value`, YAML reads the value as part of the key.
            key, colon, _value = path.partition(":")
            lines.append(f"{source}: {key}: {'put a space after the colon' if colon else _reason(problem)}")
        raise UserError("\n".join(map(printable, lines))) from None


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
        self._stamp = self._current_stamp()
        given = _parsed(self.path) if self._stamp else None
        from_flags = validated(self._flags, "command line")
        update = {key: getattr(from_flags, key) for key in self._flags}
        self.settings = validated(given, self.path).model_copy(update=update)

    def _current_stamp(self) -> tuple[int, int, int] | None:
        """None for a file that is missing or empty, as it is while an editor saves it."""
        try:
            status = os.stat(self.path)  # noqa: PTH116 (on every request, and a third quicker)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return 0, 0, 0  # Reading it will say why.
        return (status.st_mtime_ns, status.st_size, status.st_ino) if status.st_size else None

    def edited(self) -> "Config | None":
        """The new config if the file has changed. A bad edit raises UserError, once."""
        stamp = self._current_stamp()
        if stamp is None or stamp == self._stamp:
            return None
        self._stamp = stamp
        return Config(self.path, **self._flags)

    def upstream(self, name: str | None = None) -> UpstreamSettings:
        """What applies to a name, whether or not the file has it. ${VAR} is left as written."""
        return self._resolved(self.settings.upstreams.get(name or "") or UpstreamSettings())

    def remote(self, name: str) -> UpstreamSettings:
        """A configured upstream, ready to connect to."""
        if not self.upstream(name).url:
            raise UserError(f"{self.path} has no upstream {name!r} with a url. Add it under `upstreams:`.")
        return self._connectable(self.upstream(name), f"{self.path}: upstreams.{name}.")

    def given_url(self, url: str, headers: dict[str, str]) -> UpstreamSettings:
        """An upstream from the command line, ready to connect to."""
        given = validated({"upstreams": {"URL": {"url": url, "headers": headers}}}, "command line")
        return self._connectable(self._resolved(given.upstreams["URL"]), "")

    def _resolved(self, own: UpstreamSettings) -> UpstreamSettings:
        flags = {key: value for key, value in self._flags.items() if key in UpstreamSettings.model_fields}
        return self.settings.inherited(own).model_copy(update=flags)

    def _connectable(self, upstream: UpstreamSettings, place: str) -> UpstreamSettings:
        try:
            upstream = upstream.expanded()
        except ValueError as error:
            raise UserError(f"{place}{error}.") from None
        if not upstream.ca_file:
            return upstream
        ca_file = self.path.parent / os.path.expanduser(upstream.ca_file)  # noqa: PTH111 (never raises)
        return upstream.model_copy(update={"ca_file": str(ca_file)})
