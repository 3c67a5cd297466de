"""Weight decay between epochs, which keeps the vectors of a small corpus from fitting its noise."""

import math
from collections.abc import Sequence
from typing import Any, override

import keras


class EpochDecay(keras.callbacks.Callback):
    """Multiplies some tables by exp(-decay * rate) after each epoch, with the learning rate that the epoch ended on.

    Unlike `weight_decay`, it reaches every row equally, so it weighs most on rare words, and costs a step nothing.

    Args:
        tables: The variables to shrink.
        decay: The strength.
    """

    def __init__(self, tables: Sequence[keras.Variable], decay: float) -> None:
        super().__init__()
        self._tables = tables
        self._decay = decay

    @override
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        factor = math.exp(-self._decay * logs["rate"])
        for table in self._tables:
            table.assign(table * factor)
