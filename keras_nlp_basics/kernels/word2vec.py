"""The fused training step of skip-gram and CBOW: loss, gradient and update, one window at a time.

Negative sampling and hierarchical softmax are both a handful of logistic regressions, so they differ only in
which output rows a word is scored against, and with which sign.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from keras_nlp_basics.kernels.jit import helper, kernel
from keras_nlp_basics.kernels.simd import LANES, load, packed_table, prefetch, slices, store, total

SKIPGRAM, CBOW_MEAN, CBOW_SUM = range(3)
_U = np.uint64
_CERTAIN = 30.0  # A margin whose loss and gradient are nothing; it fills the unused lanes.
_OVERSHOOT = 1.7  # Threads that agree wholly move a row this many times as far as one did. At 2 it would never settle.


class Workspace(NamedTuple):
    """One thread's scratch memory."""

    context: np.ndarray  # rows of the input table in this window
    moves: np.ndarray  # whether each may be updated
    targets: np.ndarray  # rows of the output table that they are scored against
    target_signs: np.ndarray  # +1 where a score should be high, -1 where low
    signs: np.ndarray  # the same for each pair of hidden vector and target
    scores: np.ndarray  # each pair's score, and then the rate times its error
    hidden: np.ndarray  # the context's vectors before the update, or CBOW's one pooled vector
    ring: np.ndarray  # with subwords, the vectors of the positions within reach, and then what they were
    reach: int
    copied: int  # This thread has its own copies of so many rows at the start of each table,
    copies: int  # from this row on.

    @classmethod
    def allocate(cls, dim: int, context: int, targets: int, copied: int = 0, copies: int = 0) -> "Workspace":
        spare = 2 * LANES  # For the last register's unused lanes; it also keeps two threads off one cache line.
        return cls(
            np.zeros(context + spare, np.uint64),
            np.zeros(context + 4 * spare, np.bool_),
            np.zeros(targets + spare, np.uint64),
            np.zeros(targets + spare, np.float32),
            np.zeros(context * targets + spare, np.float32),
            np.zeros(context * targets + spare, np.float32),
            packed_table(context, dim),
            packed_table(2 << context.bit_length(), dim),
            context // 2,
            copied,
            copies,
        )


@helper
def _row(row: int, work: Workspace) -> int:
    return row + (work.copies & -(row < work.copied))  # A branch here could not be predicted.


@helper
def _logistic(margin: Any) -> tuple[Any, Any]:
    """Return -log sigmoid(margin) and sigmoid(-margin), to five places, in every lane."""
    x: Any = min(math.copysign(margin, 1.0), 20.0) * (-1 / 32)
    decay = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(5):
        decay = decay * decay  # exp(-|margin|)
    s = decay / (2 + decay)
    log1p = s * (2 + s * s * (2 / 3 + s * s * (2 / 5 + s * s * (2 / 7))))
    return log1p - min(margin, 0.0), 0.5 - math.copysign(1 / (1 + decay) - 0.5, margin)


@helper
def _score(x: Any, i: int, part: int, outputs: np.ndarray, m: int, work: Workspace) -> None:
    """Keep a slice of hidden vector i, and add its products with the m targets to their scores."""
    store(work.hidden, i, part, x)
    for j in range(m):
        pair, score = _U(i * m + j), total(x * load(outputs, work.targets[j], part))
        work.scores[pair], work.signs[pair] = work.scores[pair] + score if part else score, work.target_signs[j]


@helper
def _scores_to_steps(pairs: int, rate: float, work: Workspace) -> float:
    store(work.scores, pairs, 0, _CERTAIN)
    store(work.signs, pairs, 0, 1.0)
    losses = load(work.signs, pairs, 0) * 0
    for start in range(0, pairs, LANES):
        signs = load(work.signs, start, 0)
        loss, error = _logistic(signs * load(work.scores, start, 0))
        store(work.scores, start, 0, error * (signs * rate))
        losses = losses + loss
    return total(losses)


