"""Smoothing methods. Each is a rule for every order: what a count gives up, to be shared by the order below."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.config import NgramConfig
from keras_nlp_basics.ngrams.trie import Trie

log = logging.getLogger(__name__)

HIGHEST_COUNT = 6  # The counts of counts that the rules need.
_KNESER_NEY_FIXED = np.array([0, 0.5, 1, 1.5])
_KATZ_FIXED = np.array([0, 0.5, 0.5, 0.5, 0.5, 0.5, 0])


class Rule(NamedTuple):
    """The arguments of `kernels.smoothing.discount`."""

    discounts: np.ndarray = np.zeros(1)
    added: float = 0.0
    weight: float = 1.0
    reserve: bool = False


def rules(
    config: NgramConfig, tallies: np.ndarray, words: int, weights: Sequence[float]
) -> tuple[list[Rule], list[Rule]]:
    """The rule for each order: in general, and for n-grams that open a sentence.

    `tallies[k][c]` is how many n-grams of level k have count c, and `words` how many can be predicted.
    """
    if config.smoothing == "add-k":
        # The longest context adds k to each word; the shorter ones pass on the uniform distribution.
        longest = Rule(added=config.add_k * words)
        opening = [Rule(weight=0.0), *[longest] * (config.order - 1)]
        return [*[Rule(weight=0.0)] * (config.order - 1), longest], opening
    if config.smoothing in ("none", "interpolated"):
        chosen = [Rule(weight=float(weight)) for weight in weights or [1] * config.order]
        return chosen, chosen
    katz = config.smoothing == "katz"
    with np.errstate(all="ignore"):
        found = [(_good_turing if katz else _kneser_ney)(tally.astype(np.float64)) for tally in tallies]
    if failed := [str(level + 1) for level, discounts in enumerate(found) if discounts is None]:
        log.warning(
            "the text is too small or repetitive to estimate discounts for order %s; using fixed ones",
            ", ".join(failed),
        )
    fixed = _KATZ_FIXED if katz else _KNESER_NEY_FIXED
    chosen = [Rule(fixed if discounts is None else discounts, reserve=True) for discounts in found]
    return chosen, chosen


def _kneser_ney(n: np.ndarray) -> np.ndarray | None:
    """Chen and Goodman's three discounts."""
    counts = np.arange(1, 4)
    discounts = counts - (counts + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
    return np.append(0, discounts) if ((discounts >= 0) & (discounts <= counts)).all() else None


def _good_turing(n: np.ndarray) -> np.ndarray | None:
    """Katz's discounts: counts up to 5 move towards their Good-Turing estimates, and higher ones are trusted."""
    counts, trusted = np.arange(1, 6), 6 * n[6] / n[1]
    ratios = ((counts + 1) * n[2:7] / n[1:6] / counts - trusted) / (1 - trusted)
    return np.concatenate(([0], counts * (1 - ratios), [0])) if ((ratios > 0) & (ratios <= 1)).all() else None


def back_off(trie: Trie) -> None:
    """Katz's rule, in place: what a context has left goes only to the words that were not seen after it."""
    for level, parents, suffixes in trie.suffixes():
        left = trie.left[level - 1]
        unseen = 1 - np.bincount(parents, trie.shares[level - 1][suffixes], len(left))
        # A context that was followed by every word has nobody to give to, and keeps it all.
        full = np.bincount(parents, minlength=len(left)) >= len(trie.words[0]) - 1
        if full.any():
            trie.shares[level] /= np.where(full, 1 - left, 1)[parents]
        left[:] = np.where(full, 1, left / np.maximum(unseen, 1e-7))
    trie.interpolated = False


def interpolation_weights(unsmoothed: Trie, ids: np.ndarray) -> list[float]:
    """The weight of each order's own estimate that makes some held-out ids likeliest, by expectation maximisation."""
    estimates, applies = [unsmoothed.shares[0][ids].astype(np.float64)], [np.ones(len(ids), bool)]
    for level, contexts, nodes in unsmoothed.walk(ids, from_start=True):
        estimates.append(np.append(unsmoothed.shares[level], 0)[nodes])
        applies.append(np.append(unsmoothed.left[level - 1], 1)[contexts] < 1)
    weights = np.full(unsmoothed.order, 0.5)
    for _ in range(100):
        mixed = [np.full(len(ids), 1 / (len(unsmoothed.words[0]) - 1))]
        for weight, estimate, applied in zip(weights, estimates, applies, strict=True):
            mixed.append(mixed[-1] + applied * weight * (estimate - mixed[-1]))
        reaches, before = np.ones(len(ids)), weights.copy()  # The chance that no higher order made the token.
        for level in reversed(range(unsmoothed.order)):
            made = reaches * applies[level] * weights[level] * estimates[level] / mixed[level + 1]
            # Half an event on each side keeps every weight from 0 and 1.
            weights[level] = (made.sum() + 0.5) / (reaches @ applies[level] + 1)
            reaches -= made
        if np.abs(weights - before).max() < 1e-5:
            break
    return weights.tolist()
