"""Reads the config file, and works out which settings apply to one upstream."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.base.spelling import did_you_mean, nearest
from mcp_trim.clients import KNOWN_CLIENTS, OTHER, Client
from mcp_trim.config.edits import Edit, as_list
from mcp_trim.config.settings import RuleChoices, Settings, Shared, UpstreamSettings
from mcp_trim.config.state import State
from mcp_trim.protocol.jsonrpc import member

_CHOICE_FLAGS = {"mode", "level"}  # click has checked these already.


def content_of(path: Path) -> bytes:
    """Empty if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}.") from None


def state_of(config_path: Path) -> State:
    """One that is private to another user doesn't count. A container may find one in its mounted folder."""
    path = files.state_path(config_path)
    return State.parse(content_of(path) if os.access(path, os.R_OK) else b"", config_path)


def settings_in(content: bytes, path: Path) -> dict[str, Any]:
    """The keys that a file sets, checked."""
    if not content:
        return {}
    from mcp_trim.config.syntax import checked_file  # Slow to import, and many users have no config file.

    return checked_file(content, path)


def _from_command_line(given: object) -> dict[str, Any]:
    from mcp_trim.config.check import checked

    return checked(given, "command line")


def _for_client(general: dict[str, Any], specific: dict[str, Any]) -> dict[str, Any]:
    """One client's choices at the top level and for one upstream. What they hide or pin adds up."""
    first, second = general.get("tools", {}), specific.get("tools", {})
    added = {key: [*as_list(first.get(key)), *as_list(second.get(key))] for key in ("hide", "pin")}
    return general | specific | {"tools": first | second | added}


