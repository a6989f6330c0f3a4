"""Every setting, with its type and its default. config.example.yaml explains each one.

These are plain frozen values, quick to import. `check` tests a file against the types written here.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import urlsplit

from mcp_trim.clients import KNOWN_CLIENTS, OTHER, Client, client_called
from mcp_trim.config import values
from mcp_trim.config.section import ConfigSection
from mcp_trim.config.values import Count, Port, Seconds, expand, expand_line

if TYPE_CHECKING:
    from mcp_trim_rules import Options

Mode = Literal["strip", "annotate", "observe"]
Level = Literal["safe", "compact", "brief"]
SECRET_KEYS = frozenset({"url", "headers", "oauth", "command", "env"})  # Their values may hold secrets.
# For a client with a tool search of its own, which the other steps would harm or not help.
_FOR_OWN_SEARCH = {"level": "safe", "on_demand": False}


@dataclass(frozen=True)
class RuleChoices(ConfigSection):
    skip: tuple[values.RuleName, ...] = ()
    keep: tuple[str, ...] = ()
    filler: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolChoices(ConfigSection):
    only: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    pin: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ToolChoices":
        """A slip in a list must not leave a tool listed."""
        if cls is ToolChoices and "client_only" in given:  # The ledger has them as they were for a client.
            return ToolChoicesForClient.of(given)
        return cls(**{key: values.with_meant_names(items) for key, items in vars(super().of(given)).items()})


@dataclass(frozen=True)
class ToolChoicesForClient(ToolChoices):
    """A server's choices with one client's added. A tool must pass both `only` lists."""

    client_only: tuple[str, ...] = ()


@dataclass(frozen=True)
class Written(ConfigSection):
    """Descriptions that a person wrote for one tool. A blank one changes nothing."""

    description: str = ""
    parameters: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class OAuthClient(ConfigSection):
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    scopes: tuple[str, ...] = ()
    redirect_port: Port = 0
    redirect_host: Literal["127.0.0.1", "localhost"] = "127.0.0.1"
    account: str = ""
    assume_pkce: bool = False
    send_resource: bool | None = None
    authorization_parameters: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ClientChoices(ConfigSection):
    """What differs for one client. None leaves a setting as it is for the others."""

    mode: Mode | None = None
    level: Level | None = None
    on_demand: bool | None = None
    guard: bool | None = None
    whole_lists: bool | None = None
    tools: ToolChoices = field(default_factory=ToolChoices)


@dataclass(frozen=True)
class Shared(ConfigSection):
    """What may be set for all upstreams or for one."""

    mode: Mode = "strip"
    level: Level = "safe"
    rules: RuleChoices = field(default_factory=RuleChoices)
    on_demand: bool = False
    guard: bool = False
    whole_lists: bool = False
    clients: Mapping[values.ClientName, ClientChoices] = field(default_factory=dict)
    ca_file: str = ""
    connect_timeout: Seconds = 10
    read_timeout: Seconds | None = None
    keepalive_seconds: Seconds = 30
    idle_seconds: Seconds = 1800
    max_children: Count = 32
    log_stderr: bool = False


@dataclass(frozen=True)
class UpstreamSettings(Shared):
    """The cached properties are no fields, so `==` ignores them and `dataclasses.replace` drops them."""

    url: values.UpstreamUrl = field(default="", repr=False)
    command: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[values.VariableName, str] = field(default_factory=dict, repr=False)
    cwd: str = ""
    transport: Literal["streamable-http", "sse"] | None = None
    headers: Mapping[values.HeaderName, str] = field(default_factory=dict, repr=False)
    oauth: OAuthClient = field(default_factory=OAuthClient)
    describe: Mapping[str, Written] = field(default_factory=dict)
    tools: ToolChoices = field(default_factory=ToolChoices)
    guard_failures: Count = 3
    guard_pause_seconds: Seconds = 30

    @staticmethod
    def check_together(given: Mapping[str, Any]) -> None:
        if given.get("command") and given.get("url"):
            raise ValueError("has both `url` and `command`; keep one")
        if given.get("command") and (given.get("headers") or given.get("oauth")):
            raise ValueError("`headers` and `oauth` go with `url`; give a command its secrets in `env`")
        if not given.get("command") and (given.get("env") or given.get("cwd")):
            raise ValueError("`env` and `cwd` go with `command`; a wrapped server gets them from its client")

    def for_client(self, client: Client | str, version: str = "") -> "UpstreamSettings":
        """With `clients:` applied. A name is a key of that section, or what a client calls itself."""
        if not client:
            return self
        known = client_called(client, version) if isinstance(client, str) else client
        key = known.name if known.name in KNOWN_CLIENTS else OTHER.name, known.searches_tools
        if key not in self._by_client:
            self._by_client[key] = self._applied(*key)
        return self._by_client[key]

    @cached_property
    def _by_client(self) -> dict[tuple[str, bool], "UpstreamSettings"]:
        return {}

    def _applied(self, client: str, searches_tools: bool) -> "UpstreamSettings":
        choices = self.clients.get(client, ClientChoices())
        changes = {key: value for key, value in vars(choices).items() if value is not None and key != "tools"}
        if searches_tools and not changes.get("whole_lists", self.whole_lists):
            changes = _FOR_OWN_SEARCH | changes
        if (own := choices.tools) != ToolChoices():
            tools = self.tools
            only, client_only = (tools.only, own.only) if tools.only else (own.only, ())
            changes["tools"] = ToolChoicesForClient(
                only, tools.hide + own.hide, tools.pin + own.pin, client_only
            )
        is_same = all(getattr(self, key) == value for key, value in changes.items())
        return self if is_same else replace(self, clients={}, **changes)

    @cached_property
    def options(self) -> "Options":
        """What the rules get. Stored settings may skip a rule that this version doesn't have."""
        from mcp_trim_rules import RULES, Options

        known = {rule.name for rule in RULES}
        return Options(
            level="compact" if self.level == "compact" else "safe",
            skip=tuple(name for name in self.rules.skip if name in known),
            keep=values.with_meant_names(self.rules.keep),
            filler=self.rules.filler,
        )

    @cached_property
    def list_choices(self) -> str:
        """As JSON, all that decides what becomes of a list. It holds no secret."""
        keys = ("mode", "level", "rules", "describe", "tools", "on_demand", "whole_lists")
        choices = {key: getattr(self, key) for key in keys}
        return json.dumps(choices, default=vars, ensure_ascii=False, separators=(",", ":"))

    @cached_property
    def serves_brief(self) -> bool:
        """With `on_demand`, all that is listed stays whole."""
        return self.level == "brief" and self.mode == "strip" and not self.on_demand

    @cached_property
    def serves_on_demand(self) -> bool:
        return self.on_demand and self.mode != "observe"

    @cached_property
    def hides_tools(self) -> bool:
        return bool(self.tools.only or self.tools.hide) and self.mode != "observe"

    @property
    def served(self) -> bool:
        """Whether `serve` can reach it. An upstream that it can't holds settings for `wrap`."""
        return bool(self.url or self.command)

    def is_same_server(self, other: "UpstreamSettings | None") -> bool:
        """With the same credentials, and so with the same tools."""
        return all(getattr(self, key) == getattr(other, key, None) for key in (*SECRET_KEYS, "cwd"))

    @property
    def speaks_sse(self) -> bool:
        """Whether a client must be told to use the 2024-11-05 transport."""
        if self.transport:
            return self.transport == "sse"
        return urlsplit(self.url).path.rstrip("/").endswith("/sse")

    def expanded(self) -> Self:
        """With each ${VAR} filled in. Raises a ValueError that begins with the key at fault."""
        if self.command:
            return replace(
                self,
                command=tuple(expand(word, "command") for word in self.command),
                env={name: expand(value, f"env.{name}") for name, value in self.env.items()},
                cwd=expand_line(self.cwd, "cwd"),
            )
        url = expand_line(self.url, "url")
        try:
            values.check_url(url)
        except ValueError as error:
            raise ValueError(f"url: {error}") from None
        oauth = replace(
            self.oauth,
            client_id=expand_line(self.oauth.client_id, "oauth.client_id"),
            client_secret=expand_line(self.oauth.client_secret, "oauth.client_secret"),
        )
        return replace(
            self,
            url=url,
            headers={name: expand_line(value, f"headers.{name}") for name, value in self.headers.items()},
            ca_file=expand_line(self.ca_file, "ca_file"),
            oauth=oauth,
        )


@dataclass(frozen=True)
class Settings(Shared):
    host: str = "127.0.0.1"
    port: Port = 8787
    public_url: values.WebUrl = ""
    allowed_hosts: tuple[str, ...] = ()
    retention_days: Count = 90
    upstreams: Mapping[values.UpstreamName, UpstreamSettings] = field(default_factory=dict)


SECTIONS: dict[str, type[ConfigSection]] = {
    "the top level": Settings,
    "under a server's name": UpstreamSettings,
    "under `rules`": RuleChoices,
    "under a server's `tools`": ToolChoices,
    "under a tool's name in `describe`": Written,
    "under a server's `oauth`": OAuthClient,
}
KEYS = frozenset(key for section in SECTIONS.values() for key in section.types())
