"""The two ways in which this package compiles a function, and the cache of their machine code.

This file alone uses private parts of numba, which is why `requirements.txt` bounds its version.
"""

import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import llvmlite
import numba
import numpy as np
import xxhash
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

# Not the whole of fast-math, which would let a diverged model hide its NaNs.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_SEAL_BYTES = 16


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code for later processes.

    Args:
        function: A function of arrays and numbers, in this folder.

    Returns:
        The compiled function.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into the calling kernel. A helper cannot allocate, and so pays for no reference counts.

    Args:
        function: A function of arrays and numbers, in this folder.

    Returns:
        A function for kernels and other helpers to call.
    """
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))


def read_only(array: np.ndarray) -> np.ndarray:
    """View an array as a mapped one would be, so that one compiled kernel serves both.

    Args:
        array: Any array.

    Returns:
        A view, in C order, that cannot be written.
    """
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def processor_has(feature: str) -> bool:
    """Tell whether kernels are compiled for an instruction set.

    Args:
        feature: LLVM's name for it, such as `avx512f`.

    Returns:
        Whether they may use it.
    """
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return f"+{feature}" in features.split(",")


def _hash_of_sources() -> bytes:
    """Numba watches only a kernel's own file, and so would miss a change to a helper in another."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    sources = xxhash.xxh3_128(repr(versions).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        sources.update(path.read_bytes())
    return sources.digest()


_SOURCES = _hash_of_sources()  # Taken now, in case an upgrade replaces the files under a running process.


class _KernelCache(FunctionCache):
    """Numba's cache, in sealed files, and never a reason to fail."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _SealedFiles(Path(self.cache_path), function.__name__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own method first imports its whole compiler and SciPy, which is a third of a query's time.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # The disk is full, say. The next process compiles again.
            super().save_overload(sig, data)


class _SealedFiles:
    """One kernel's machine code, in a file for each signature and processor.

    A file starts with a seal: a hash of the sources and of the rest of the file. So a stale file and a damaged one are
    both passed over, and written again. There is no index for two processes to race over.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name

    def load(self, key: tuple[Any, ...]) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        code = content[_SEAL_BYTES:]
        return pickle.loads(code) if content[:_SEAL_BYTES] == _seal(code) else None

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        code = serialize.dumps(data)
        unfinished = self.folder / f"{uuid.uuid4().hex}.tmp"
        try:
            unfinished.write_bytes(_seal(code) + code)
            os.replace(unfinished, self._path(key))
        finally:
            unfinished.unlink(missing_ok=True)

    def _path(self, key: tuple[Any, ...]) -> Path:
        argument_types, processor, function_hashes = key
        identity = [_describe(each) for each in argument_types], processor, function_hashes
        return self.folder / f"{self.name}-{xxhash.xxh3_64_hexdigest(repr(identity).encode())}.nbc"


def _seal(code: bytes) -> bytes:
    return xxhash.xxh3_128_digest(_SOURCES + code)


def _describe(argument_type: Any) -> Any:
    """A named tuple may be declared outside this folder, and machine code depends on the order of its fields."""
    if isinstance(argument_type, numba.types.BaseNamedTuple):
        members = map(_describe, argument_type)
        return repr(argument_type.instance_class), list(zip(argument_type.fields, members, strict=True))
    if isinstance(argument_type, numba.types.BaseTuple):
        return [_describe(member) for member in argument_type]
    if isinstance(argument_type, numba.types.StructRef):
        return {name: _describe(member) for name, member in argument_type.field_dict.items()}
    return str(argument_type)
