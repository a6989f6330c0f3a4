"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mcp_trim.base import files


class WithCommand(click.Command):
    """Click drops `--`, but here it is what tells a program from a file or a URL."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :]
        return rest


def _split_headers(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all(":" in header for header in given):
        raise click.BadParameter("write a header as 'Name: value'.")
    return {name.strip(): value.strip() for name, _, value in (header.partition(":") for header in given)}


def _with_home(given: Path | None) -> Path | None:
    """No shell fills in ~ in a client's settings, or on Windows."""
    return given and Path(os.path.expanduser(given))  # noqa: PTH111 (never raises)


def _existing_config(_ctx: click.Context, _param: click.Parameter, given: Path | None) -> Path | None:
    """`install` makes only our file beside it."""
    given = _with_home(given)
    if given and not (os.path.exists(given) or os.path.exists(files.state_path(given))):  # noqa: PTH110
        raise click.BadParameter(f"File {click.format_filename(given)!r} does not exist.")
    return given


config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_existing_config,
    help="Config file. Default: $MCP_TRIM_CONFIG, or config.yaml in the platform's config folder.",
)


def _set_config_variable(_ctx: click.Context, _param: click.Parameter, given: Path | None) -> Path | None:
    """`install` goes by this variable when it names the config in a `wrap` entry."""
    if given := _with_home(given):
        os.environ["MCP_TRIM_CONFIG"] = str(given.absolute())
    return given


new_config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_set_config_variable,
    help="Config file, which need not exist yet. Default: as for `serve`.",
)
header_option = click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    callback=_split_headers,
    help="Send this header to URL. ${VAR} is read from the environment. May be repeated.",
)
format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"], case_sensitive=False), default="text"
)
mode_option = click.option(
    "--mode",
    type=click.Choice(["strip", "annotate", "observe"], case_sensitive=False),
    help="strip removes filler (the default), annotate marks it, observe only measures it.",
)
level_option = click.option(
    "--level",
    type=click.Choice(["safe", "compact", "brief"], case_sensitive=False),
    help="safe removes what the same tool already says (the default), compact also what another tool says. "
    "brief holds back each tool's documentation until the model is about to use it.",
)


def timeout_option(default: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    seconds = click.FloatRange(0, 86_400, min_open=True)
    text = f"How long a server may take to list its tools. Default: {default}."
    return click.option("--timeout", type=seconds, default=default, metavar="SECONDS", help=text)
