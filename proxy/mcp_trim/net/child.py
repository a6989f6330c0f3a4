"""Starts a stdio server so that nothing of it is left behind."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import IO, cast

from mcp_trim.base.errors import UserError, printable, shown_path
from mcp_trim.config.names import slug

if sys.platform == "win32":
    from mcp_trim.net import windows

# Leads the child's process group, and ends the group when its input closes. That happens however we end,
# even by SIGKILL. A program that has detached itself is in another group, and is spared.
_WATCHDOG = "trap '' HUP INT QUIT TERM; read _; kill -TERM 0; sleep 3; kill -KILL 0"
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
        if word.startswith("-") or "://" in word or "=" in word or " -" in word:
            break
        path = re.split(r"[\\/]", word)
        parts = [_ENDING.sub("", part.lstrip("@")) for part in (*path[:-1], path[-1].partition(" ")[0])]
        name = next((part for part in reversed(parts) if part not in _SAYS_NOTHING), parts[-1] or name)
        if parts[-1].lower() not in _LAUNCHERS or " " in path[-1]:
            break
    return slug(name[:64])


def find_program(program: str, env: Mapping[str, str] | None = None, cwd: str | None = None) -> str | None:
    """The file that a child would be started from. `env` is added to ours."""
    if sys.platform == "win32":
        return windows.find_program(program, env or {}, cwd)
    place = os.path.join(cwd or "", program) if os.sep in program else program  # noqa: PTH118
    return shutil.which(place, path=(env or {}).get("PATH"))


def _why_not_started(first_word: str, cwd: str | None, error: OSError | ValueError) -> str:
    # The word may be a whole command line in quotes, with a secret in it.
    program = first_word if os.path.exists(first_word) else re.split("[ =]", first_word)[0]  # noqa: PTH110
    if cwd and not os.path.isdir(cwd):  # noqa: PTH112
        return f"Can't start {program}: there is no folder {shown_path(cwd)}. Correct its cwd."
    if not isinstance(error, OSError):
        return f"Can't start {program}: an argument or a variable holds a null character. Remove it."
    if program != first_word:
        return f"Can't start {program}: {error.strerror}. Give the program alone as the first word."
    return f"Can't start {program}: {error.strerror}. Install it, or give its full path."


class Child:
    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        *,
        capture_stderr: bool = False,
    ) -> None:
        """By default its stderr, environment and folder are ours. Raises UserError if it can't start."""
        self._watchdog: subprocess.Popen[bytes] | None = None
        line, flags = command, 0
        if sys.platform == "win32":
            env = env and {name.upper(): value for name, value in env.items()}  # A later Path replaces PATH.
            line, flags = windows.command_for(command, env or {}, cwd), windows.CREATE_SUSPENDED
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
                line,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if capture_stderr else None,
                env=env,
                cwd=cwd,
                process_group=self._watchdog.pid if self._watchdog else None,
                creationflags=flags,
            )
        except (OSError, ValueError) as error:
            if self._watchdog:
                with self._watchdog:
                    self._watchdog.kill()
            raise UserError(printable(_why_not_started(command[0], cwd, error))) from None
        if sys.platform == "win32":
            self._job = windows.Job(self.process)
        self.input = cast("IO[bytes]", self.process.stdin)
        self.output = cast("IO[bytes]", self.process.stdout)

    def end_group(self) -> None:
        if sys.platform == "win32":
            self._job.end()
        elif self._watchdog and self._watchdog.stdin:
            self._watchdog.stdin.close()
        else:
            self.process.terminate()

    def wait_for_group(self) -> None:
        """After `end_group`, so that a long-lived parent collects the watchdog."""
        if self._watchdog:
            self._watchdog.wait()
