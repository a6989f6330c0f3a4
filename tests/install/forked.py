"""Runs the command in a fork of a process that has imported it. Its imports take five times its work."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from harness import run
from mcp_trim import cli

multiprocessing.set_forkserver_preload(
    [
        "pytest",
        "aiohttp.web",
        "mcp_trim.commands.uninstall",
        "mcp_trim.commands.doctor",
        "mcp_trim.config.check",
    ]
)


def _main(arguments, env, output):
    os.environ.clear()
    os.environ.update(env)
    with output.open("ab") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.argv[1:] = arguments
    cli.main()


def run_forked(*arguments, env=None):
    """The exit status, and all that it printed."""
    if sys.platform != "linux":  # Windows can't fork, and the system libraries of macOS don't bear it.
        done = run(*arguments, env=env)
        return done.returncode, (done.stdout + done.stderr).decode().replace(os.linesep, "\n")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        given = [*map(str, arguments)], {**os.environ, **(env or {})}, output
        process = multiprocessing.get_context("forkserver").Process(target=_main, args=given)
        process.start()
        process.join()
        return process.exitcode, output.read_bytes().decode()
