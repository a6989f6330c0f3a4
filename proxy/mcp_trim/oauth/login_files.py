"""Where a login is stored, and the error that asks for one. An upstream with no login loads only this."""

import hashlib
from pathlib import Path

from yarl import URL

from mcp_trim.base import files
from mcp_trim.net.link import UpstreamError
from mcp_trim.net.remote import Remote


class LoginNeededError(UpstreamError):
    """The server wants an OAuth sign-in. The message names the command to run.

    Its status is 502, since a client takes 401, and may take 403, as the cue for a sign-in of its own.
    """


def folder() -> Path:
    return files.data_dir() / "oauth"


def path_for(upstream: Remote) -> Path:
    return path_for_url(upstream.url, upstream.settings.oauth.account)


def path_for_url(url: URL, account: str) -> Path:
    """Named for the whole URL, so that no other address is ever sent its token."""
    canonical = f"{url.scheme}://{(url.raw_host or '').lower()}:{url.port}{url.raw_path_qs}"
    return folder() / f"{hashlib.sha256(f'{canonical} {account}'.encode()).hexdigest()[:32]}.json"
