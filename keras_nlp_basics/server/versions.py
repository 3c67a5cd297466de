"""The newest SavedModel in a folder of numbered ones."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.server.harmless import harmless_graph
from keras_nlp_basics.server.protocol import Row
from keras_nlp_basics.storage.directory import next_version

log = logging.getLogger(__name__)


class Version:
    def __init__(self, folder: Path, number: int) -> None:
        self.number, self.stamp, graph = number, _stamp(folder), harmless_graph(folder)
        self.signature_defs = {
            name: MessageToDict(signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
            for name, signature in graph.signature_def.items()
        }
        try:
            self._model = tf.saved_model.load(str(folder))
            if harmless_graph(folder) != graph:
                raise ValueError("it changed while it was being read")
            self.input_names = {name: next(iter(graph.signature_def[name].inputs)) for name in self._model.signatures}
            for signature in self.input_names:  # The first call optimises the graph, which no request should wait for.
                self.run(signature, [b"a"])
        except Exception as error:  # TensorFlow's loader lets errors of every kind through.
            raise DataError(f"cannot load {folder}: {' '.join(str(error).split())[:200].rstrip('.')}.") from None

    def run(self, signature: str, texts: list[bytes]) -> list[Row]:
        outputs = self._model.signatures[signature](**{self.input_names[signature]: tf.constant(texts)})
        columns = [_plain(output.numpy()) for output in outputs.values()]
        return [dict(zip(outputs, values, strict=True)) for values in zip(*columns, strict=True)]


def _stamp(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_ino, status.st_mtime_ns


def _plain(array: np.ndarray) -> Any:
    return (np.frompyfunc(bytes.decode, 1, 1)(array) if array.dtype == object else array).tolist()


class Versions:
    """`current` is replaced whole, so a request keeps the version that it started with."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._last_fault = folder, ""
        if (folder / "saved_model.pb").exists():
            self.current = Version(folder, 1)
        elif number := next_version(folder) - 1:
            self.current = Version(folder / str(number), number)
        else:
            raise DataError(f"{folder} is not a model, a SavedModel or a folder of numbered SavedModels.")

    def refresh(self) -> None:
        try:
            # A model that was replaced without an export starts its numbers again.
            if (number := next_version(self._folder) - 1) and _stamp(self._folder / str(number)) != self.current.stamp:
                self.current = Version(self._folder / str(number), number)
                log.info("serving version %s", number)
        except (DataError, OSError) as error:  # It may still be being copied, so it is tried again.
            if str(error) != self._last_fault:
                log.warning("keeping version %s: %s", self.current.number, error)
            self._last_fault = str(error)
