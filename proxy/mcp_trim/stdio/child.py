"""Starts a stdio server so that nothing of it is left behind."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import IO, cast

from mcp_trim.errors import UserError, printable

# Leads the child's process group, and ends the group when its input closes. That happens however we end,
# even by SIGKILL. A program that has detached itself is in another group, and is spared.
_WATCHDOG = "trap '' HUP INT QUIT TERM; read _; kill -TERM 0; sleep 1; kill -KILL 0"
_LAUNCHERS = {"npx", "bunx", "pnpx", "uvx", "pipx", "node", "deno", "bun", "uv", "python", "python3", "cmd"}
_PLAIN_FLAGS = {"-y", "--yes", "-m", "-u", "-q", "/c", "run", "tool"}
_SAYS_NOTHING = {"", ".", "..", "index", "main", "server", "cli", "mcp", "dist", "build", "src"}
_ENDING = re.compile(r"(@.*|\.(exe|cmd|bat|py|[cm]?[jt]s))$", re.IGNORECASE)


def default_name(command: Sequence[str]) -> str:
    """The program, or the package or script that a launcher runs. Later arguments may be secrets."""
    name = "stdio"
    for word in command:
        if word in _PLAIN_FLAGS:
            continue
        if word.startswith("-") or "://" in word or "=" in word:
            break
        parts = [_ENDING.sub("", part.lstrip("@")) for part in re.split(r"[\\/]", word)]
        name = next((part for part in reversed(parts) if part not in _SAYS_NOTHING), parts[-1] or name)
        if name.lower() not in _LAUNCHERS:
            break
    return re.sub(r"[^\w.-]", "-", name)[:64]


class Child:
    def __init__(self, command: Sequence[str]) -> None:
        """stderr and the environment are ours. Raises UserError if the command can't start."""
        self._watchdog: subprocess.Popen[bytes] | None = None
        program = command[0]
        if sys.platform == "win32":
            program = shutil.which(program) or program  # Finds npx.cmd for npx.
        elif os.access("/bin/sh", os.X_OK):
            nowhere = subprocess.DEVNULL
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG],
                stdin=subprocess.PIPE,
                stdout=nowhere,
                stderr=nowhere,
                env={"PATH": os.defpath},
                process_group=0,
            )
        try:
            self.process = subprocess.Popen(
                [program, *command[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=self._watchdog.pid if self._watchdog else None,
            )
        except OSError as error:
            fix = (
                "Install it, or give its full path."
                if isinstance(error, FileNotFoundError)
                else "Check the file."
            )
            raise UserError(printable(f"Can't start {command[0]}: {error.strerror}. {fix}")) from None
        self.input = cast("IO[bytes]", self.process.stdin)
        self.output = cast("IO[bytes]", self.process.stdout)

    def end_group(self) -> None:
        if self._watchdog and self._watchdog.stdin:
            self._watchdog.stdin.close()
        else:
            self.process.terminate()
