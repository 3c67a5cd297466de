"""Running the Keras model of a neural language model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.inference.language_model import Opening
from keras_nlp_basics.models.language_model import OUTPUT, encoder_of
from keras_nlp_basics.pipelines.ngram_windows import histories
from keras_nlp_basics.pipelines.sequences import with_previous
from keras_nlp_basics.text.sentences import END, START

_LOGITS_A_CALL = 1 << 22
_TOKENS_A_CALL = 2048
_STEPS, _LANES = 16, 128


class Network(ABC):
    def __init__(self, model: keras.Model) -> None:
        self.model, self.output = model, model.get_layer(OUTPUT)
        hidden = tf.TensorSpec((None, model.output["hidden"].shape[-1]))
        self._losses = tf.function(
            lambda h, word: self.output(h, word), [hidden, tf.TensorSpec([None], tf.int32)], autograph=False
        )
        self._log_probabilities = tf.function(self.output.log_probabilities, [hidden], autograph=False)

    @abstractmethod
    def _hidden(self, ids: np.ndarray, opening: Opening) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield positions in `ids`, and the vectors from which their words are predicted."""

    @abstractmethod
    def advance(self, memory: Any, ids: Sequence[int]) -> Any:
        """Return the vector that predicts the next word, and what else is needed to go on."""

    def losses(self, ids: np.ndarray, opening: Opening) -> np.ndarray:
        """-ln P of each token of whole sentences."""
        losses, rows = np.empty(len(ids)), max(_LOGITS_A_CALL // self.output.vocabulary_size, 64)
        for positions, hidden in self._hidden(ids, opening):
            for start in range(0, len(positions), rows):
                part = positions[start : start + rows]
                losses[part] = self._losses(hidden[start : start + rows], ids[part])
        return losses

    def distribution(self, memory: Any) -> np.ndarray:
        return np.exp(self._log_probabilities(memory[0])[0], dtype=np.float64)


class FeedForwardNetwork(Network):
    def __init__(self, model: keras.Model) -> None:
        super().__init__(model)
        self._length = model.input["history"].shape[1]
        encoder = encoder_of(model)
        self._encode = tf.function(
            lambda ids: encoder({"history": ids})["hidden"],
            [tf.TensorSpec((None, self._length), tf.int32)],
            autograph=False,
        )

    def _hidden(self, ids: np.ndarray, opening: Opening) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        history = histories(ids, self._length, opening)
        for start in range(0, len(ids), _TOKENS_A_CALL):
            positions = np.arange(start, min(start + _TOKENS_A_CALL, len(ids)))
            yield positions, self._encode(history[positions]).numpy()

    def advance(self, memory: Any, ids: Sequence[int]) -> Any:
        history = [*(memory[1] if memory else [-1] * self._length), *ids][-self._length :]
        return self._encode([history]), history


class RecurrentNetwork(Network):
    def __init__(self, model: keras.Model, running_lanes: int) -> None:
        super().__init__(model)
        self._running_lanes = running_lanes
        encoder, self._width = encoder_of(model), model.input["state"].shape[1]

        def read(previous: tf.Tensor, keep: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            found = encoder({"previous": previous, "keep": keep, "state": state})
            return found["hidden"], found["state"]

        def unrolled(steps: int) -> Any:
            specs = (
                tf.TensorSpec((None, steps), tf.int32),
                tf.TensorSpec((None, steps)),
                tf.TensorSpec((None, self._width)),
            )
            return tf.function(read, specs, autograph=False)

        self._read_many, self._read_one = unrolled(_STEPS), unrolled(1)

    def _hidden(self, ids: np.ndarray, opening: Opening) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Whole sentences are dealt to lanes, which are read side by side."""
        ends = np.append(0, np.flatnonzero(ids == END) + 1)
        lanes = self._running_lanes if opening == "running" else _LANES
        cuts = np.unique(ends[np.searchsorted(ends, np.linspace(0, len(ids), lanes + 1))])
        previous, keep = with_previous(ids, opening)
        state, found = np.zeros((len(cuts) - 1, self._width), np.float32), []
        longest = np.diff(cuts).max(initial=0)
        for step, following in pairwise(range(0, longest + _STEPS, _STEPS)):
            positions = cuts[:-1, None] + np.arange(step, following)
            real = positions < cuts[1:, None]
            hidden, state = self._read_many(
                previous.take(positions, mode="clip"), keep.take(positions, mode="clip"), state
            )
            found.append((positions[real], hidden.numpy()[real]))
            if len(found) * positions.size >= _TOKENS_A_CALL or following >= longest:
                yield np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found])
                found = []

    def advance(self, memory: Any, ids: Sequence[int]) -> Any:
        if memory is None:
            memory = None, np.zeros((1, self._width), np.float32)
            ids = ids if ids and ids[0] == START else [-1, *ids]
        for word in ids:
            hidden, state = self._read_one([[word]], [[1.0]], memory[1])
            memory = hidden[0], state
        return memory


def network_for(model: keras.Model, running_lanes: int = 1) -> Network:
    """Running text is read from end to end. In several lanes it is much quicker, but each starts without context."""
    return RecurrentNetwork(model, running_lanes) if "state" in model.input else FeedForwardNetwork(model)
