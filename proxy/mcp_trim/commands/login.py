import asyncio
import os
import sys
import threading
import webbrowser
from pathlib import Path

import click

from mcp_trim.commands.options import config_option, header_option
from mcp_trim.config.file import Config
from mcp_trim.net.remote import http_client
from mcp_trim.oauth.sign_in import sign_in
from mcp_trim.oauth.target import sharing_its_login, target
from mcp_trim.upstream.probe import ask_without_token


def _has_browser() -> bool:
    """With no screen, `webbrowser` would start a text browser on the terminal that we read from."""
    hints = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, hints))


@click.command()
@click.argument("name")
@config_option
@header_option
@click.option("--scope", "scopes", multiple=True, help="Also ask for this permission. May be repeated.")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@click.option("--timeout", type=click.IntRange(1), default=600, help="Seconds to wait for you. Default: 600.")
def login(
    name: str,
    config_file: Path | None,
    headers: dict[str, str],
    scopes: tuple[str, ...],
    no_browser: bool,
    timeout: int,
) -> None:
    """Sign in to an upstream that uses OAuth.

    NAME is an upstream of the config file, or a server's URL. A running proxy uses the login at once.
    """
    config = Config(config_file)

    def show(address: str) -> None:
        browser = not no_browser and _has_browser()
        click.echo(
            ("Sign in with the browser that opens, or" if browser else "To sign in,")
            + f" open this address:\n\n{address}\n\n"
            "If the browser runs on another machine, it ends on a page that doesn't load.\n"
            "Paste that page's address here, and press Enter."
        )
        if browser:  # In a thread, since some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    async def run() -> None:
        async with http_client() as client:
            upstream = target(config, name, headers, client)
            stored = await sign_in(upstream, ask_without_token, scopes, show, timeout)
            click.echo(f"Signed in to {upstream.name}. A running proxy uses the login at once.")
            if stored.tokens.expires_at and not stored.tokens.refresh:
                click.echo(
                    "The server gave no refresh token, so sign in again when this one expires. Some issuers "
                    "give one for --scope offline_access, or for one of oauth.authorization_parameters."
                )
            for other in sharing_its_login(upstream, config, client):
                if other.route != upstream.route:
                    click.echo(f"{other.name} has the same URL, so it shares the login. See oauth.account.")

    try:
        asyncio.run(run())
    except KeyboardInterrupt:
        click.echo("\nThe sign-in was cancelled.", err=True)
        sys.exit(130)
