"""The `vectors` option, which a path or a `WordVectors` can fill."""

import dataclasses
import os
from typing import Any

import numpy as np

from keras_nlp_basics.errors import OptionError
from keras_nlp_basics.inference.loading import load
from keras_nlp_basics.inference.word_vectors import IMPORTED, WordVectors


class StartingVectors:
    def __init__(self, options: dict[str, Any]) -> None:
        if options.get("freeze") and options.get("vectors") is None:
            raise OptionError("--freeze needs --vectors.")
        self._given = options["vectors"] if isinstance(options.get("vectors"), WordVectors) else None
        self.options = options | {"vectors": "(given in Python)"} if self._given else options

    def open(self, config: Any) -> tuple[WordVectors | None, Any]:
        """Return the vectors, and a config in which what the user did not choose follows them."""
        if not (path := self.options.get("vectors")):
            return None, config
        start = self._given or (load(path).word_vectors() if os.path.isdir(path) else WordVectors.from_file(path))
        if self.options.get("dim", start.dim) != start.dim:
            raise OptionError(f"--dim is {config.dim}, but --vectors has {start.dim} dimensions. Leave out --dim.")
        inherited: dict[str, Any] = {"dim": start.dim}
        if start.origin.kind != IMPORTED and "tokenizer" not in self.options:
            inherited |= {
                "tokenizer": start.tokenizer.name,
                "keep_case": self.options.get("keep_case", start.tokenizer.keep_case),
            }
        return start, dataclasses.replace(config, **inherited)


def assign_first_rows(table: Any, rows: np.ndarray) -> None:
    table.assign(np.concatenate((rows, table.numpy()[len(rows) :])))


def with_vectors(table: np.ndarray, words: list[str], start: WordVectors, size: float) -> np.ndarray:
    """Give the rows of known words their vectors, scaled to this root mean square."""
    found = {row: source for row, word in enumerate(words) if (source := start.find(word)) is not None}
    if found:
        given = start.vectors[list(found.values())]
        table[list(found)] = given * size / max(np.sqrt(np.mean(given**2)), 1e-9)
    return table
