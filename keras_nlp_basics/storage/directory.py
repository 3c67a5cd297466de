"""Reading a model directory. None of its files is a pickle, and none is trusted."""

import io
import json
import math
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.storage.checksums import map_file
from keras_nlp_basics.storage.manifest import (
    FORMAT,
    LOGS,
    MANIFEST,
    SERVING,
    check_manifest,
    manifest_checksum,
    own_files,
)
from keras_nlp_basics.storage.versions import check_version, versions_in

INCOMING = ".incoming"  # A new model waits here while its files take the places of the old one's.
_READ_IN_FULL = 100_000_000  # bytes of a model
_NPY_HEADER_BYTES = 1 << 14
_TRIES = 5
_FAULTS = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    SyntaxError,  # This and the next come from the header of a .npy file.
    TokenError,
    zipfile.BadZipFile,  # This and the rest come from an archive.
    zlib.error,
    NotImplementedError,
)


class ModelDirectory:
    """A snapshot of a model's files, checked against their checksums.

    The smallest files, up to 100 MB in all, are read into memory and checked in full. The others are mapped and
    sampled. Nothing is read by name afterwards, so the folder can be replaced or removed.

    Args:
        path: The model's folder.
        verify: Check every byte of every file, those of the logs and the SavedModels too.

    Attributes:
        path: The folder, as an absolute path.
        manifest: The parsed manifest.

    Raises:
        DataError: If the folder is not a model, or is damaged.
    """

    def __init__(self, path: PathLike, verify: bool = False) -> None:
        self.path = Path(path).absolute()
        if self.path.is_file():
            raise DataError(f"{path} is a file, not a model directory. Make a model of it with `knb import`.")
        if not (self.path / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if self.path.exists() else "no such folder"
            raise DataError(f"{path} is not a model: {cause}.")
        for _ in range(_TRIES):
            manifest = self._read_manifest()
            try:
                self._take_snapshot(manifest, verify)
            except DataError:
                if self._read_manifest() == manifest:
                    raise
            # Otherwise the model was replaced meanwhile, and these may be files of both.
            if self._read_manifest() == manifest:
                return
        raise DataError(f"{path} keeps being replaced. Open it when that has ended.")

    def _read_manifest(self) -> bytes:
        with self.reading(MANIFEST):
            return self._map(MANIFEST).tobytes()

    def _take_snapshot(self, manifest: bytes, verify: bool) -> None:
        self._parse_manifest(manifest)
        with self.reading(MANIFEST):
            self._checksums = own_files(self.path, self.manifest)
        self._contents: dict[str, np.ndarray] = {}
        for name in self._checksums:
            is_log = LOGS in Path(name).parts
            with self.reading(name), suppress(FileNotFoundError):  # It is missed only if it is needed.
                if is_log and not verify:  # No answer depends on one, and it may have been moved behind a link.
                    with suppress(_RefusedError):
                        self._contents[name] = self._map(name)
                else:
                    self._contents[name] = self._map(name)

        room = _READ_IN_FULL
        for name in sorted(self._contents, key=lambda name: (LOGS in Path(name).parts, len(self._contents[name]))):
            room -= len(self._contents[name])
            if room >= 0:  # A map would show whatever is later written over the file.
                self._contents[name] = self._contents[name].copy()
                self._contents[name].flags.writeable = False
            if LOGS not in Path(name).parts:
                self._check(name, in_full=room >= 0)
        if verify:
            for name in self._checksums:
                self._check(name, in_full=True)
            for version in versions_in(self.path / SERVING):
                check_version(version)

    def _parse_manifest(self, content: bytes) -> None:
        with self.reading(MANIFEST):
            self.manifest: dict[str, Any] = json.loads(content)
            if self.manifest["format"] > FORMAT:
                raise _RefusedError(
                    f"{self.path / MANIFEST} has format {self.manifest['format']}, and this version reads up to "
                    f"{FORMAT}. Upgrade keras-nlp-basics."
                )
            check_manifest(self.manifest)

    def _map(self, name: str) -> np.ndarray:
        # Files move from INCOMING to their places, so looking in this order cannot miss one.
        with suppress(FileNotFoundError, NotADirectoryError):
            return map_file(self._inside(f"{INCOMING}/{name}"))
        return map_file(self._inside(name))

    def _inside(self, name: str) -> Path:
        """A stranger's model could otherwise link to a file of ours, or to a device that never ends."""
        path = self.path / name
        if os.path.realpath(path) != os.path.join(os.path.realpath(self.path), os.path.normpath(name)):
            raise _RefusedError(f"{path} is a link, and a model must hold its own files. Copy it with `cp -rL`.")
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise _RefusedError(f"{path} is not an ordinary file.")
        return path

    def _check(self, name: str, in_full: bool) -> None:
        checksum = self._checksums[name]
        content = self.content(name)
        with self.reading(name):
            self.require(checksum is None or checksum.matches(content, in_full), "it does not match its checksum")

    @property
    def stamp(self) -> str:
        """A checksum that tells this model from any other that takes its place."""
        return manifest_checksum(self.manifest)

    @property
    def size(self) -> int:
        """The bytes in the model's files."""
        return sum(map(len, self._contents.values()))

    def is_current(self) -> bool:
        """Tell whether the folder still holds this model.

        Returns:
            False if it has been replaced or removed.
        """
        try:
            return manifest_checksum(json.loads(self._read_manifest())) == self.stamp
        except _FAULTS:
            return False

    def part(self, name: str) -> ModelDirectory:
        """Open a model that is kept inside this one, from the same snapshot.

        Args:
            name: Its folder's path inside this one.

        Returns:
            The inner model's files.
        """
        prefix = name + "/"
        part = object.__new__(ModelDirectory)
        part.path = self.path / name
        part._parse_manifest(self.content(prefix + MANIFEST).tobytes())
        part._checksums = _below(prefix, self._checksums)
        part._contents = _below(prefix, self._contents)
        return part

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Turn any fault inside the block into one line that blames a file.

        Args:
            name: The file's path inside the folder.

        Raises:
            DataError: In place of whatever a damaged file can make a parser raise.
        """
        try:
            yield
        except _RefusedError:
            raise
        except _FAULTS as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else getattr(error, "strerror", None) or error
            raise _RefusedError(f"{self.path / name} is damaged: {str(cause).rstrip('.')}.") from None

    @staticmethod
    def require(condition: Any, fault: str) -> None:
        """Inside `reading`, refuse the file unless a condition holds.

        Args:
            condition: What must be true.
            fault: What is wrong otherwise.

        Raises:
            ValueError: If the condition is false.
        """
        if not condition:
            raise ValueError(fault)

    def has(self, name: str) -> bool:
        """Tell whether the model was written with a file.

        Args:
            name: The file's path inside the folder.

        Returns:
            Whether the manifest lists it.
        """
        return name in self._checksums

    def content(self, name: str) -> np.ndarray:
        """Give a file as it was when the model was opened.

        Args:
            name: The file's path inside the folder.

        Returns:
            Its bytes, read-only.

        Raises:
            DataError: If it is missing.
        """
        if name not in self._contents:
            raise _RefusedError(f"{self.path / name} is missing.")
        return self._contents[name]

    def json(self, name: str) -> Any:
        """Parse a JSON file.

        Args:
            name: The file's path inside the folder.

        Returns:
            Its value.
        """
        with self.reading(name):
            return json.loads(self.content(name).tobytes())

    def array(self, name: str, dtype: type, *shape: int | None) -> np.ndarray:
        """View a `.npy` file as an array.

        Args:
            name: The file's name, without `.npy`.
            dtype: The type that it must have.
            *shape: The shape that it must have. None stands for any length.

        Returns:
            The array, read-only.
        """
        file_name = f"{name}.npy"
        content = self.content(file_name)
        with self.reading(file_name):
            header = io.BytesIO(content[:_NPY_HEADER_BYTES].tobytes())
            self.require(np.lib.format.read_magic(header) == (1, 0), "it is not an array that this package wrote")
            found_shape, by_columns, found_type = np.lib.format.read_array_header_1_0(header)
            fits = len(found_shape) == len(shape) and all(
                found >= 0 and wanted in (None, found) for wanted, found in zip(shape, found_shape, strict=True)
            )
            self.require(fits and found_type == dtype, f"it holds {found_type} of shape {found_shape}")
            values = np.frombuffer(content, found_type, math.prod(found_shape), header.tell())
            return values.reshape(found_shape, order="F" if by_columns else "C")

    @contextmanager
    def as_file(self, name: str) -> Iterator[Path]:
        """Copy a file for a library that needs a path. Faults inside the block are blamed on it.

        Args:
            name: The file's path inside the folder.

        Yields:
            A temporary file of the same name.
        """
        with tempfile.TemporaryDirectory(prefix="knb-") as folder:
            self._copy_file(name, Path(folder))
            with self.reading(name):
                yield Path(folder, name)

    def copy(self, name: str, folder: Path) -> None:
        """Write a file, or all that is below a folder, into another model. What is not there is left out.

        Args:
            name: A path inside this model's folder.
            folder: The other model's folder.
        """
        for each in self._contents:
            if Path(each).is_relative_to(name):
                self._copy_file(each, folder)

    def _copy_file(self, name: str, folder: Path) -> None:
        if LOGS not in Path(name).parts:
            self._check(name, in_full=True)  # The copy gets a new checksum, which would hide any damage.
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(self.content(name).data)


def _below(prefix: str, files: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in files.items() if name.startswith(prefix)}


class _RefusedError(DataError):
    """An error that already names its file."""
