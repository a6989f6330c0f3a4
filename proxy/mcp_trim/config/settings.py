"""Every setting, with its type and its default. config.example.yaml explains each one.

These are plain frozen values, quick to import. `check` tests a file against the types written here.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self
from urllib.parse import urlsplit

from mcp_trim.config import values
from mcp_trim.config.section import Section
from mcp_trim.config.values import Count, Port, Seconds, expand_line

if TYPE_CHECKING:
    from mcp_trim_rules import Options

Mode = Literal["strip", "annotate", "observe"]
Level = Literal["safe", "compact"]


@dataclass(frozen=True)
class RuleChoices(Section):
    skip: tuple[values.RuleName, ...] = ()
    keep: tuple[str, ...] = ()
    filler: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolChoices(Section):
    only: tuple[str, ...] = ()
    hide: tuple[str, ...] = ()
    pin: tuple[str, ...] = ()


@dataclass(frozen=True)
class Written(Section):
    """Descriptions that a person wrote for one tool. A blank one changes nothing."""

    description: str = ""
    parameters: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class OAuthClient(Section):
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    scopes: tuple[str, ...] = ()
    redirect_port: Port = 0
    redirect_host: Literal["127.0.0.1", "localhost"] = "127.0.0.1"
    account: str = ""
    assume_pkce: bool = False


@dataclass(frozen=True)
class Shared(Section):
    """What may be set for all upstreams or for one."""

    mode: Mode = "strip"
    level: Level = "safe"
    rules: RuleChoices = field(default_factory=RuleChoices)
    ca_file: str = ""
    connect_timeout: Seconds = 10
    read_timeout: Seconds | None = None
    keepalive_seconds: Seconds = 30


@dataclass(frozen=True)
class UpstreamSettings(Shared):
    """The cached properties are no fields, so `==` ignores them and `dataclasses.replace` drops them."""

    url: str = field(default="", repr=False)
    transport: Literal["streamable-http", "sse"] | None = None
    headers: Mapping[values.HeaderName, str] = field(default_factory=dict, repr=False)
    oauth: OAuthClient = field(default_factory=OAuthClient)
    describe: Mapping[str, Written] = field(default_factory=dict)
    tools: ToolChoices = field(default_factory=ToolChoices)
    on_demand: bool = False
    guard: bool = False
    guard_failures: Count = 3
    guard_pause_seconds: Seconds = 30

    @cached_property
    def options(self) -> "Options":
        """What the rules get. Stored settings may skip a rule that this version doesn't have."""
        from mcp_trim_rules import RULES, Options

        known = {rule.name for rule in RULES}
        return Options(
            level="compact" if self.level == "compact" else "safe",
            skip=tuple(name for name in self.rules.skip if name in known),
            keep=self.rules.keep,
            filler=self.rules.filler,
        )

    @cached_property
    def list_choices(self) -> str:
        """As JSON, all that decides what becomes of a list. It holds no secret."""
        choices = self.plain("mode", "level", "rules", "describe", "tools", "on_demand")
        return json.dumps(choices, ensure_ascii=False, separators=(",", ":"))

    @cached_property
    def gated(self) -> bool:
        """Whether the user asked for more than trimming, so that calls need a look too."""
        return self.mode != "observe" and bool(
            self.tools.only or self.tools.hide or self.on_demand or self.guard
        )

    @property
    def speaks_sse(self) -> bool:
        """Whether a client must be told to use the 2024-11-05 transport."""
        if self.transport:
            return self.transport == "sse"
        return urlsplit(self.url).path.rstrip("/").endswith("/sse")

    def expanded(self) -> Self:
        """With each ${VAR} filled in. Raises a ValueError that begins with the key at fault."""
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
