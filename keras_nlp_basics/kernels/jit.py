"""The two ways in which this package compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Not the whole of fast-math, which would let a diverged model hide its NaNs.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later processes."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile into the calling kernel. A helper cannot allocate, and so pays for no reference counts."""
    return cast(Function, njit(forceinline=True, _nrt=False, **_OPTIONS)(function))
