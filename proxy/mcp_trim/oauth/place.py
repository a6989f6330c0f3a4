"""Where an upstream's login would be. It is all of OAuth that an upstream without one ever loads."""

import hashlib
import os
from pathlib import Path

from yarl import URL

from mcp_trim.base import files

Stamp = tuple[int, int, int]


def folder() -> Path:
    return files.data_dir() / "oauth"


def login_file(url: URL, account: str) -> Path:
    """Named for the whole URL, so that no other address is ever sent its token."""
    canonical = f"{url.scheme}://{(url.raw_host or '').lower()}:{url.port}{url.raw_path_qs}"
    return folder() / f"{hashlib.sha256(f'{canonical} {account}'.encode()).hexdigest()[:32]}.json"


def stamp(path: Path) -> Stamp | None:
    """Differs after each write, and is None if there is no login."""
    if not os.access(path, os.F_OK):  # The usual answer, without the cost of an exception.
        return None
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
