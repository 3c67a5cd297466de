"""Compressed files, known by the last part of their names."""

import bz2
import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from functools import partial
from pathlib import PurePath
from typing import Any

# What a damaged or cut file raises.
READ_ERRORS = OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile


def _open_zstd(file: Any, mode: Any) -> Any:
    if "r" not in mode:
        return zstd.open(file, mode)
    # Large dumps are often made with `zstd --long=31`, whose window is past what a decoder allows by default.
    window = zstd.DecompressionParameter.window_log_max
    return zstd.open(file, mode, options={window: window.bounds()[1]})


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=6),  # As the `gzip` command does. Python's 9 is several times slower.
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
}


def is_compressed(path: str | os.PathLike[str]) -> bool:
    """Tell a compressed file by its name.

    Args:
        path: Any path.

    Returns:
        Whether it ends in the suffix of gzip, bzip2, xz or zstd.
    """
    return PurePath(path).suffix.lower() in _OPENERS


def opener_for(path: str | os.PathLike[str]) -> Any:
    """Choose how to open a file, to read or to write.

    Args:
        path: The name that says how it is compressed.

    Returns:
        A function of a path and a mode, like `open`.
    """
    return _OPENERS.get(PurePath(path).suffix.lower(), open)


def uncompressed_name(path: str | os.PathLike[str]) -> PurePath:
    """Take the suffix of the compression off a name.

    Args:
        path: Any path.

    Returns:
        `a.csv` for `a.csv.gz`, and also for `a.csv`.
    """
    return PurePath(path).with_suffix("") if is_compressed(path) else PurePath(path)