class Config:
    """The config file and our file beside it, under a command's flags.

    `flags` are top-level settings, and None means not given.
    """

    def __init__(
        self,
        path: Path | None = None,
        read: tuple[bytes, dict[str, Any]] | None = None,
        state: State | None = None,
        /,
        **flags: object,
    ) -> None:
        """`read` is the file's content and its settings, from a caller that has them and `state` already."""
        self.path = path or files.config_path()
        self.option = ["--config", str(path)] if path else []  # How another command gets this file.
        self.flags = {key: value for key, value in flags.items() if value is not None}
        if self.flags.keys() - _CHOICE_FLAGS:
            self.flags = _from_command_line(self.flags)
        self.content = read[0] if read else content_of(self.path)
        self.own = read[1] if read else settings_in(self.content, self.path)  # What the user's file sets.
        self.state = state or (State() if read else state_of(self.path))
        self.given = self.state.applied_to(self.own)  # What the two files set.
        self._handed_out: dict[str, UpstreamSettings] = {}

    @cached_property
    def settings(self) -> Settings:
        return Settings.of(self.given | self.flags)

    @cached_property
    def routes(self) -> dict[str, dict[str, Any]]:
        """By the route of each installed URL entry, what is set for it."""
        return self.state.routes(self.own, self.given)

    def with_state(self, state: State) -> "Config":
        return self.replaced(self.content, self.own, state)

    def replaced(self, content: bytes, own: dict[str, Any], state: State) -> "Config":
        """For an edited file. An upstream whose settings are unchanged keeps the very same object."""
        edited = Config(self.path, (content, own), state, **self.flags)
        edited._handed_out = dict(self._handed_out)
        return edited

    def with_edits(self, edits: Iterable[Edit], **flags: object) -> "Config":
        """As it would be after these edits, and under more flags. Nothing is checked or written."""
        given = self.given
        for edit in edits:
            given = edit.applied_to(given)
        return Config(self.path, (self.content, given), **(self.flags | flags))

    def unmatched(self, in_use: Collection[str]) -> list[tuple[str, str]]:
        """The upstreams whose settings apply to no server, each with the nearest name in use, or ""."""
        inherited = [name for record in self.state.records for name in record.inherits]
        return [
            (name, nearest(name, in_use))
            for name, own in self.own.get("upstreams", {}).items()
            if own and name not in {*in_use, *inherited} and not self.settings.upstreams[name].served
        ]

    def upstream(self, name: str | None = None, client: Client | str = "") -> UpstreamSettings:
        """What applies to a name or a route, whether or not the file has it. ${VAR} is left as written."""
        name = name or ""
        settings = self._combined(self.routes.get(name) or self.given.get("upstreams", {}).get(name, {}))
        if self._handed_out.get(name) != settings:
            self._handed_out[name] = settings
        return self._handed_out[name].for_client(client)

    def explain_step(self, name: str, client: Client) -> str:
        """A sentence on where the server's `on_demand`, or else its level, comes from."""
        settings = self.upstream(name, client)
        key, step = ("on_demand", "on_demand") if settings.on_demand else ("level", settings.level)
        return f"`{step}` comes from {self._source_of(key, name, client)}."

    def _source_of(self, key: str, name: str, client: Client) -> str:
        if key in self.flags:
            return f"its --{key} flag"
        settings = self.upstream(name, client)
        for_client = "clients", client.name if client.name in KNOWN_CLIENTS else OTHER.name, key
        for keys in (("upstreams", name, *for_client), for_client, ("upstreams", name, key), (key,)):
            if member(self.given, *keys) is None:
                continue
            if "clients" not in keys and getattr(settings, key) != member(self.given, *keys):
                return f"{client.title}'s own tool search"
            if member(self.own, *keys) is not None:
                return f"`{'.'.join(keys)}` in the config"
            plans = (who for who, plan in self.state.plans.items() for e in plan.edits if e.keys == keys)
            commands = (f"`mcp-trim plan {who}`" if who else "`mcp-trim plan`" for who in plans)
            return next(commands, "the settings of its former name")
        return "the defaults"

    def check_name(self, name: str | None) -> None:
        """For --name, where a slip would quietly give the defaults."""
        if name and name not in (known := self.settings.upstreams):
            fix = did_you_mean(name, known) or " Check --name and --config."
            raise UserError(printable(f"{self.path} has no upstream {name!r}.{fix}"))

    def remote(self, name: str) -> UpstreamSettings:
        """A configured upstream, ready to connect to."""
        if not self.upstream(name).served:
            fix = "Add it under `upstreams:`."
            raise UserError(f"{self.path} has no upstream {name!r} with a url or a command. {fix}")
        return self._connectable(self.upstream(name), f"{self.path}: upstreams.{name}.")

    def given_url(self, url: str, headers: dict[str, str]) -> UpstreamSettings:
        """An upstream from the command line, ready to connect to."""
        given = _from_command_line({"upstreams": {"URL": {"url": url, "headers": headers}}})
        return self._connectable(self._combined(given["upstreams"]["URL"]), "")

    def given_command(self, words: Sequence[str], env: dict[str, str], name: str) -> UpstreamSettings:
        """A command from the command line, with the settings that `wrap` would give that name."""
        own = {} if self.upstream(name).served else self.given.get("upstreams", {}).get(name, {})
        given = _from_command_line({"upstreams": {"COMMAND": {"command": ["COMMAND"], "env": env}}})
        settings = self._connectable(self._combined(own | given["upstreams"]["COMMAND"]), "")
        return replace(settings, command=tuple(words))  # The shell has filled in its variables already.

    def _combined(self, own: dict[str, Any]) -> UpstreamSettings:
        """A flag beats `clients:`, then come the upstream and the top level. Rule choices add up."""
        shared = {key: value for key, value in self.given.items() if key in Shared.types()}
        rules = {
            key: [choice for layer in (shared, own) for choice in layer.get("rules", {}).get(key, ())]
            for key in RuleChoices.types()
        }
        clients = {
            client: _for_client(*(layer.get("clients", {}).get(client, {}) for layer in (shared, own)))
            | self.flags
            for client in KNOWN_CLIENTS
            if self.flags or any(client in layer.get("clients", {}) for layer in (shared, own))
        }
        return UpstreamSettings.of(shared | own | {"rules": rules, "clients": clients} | self.flags)

    def _connectable(self, upstream: UpstreamSettings, place: str) -> UpstreamSettings:
        try:
            upstream = upstream.expanded()
        except ValueError as error:
            raise UserError(f"{place}{error}.") from None
        return replace(upstream, ca_file=self._located(upstream.ca_file), cwd=self._located(upstream.cwd))

    def _located(self, path: str) -> str:
        """A relative path starts at the config file's folder."""
        return path and str(self.path.parent / os.path.expanduser(path))  # noqa: PTH111 (never raises)
