"""What a family hands to the fit routine, and how far the fitting has come."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_nlp_basics.inference.model import Model

if TYPE_CHECKING:
    from keras_nlp_basics.training.devices import Devices
    from keras_nlp_basics.training.steps import Batch, Step

Logs = dict[str, float]


@dataclass(kw_only=True)
class Job:
    step: "Step"
    devices: "Devices"
    batches: Callable[[int, int], Any]  # The dataset of a replica, whose first pass is that of the given epoch.
    size: int  # of an epoch, in `unit`s
    unit: str = "words"
    worst_loss: float
    checksum: int  # of the data
    two_examples: Callable[["Batch"], "Batch"]  # A batch with all else masked.
    validate: Callable[[], Logs] | None  # The first score is the one to lower.
    keeps_best: bool = True  # If it validates. With patience, it always does.
    finish: Callable[[dict[str, Any]], Model]  # Given the metrics.


@dataclass
class Standing:
    """With the step's own state, this is all that a checkpoint holds."""

    steps: int = 0
    seconds: float = 0.0
    epochs: list[Logs] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # for each epoch; lower is better
    best_weights: list[np.ndarray] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        return len(self.scores) - 1 - int(np.argmin(self.scores))
