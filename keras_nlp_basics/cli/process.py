"""Settings for the whole process, which a command may make and a library must not."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_ONEDNN_IS_OURS = _ONEDNN not in os.environ


def prepare_process() -> None:
    # Imports make many objects and no garbage, and collecting at the exit frees nothing that the system would not.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(_ONEDNN, "0")  # It announces itself, and most models gain nothing from it.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Like input, in any locale.
    notes = logging.getLogger("keras_nlp_basics")
    notes.handlers, notes.propagate = [logging.StreamHandler(sys.stderr)], False
    notes.setLevel(logging.INFO)
    logging.getLogger("absl").addFilter(lambda record: record.levelno >= logging.ERROR)


@contextmanager
def without_keras_extras() -> Iterator[None]:
    """Keras imports these if it can, for features that no command uses. They take over a second."""
    hidden = {"matplotlib.pyplot", "scipy.signal", "sklearn"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def use_onednn() -> None:
    """Import TensorFlow with oneDNN, which is much faster at a recurrence's small products, and without its notice."""
    if not _ONEDNN_IS_OURS:
        return
    os.environ[_ONEDNN] = "1"
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow  # noqa: F401
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
