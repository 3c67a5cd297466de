"""The two ways in which this package compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Not the whole of fast-math, which would let a diverged model hide its NaNs.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


class _QuickCache(FunctionCache):
    """Numba's own first imports its whole compiler and SciPy, which is a third of a query's time from start to exit."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later processes."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile into the calling kernel. A helper cannot allocate, and so pays for no reference counts."""
    return cast(Function, njit(forceinline=True, _nrt=False, **_OPTIONS)(function))
