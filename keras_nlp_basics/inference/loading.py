"""Opening a model directory, whatever it holds."""

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.text.files import PathLike

_FAMILIES: dict[str, type[Model]] = {kind: family for family in (WordVectors,) for kind in family.kinds}


def load(path: PathLike) -> Model:
    """Open a model directory. Its arrays are mapped, not read."""
    directory = ModelDirectory(path)
    if (family := _FAMILIES.get(directory.manifest["kind"])) is None:
        raise DataError(f"{path} holds an unknown kind of model, {directory.manifest['kind']!r}. Try upgrading.")
    return family.open(directory)
