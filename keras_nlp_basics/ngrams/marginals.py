"""How often each n-gram occurs in the text that a model would write, and fitting a smaller model to that.

A smoothed model's lower orders do not say how common an n-gram is: Kneser-Ney's count contexts, not occurrences.
Pruning that takes them for frequencies does badly (Chelba et al., 2010). So the frequencies are worked out here from
the whole model, and what remains after pruning is estimated again from them (Roark, Allauzen and Riley, 2013).
"""

from typing import NamedTuple

import numpy as np

from keras_nlp_basics.ngrams.orders import TINY, Order, left_below, total
from keras_nlp_basics.text.sentences import END, START

_SETTLING_STEPS = 4  # of the power method, beyond the one for each order
_FITTING_ROUNDS = 6
_PRECISION = 1e-12  # The part of a sum that may be rounding error.


class Marginals(NamedTuple):
    """For each order, two chances for each n-gram.

    Attributes:
        following: That a token follows it.
        ending: That a token ends it.
    """

    following: list[np.ndarray]
    ending: list[np.ndarray]

    def conditional(self, order: Order, length: int) -> np.ndarray:
        """Find how often each n-gram's last word follows its others, whatever came before those.

        Args:
            order: The n-grams.
            length: Their length.

        Returns:
            A probability for each.
        """
        return self.ending[length] / (self.following[length - 1][order.parents] + TINY)

    def select(self, kept: list[np.ndarray]) -> Marginals:
        """Leave some n-grams out.

        Args:
            kept: For each order that stays, which of its n-grams do.

        Returns:
            The chances of those.
        """
        following = [chances[mask] for chances, mask in zip(self.following, kept, strict=False)]
        ending = [chances[mask] for chances, mask in zip(self.ending, kept, strict=False)]
        return Marginals(following, ending)


def find_marginals(orders: list[Order]) -> Marginals:
    """Find the stationary distribution of a model that writes one sentence after another, by the power method.

    Args:
        orders: The model.

    Returns:
        The chances of its n-grams.
    """
    ending = [np.zeros(len(order)) for order in orders]
    ending[1] = orders[1].probabilities
    for _ in range(len(orders) + _SETTLING_STEPS):
        following = [np.where(order.words == END, 0, chances) for order, chances in zip(orders, ending, strict=True)]
        following[1][START] = ending[1][END]
        following[0] = following[1].sum(keepdims=True)
        ending = _write_a_token(orders, following)
    return Marginals(following, ending)


def _write_a_token(orders: list[Order], following: list[np.ndarray]) -> list[np.ndarray]:
    """From the chance of each context, find that of each n-gram one token later. Longer ones are found first."""
    ending = [following[0]] * len(orders)
    consulted = following[-2]
    ending[-1] = consulted[orders[-1].parents] * orders[-1].probabilities
    for length in range(len(orders) - 2, 0, -1):
        order = orders[length]
        consulted, available = _flow_down(orders, length, following, consulted)
        ending[length] = available * order.probabilities + total(orders[length + 1].suffixes, ending[length + 1], order)
    return ending


def _flow_down(
    orders: list[Order], length: int, following: list[np.ndarray], consulted_above: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the weight with which the probabilities of one order are used.

    A context is *consulted* when it is the longest that matches, and in part when a longer one backs off to it. That
    is *available* to one of its words, except where the longer context lists the word itself.
    """
    contexts, order, above = orders[length - 1 : length + 2]
    backed_off = consulted_above * order.backoffs
    longest = np.maximum(following[length - 1] - total(order.suffixes, following[length], contexts), 0)
    consulted = longest + total(order.suffixes, backed_off, contexts)
    available = _less(consulted[order.parents], total(above.suffixes, backed_off[above.parents], order))
    return consulted, available


def _less(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
    """A difference that is known to be positive, whatever rounding says."""
    return np.maximum(whole - part, whole * _PRECISION) + TINY


def fit(orders: list[Order], marginals: Marginals) -> None:
    """Set a model's numbers so that each of its n-grams is as common as it should be, by iterative scaling.

    Among the models that list these n-grams, that is the one of least relative entropy from the source of the chances.

    Args:
        orders: The model, which lists every prefix and suffix of its n-grams. It is changed in place.
        marginals: The chances that its n-grams should have.
    """
    following, ending = marginals
    top = len(orders) - 1
    consulted = following[top - 1] + TINY
    unlisted = _less(following[top - 1], total(orders[top].parents, ending[top], orders[top - 1]))
    leftover = _normalize(orders[top], orders[top - 1], ending[top], unlisted)
    for length in range(top - 1, 0, -1):
        contexts, order, above = orders[length - 1 : length + 2]
        used = _less(ending[length], total(above.suffixes, ending[length + 1], order))  # when nothing longer is listed
        unlisted = _less(following[length - 1], total(order.parents, ending[length], contexts))
        # The order above backs off by weights that depend on this one's probabilities, and these on the weights.
        for _ in range(_FITTING_ROUNDS):
            order.backoffs = leftover / left_below(above, order)
            consulted_here, available = _flow_down(orders, length, following, consulted)
            leftover_here = _normalize(order, contexts, used / available, unlisted / (consulted_here + TINY))
        order.backoffs = leftover / left_below(above, order)
        consulted = consulted_here
        leftover = leftover_here


def _normalize(order: Order, contexts: Order, listed: np.ndarray, unlisted: np.ndarray) -> np.ndarray:
    """Set an order's probabilities in proportion to `listed`. Returns what each context has left for other words."""
    sums = total(order.parents, listed, contexts) + unlisted
    order.probabilities = listed / sums[order.parents]
    return unlisted / sums
