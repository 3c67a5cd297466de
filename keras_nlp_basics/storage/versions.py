"""The numbered SavedModels in a model's `serving` folder."""

import json
from pathlib import Path

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.storage.checksums import Checksum
from keras_nlp_basics.storage.manifest import SERVING, is_model, model_id_of, read_manifest, stays_inside, write_json
from keras_nlp_basics.storage.outputs import check_new_folder, remove_own_files

# TensorFlow and its server leave `assets.extra` to whoever wrote the SavedModel.
_LISTING = "assets.extra/keras-nlp-basics.json"
_FORMAT_1_FILES = (
    "saved_model.pb",
    "fingerprint.pb",
    "variables/variables.index",
    "variables/variables.data-00000-of-00001",
)


def versions_in(serving: Path) -> list[Path]:
    """List the numbered entries of a folder.

    Args:
        serving: The folder, which need not exist.

    Returns:
        Their paths, oldest first.
    """
    numbered = [entry for entry in serving.glob("*") if entry.name.isdecimal()]
    return sorted(numbered, key=lambda entry: int(entry.name))


def next_version(serving: Path) -> int:
    """Choose the number of a new SavedModel.

    Args:
        serving: A folder of numbered SavedModels, which need not exist.

    Returns:
        One more than the highest number there.
    """
    return 1 + max((int(entry.name) for entry in versions_in(serving)), default=0)


def version_to_write(path: PathLike, export: bool | None, usually: bool = False) -> int | None:
    """Decide whether a new model gets a SavedModel.

    Args:
        path: The model's folder. A model that it replaces may be being served, so its SavedModel gets a successor.
        export: What the user asked for, or None.
        usually: Whether this kind of model gets one unasked.

    Returns:
        The number of the SavedModel, or None for none.
    """
    number = next_version(Path(path, SERVING))
    if export is None:
        export = usually or number > 1
    return number if export else None


def export_folder(path: Path, model_id: str) -> Path:
    """Decide where a SavedModel goes.

    Args:
        path: A new folder, a folder of numbered versions, or the model's own directory.
        model_id: The id of the model that is exported.

    Returns:
        The folder to write.

    Raises:
        DataError: If that exists, or would be taken for a version of another model.
    """
    if is_model(path):
        path /= SERVING
    if path.name == SERVING or versions_in(path):
        path /= str(next_version(path))
    serving = path.resolve().parent
    if serving.name == SERVING and is_model(serving.parent) and model_id_of(read_manifest(serving.parent)) != model_id:
        raise DataError(
            f"{serving.parent} holds another model, and would serve this one as its own. Name a new folder."
        )
    check_new_folder(path)
    return path


def list_files(version: Path) -> None:
    """Record the files of a new SavedModel inside it, with their checksums.

    Args:
        version: The SavedModel's folder.
    """
    paths = sorted(path for path in version.rglob("*") if path.is_file())
    listing = {path.relative_to(version).as_posix(): Checksum.of_file(path)._asdict() for path in paths}
    (version / _LISTING).parent.mkdir(exist_ok=True)
    write_json(version / _LISTING, listing)


def check_version(version: Path) -> None:
    """Read a SavedModel in full, if it has checksums.

    Args:
        version: The SavedModel's folder.

    Raises:
        DataError: If a file is missing or has changed.
    """
    for name, checksum in _listed_files(version).items():
        path = version / name
        if not path.is_file() or Checksum.of_file(path)._asdict() != checksum:
            raise DataError(f"{path} is damaged: it does not match its checksum.")


def remove_version(version: Path, unlisted_too: bool) -> None:
    """Remove the files of a SavedModel that this package wrote, and no others.

    Args:
        version: The SavedModel's folder.
        unlisted_too: Whether one with no list of its files is ours, as in a model of format 1.
    """
    try:
        names = list(_listed_files(version))
    except DataError:  # Then nothing says what is ours.
        return
    if names or unlisted_too:
        own = [*(names or _FORMAT_1_FILES), _LISTING]
        if (version / "assets").is_dir() and not any((version / "assets").iterdir()):
            (version / "assets").rmdir()
        remove_own_files(version.parent, [f"{version.name}/{name}" for name in own])


def _listed_files(version: Path) -> dict[str, object]:
    listing = version / _LISTING
    if not listing.is_file():
        return {}
    try:
        files = json.loads(listing.read_bytes())
    except ValueError, RecursionError:
        files = None
    if not isinstance(files, dict) or not all(map(stays_inside, files)):
        raise DataError(f"{listing} is damaged: it is not a list of files.")
    return files
