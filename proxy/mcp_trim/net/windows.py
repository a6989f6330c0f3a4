"""What starting and ending a child takes on Windows."""

import os
import re
import subprocess
import sys
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcp_trim.base.errors import UserError

CREATE_SUSPENDED = 0x4


def find_program(program: str, env: Mapping[str, str], cwd: str | None) -> str | None:
    """As clients do, who find npx.cmd for npx. `shutil.which` finds other files in each version of Python."""
    env = {name.upper(): value for name, value in (*os.environ.items(), *env.items())}
    endings = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    names = [program] if Path(program).suffix.lower() in endings else [program + each for each in endings]
    folders = ["", *env.get("PATH", "").split(";")] if Path(program).name == program else [""]
    paths = (Path(cwd or "", folder.strip('"'), name).absolute() for folder in folders for name in names)
    return next((str(path) for path in paths if os.path.isfile(path)), None)  # noqa: PTH113 (never raises)


def command_for(command: Sequence[str], env: Mapping[str, str], cwd: str | None) -> Sequence[str]:
    """Windows itself would find only an .exe file, and only on our own PATH."""
    words = [find_program(command[0], env, cwd) or command[0], *command[1:]]
    return batch_command_line(words) if words[0].lower().endswith((".cmd", ".bat")) else words


def batch_command_line(command: Sequence[str]) -> str:
    """For a .cmd file. cmd.exe would otherwise obey the & in a URL, and expand %NAME%."""
    if any("\n" in word or "\r" in word for word in command):
        raise UserError(
            f"Can't start {Path(command[0]).name}: Windows cuts a batch file's arguments at a line break. "
            "Remove the line break, or start the program that the batch file runs."
        )
    doubled = (re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) for word in command[1:])
    arguments = [re.sub(r'[()%!^"<>&|,;= ]', r"^\g<0>", f'"{word}"') for word in doubled]
    program = '"{}"'.format(command[0].replace("%", '"^%"'))
    return f'{os.environ.get("COMSPEC", "cmd.exe")} /d /v:off /s /c "{" ".join([program, *arguments])}"'


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _EXTENDED_LIMIT_INFORMATION = 9
    _KILL_ON_JOB_CLOSE, _BREAKAWAY_OK = 0x2000, 0x800

    class _BasicLimits(ctypes.Structure):
        _fields_ = (
            ("user_time", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("priority", wintypes.DWORD * 2),
        )

    class _ExtendedLimits(ctypes.Structure):
        _fields_ = (("basic", _BasicLimits), ("io", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))

    class Job:
        """Holds a child and all that it starts. Windows ends them when we end, even if we are killed.

        A program that asks to break away is spared.
        """

        def __init__(self, suspended: subprocess.Popen[bytes]) -> None:
            """The child runs only once it is in the job, so that nothing it starts is missed."""
            self._process = suspended
            kernel = ctypes.WinDLL("kernel32")
            kernel.CreateJobObjectW.restype = wintypes.HANDLE
            job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
            self._close = weakref.finalize(self, kernel.CloseHandle, job)  # It runs once at most.
            limits = _ExtendedLimits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE | _BREAKAWAY_OK))
            size = ctypes.sizeof(limits)
            kernel.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), size)
            process = wintypes.HANDLE(int(suspended._handle))  # type: ignore[attr-defined]
            kernel.AssignProcessToJobObject(job, process)
            ctypes.WinDLL("ntdll").NtResumeProcess(process)

        def end(self) -> None:
            self._process.terminate()  # For where a sandbox has refused us the job.
            self._close()
