"""Making a classifier small: dropping the weights that matter least, and rounding the others."""

from dataclasses import replace

import numpy as np

from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.features.ngrams import Features, keys_of
from keras_nlp_basics.features.sparse_table import SparseTable, Table, as_sparse
from keras_nlp_basics.text.vocabulary import Vocabulary

_FRACTION_BITS = 23  # of a float32
_KEPT_FRACTION_BITS = 2  # So a number is off by at most an eighth.


def prunable_count(parts: ClassifierParts) -> int:
    """Count what `pruned` chooses among: a linear model's weights, or an `mlp`'s vectors.

    Args:
        parts: The classifier.

    Returns:
        Their number.
    """
    table = parts.network.table
    if isinstance(table, SparseTable):
        return len(table.rows.ids)
    return table.size if parts.network.is_linear else len(table)


def pruned(parts: ClassifierParts, count: int) -> ClassifierParts:
    """Keep the weights that move the scores most: by their size times their feature's norm over the data.

    Args:
        parts: The classifier.
        count: How many of its `prunable_count` to keep, at least 1.

    Returns:
        A classifier with the same numbering of features. Those that it no longer needs have the scale 0.
    """
    network = parts.network
    norms = parts.scales * _spreads(parts)
    table: Table
    if network.is_linear or isinstance(network.table, SparseTable):
        cells = as_sparse(network.table)
        table = cells.where(_greatest(abs(cells.rows.values) * norms[cells.row_of_each_cell], count))
        has_weights = table.rows.lengths > 0
    else:
        has_weights = _greatest(np.linalg.norm(network.table, axis=1) * norms, count)
        table = network.table * has_weights[:, None]
    is_kept = _with_prefixes(parts.features, has_weights)

    # A record is scaled to length 1, so the features that stay get greater values. Their weights make up for that.
    squares = np.square(norms, dtype=np.float64)
    gain = np.float32(np.sqrt(squares[is_kept].sum() / squares.sum())) if squares.any() else np.float32(1)
    table = table.with_cells(table.rows.values * gain) if isinstance(table, SparseTable) else table * gain
    return replace(parts, scales=parts.scales * is_kept, network=replace(network, table=table))


def rounded(parts: ClassifierParts) -> ClassifierParts:
    """Quantise the scales and the table to small floats, which take about six bits each when they are packed.

    Args:
        parts: The classifier.

    Returns:
        The same, with those numbers rounded.
    """
    table = parts.network.table
    table = table.with_cells(_round(table.rows.values)) if isinstance(table, SparseTable) else _round(table)
    return replace(parts, scales=_round(parts.scales), network=replace(parts.network, table=table))


def compacted(parts: ClassifierParts) -> ClassifierParts:
    """Drop the features whose scale is 0, and the words that no feature holds.

    Args:
        parts: The classifier.

    Returns:
        One that gives the same answers. Its keys are in ascending order, so that they compress well.
    """
    features = parts.features
    is_kept = _with_prefixes(features, parts.scales > 0)
    lengths, of_characters = features.ancestry
    symbols = features.symbols
    of_words = is_kept & ~of_characters
    word_ids = np.union1d(symbols[of_words], [0])  # A vocabulary is never empty.
    symbols[of_words] = np.searchsorted(word_ids, symbols[of_words])
    old = features.vocabulary
    vocabulary = Vocabulary([old.words[word] for word in word_ids.tolist()], old.counts[word_ids])

    prefixes = features.prefixes
    new_ids = np.append(np.zeros(len(features), np.int64), [-2, -1])  # The two roots keep their negative ids.
    order = np.empty(0, np.int64)
    for length in range(1, lengths.max() + 1):
        ids = np.flatnonzero(is_kept & (lengths == length))
        ids = ids[np.lexsort((symbols[ids], new_ids[prefixes[ids]]))]
        new_ids[ids] = len(order) + np.arange(len(ids))
        order = np.append(order, ids)

    table = parts.network.table
    table = table.take(order) if isinstance(table, SparseTable) else table[order]
    if isinstance(table, SparseTable) and table.width == 1:
        table = table.dense()
    return replace(
        parts,
        features=Features(vocabulary, features.lengths, keys_of(new_ids[prefixes[order]], symbols[order])),
        scales=parts.scales[order],
        network=replace(parts.network, table=table),
        spreads=_spreads(parts)[order].astype(np.float16),
    )


def _spreads(parts: ClassifierParts) -> np.ndarray:
    if parts.spreads is not None:
        return parts.spreads.astype(np.float32)
    # An n-gram occurred at least as often as there are others that extend it.
    features = parts.features
    prefixes = features.prefixes
    counts = 1 + np.bincount(prefixes[prefixes >= 0], minlength=len(features))
    ids, words = features.words()
    counts[ids] = np.maximum(counts[ids], features.vocabulary.counts[words])
    return np.sqrt(counts).astype(np.float32)


def _greatest(values: np.ndarray, count: int) -> np.ndarray:
    is_kept = np.zeros(len(values), bool)
    count = min(count, len(values))
    is_kept[np.argpartition(values, -count)[-count:]] = True
    return is_kept


def _with_prefixes(features: Features, is_kept: np.ndarray) -> np.ndarray:
    """An n-gram is found by way of its prefix, so that must stay too."""
    is_kept = is_kept.copy()
    prefixes = features.prefixes
    for _ in range(max(features.lengths.words, features.lengths.longest) - 1):
        needed = prefixes[is_kept]
        is_kept[needed[needed >= 0]] = True
    return is_kept


def _round(values: np.ndarray) -> np.ndarray:
    unit = np.uint32(1 << _FRACTION_BITS - _KEPT_FRACTION_BITS)
    bits = np.ascontiguousarray(values, np.float32).view(np.uint32)
    return ((bits + unit // 2) // unit * unit).view(np.float32)
