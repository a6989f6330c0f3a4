"""Caches that last only for the work on a list, so that a long-running process keeps no server's text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_clearers: list[Callable[[], None]] = []
_is_within = ContextVar("is_within", default=False)


def list_cache(function: _Function) -> _Function:
    """Caches a pure function's results until the next end of an outermost `work_on_list`."""
    cached = lru_cache(maxsize=8192)(function)
    _clearers.append(cached.cache_clear)
    return cast("_Function", cached)


@contextmanager
def work_on_list() -> Iterator[None]:
    """Decorates each entry point. Put it around several calls on one list, and they share their caches.

    A list that another thread is working on fills the caches again.
    """
    token = _is_within.set(True)
    try:
        yield
    finally:
        _is_within.reset(token)
        for clear in () if _is_within.get() else _clearers:
            clear()
