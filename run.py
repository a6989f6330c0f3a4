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
PROGRAMS = "Scripts" if os.name == "nt" else "bin"


def check(*command, cwd=ROOT):
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def set_up(group):
    """Installs the project and one group of its tools, again whenever pyproject.toml changes.

    Returns the folder of their programs.
    """
    try:
        import tomllib
    except ImportError:
        sys.exit("mcp-trim needs Python 3.11 or newer. Run this script with one.")
    # The linters stay apart: one brings rich, which structlog would then load at each start of mcp-trim.
    venv = ROOT / (".venv/lint" if group == "lint" else ".venv")
    programs, project = venv / PROGRAMS, (ROOT / "pyproject.toml").read_bytes()
    done = venv / f"installed-{group}-{hashlib.sha256(project + bytes(ROOT)).hexdigest()[:12]}"
    if done.exists():
        return programs
    print(f"Setting up {venv} ...", file=sys.stderr)
    if not list(programs.glob("pip*")):
        check(sys.executable, "-m", "venv", venv)
    tools = tomllib.loads(project.decode())["dependency-groups"].get(group, [])
    python = programs / "python"
    check(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", ".", *tools)
    check(python, "-m", "compileall", "-q", "proxy", "rules")  # As pip does, but not for an editable install.
    done.touch()
    return programs


def main(command="--help", *arguments):
    programs = set_up(command if command in ("test", "lint", "bench") else "run")
    python = str(programs / "python")
    if command == "test":
        check(
            python, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup", *arguments
        )
    elif command == "lint":
        check(python, "-m", "ruff", "check")
        check(python, "-m", "ruff", "format", "--check")
        check(python, "-m", "mypy")
        check(programs / "lint-imports", "--no-cache", "--no-logo")
    elif command == "bench":
        check(python, ROOT / "bench/run.py", *arguments, cwd=None)
    elif os.name == "nt":  # Windows has no exec that keeps the console.
        check(python, "-m", "mcp_trim", command, *arguments, cwd=None)
    else:
        os.execv(python, [python, "-m", "mcp_trim", command, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
