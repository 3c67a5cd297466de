"""Features and classifiers in a model directory."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from keras_nlp_basics.classification.network import ACTIVATIONS, Network
from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.classification.scores import score_count
from keras_nlp_basics.config.classifiers import LONGEST_NGRAM
from keras_nlp_basics.features.bags import Bags, starts_of
from keras_nlp_basics.features.ngrams import Features, Lengths, keys_of
from keras_nlp_basics.features.sparse_table import SparseTable, Table
from keras_nlp_basics.storage.directory import ModelDirectory
from keras_nlp_basics.storage.manifest import MANIFEST
from keras_nlp_basics.storage.packed_arrays import read_packed, write_packed
from keras_nlp_basics.text.vocabulary import Vocabulary

_PACKED = "packed.npz"
ArrayReader = Callable[..., np.ndarray]  # It takes an array's name, type and shape.


def write_features(folder: Path, features: Features) -> dict[str, Any]:
    """Write some n-grams.

    Args:
        folder: The model's folder.
        features: The n-grams.

    Returns:
        What they add to the manifest.
    """
    np.save(folder / "features.npy", features.keys)
    return {"ngram_lengths": features.lengths._asdict()}


def read_features(directory: ModelDirectory, vocabulary: Vocabulary) -> Features:
    """Read a model's n-grams.

    Args:
        directory: The model's files.
        vocabulary: Its words.

    Returns:
        The n-grams.

    Raises:
        DataError: If they are missing or damaged.
    """
    with directory.reading(MANIFEST):
        lengths = Lengths(**directory.manifest["ngram_lengths"])
        directory.require(_are_valid(lengths), "bad lengths")
    if directory.has(_PACKED):
        steps = read_packed(directory, _PACKED, "prefix-steps", np.int32, None)
        keys = keys_of(np.cumsum(steps), read_packed(directory, _PACKED, "symbols", np.uint32, len(steps)))
    else:
        keys = np.array(directory.array("features", np.int64, None))
    features = Features(vocabulary, lengths, keys)
    with directory.reading(_file_of(directory, "features")):
        directory.require(features.is_valid(), "its n-grams do not fit together")
    return features


def write_classifier(folder: Path, parts: ClassifierParts) -> dict[str, Any]:
    """Write a classifier's arrays.

    Args:
        folder: The model's folder.
        parts: The classifier.

    Returns:
        What it adds to the manifest.
    """
    network = parts.network
    optional = {"offsets": network.offsets, "thresholds": parts.label_thresholds, "spreads": parts.spreads}
    present = {name: array for name, array in optional.items() if array is not None}
    arrays = {"scales": parts.scales} | present | _table_arrays(network.table)
    arrays |= {f"kernel-{layer}": kernel for layer, kernel in enumerate(network.kernels, 1)}
    arrays |= {f"bias-{layer}": bias for layer, bias in enumerate(network.biases)}
    if parts.packed:
        arrays["prefix-steps"] = np.diff(parts.features.prefixes, prepend=0).astype(np.int32)
        arrays["symbols"] = parts.features.symbols.astype(np.uint32)
        write_packed(folder / _PACKED, arrays)
    else:
        write_features(folder, parts.features)
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)
    return {
        "ngram_lengths": parts.features.lengths._asdict(),
        "frequency": parts.frequency,
        "layers": len(network.biases),
        "sparse": isinstance(network.table, SparseTable),
        "activation": network.activation,
        "bias_input": network.bias_input,
        "factor": network.factor,
        "optional_arrays": list(present),
        "classes": parts.classes,
        "multi_label": parts.multi_label,
        "threshold": parts.threshold,
    }


def read_classifier(directory: ModelDirectory, vocabulary: Vocabulary) -> ClassifierParts:
    """Read a classifier of any format.

    Args:
        directory: The model's files.
        vocabulary: Its words.

    Returns:
        The classifier.

    Raises:
        DataError: If a part is missing or damaged.
    """
    features = read_features(directory, vocabulary)
    packed = directory.has(_PACKED)
    array: ArrayReader = partial(read_packed, directory, _PACKED) if packed else directory.array
    # Format 1 lacks these entries. Its table is dense, and its calibration is part of its last layer.
    manifest: dict[str, Any] = {"sparse": False, "bias_input": 1, "factor": 1, "optional_arrays": []}
    manifest |= directory.manifest
    with directory.reading(MANIFEST):
        classes = manifest["classes"]
        directory.require(isinstance(classes, list) and set(map(type, classes)) == {str}, "its classes are not names")
        layers = range(manifest["layers"])
        directory.require(layers and manifest["activation"] in ACTIVATIONS, "it has no such layers")
        multi_label = bool(manifest["multi_label"])
        frequency = bool(manifest["frequency"])
        threshold = float(manifest["threshold"])
        bias_input = float(manifest["bias_input"])
        factor = float(manifest["factor"])
        directory.require(0 < factor < math.inf and 0 < bias_input < math.inf, "a factor is not above 0")
        present = set(manifest["optional_arrays"])

    def optional(name: str, dtype: type, length: int) -> np.ndarray | None:
        return array(name, dtype, length) if name in present else None

    scores = score_count(len(classes), multi_label)
    biases = [array(f"bias-{layer}", np.float32, scores if layer == layers[-1] else None) for layer in layers]
    widths = list(map(len, biases))
    table: Table
    if manifest["sparse"]:
        table = _read_sparse_table(directory, array, len(features), widths[0])
    else:
        table = array("kernel-0", np.float32, len(features), widths[0])
    kernels = [array(f"kernel-{layer}", np.float32, widths[layer - 1], widths[layer]) for layer in layers[1:]]
    offsets = optional("offsets", np.float32, scores)
    return ClassifierParts(
        features=features,
        scales=array("scales", np.float32, len(features)),
        frequency=frequency,
        network=Network(table, biases, kernels, manifest["activation"], bias_input, factor, offsets),
        classes=classes,
        multi_label=multi_label,
        threshold=threshold,
        label_thresholds=optional("thresholds", np.float32, len(classes)),
        spreads=optional("spreads", np.float16, len(features)),
        packed=packed,
    )


def _are_valid(lengths: Lengths) -> bool:
    *counts, word_parts = lengths
    in_range = all(type(count) is int and 0 <= count <= LONGEST_NGRAM for count in counts)
    return in_range and any(counts) and bool(lengths.shortest) == bool(lengths.longest) and type(word_parts) is bool


def _file_of(directory: ModelDirectory, name: str) -> str:
    return _PACKED if directory.has(_PACKED) else f"{name}.npy"


def _table_arrays(table: Table) -> dict[str, np.ndarray]:
    if not isinstance(table, SparseTable):
        return {"kernel-0": table}
    narrowest = np.min_scalar_type(table.width)
    return {
        "row-lengths": table.rows.lengths.astype(narrowest),
        "columns": table.rows.ids.astype(narrowest),
        "cells": table.rows.values,
    }


def _read_sparse_table(directory: ModelDirectory, array: ArrayReader, height: int, width: int) -> SparseTable:
    narrowest = np.min_scalar_type(width).type
    lengths = array("row-lengths", narrowest, height)
    starts = starts_of(lengths)
    columns = array("columns", narrowest, int(starts[-1]))
    with directory.reading(_file_of(directory, "columns")):
        directory.require(lengths.max(initial=0) <= width and (columns < width).all(), "a weight is of no class")
    return SparseTable(Bags(starts, columns.astype(np.int32), array("cells", np.float32, len(columns))), width)
