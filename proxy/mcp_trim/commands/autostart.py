import asyncio
import os
import re
import time
from pathlib import Path

import click

from mcp_trim.base.errors import UserError
from mcp_trim.clients import EXAMPLE
from mcp_trim.commands.options import new_config_option
from mcp_trim.config.file import Config
from mcp_trim.install import launcher
from mcp_trim.install.autostart import Autostart, for_this_system
from mcp_trim.install.proxy import RunningProxy, proxy_url

START_SECONDS = 10
_AMBIENT = ("MCP_TRIM_TOKEN", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE")


async def _answers(config: Config, within: float) -> bool:
    proxy, deadline = RunningProxy(proxy_url(config), config), time.perf_counter() + within
    while not await proxy.status() and not proxy.answered and time.perf_counter() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    return bool(proxy.answered)


def _shell_variables(item: Autostart, config: Config) -> list[str]:
    """Those that `serve` would use here. They may be secrets, so they are named and not copied."""
    in_config = re.findall(r"(?<!\$)\$\{(\w+)\}", str(config.given))
    if not item.keeps_path and any(upstream.command for upstream in config.settings.upstreams.values()):
        in_config.append("PATH")
    return sorted({*in_config, *(name for name in os.environ if name.upper() in _AMBIENT)})


def _turn_on(item: Autostart, config: Config) -> None:
    url, was_running = proxy_url(config), asyncio.run(_answers(config, 0))
    started_by_hand = was_running and not item.is_on()
    path = {"PATH": os.environ.get("PATH", os.defpath)} if item.keeps_path else {}
    item.turn_on(launcher.path_variables() | path)
    click.echo(f"`mcp-trim serve` will start at login: {item.path}\nIts log: {item.log}")
    if names := ", ".join(_shell_variables(item, config)):
        click.echo(f"It doesn't get this shell's variables. {item.how_to_set}: {names}")
    if started_by_hand:
        click.echo(f"A proxy already runs at {url}. This one can have the port once that one stops.")
    elif asyncio.run(_answers(config, START_SECONDS)):
        click.echo(f"It is running at {url}. Next: `mcp-trim install {EXAMPLE}`, or another client.")
    else:
        raise UserError(f"It was started, but nothing answers at {url}. Its log says why.")


@click.command()
@click.argument("state", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@new_config_option
def autostart(state: str | None, config_file: Path | None) -> None:
    """Start `serve` now and at every login, or stop that.

    With no argument, says which is the case.
    """
    item = for_this_system()
    if state == "on":
        _turn_on(item, Config(config_file))
    elif not item.is_on():
        click.echo("Autostart is off.")
    elif state == "off":
        item.turn_off()
        stopped = "" if item.stops_at_once else f" To stop it now, close {item.log}."
        click.echo(f"Autostart is off.{stopped} Routed URLs work only while `mcp-trim serve` runs.")
    else:
        click.echo(f"Autostart is on: {item.path}\nIts log: {item.log}")
