"""The `mcp-trim` command."""

import gc
import importlib
import io
import sys

import click

COMMANDS = (
    "demo", "serve", "wrap", "install", "uninstall", "autostart",
    "stats", "audit", "trim", "rules", "login", "logout",
)  # fmt: skip


class _LazyCommands(click.Group):
    """Imports only the command that runs, since `wrap` must start its child at once."""

    def __call__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A pipe on Windows has a legacy code page, which lacks most characters. stderr does this itself.
            sys.stdout.reconfigure(errors="backslashreplace")
        # On Windows click would expand *, ~ and $ in the arguments, and those of `wrap` are the server's.
        self.main(prog_name="mcp-trim", windows_expand_args=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"mcp_trim.commands.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mcp-trim", prog_name="mcp-trim")
@click.pass_context
def main(context: click.Context) -> None:
    """Make an MCP server's tool list smaller, and leave everything else alone.

    New here? Run `mcp-trim demo`.
    """
    if context.invoked_subcommand in ("trim", "audit"):
        gc.set_threshold(20_000)  # They keep nearly all that they build, so collecting often is wasted time.
