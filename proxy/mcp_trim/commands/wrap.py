from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcp_trim.commands.options import config_option, level_option, mode_option
from mcp_trim.stdio.child import default_name
from mcp_trim.stdio.pipes import Writer
from mcp_trim.stdio.relay import StdioRelay

if TYPE_CHECKING:
    from mcp_trim.stdio.inspector import Inspector


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--name", help="The server's name in the ledger and the config file. Default: its program or package."
)
@mode_option
@level_option
@config_option
@click.argument("command", nargs=-1, required=True)
def wrap(command: tuple[str, ...], name: str | None, config_file: Path | None, **flags: object) -> None:
    """Run a stdio server, and trim its tool list.

    Put this in a client's settings in place of the server's own command:

        mcp-trim wrap --name git -- uvx mcp-server-git
    """

    def load(client: Writer, server: Writer) -> "Inspector":
        from mcp_trim.stdio.inspector import Inspector

        return Inspector(name or default_name(command), config_file, flags, client, server)

    StdioRelay(command, load).run()
