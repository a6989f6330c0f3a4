"""Counts tokens in a child process, which ends when it has been idle for a while.

Loading the tokenizer would hold the interpreter, and with it every call in flight, for a quarter of a
second. It would also keep its memory for as long as the proxy runs.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
from typing import Any

from mcp_trim.base.errors import UserError
from mcp_trim.clients import View
from mcp_trim.protocol import jsonrpc

_IDLE_SECONDS = 300


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._idle = threading.Timer(0, self._retire)

    def measure(self, array: bytes, view: View) -> tuple[list[int], int]:
        """For a JSON array of tools: each one's tokens, and the bytes of all that was counted."""
        with self._lock:
            self._idle.cancel()
            try:
                counts, size = self._ask(array, view)
            except (OSError, ValueError):
                self._end()
                raise UserError("The process that counts tokens has stopped. Try again.") from None
            self._idle = threading.Timer(_IDLE_SECONDS, self._retire)
            self._idle.daemon = True
            self._idle.start()
            return counts, size

    def _ask(self, array: bytes, view: View) -> list[Any]:
        if self._child is None or self._child.poll() is not None:
            self._end()
            pipe, command = subprocess.PIPE, [sys.executable, "-P", "-m", __name__]
            env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}  # Our libraries, and no others.
            self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env
            )
        assert self._child.stdin
        assert self._child.stdout
        self._child.stdin.writelines([json.dumps([len(array), view]).encode(), b"\n", array])
        self._child.stdin.flush()
        return list(json.loads(self._child.stdout.readline()))

    def _retire(self) -> None:
        with self._lock:
            self._end()

    def _end(self) -> None:
        if self._child:
            with contextlib.suppress(OSError), self._child:
                self._child.kill()
        self._child = None


measure = _Worker().measure

if __name__ == "__main__":
    from mcp_trim.listing import tokens

    for heading in sys.stdin.buffer:  # Ends with the parent, however that ends.
        size, fields = json.loads(heading)
        asked_view = View(*fields)
        texts = [tokens.model_text(tool, asked_view) for tool in jsonrpc.loads(sys.stdin.buffer.read(size))]
        print([tokens.text_tokens(texts, asked_view), sum(map(len, texts))], flush=True)
