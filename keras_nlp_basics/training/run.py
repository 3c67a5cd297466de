"""Where a run works, and what becomes of its result."""

import logging
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.storage.atomic import new_model_directory
from keras_nlp_basics.storage.directory import SERVING, ModelDirectory, next_version
from keras_nlp_basics.text.files import PathLike

log = logging.getLogger(__name__)
Trained = TypeVar("Trained", bound=Model)


def run(train: Callable[[Path], Trained], out: PathLike | None, overwrite: bool, export: bool) -> Trained:
    """Train in a new model directory. Without `out` it is a temporary one, which lasts as long as the result."""
    scratch = None if out else tempfile.mkdtemp(prefix="knb-")
    path = Path(out) if out else Path(str(scratch), "model")
    try:
        with new_model_directory(path, overwrite) as folder:
            if out:
                log.info("working in %s", folder.parent)
            model = train(folder)
            model.write(folder, next_version(path / SERVING) if export and out else None)
        model.directory = ModelDirectory(path)
    except BaseException:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        raise
    if scratch:
        weakref.finalize(model.directory, shutil.rmtree, scratch, ignore_errors=True)
    return model
