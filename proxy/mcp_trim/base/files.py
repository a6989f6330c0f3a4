"""Where mcp-trim keeps its files, and how it writes them."""

import contextlib
import functools
import importlib.util
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

_PLACES = platformdirs.PlatformDirs("mcp-trim", appauthor=False)
_READER_SECONDS = 2


def usual_config_path() -> Path:
    return _PLACES.user_config_path / "config.yaml"


def config_path() -> Path:
    return Path(os.environ.get("MCP_TRIM_CONFIG") or usual_config_path()).expanduser()


def data_dir() -> Path:
    return Path(os.environ.get("MCP_TRIM_DATA_DIR") or _PLACES.user_data_path).expanduser()


@functools.cache
def code_stamp() -> str:
    """Differs once mcp-trim has been upgraded or edited, which outdates what it worked out earlier."""
    sources = []
    for package in ("mcp_trim", "mcp_trim_rules", "mcp_trim_json"):
        [root] = getattr(importlib.util.find_spec(package), "submodule_search_locations", [""])
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            sources += [os.stat(f"{folder}/{name}") for name in names]  # noqa: PTH116 (much quicker)
    return f"{sum(source.st_mtime_ns for source in sources)} {sum(source.st_size for source in sources)}"


@contextlib.contextmanager
def locked(path: Path, seconds: float = -1) -> Iterator[None]:
    """Keeps other processes from changing `path`. Raises TimeoutError after `seconds`, or another OSError."""
    from filelock import FileLock  # Slow to import.

    for folder in (path.parent.parent, path.parent):  # `parents` alone would not make the outer one private.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=seconds, mode=0o600):
        yield


@contextlib.contextmanager
def draft(path: Path, content: bytes, mode: int = 0o600) -> Iterator[Path]:
    """A whole file that is ready to replace `path.resolve()`. It is deleted if it hasn't done so."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    written = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        written.chmod(mode)
        yield written
    finally:
        written.unlink(missing_ok=True)


def replace(draft: Path, path: Path, check: Callable[[], None] = lambda: None) -> None:
    """Windows refuses while a reader or a virus scanner has the file open. `check` runs before each try."""
    target = path.resolve()  # A link into a dotfiles folder stays a link.
    deadline = time.monotonic() + (_READER_SECONDS if sys.platform == "win32" else 0)
    while True:
        check()
        try:
            draft.replace(target)
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file whole or not at all. By default only the user can read it."""
    with draft(path, content, mode) as written:
        replace(written, path)
