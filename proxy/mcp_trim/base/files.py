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

from mcp_trim.base.errors import UserError, printable

_PLACES = platformdirs.PlatformDirs("mcp-trim", appauthor=False)
_READER_SECONDS = 2
_DRAFT = ".mcp-trim-draft-"
_DATA_FIX = "Free some space, or set MCP_TRIM_DATA_DIR to a writable folder."

Stamp = tuple[int, int, int, int]


def usual_config_path() -> Path:
    return _PLACES.user_config_path / "config.yaml"


def config_path() -> Path:
    return Path(os.environ.get("MCP_TRIM_CONFIG") or usual_config_path()).expanduser()


def state_path(config: Path) -> Path:
    """Where `install` and `plan` keep what they decided for this config."""
    usual, beside_link = (f"{path}.state.json" for path in (os.path.realpath(config), config.absolute()))
    # The config may have become a link since, as into a dotfiles folder.
    return Path(beside_link if not stamp(usual) and stamp(beside_link) else usual)


def data_dir() -> Path:
    return Path(os.environ.get("MCP_TRIM_DATA_DIR") or _PLACES.user_data_path).expanduser()


def stamp(path: Path | str) -> Stamp | None:
    """Differs after each write, and is None if there is no file. It runs on every request."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a third quicker)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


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
def writing(path: Path, fix: str = _DATA_FIX) -> Iterator[None]:
    """Turns an OSError in the block into a UserError."""
    try:
        yield
    except OSError as error:
        raise UserError(printable(f"{path} can't be written: {error.strerror}. {fix}")) from None


def _make_folders(path: Path) -> None:
    """Two are private, since the data folder has folders in it. `parents` would leave the outer one open."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextlib.contextmanager
def locked(path: Path, seconds: float = -1, fix: str = _DATA_FIX) -> Iterator[None]:
    """Keeps other processes from changing a file in the data folder. Raises UserError."""
    from filelock import FileLock  # Slow to import.

    with writing(path, fix):
        _make_folders(path)
        try:
            held = FileLock(path.with_suffix(".lock"), mode=0o600).acquire(seconds)
        except TimeoutError:
            raise UserError(f"Another mcp-trim has held {path} for too long. Stop it, then retry.") from None
    with held:
        yield


@contextlib.contextmanager
def draft(path: Path, content: bytes, mode: int = 0o600) -> Iterator[Path]:
    """A whole file that is ready to replace `path.resolve()`. It is deleted if it hasn't done so."""
    path = path.resolve()
    _make_folders(path)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}{_DRAFT}")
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


def remove_drafts(path: Path) -> None:
    """Those that a killed command left, of each file whose name begins with this one."""
    path = path.resolve()
    with contextlib.suppress(OSError):
        for left in path.parent.glob(f".*{_DRAFT}*"):
            if left.name.startswith(f".{path.name}."):
                left.unlink()


def replace(draft: Path, path: Path, check: Callable[[], None] = lambda: None) -> None:
    """Windows refuses while a reader or a virus scanner has the file open. `check` runs before each try."""
    target = path.resolve()  # A link into a dotfiles folder stays a link.
    deadline = time.perf_counter() + (_READER_SECONDS if sys.platform == "win32" else 0)
    while True:
        check()
        try:
            draft.replace(target)
            return
        except PermissionError:
            if time.perf_counter() >= deadline:
                raise
            time.sleep(0.02)


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file whole or not at all. By default only the user can read it."""
    with draft(path, content, mode) as written:
        replace(written, path)
