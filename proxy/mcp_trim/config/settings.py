"""Every setting and its default. config.example.yaml explains each one."""

import os
import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mcp_trim_rules import RULES, Level, Options

Mode = Literal["strip", "annotate", "observe"]
_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")


def _known_rule(name: str) -> str:
    if name not in (rule.name for rule in RULES):
        raise ValueError(f"there is no rule {name!r}; `mcp-trim rules` lists them")
    return name


def _upstream_name(name: str) -> str:
    if not re.fullmatch(r"[\w][\w.-]*", name):
        raise ValueError("a name may hold letters, digits, '_', '.' and '-', since it becomes part of a URL")
    return name


def _web_url(url: str) -> str:
    """Says what is wrong without quoting the URL, which may hold a secret."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("must be an http:// or https:// URL, such as http://127.0.0.1:8000/mcp")


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("is not a header name")
    return name


def expand(text: str, key: str) -> str:
    """Fill in ${VAR} from the environment. $${VAR} stands for the text ${VAR}."""

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in os.environ:
            raise ValueError(f"{key}: the environment variable {match[2]} is not set. Set it and try again")
        return os.environ[match[2]]

    filled = _VARIABLE.sub(value, text).strip()
    if not filled.isprintable():
        raise ValueError(f"{key}: holds a line break or a control character. Remove it")
    return filled


_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Texts = Annotated[tuple[str, ...], _OneOrMany]
Seconds = Annotated[float, Field(gt=0)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, given: Any) -> Any:
        """A key whose lines are all commented out reads as null."""
        if not isinstance(given, dict):
            return {} if given is None else given
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }


class RuleChoices(_Section):
    skip: Annotated[tuple[Annotated[str, AfterValidator(_known_rule)], ...], _OneOrMany] = ()
    keep: Texts = ()
    filler: Texts = ()


class ToolChoices(_Section):
    only: Texts = ()
    hide: Texts = ()
    pin: Texts = ()


class Written(_Section):
    """Descriptions that a person wrote for one tool. A blank one changes nothing."""

    description: str = ""
    parameters: dict[str, str | None] = Field(default_factory=dict)


class OAuthClient(_Section):
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    scopes: Texts = ()
    redirect_port: int = Field(default=0, ge=0, le=65535)
    redirect_host: Annotated[Literal["127.0.0.1", "localhost"], _AnyCase] = "127.0.0.1"
    account: str = ""
    assume_pkce: bool = False


class _Trimming(_Section):
    """What may be set for all upstreams or for one."""

    mode: Annotated[Mode, _AnyCase] = "strip"
    level: Annotated[Level, _AnyCase] = "safe"
    rules: RuleChoices = Field(default_factory=RuleChoices)
    ca_file: str = ""
    connect_timeout: Seconds = 10
    read_timeout: Seconds | None = None
    keepalive_seconds: Seconds = 30


class UpstreamSettings(_Trimming):
    url: str = Field(default="", repr=False)
    transport: Annotated[Literal["streamable-http", "sse"] | None, _AnyCase] = None
    headers: dict[Annotated[str, AfterValidator(_header_name)], str] = Field(default_factory=dict, repr=False)
    oauth: OAuthClient = Field(default_factory=OAuthClient)
    describe: dict[str, Written] = Field(default_factory=dict)
    tools: ToolChoices = Field(default_factory=ToolChoices)
    on_demand: bool = False
    guard: bool = False
    guard_failures: int = Field(default=3, ge=1)
    guard_pause_seconds: Seconds = 30

    @cached_property
    def options(self) -> Options:
        return Options(level=self.level, skip=self.rules.skip, keep=self.rules.keep, filler=self.rules.filler)

    @cached_property
    def list_choices(self) -> str:
        """As JSON, all that decides what becomes of a list. It holds no secret."""
        return self.model_dump_json(include={"mode", "level", "rules", "describe", "tools", "on_demand"})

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
        """Ready to connect with. Raises a ValueError that begins with the key at fault."""
        url = expand(self.url, "url")
        try:
            _web_url(url)
        except ValueError as error:
            raise ValueError(f"url: {error}") from None
        oauth = {
            key: expand(getattr(self.oauth, key), f"oauth.{key}") for key in ("client_id", "client_secret")
        }
        return self.model_copy(
            update={
                "url": url,
                "headers": {name: expand(value, f"headers.{name}") for name, value in self.headers.items()},
                "ca_file": expand(self.ca_file, "ca_file"),
                "oauth": self.oauth.model_copy(update=oauth),
            }
        )


class Settings(_Trimming):
    host: str = "127.0.0.1"
    port: int = Field(default=8787, ge=0, le=65535)
    public_url: Annotated[str, AfterValidator(_web_url)] = ""
    allowed_hosts: Texts = ()
    retention_days: int = Field(default=90, ge=1)
    upstreams: dict[Annotated[str, AfterValidator(_upstream_name)], UpstreamSettings] = Field(
        default_factory=dict
    )

    def inherited(self, own: UpstreamSettings) -> UpstreamSettings:
        """An upstream's settings over those for all. Rule choices add up."""
        shared = {key: getattr(self, key) for key in _Trimming.model_fields.keys() - own.model_fields_set}
        rules = RuleChoices(**{key: chosen + getattr(own.rules, key) for key, chosen in self.rules})
        return UpstreamSettings.model_construct(**{**dict(own), **shared, "rules": rules})
