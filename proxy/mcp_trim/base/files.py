"""Where mcp-trim keeps its files, and how it writes them."""

import os
import tempfile
from pathlib import Path

import platformdirs

_PLACES = platformdirs.PlatformDirs("mcp-trim", appauthor=False)


def config_path() -> Path:
    return Path(os.environ.get("MCP_TRIM_CONFIG") or _PLACES.user_config_path / "config.yaml").expanduser()


def data_dir() -> Path:
    return Path(os.environ.get("MCP_TRIM_DATA_DIR") or _PLACES.user_data_path).expanduser()


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file whole or not at all. By default only the user can read it."""
    path = path.resolve()  # A link into a dotfiles folder stays a link.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
