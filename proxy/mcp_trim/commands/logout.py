import asyncio
import contextlib
from pathlib import Path

import click

from mcp_trim.base import files
from mcp_trim.base.errors import UserError
from mcp_trim.commands.options import config_option
from mcp_trim.config.file import Config
from mcp_trim.net.remote import Remote, http_client
from mcp_trim.oauth import grants, login_files, store
from mcp_trim.oauth.target import target


def _made_under(name: str) -> list[tuple[Path, store.Login]]:
    """Logins whose upstream may since have moved to another URL, or left the config."""
    found = []
    for path in login_files.folder().glob("*.json"):
        with contextlib.suppress(UserError):
            if name and (login := store.read(path)) and login.name == name:
                found.append((path, login))
    return found


async def _sign_out(path: Path, upstream: Remote) -> None:
    with store.locked(path):  # A refresh that is under way would write the file again.
        login = store.read(path)
        path.unlink(missing_ok=True)  # noqa: ASYNC240 (nothing else is running)
    try:
        if login and login.revocation_endpoint:
            await grants.revoke(upstream, login)
    except UserError as error:
        click.echo(f"The tokens are deleted here, but were not revoked. {error.message}", err=True)


@click.command()
@click.argument("name")
@config_option
def logout(name: str, config_file: Path | None) -> None:
    """Forget an upstream's login, and ask its issuer to revoke it.

    NAME is an upstream of the config file, or a server's URL.
    """
    config = Config(config_file)

    async def run() -> None:
        async with http_client() as client:
            logins = {
                path: Remote(name, config.given_url(login.resource, {}), client)
                for path, login in _made_under(name)
            }
            shown = name
            try:
                upstream = target(config, name, {}, client)
            except UserError:
                if not logins:
                    raise
            else:
                shown = upstream.name
                path = login_files.path_for(upstream)
                with contextlib.suppress(OSError):
                    store.challenge_file(path).unlink()
                if files.stamp(path):
                    logins[path] = upstream
            for path, upstream in logins.items():
                await _sign_out(path, upstream)
            asked_for = "that very URL. Spell it as you did for `login`" if "://" in name else shown
            click.echo(f"Signed out of {shown}." if logins else f"There is no login for {asked_for}.")

    asyncio.run(run())
