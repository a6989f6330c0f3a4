import asyncio
import sys
from pathlib import Path

import click

from mcp_trim.clients import CLIENTS, EXAMPLE
from mcp_trim.commands.install import proxy_option, settings_option
from mcp_trim.commands.options import format_option, new_config_option, timeout_option
from mcp_trim.doctor import findings
from mcp_trim.doctor.examination import examine


@click.command()
@click.argument("client", required=False, type=click.Choice(list(CLIENTS), case_sensitive=False))
@settings_option
@proxy_option
@new_config_option
@timeout_option(default=60)
@format_option
def doctor(
    client: str | None, settings: Path | None, proxy: str, config_file: Path | None, timeout: float, form: str
) -> None:
    """Try each installed server as its client would, and say how to mend what fails.

    It also checks the config, the proxy, autostart, logins and the ledger. With no CLIENT, it checks every
    client, and the servers that are only in the config. The exit status is 1 if it finds a fault.
    """
    if settings and not client:
        raise click.UsageError(
            f"--settings needs a client, as in `mcp-trim doctor {EXAMPLE} --settings FILE`."
        )
    report = asyncio.run(examine(client, settings, config_file, proxy, timeout))
    click.echo(findings.as_json(report) if form == "json" else findings.as_text(report))
    sys.exit(1 if findings.faults(report) else 0)