@helper
def _skipgram(inputs: np.ndarray, n: int, outputs: np.ndarray, m: int, rate: float, work: Workspace) -> float:
    for part in range(slices(inputs)):
        for i in range(n):
            _score(load(inputs, work.context[i], part), i, part, outputs, m, work)
    loss = _scores_to_steps(n * m, rate, work)
    for part in range(slices(inputs)):
        for i in range(n):
            if work.moves[i]:
                x = load(inputs, work.context[i], part)
                for j in range(m):
                    x = x + work.scores[_U(i * m + j)] * load(outputs, work.targets[j], part)
                store(inputs, work.context[i], part, x)
        for j in range(m):
            target = load(outputs, work.targets[j], part)
            for i in range(n):
                target = target + work.scores[_U(i * m + j)] * load(work.hidden, i, part)
            store(outputs, work.targets[j], part, target)
    return loss


@helper
def _cbow(inputs: np.ndarray, n: int, outputs: np.ndarray, m: int, rate: float, share: float, work: Workspace) -> float:
    for part in range(slices(inputs)):
        pooled = load(inputs, work.context[0], part)
        for i in range(1, n):
            pooled = pooled + load(inputs, work.context[i], part)
        _score(pooled * share, 0, part, outputs, m, work)
    loss = _scores_to_steps(m, rate, work)
    for part in range(slices(inputs)):
        change = work.scores[0] * load(outputs, work.targets[0], part)
        for j in range(1, m):
            change = change + work.scores[j] * load(outputs, work.targets[j], part)
        for i in range(n):
            if work.moves[i]:
                store(inputs, work.context[i], part, load(inputs, work.context[i], part) + change)
        pooled = load(work.hidden, 0, part)
        for j in range(m):
            store(outputs, work.targets[j], part, load(outputs, work.targets[j], part) + work.scores[j] * pooled)
    return loss


@helper
def _choose_targets(word: int, negatives: np.ndarray, paths: np.ndarray, work: Workspace) -> int:
    m = 0
    if len(paths):
        while m < paths.shape[1] and paths[word, m]:
            work.targets[m], work.target_signs[m] = _row(abs(paths[word, m]) - 1, work), paths[word, m] >> 31 | 1
            m += 1
        return m
    work.targets[0], work.target_signs[0], m = _row(word, work), 1, 1
    for k in range(len(negatives)):
        work.targets[m], work.target_signs[m] = _row(negatives[k], work), -1
        m += negatives[k] != word
    return m


@helper
def _train_window(
    inputs: np.ndarray, n: int, outputs: np.ndarray, m: int, kind: int, rate: float, work: Workspace
) -> float:
    if kind == SKIPGRAM:
        return _skipgram(inputs, n, outputs, m, rate, work)
    return _cbow(inputs, n, outputs, m, rate, 1 / n if kind == CBOW_MEAN else 1.0, work)


@helper
def _prefetch_targets(
    outputs: np.ndarray, word: int, negatives: np.ndarray, paths: np.ndarray, work: Workspace
) -> None:
    if not len(paths):
        prefetch(outputs, _row(word, work))
    for k in range(len(negatives)):
        prefetch(outputs, _row(negatives[k], work))


@kernel
def train_windows(
    inputs: np.ndarray,
    outputs: np.ndarray,
    paths: np.ndarray,
    kind: int,
    frozen: int,
    tokens: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    negatives: np.ndarray,
    start: int,
    stop: int,
    rate: float,
    work: Workspace,
) -> tuple[float, int]:
    """Train on positions `start` to `stop` of a window batch; return the summed loss and the predictions made.

    `paths` are Huffman paths for hierarchical softmax, or empty. The first `frozen` input rows stay as they are.
    """
    loss, predictions = 0.0, 0
    for t in range(start, stop):
        if t + 8 < stop:
            prefetch(inputs, _row(tokens[t + 8], work))
            _prefetch_targets(outputs, tokens[t + 2], negatives[t + 2], paths, work)
        n = 0
        for position in range(first[t], last[t] + 1):
            work.context[n], work.moves[n] = _row(tokens[_U(position)], work), tokens[_U(position)] >= frozen
            n += position != t
        if n:
            m = _choose_targets(tokens[t], negatives[t], paths, work)
            loss += _train_window(inputs, n, outputs, m, kind, rate, work)
            predictions += n if kind == SKIPGRAM else 1
    return loss, predictions


