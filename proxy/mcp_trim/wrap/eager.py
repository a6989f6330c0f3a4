"""Runs coroutines from blocking threads, and crosses to the event loop only for those that need it."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from mcp_trim.base import limits

_Result = TypeVar("_Result")
_QUEUE_BYTES = 8 * limits.MB
_ITEM_BYTES = 4096  # What Python spends on a waiting request, besides its body.


class EagerLoop:
    """A coroutine starts on the calling thread. If it pauses, in `on_event_loop`, the loop takes over."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        try:
            work.send(None)
        except StopIteration as finished:
            result: _Result = finished.value
            return result
        return self.finish(work)

    def finish(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


class OrderedQueue:
    """Keeps the client's requests in order while one of them waits, and lets the caller go on reading.

    A step may have to ask the server, and the server may first need a reply from the client.
    """

    def __init__(self, loop: EagerLoop) -> None:
        self._loop = loop
        self._waiting: deque[tuple[Coroutine[Any, Any, Any], Callable[[Any], None], int]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def submit(self, work: Coroutine[Any, Any, _Result], then: Callable[[_Result], None], size: int) -> None:
        """Blocks while the queue is full, which slows the sender."""
        if not self._waiting:
            try:
                work.send(None)
            except StopIteration as finished:
                then(finished.value)
                return
        with self._changed:
            self._changed.wait_for(lambda: self._bytes < _QUEUE_BYTES)
            self._waiting.append((work, then, size + _ITEM_BYTES))
            self._bytes += size + _ITEM_BYTES
            self._changed.notify_all()
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, daemon=True)
            self._thread.start()

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            self._finish_first()

    def _finish_first(self) -> None:
        """It stays in the queue until it is done, so that nothing overtakes it."""
        work, then, size = self._waiting[0]
        then(self._loop.finish(work))
        with self._changed:
            self._waiting.popleft()
            self._bytes -= size
            self._changed.notify_all()
