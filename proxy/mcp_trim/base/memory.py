"""Keeps a long-running process from staying as large as its largest messages made it.

glibc keeps freed buffers for reuse, in a heap for each thread. Other systems' allocators need no help.
"""

import sys

_M_ARENA_MAX = -8
try:
    import ctypes

    _libc = ctypes.CDLL(None) if sys.platform == "linux" else None
except ImportError:  # This Python was built without libffi.
    _libc = None
_glibc = _libc if hasattr(_libc, "malloc_trim") else None


def share_one_heap() -> None:
    """Call this before threads start. Only the main heap can be given back whole."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)


def release_free_memory() -> None:
    """Call this every second or so. Releasing each buffer at once makes large messages three times slower."""
    if _glibc:
        _glibc.malloc_trim(0)
