"""Keeps the gate's slow work off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Workers:
    """Threads for one kind of work, so that it never queues behind another kind."""

    def __init__(self, name: str) -> None:
        self._pool = ThreadPoolExecutor(4, name)

    async def run(
        self, work: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        return await asyncio.wrap_future(self._pool.submit(work, *args, **kwargs))
