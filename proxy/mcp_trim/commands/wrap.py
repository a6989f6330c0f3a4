import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from mcp_trim.commands.options import config_option, level_option, mode_option
from mcp_trim.config.names import as_name
from mcp_trim.net.child import default_name
from mcp_trim.wrap.pipes import Writer
from mcp_trim.wrap.relay import StdioRelay

if TYPE_CHECKING:
    from mcp_trim.wrap.inspector import Inspector


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--name", help="The server's name in the ledger and the config file. Default: its program or package."
)
@mode_option
@level_option
@config_option
@click.option(
    "--optional-config", metavar="FILE", help="As $MCP_TRIM_CONFIG: a config file that need not exist yet."
)
@click.option("--data-dir", metavar="FOLDER", help="As $MCP_TRIM_DATA_DIR: where the ledger is.")
@click.argument("command", nargs=-1, required=True)
def wrap(
    command: tuple[str, ...],
    name: str | None,
    config_file: Path | None,
    optional_config: str | None,
    data_dir: str | None,
    **flags: object,
) -> None:
    """Run a stdio server, and trim its tool list.

    Put this in a client's settings in place of the server's own command:

        mcp-trim wrap --name git -- uvx mcp-server-git
    """

    server_name = as_name(name or default_name(command))

    def export_paths() -> None:
        """Call this once the child has its environment, which must not get them."""
        places = {"MCP_TRIM_CONFIG": optional_config, "MCP_TRIM_DATA_DIR": data_dir}
        os.environ.update({variable: place for variable, place in places.items() if place})

    def report(greeting: bytes, problem: str) -> None:
        from mcp_trim.wrap.inspector import report_early

        export_paths()
        report_early(server_name, greeting, problem)

    def load(client: Writer, server: Writer) -> "Inspector":
        gc.disable()  # Imports make no garbage, and looking for some takes a tenth of the start.
        from mcp_trim.wrap.inspector import Inspector

        gc.freeze()
        gc.enable()
        export_paths()
        return Inspector(server_name, config_file, flags, client, server)

    # asyncio would load TLS, which takes 1 MB of each wrapper. This says that there is none.
    sys.modules.setdefault("ssl", cast("Any", None))
    StdioRelay(command, load, report).run()
