"""The manifest: it describes a model, lists its files, and makes a folder a model."""

import json
from pathlib import Path
from typing import Any

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.storage.checksums import Checksum, digest

FORMAT = 2
MANIFEST = "manifest.json"
KERAS_FILE = "model.keras"
LOGS = "logs"
PARTS = "parts"
SERVING = "serving"

_MAKER = "keras-nlp-basics"
_FIELD_TYPES = {"kind": str, "options": dict, "tokenizer": dict, "metrics": dict}
# Format 1 lists only the names at the top of the folder. These are what it wrote below `logs`.
_FORMAT_1_LOGS = "**/events.out.tfevents.*", "vectors.tsv", "words.tsv", "projector_config.pbtxt"


def is_model(path: PathLike) -> bool:
    """Tell whether a folder holds a model of this package.

    Args:
        path: Any path.

    Returns:
        Whether it has a manifest that this package wrote.
    """
    try:
        return bool(json.loads(Path(path, MANIFEST).read_bytes())["made_by"] == _MAKER)
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        return False


def read_manifest(folder: Path) -> dict[str, Any]:
    """Read the manifest of a model that is about to be changed, and not opened.

    Args:
        folder: The model's folder.

    Returns:
        The manifest, whose list of files can be followed.

    Raises:
        DataError: If that list is damaged.
    """
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        own_files(folder, manifest)
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise DataError(f"{folder / MANIFEST} is damaged, so nothing tells the model's files from yours.") from None
    return manifest


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    """Write a value as JSON.

    Without `indent` the file has no line end, so that a tool which converts those cannot change its checksum.

    Args:
        path: The file to write.
        value: Anything that JSON can hold.
        indent: The spaces for each level, for a file that people will read.
    """
    path.write_text(json.dumps(value, ensure_ascii=False, indent=indent), "utf-8", "backslashreplace")


def write_manifest(folder: Path, description: dict[str, Any]) -> None:
    """Finish a model, once all its other files are written.

    Args:
        folder: The new model. Whatever it holds, but for `serving`, is listed as its own.
        description: What the model says about itself.
    """
    names = sorted(_files_below(folder, "**/*") - {MANIFEST})
    files = {name: Checksum.of_file(folder / name)._asdict() for name in names if not name.startswith(f"{SERVING}/")}
    # The checksum is of the values that a reader will see, in which every key is a string.
    manifest = json.loads(json.dumps({"made_by": _MAKER, "format": FORMAT, **description, "files": files}))
    write_json(folder / MANIFEST, manifest | {"checksum": manifest_checksum(manifest)}, indent=2)


def manifest_checksum(manifest: dict[str, Any]) -> str:
    """Sum up a manifest's values, whatever the spaces between them.

    Args:
        manifest: A parsed manifest.

    Returns:
        A checksum of all its fields but `checksum`.
    """
    fields = {name: value for name, value in manifest.items() if name != "checksum"}
    return digest(json.dumps(fields).encode())


def model_id_of(manifest: dict[str, Any]) -> str:
    """Find the name that a model keeps through every copy.

    Args:
        manifest: Its manifest.

    Returns:
        Its random id; or, for the earliest models, which have none, the checksum of the manifest.
    """
    return str(manifest.get("id") or manifest_checksum(manifest))


def check_manifest(manifest: dict[str, Any]) -> None:
    """Check a manifest of a known format.

    Args:
        manifest: A parsed manifest.

    Raises:
        ValueError: If it has changed since it was written, or a field has the wrong type.
    """
    sealed = manifest["format"] != 1 or "checksum" in manifest
    if sealed and manifest["checksum"] != manifest_checksum(manifest):
        raise ValueError("it does not match its checksum")
    for name, expected in (_FIELD_TYPES | {"files": dict if sealed else list}).items():
        if not isinstance(manifest[name], expected):
            raise ValueError(f"{name} is not a {expected.__name__}")


def own_files(folder: Path, manifest: dict[str, Any]) -> dict[str, Checksum | None]:
    """List the files that a model wrote, at any depth, but for its manifest and its SavedModels.

    Args:
        folder: The model's folder.
        manifest: Its manifest.

    Returns:
        Each file's path inside the folder, with its checksum. Format 1 has none.

    Raises:
        ValueError: If the list names something outside the folder.
    """
    if manifest["format"] == 1:
        files: dict[str, Checksum | None] = dict.fromkeys(_format_1_files(folder, manifest["files"]))
    else:
        files = {name: Checksum(**checksum) for name, checksum in manifest["files"].items()}
    if not all(map(stays_inside, files)):
        raise ValueError("it lists a file outside its folder")
    return files


def stays_inside(name: str) -> bool:
    """Tell whether a path from a stranger's list is safe to join to a folder.

    Args:
        name: The path.

    Returns:
        Whether it names something below the folder.
    """
    path = Path(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name


def _format_1_files(folder: Path, listed: list[str]) -> list[str]:
    names = [name for name in listed if name not in (LOGS, PARTS, SERVING)]
    if LOGS in listed:
        for pattern in _FORMAT_1_LOGS:
            names += _files_below(folder, f"{LOGS}/{pattern}")
    if PARTS in listed:
        for name in _files_below(folder, f"{PARTS}/*/{MANIFEST}"):
            part = name.removesuffix(MANIFEST)
            inner = json.loads((folder / name).read_bytes())["files"]
            names += [name, *(part + each for each in _format_1_files(folder / part, inner))]
    return names


def _files_below(folder: Path, pattern: str) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.glob(pattern) if path.is_file()}
