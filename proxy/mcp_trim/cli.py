"""The `mcp-trim` command."""

import gc
import importlib
import io
import sys

import click

from mcp_trim.base import logs
from mcp_trim.base.errors import UserError

# The summaries stand here, so that --help needn't import every command.
_GROUPS = {
    "Get started": {
        "plan": "Show what your servers cost, and what to change.",
        "set": "Change the config, for one server or for all.",
        "demo": "See it work on a sample server, with the dashboard.",
    },
    "Connect a client": {
        "install": "Send a client's servers through mcp-trim.",
        "uninstall": "Undo `install` and `plan`, and keep the edits made since.",
        "doctor": "Try each installed server, and say how to mend what fails.",
        "autostart": "Start `serve` now and at every login, or stop that.",
        "login": "Sign in to an upstream that uses OAuth.",
        "logout": "Forget an upstream's login, and ask its issuer to revoke it.",
    },
    "Run the proxy": {
        "serve": "Run the proxy and its dashboard.",
        "wrap": "Run a stdio server, and trim its tool list.",
    },
    "Look closer": {
        "stats": "Show what each client's tool lists cost, and what was saved.",
        "audit": "Measure a tool list, and find what its author should mend.",
        "trim": "Trim a saved tool list, and print it in the same envelope.",
        "rules": "List the rules, in the order in which they run.",
    },
}
COMMANDS = tuple(name for names in _GROUPS.values() for name in names)


class _LazyCommands(click.Group):
    """Imports only the command that runs, since `wrap` must start its child at once."""

    def __call__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A pipe on Windows has a legacy code page, which lacks most characters. stderr does this itself.
            sys.stdout.reconfigure(errors="backslashreplace")
        # On Windows click would expand *, ~ and $ in the arguments, and those of `wrap` are the server's.
        self.main(prog_name="mcp-trim", windows_expand_args=False)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except UserError as error:
            error.show()
            ctx.exit(error.exit_code)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        found = vars(importlib.import_module(f"mcp_trim.commands.{cmd_name}")).values()
        return next(each for each in found if isinstance(each, click.Command) and each.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mcp-trim", prog_name="mcp-trim")
@click.pass_context
def main(context: click.Context) -> None:
    """Make an MCP server's tool list smaller, and leave everything else alone.

    New here? Run `mcp-trim plan CLIENT`, or `mcp-trim demo`.
    """
    if context.invoked_subcommand not in ("wrap", "trim", "rules"):  # `wrap` does so after its greeting.
        logs.configure()
    if context.invoked_subcommand in ("trim", "audit"):
        gc.set_threshold(100_000)  # They keep nearly all that they build, so collecting often is a waste.
