"""Settings for the whole process, which a command may make and a library must not."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import NoReturn

from keras_nlp_basics.config.machine import hold_tensorflow_to_quota
from keras_nlp_basics.training.tensorflow_import import import_tensorflow_quietly

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_ONEDNN_IS_OURS = _ONEDNN not in os.environ
_OBJECTS_A_COLLECTION = 200_000
_LOG2_OF_SPINNING_CYCLES = 20
_SECONDS_FOR_CHECKS = 0.1


def prepare_process() -> None:
    """Quieten TensorFlow, send the package's notes to standard error, and print UTF-8."""
    # Imports make many objects and no garbage, and collecting at the exit frees nothing that the system would not.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    # NumPy's idle threads would otherwise spin for a tenth of a second after its import and after each product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", str(_LOG2_OF_SPINNING_CYCLES))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault(_ONEDNN, "0")  # It announces itself, and most models gain nothing from it.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    hold_tensorflow_to_quota()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # UTF-8 like input, in any locale; and the line ends of records that pass through stay as they were.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    notes = logging.getLogger("keras_nlp_basics")
    notes.handlers = [logging.StreamHandler(sys.stderr)]
    notes.propagate = False
    notes.setLevel(logging.INFO)
    logging.getLogger("absl").addFilter(lambda record: record.levelno >= logging.ERROR)


class Terminated(KeyboardInterrupt):
    """SIGTERM arrived. It unwinds as Ctrl-C does, so that half-written files are cleared."""


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Inside this block, SIGTERM raises `Terminated`."""
    if threading.current_thread() is not threading.main_thread():  # Only that thread may handle signals.
        yield
        return
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


@contextmanager
def without_keras_extras() -> Iterator[None]:
    """Hide libraries that Keras imports if it can, for features that no command uses. They take over a second."""
    hidden = {"matplotlib.pyplot", "scipy.signal", "sklearn"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def use_onednn() -> None:
    """Import TensorFlow with oneDNN, which is much faster at a recurrence's small products, and without its notice."""
    if _ONEDNN_IS_OURS:
        os.environ[_ONEDNN] = "1"
        import_tensorflow_quietly()


@contextmanager
def importing_tensorflow() -> Iterator[None]:
    """Import TensorFlow on another thread, while the block reads its data."""
    # The process cannot end in the middle of the import, so a wrong name gets a moment in which to be refused.
    background = threading.Timer(_SECONDS_FOR_CHECKS, _try_importing_tensorflow)
    background.start()
    try:
        yield
    finally:
        background.cancel()


def _try_importing_tensorflow() -> None:
    with suppress(Exception):  # The main thread's own import reports it.
        import_module("tensorflow")
