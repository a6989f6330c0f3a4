#!/usr/bin/env python3
"""Runs mcp-trim from a clone, after setting up .venv if need be.

python3 run.py demo    any mcp-trim command
python3 run.py test    the tests; further arguments go to pytest
python3 run.py lint    ruff, mypy and import-linter
python3 run.py bench   the benchmark; see docs/performance.md
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def check(*command, cwd=ROOT):
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def set_up(group):
    """Installs the project and one group of its tools, again whenever pyproject.toml changes."""
    try:
        import tomllib
    except ImportError:
        sys.exit("mcp-trim needs Python 3.11 or newer. Run this script with one.")
    project = (ROOT / "pyproject.toml").read_bytes()
    done = VENV / f"installed-{group}-{hashlib.sha256(project + bytes(ROOT)).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Setting up {VENV} ...", file=sys.stderr)
    if not list(Path(PYTHON).parent.glob("pip*")):
        check(sys.executable, "-m", "venv", str(VENV))
    tools = tomllib.loads(project.decode())["dependency-groups"].get(group, [])
    check(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", ".", *tools)
    done.touch()


def main(command="--help", *arguments):
    set_up(command if command in ("test", "lint", "bench") else "run")
    if command == "test":
        check(
            PYTHON, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup", *arguments
        )
    elif command == "lint":
        check(PYTHON, "-m", "ruff", "check")
        check(PYTHON, "-m", "ruff", "format", "--check")
        check(PYTHON, "-m", "mypy")
        check(str(Path(PYTHON).with_name("lint-imports")), "--no-cache", "--no-logo")
    elif command == "bench":
        check(PYTHON, str(ROOT / "bench/run.py"), *arguments, cwd=None)
    elif os.name == "nt":  # Windows has no exec that keeps the console.
        check(PYTHON, "-m", "mcp_trim", command, *arguments, cwd=None)
    else:
        os.execv(PYTHON, [PYTHON, "-m", "mcp_trim", command, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