@helper
def _compose(inputs: np.ndarray, parts: np.ndarray, ring: np.ndarray, slot: int, work: Workspace) -> None:
    """Put the mean of a word's parts in a slot of the ring, and a copy of it in the ring's second half."""
    for part in range(slices(inputs)):
        summed, count = load(inputs, _row(parts[0], work), part), 1
        while count < len(parts) and parts[count] >= 0:
            summed, count = summed + load(inputs, parts[count], part), count + 1
        store(ring, slot, part, summed * (1 / count))
        store(ring, slot + len(ring) // 2, part, summed * (1 / count))


@helper
def _give_back(inputs: np.ndarray, parts: np.ndarray, ring: np.ndarray, slot: int, work: Workspace) -> None:
    for part in range(slices(inputs)):
        change, k = load(ring, slot, part) - load(ring, slot + len(ring) // 2, part), 0
        while k < len(parts) and parts[k] >= 0:
            store(inputs, _row(parts[k], work), part, load(inputs, _row(parts[k], work), part) + change)
            k += 1


@kernel
def train_subword_windows(
    inputs: np.ndarray,
    outputs: np.ndarray,
    paths: np.ndarray,
    kind: int,
    parts: np.ndarray,
    tokens: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    negatives: np.ndarray,
    start: int,
    stop: int,
    rate: float,
    work: Workspace,
) -> tuple[float, int]:
    """`train_windows` for words that are the mean of their `parts`.

    A word is put together once, when windows first reach it. It learns in a ring of such vectors, and hands its change
    to its parts when the windows have passed. So the many rows of a word cost nothing for each pair.
    """
    ring, reach, mask = work.ring, work.reach, len(work.ring) // 2 - 1
    loss, predictions, low, high = 0.0, 0, max(start - reach, 0), min(stop + reach, len(tokens))
    for t in range(low - reach, high + reach):
        if t + reach + 2 < high:
            prefetch(parts, max(tokens[t + reach + 2], 0) * parts.shape[1])
            for row in parts[max(tokens[t + reach + 1], 0)]:
                if row < 0:
                    break
                prefetch(inputs, row)
        if t + reach < high and tokens[t + reach] >= 0:
            _compose(inputs, parts[tokens[t + reach]], ring, t + reach & mask, work)
        if start <= t < stop:
            if t + 2 < stop:
                _prefetch_targets(outputs, tokens[t + 2], negatives[t + 2], paths, work)
            n = 0
            for position in range(first[t], last[t] + 1):
                work.context[n], work.moves[n] = position & mask, True
                n += position != t
            if n:
                m = _choose_targets(tokens[t], negatives[t], paths, work)
                loss += _train_window(ring, n, outputs, m, kind, rate, work)
                predictions += n if kind == SKIPGRAM else 1
        if t - reach >= low and tokens[t - reach] >= 0:
            _give_back(inputs, parts[tokens[t - reach]], ring, t - reach & mask, work)
    return loss, predictions


@kernel
def merge_copies(table: np.ndarray, rows: int, copies: np.ndarray) -> None:
    """Bring what the threads did to their copies of the first rows into the rows, and copy those again.

    Changes at right angles to each other are added. As far as they agree they are averaged, because each thread
    has then corrected the same error.
    """
    for row in range(rows):
        apart = together = np.float32(0)
        for part in range(slices(table)):
            summed = load(table, row, part) * 0
            for offset in copies:
                change = load(table, offset + row, part) - load(table, row, part)
                summed, apart = summed + change, apart + total(change * change)
            store(table, copies[0] + row, part, summed)
            together += total(summed * summed)
        share = min(_OVERSHOOT * apart / together, 1)
        for part in range(slices(table)):
            if together:  # Adding zeros would turn a frozen -0.0 into 0.0.
                store(table, row, part, load(table, row, part) + share * load(table, copies[0] + row, part))
            for offset in copies:
                store(table, offset + row, part, load(table, row, part))
