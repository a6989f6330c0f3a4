"""Where the `mcp-trim` script and `python -m mcp_trim` start."""

import os
import site
import sys
from pathlib import Path


def _real(folder: str | Path) -> Path:
    return Path(os.path.realpath(folder))


def _ignore_inherited_folders() -> None:
    """Take PYTHONPATH and the current folder off `sys.path`. The environment stays as it is.

    A client sets them for its server, and they may hold other versions of our libraries.
    """
    python_path = "" if sys.flags.ignore_environment else os.environ.get("PYTHONPATH", "")
    given = python_path.split(os.pathsep) if python_path else []
    if __name__ == "__main__" and not sys.flags.safe_path:
        given.append(os.curdir)
    own = [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]
    inherited = set(map(_real, given)) - set(map(_real, own))
    if _real(Path(__file__).parent.parent) not in inherited:  # If it is, that is how mcp-trim was installed.
        sys.path[:] = [folder for folder in sys.path if _real(folder) not in inherited]


def main() -> None:
    _ignore_inherited_folders()
    from mcp_trim import cli

    cli.main()


if __name__ == "__main__":
    main()
