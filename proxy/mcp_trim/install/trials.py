"""Upstreams that are in the config only while their routes are checked. Their URLs may hold keys."""

import contextlib
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mcp_trim.config.editor import Editor, editing
from mcp_trim.install import launcher, transaction

_PREFIX = "install-check-"


def is_trial(name: str) -> bool:
    return bool(re.fullmatch(rf"{_PREFIX}[0-9a-f]{{12}}-\d+", name))


def remove_trials(editor: Editor, keep: int = 0, prefix: str = "") -> None:
    """With no prefix, also those that a crash of the whole machine left."""
    for name in list(editor.get(("upstreams",)) or ()):
        if is_trial(name) and name.startswith(prefix):
            editor.unset(("upstreams", name), keep)


@contextlib.contextmanager
def on_trial(config_path: Path, connections: Sequence[dict[str, Any]]) -> Iterator[list[str]]:
    """Yields a name for each. They are in the config until the block ends, however it ends."""
    prefix = f"{_PREFIX}{secrets.token_hex(6)}-"
    names = [f"{prefix}{number}" for number in range(len(connections))]
    had_section = Editor(config_path).depth(("upstreams",))
    # If this process is stopped before it has removed them, the watchdog's input ends, and it does that.
    command = [*launcher.as_module(__name__), str(config_path), str(had_section), prefix]
    watchdog = subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    with transaction.interruptible(), watchdog:
        with editing(config_path) as editor:
            for name, connection in zip(names, connections, strict=True):
                editor.set(("upstreams", name), connection)
        try:
            yield names
        finally:
            with editing(config_path) as editor:
                remove_trials(editor, had_section)
            watchdog.kill()


if __name__ == "__main__":
    sys.stdin.read()
    with editing(Path(sys.argv[1])) as abandoned:
        remove_trials(abandoned, int(sys.argv[2]), sys.argv[3])
