"""The rules for every file that is written: it replaces nothing unasked, is no input, and appears whole."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import STANDARD_INPUT, PathLike, display_name
from keras_nlp_basics.storage.manifest import MANIFEST, is_model, own_files, read_manifest

_LOCK = "lock"
_LONGEST_NAME = 200  # bytes of a hidden folder's name; most file systems allow 255


def check_output(path: PathLike, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Check, before any work, that a file may be written.

    Args:
        path: The file to write. A pipe or a device will always do.
        overwrite: Whether it may replace a file.
        inputs: The files that the work reads. `-` is standard input.

    Raises:
        DataError: If it is a folder, an input or part of a model; if it exists, without `overwrite`; or if its folder
            cannot be written.
    """
    if _is_stream(path):
        return
    if os.path.isdir(path):
        raise DataError(f"{path} is a folder. Name a file to write.")
    if os.path.exists(path):
        _check_not_input(os.stat(path), os.fspath(path), inputs)
        _check_not_in_model(path)
        if not overwrite:
            raise DataError(f"{path} exists. Replace it with --overwrite, or choose another name.")
    _check_writable(path)


def check_new_folder(path: PathLike) -> None:
    """Check, before any work, that a folder may be written.

    Args:
        path: The folder to write.

    Raises:
        DataError: If it is a file or holds anything, or if it cannot be made.
    """
    if os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise DataError(f"{path} exists. Name a new or empty folder.")
    _check_writable(path)


def check_standard_output(inputs: Iterable[PathLike]) -> None:
    """Refuse to print into a file that is being read, which would never end.

    Args:
        inputs: The files that the work reads. `-` is standard input.

    Raises:
        DataError: If standard output is one of them.
    """
    try:
        status = os.fstat(sys.stdout.fileno())
    except OSError, ValueError:  # It is no file, as in a notebook.
        return
    if stat.S_ISREG(status.st_mode):
        _check_not_input(status, "standard output", inputs)


def _check_not_input(output: os.stat_result, name: str, inputs: Iterable[PathLike]) -> None:
    for source in inputs:
        try:
            status = os.stat(sys.stdin.fileno() if source == STANDARD_INPUT else source)
        except OSError, ValueError:  # It is no file, or the reader will say what is wrong with it.
            continue
        if os.path.samestat(status, output):
            raise DataError(f"{name} is also the input {display_name(source)}. Write somewhere else.")


def _check_not_in_model(path: PathLike) -> None:
    target = Path(path).resolve()
    for folder in filter(is_model, target.parents):
        if target.relative_to(folder).as_posix() in (MANIFEST, *own_files(folder, read_manifest(folder))):
            raise DataError(f"{path} is part of a model. Choose another name.")


def _check_writable(path: PathLike) -> None:
    nearest = next(folder for folder in Path(path).resolve().parents if folder.exists())
    if not nearest.is_dir():
        raise DataError(f"cannot write {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise DataError(f"cannot write {path}: {nearest} is read-only.")


def _is_stream(path: PathLike) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Write a file or a folder out of sight, and put it in its place only if the block succeeds.

    What a killed run left is cleared by the next one that writes the same path.

    Args:
        path: Where it belongs. Check it first, with `check_output` or `check_new_folder`.

    Yields:
        The path at which to write.
    """
    if _is_stream(path):
        yield Path(path)  # A pipe or a device cannot be replaced.
        return
    target = Path(path).resolve()
    short_name = os.fsencode(target.name)[:_LONGEST_NAME].decode(errors="ignore")
    with locked_folder(target.with_name(f".{short_name}.partial"), path) as folder:
        new = folder / "new"
        remove(new)
        try:
            yield new
            if new.is_dir() and target.is_dir():
                target.rmdir()  # Windows cannot rename onto even an empty folder.
            new.replace(target)
        finally:
            remove(new)


@contextmanager
def without_empty_remains(folder: PathLike) -> Iterator[None]:
    """If the block makes a folder and then fails, remove whatever of it holds no file.

    Args:
        folder: The folder. One that was there before is left as it is.
    """
    was_there = os.path.exists(folder)
    try:
        yield
    except BaseException:
        if not was_there:
            for inner, _, _ in os.walk(folder, topdown=False):
                with suppress(OSError):
                    os.rmdir(inner)
        raise


@contextmanager
def locked_folder(folder: Path, purpose: PathLike) -> Iterator[Path]:
    """Hold a working folder against other runs, and remove it afterwards if it is empty.

    Args:
        folder: The working folder. It is made if need be.
        purpose: The output that it is for, to name in an error.

    Yields:
        The folder.

    Raises:
        DataError: If another run holds it.
    """
    from filelock import FileLock, Timeout  # Most queries write nothing, and start sooner without it.

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise DataError(f"another run is writing {purpose}. Wait for it, or choose another name.") from None
    try:
        yield folder
    finally:
        with suppress(OSError):  # Unlinked while it is held, it cannot be a lock that the next run has just taken.
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()


def was_locked(folder: Path) -> bool:
    """Tell whether a folder is one that a run is working in, or was killed in.

    Args:
        folder: Any path.

    Returns:
        Whether it holds the lock of `locked_folder`.
    """
    return (folder / _LOCK).exists()


def remove(path: Path) -> None:
    """Remove a working file or folder, if it is there.

    Args:
        path: A path that only this package writes to.
    """
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_own_files(folder: Path, names: Iterable[str]) -> None:
    """Remove some files, and the folders that this leaves empty. Whatever else is there stays.

    Args:
        folder: The folder that holds them. It stays.
        names: Their paths inside it. One that leads through a link is left alone.
    """
    folder = folder.resolve()
    for name in names:
        path = folder / name
        if path.parent.resolve() != path.parent or path.is_dir():
            continue
        path.unlink(missing_ok=True)
        with suppress(OSError):  # It stops at the first folder that holds something.
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
