"""Bags of features. Bag i has the `ids` and `values` from `starts[i]` to `starts[i + 1]`."""

from typing import Any

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.lookup import LINE_END_ID
from keras_nlp_basics.kernels.simd import prefetch

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
_U: Any = np.uint64


@kernel
def weigh(starts: np.ndarray, ids: np.ndarray, counts: np.ndarray, scales: np.ndarray, frequency: bool) -> Arrays:
    """Turn counts into their features' scales, times 1 + ln(count) if `frequency`; and give each bag length 1.

    Features whose scale is 0 are left out.
    """
    new_starts, new_ids, values, size = np.zeros_like(starts), np.empty_like(ids), np.empty_like(counts), 0
    for bag in range(len(starts) - 1):
        first, squares = size, 0.0
        for i in range(starts[bag], starts[bag + 1]):
            value = scales[_U(ids[_U(i)])]
            if frequency and counts[_U(i)] > 1:
                value *= np.float32(1) + np.log(counts[_U(i)])
            new_ids[_U(size)], values[_U(size)] = ids[_U(i)], value
            size, squares = size + (value != 0), squares + value * value
        factor = np.float32(1 / np.sqrt(squares))
        for i in range(first, size):
            values[_U(i)] *= factor
        new_starts[bag + 1] = size
    return new_starts, new_ids[:size], values[:size]


@kernel
def take_runs(starts: np.ndarray, items: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The items of some bags, one after another."""
    taken, size = np.empty((starts[rows + 1] - starts[rows]).sum(), items.dtype), 0
    for row in rows:
        source, target = items[starts[row] : starts[row + 1]], taken[size:]
        for i in range(len(source)):
            target[i] = source[i]
        size += len(source)
    return taken


@helper
def add_rows(table: np.ndarray, ids: np.ndarray, values: np.ndarray, start: int, stop: int, sums: np.ndarray) -> None:
    if len(sums) == 1:
        total = np.float32(0)
        for i in range(start, stop):
            total += values[_U(i)] * table[_U(ids[_U(i)]), 0]
        sums[0] += total
        return
    for i in range(start, stop):
        prefetch(table, _U(ids[_U(min(i + 8, stop - 1))]) * _U(len(sums)))
        row, value = table[_U(ids[_U(i)])], values[_U(i)]
        for column in range(len(sums)):
            sums[column] += value * row[column]


@kernel
def weighted_sums(starts: np.ndarray, ids: np.ndarray, values: np.ndarray, table: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
    for bag in range(len(sums)):
        add_rows(table, ids, values, starts[bag], starts[bag + 1], sums[bag])
    return sums


@kernel
def count_by_class(starts: np.ndarray, ids: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts[feature, class]`, and to the last column for every bag. `labels[bag]` is padded with -1."""
    for bag in range(len(labels)):
        for feature in ids[starts[bag] : starts[bag + 1]]:
            counts[_U(feature), -1] += 1
            for label in labels[bag]:
                if label >= 0:
                    counts[_U(feature), _U(label)] += 1


@kernel
def mean_of_lines(table: np.ndarray, ids: np.ndarray, means: np.ndarray, known: np.ndarray) -> None:
    """Write each line's mean row, and how many of its ids are known, over the zeros in `means` and `known`."""
    line, sums = 0, np.zeros(table.shape[1], np.float64)
    for word in ids:
        if word >= 0:
            known[line] += 1
            for d in range(len(sums)):
                sums[d] += table[word, d]
        elif word == LINE_END_ID:
            for d in range(len(sums)):
                means[line, d], sums[d] = sums[d] / max(known[line], 1), 0
            line += 1
