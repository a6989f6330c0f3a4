"""Starts `serve` at login: a systemd user unit, a launchd agent, or a script in Windows' Startup folder."""

import contextlib
import os
import plistlib
import re
import subprocess
import sys
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

import platformdirs

from mcp_trim.base import files
from mcp_trim.base.errors import UserError, printable
from mcp_trim.install import launcher

_TOOL_SECONDS = 30
_EXIT_SECONDS = 25  # launchd kills a job 20 s after it asked it to stop.


def _run(*command: str, check: bool = True) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_TOOL_SECONDS
        )
        problem = (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""
    except OSError as error:
        problem = error.strerror or "it can't be started"
    except subprocess.TimeoutExpired:
        problem = f"no answer in {_TOOL_SECONDS} s"
    if problem and check:
        fix = "Have your desktop or service manager run `mcp-trim serve` at login instead."
        raise UserError(printable(f"`{' '.join(command)}` failed: {problem.rstrip('.')}. {fix}"))


class Autostart:
    path: Path
    log: str  # Where the user finds the proxy's records.
    stops_at_once = True
    keeps_path = False
    how_to_set = "Set these for your login session"

    def content(self, environment: dict[str, str]) -> bytes:
        raise NotImplementedError

    def start(self) -> None:
        """Anew, so that a proxy that runs takes up an edit or an upgrade."""
        raise NotImplementedError

    def stop(self) -> None:
        """Never fails: the item must go even if it isn't running."""

    def is_on(self) -> bool:
        return self.path.exists()

    def is_current(self, environment: dict[str, str]) -> bool:
        """Whether it starts this mcp-trim, with these variables."""
        try:
            return self.path.read_bytes() == self.content(environment)
        except OSError:
            return False

    def turn_on(self, environment: dict[str, str]) -> None:
        """If it can't be started, what was there before is put back."""
        content = self.content(environment)
        with files.writing(self.path, "Make its folder and the data folder writable."):
            before = self.path.read_bytes() if self.is_on() else None
            files.data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write_atomically(self.path, content)
        try:
            self.start()
        except UserError:
            if before is None:
                self.turn_off()
            else:
                files.write_atomically(self.path, before)
            raise

    def turn_off(self) -> None:
        self.stop()
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"{self.path} can't be deleted: {error.strerror}. Delete it by hand.") from None


class Systemd(Autostart):
    log = "journalctl --user -u mcp-trim"

    def __init__(self) -> None:
        self.path = platformdirs.user_config_path() / "systemd/user/mcp-trim.service"

    @staticmethod
    def _quoted(text: str) -> str:
        escaped = re.sub(r'[\\"\x00-\x1f]', lambda match: f"\\x{ord(match[0]):02x}", text)
        return '"' + escaped.replace("%", "%%") + '"'

    def content(self, environment: dict[str, str]) -> bytes:
        lines = [
            "# Written by `mcp-trim autostart on`. To add to it: systemctl --user edit mcp-trim",
            "[Unit]",
            "Description=mcp-trim proxy",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(self._quoted, [*launcher.command(), 'serve']))}",
            *(f"Environment={self._quoted(f'{name}={value}')}" for name, value in environment.items()),
            "Restart=on-failure",
            "RestartSec=5",  # So it also takes over the port from a `serve` that was started by hand.
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self.path.name)
        _run("systemctl", "--user", "restart", self.path.name)

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.path.name, check=False)


class Launchd(Autostart):
    """launchd's own PATH lacks `npx` and its like, and `launchctl setenv` is lost at a reboot."""

    _LABEL = "local.mcp-trim"
    keeps_path = True
    how_to_set = "Add these to EnvironmentVariables in that file, and run this again"

    def __init__(self) -> None:
        self.path = Path.home() / f"Library/LaunchAgents/{self._LABEL}.plist"
        self.log = str(files.data_dir().absolute() / "serve.log")
        self._domain = f"gui/{Path.home().stat().st_uid}"

    def _saved_variables(self) -> dict[str, str]:
        """PATH, and those that the user has added."""
        try:
            saved = dict(plistlib.loads(self.path.read_bytes())["EnvironmentVariables"])
        except (OSError, ValueError, LookupError, TypeError, ExpatError):
            return {}
        return {
            name: value
            for name, value in saved.items()
            if name not in ("MCP_TRIM_CONFIG", "MCP_TRIM_DATA_DIR")
        }

    def content(self, environment: dict[str, str]) -> bytes:
        agent = {
            "Label": self._LABEL,
            "ProgramArguments": [*launcher.command(), "serve"],
            "EnvironmentVariables": self._saved_variables() | environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardErrorPath": self.log,
        }
        return plistlib.dumps(agent)

    def start(self) -> None:
        """`bootstrap` fails until the old job has gone."""
        self.stop()
        deadline = time.perf_counter() + _EXIT_SECONDS
        with contextlib.suppress(UserError):
            while time.perf_counter() < deadline:
                _run("launchctl", "print", f"{self._domain}/{self._LABEL}")
                time.sleep(0.2)
        _run("launchctl", "bootstrap", self._domain, str(self.path))
        _run("launchctl", "kickstart", f"{self._domain}/{self._LABEL}")

    def stop(self) -> None:
        _run("launchctl", "bootout", f"{self._domain}/{self._LABEL}", check=False)


class Startup(Autostart):
    """The script opens a minimised console, which shows the log. Closing it stops the proxy."""

    log = "the minimised mcp-trim window"
    stops_at_once = False

    def __init__(self) -> None:
        folder = platformdirs.user_config_path(roaming=True) / "Microsoft/Windows/Start Menu/Programs/Startup"
        self.path = folder / "mcp-trim.cmd"

    def content(self, environment: dict[str, str]) -> bytes:
        lines = [
            "@echo off",
            "chcp 65001 >nul",  # The lines below are UTF-8.
            *(f'set "{name}={value}"' for name, value in environment.items()),
            'start "mcp-trim" /min ' + " ".join(f'"{word}"' for word in launcher.command()) + " serve",
        ]
        return "".join(line.replace("%", "%%") + "\r\n" for line in lines).encode()

    def start(self) -> None:
        if sys.platform == "win32":
            os.startfile(self.path)


def for_this_system() -> Autostart:
    return {"darwin": Launchd, "win32": Startup}.get(sys.platform, Systemd)()
