"""Starts a Python program by forking a process that has done its imports: they take most of its time."""

import multiprocessing
import os
import runpy
import subprocess
import sys

multiprocessing.set_forkserver_preload(
    [
        *(f"mcp_trim.commands.{name}" for name in ("serve", "plan", "doctor", "uninstall", "audit", "set")),
        *("mcp_trim.config.check", "jinja2", "uvloop", "mcp.server.mcpserver", "uvicorn", "pytest"),
        *("mcp_trim.pipeline.checks.problems", "tests.preloaded"),
    ]
)


def _read_at_start(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LANG", "LC_", "SSL_"))}


_AT_START = _read_at_start(os.environ)


def _main(words, env, streams):
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = words, os.path.dirname(words[0])  # noqa: PTH120
        runpy.run_path(words[0], run_name="__main__")


class _Fork:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, words, env, streams):
        self._process = multiprocessing.get_context("forkserver").Process(
            target=_main, args=(words, env, streams)
        )
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)


def start(command, env, stdin=os.devnull, stdout=os.devnull, stderr=os.devnull):
    """The streams are paths. A program whose start could differ from a fork's is started afresh."""
    program, *words = map(str, command)
    env = {name: str(value) for name, value in {**os.environ, **(env or {})}.items()}
    is_python = program == sys.executable and (words[0] == "-m" or words[0].endswith(".py"))
    # `wrap` chooses what it imports. Windows can't fork, and the system libraries of macOS don't bear it.
    if is_python and "wrap" not in words and _read_at_start(env) == _AT_START and sys.platform == "linux":
        for path in (stdout, stderr):
            open(path, "ab").close()  # noqa: PTH123
        return _Fork(words, env, (stdin, stdout, stderr))
    with open(stdin, "rb") as given, open(stdout, "ab") as out, open(stderr, "ab") as err:  # noqa: PTH123
        return subprocess.Popen([program, *words], stdin=given, stdout=out, stderr=err, env=env)
