"""Running the Keras model of a neural language model."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.inference.language_model import Opening
from keras_nlp_basics.layers.common import PADDING
from keras_nlp_basics.layers.network_scorer import OUTPUT, encoder_of, highest_losses, tokens_at_once
from keras_nlp_basics.pipelines.ngram_windows import histories
from keras_nlp_basics.pipelines.sequences import with_previous
from keras_nlp_basics.text.sentences import END, START

_TOKENS_A_CALL = 2048
_STEPS_A_CALL = 16
_LANES = 128
_REMEMBERED_STATES = 32


@dataclass(frozen=True)
class Memory:
    """What a network remembers of a sentence. Two are equal if their contexts are."""

    hidden: Any  # `[1, hidden]`: the vector that predicts the next word
    context: Any  # the last few ids, or a recurrent state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Memory) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> bytes:
        return np.asarray(self.context).tobytes()


def _traced(function: Callable[..., Any], *specs: tf.TensorSpec) -> Callable[..., Any]:
    return tf.function(function, specs, autograph=False)


class Network(ABC):
    """Answers a language model's questions from its Keras model.

    Args:
        model: A model from `models.nplm` or `models.rnn`.
    """

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self.output = model.get_layer(OUTPUT)
        self._encoder = encoder_of(model)
        hidden = tf.TensorSpec((None, model.output["hidden"].shape[-1]), model.output["hidden"].dtype)
        self._losses = _traced(self.output.word_losses, hidden, tf.TensorSpec([None], tf.int32))
        self._highest_losses = _traced(lambda vectors: highest_losses(self.output, vectors), hidden)
        log_probabilities = _traced(self.output.log_probabilities, hidden)
        # A decoder asks about many words after one state, and each needs the whole softmax.
        self._logs_after = lru_cache(_REMEMBERED_STATES)(lambda memory: log_probabilities(memory.hidden).numpy()[0])

    @abstractmethod
    def _hidden(self, ids: np.ndarray, opening: Opening) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield positions in `ids`, and the vectors from which their words are predicted."""

    @abstractmethod
    def advance(self, memory: Memory | None, ids: Sequence[int]) -> Memory:
        """Read more words.

        Args:
            memory: That of the words before, or None for none.
            ids: The words.

        Returns:
            The memory after them.
        """

    def losses(self, ids: np.ndarray, opening: Opening) -> np.ndarray:
        """Score some text.

        Args:
            ids: `[k]`: whole sentences.
            opening: What each sentence's first word follows.

        Returns:
            `[k]`: -ln P of each token.
        """
        losses = np.empty(len(ids))
        step = tokens_at_once(self.output.vocabulary_size)
        for positions, hidden in self._hidden(ids, opening):
            for start in range(0, len(positions), step):
                part = positions[start : start + step]
                losses[part] = self._losses(hidden[start : start + step], ids[part])
        return losses

    def highest_losses(self, ids: np.ndarray, places: np.ndarray, opening: Opening) -> np.ndarray:
        """Score the least likely word at some places.

        Args:
            ids: `[k]`: whole sentences.
            places: `[n]`: positions in `ids`.
            opening: What each sentence's first word follows.

        Returns:
            `[n]`: -ln P.
        """
        is_wanted = np.zeros(len(ids), bool)
        is_wanted[places] = True
        losses = np.empty(len(ids))
        step = tokens_at_once(self.output.vocabulary_size)
        for positions, hidden in self._hidden(ids, opening):
            rows = np.flatnonzero(is_wanted[positions])
            for start in range(0, len(rows), step):
                part = rows[start : start + step]
                losses[positions[part]] = self._highest_losses(hidden[part])
        return losses[places]

    def distribution(self, memory: Memory) -> np.ndarray:
        """Predict the next word.

        Args:
            memory: A result of `advance`.

        Returns:
            `[words]`: each word's probability.
        """
        return np.exp(self._logs_after(memory), dtype=np.float64)

    def probability(self, memory: Memory, word: int) -> float:
        """Give one entry of `distribution`.

        Args:
            memory: A result of `advance`.
            word: The word's id.

        Returns:
            Its probability.
        """
        return float(np.exp(self._logs_after(memory)[word], dtype=np.float64))

    def copy_of_model(self) -> keras.Model:
        """Copy the layers and their weights, so that the copy can be trained or frozen.

        Returns:
            A plain functional model that is not compiled.
        """
        return copy.deepcopy(keras.Model(self.model.input, self.model.output, name=self.model.name))


class _FeedForwardNetwork(Network):
    def __init__(self, model: keras.Model) -> None:
        super().__init__(model)
        self._length = model.input["history"].shape[1]
        self._read = _traced(self._read_histories, tf.TensorSpec((None, self._length), tf.int32))

    def _read_histories(self, history: tf.Tensor) -> tf.Tensor:
        return self._encoder({"history": history}, training=False)["hidden"]

    @override
    def _hidden(self, ids: np.ndarray, opening: Opening) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        history = histories(ids, self._length, opening)
        for start in range(0, len(ids), _TOKENS_A_CALL):
            positions = np.arange(start, min(start + _TOKENS_A_CALL, len(ids)))
            yield positions, self._read(history[positions]).numpy()

    @override
    def advance(self, memory: Memory | None, ids: Sequence[int]) -> Memory:
        before = [PADDING] * self._length if memory is None else memory.context
        history = [*before, *ids][-self._length :]
        return Memory(self._read([history]), history)


class _RecurrentNetwork(Network):
    def __init__(self, model: keras.Model) -> None:
        super().__init__(model)
        self._state_size = model.input["state"].shape[1]
        self._read_many = self._unrolled(_STEPS_A_CALL)
        self._read_one = self._unrolled(1)

    def _unrolled(self, steps: int) -> Callable[..., Any]:
        """A function that reads so many words of each lane, and gives their hidden vectors and the last state."""

        def read(previous: tf.Tensor, keep: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            outputs = self._encoder({"previous": previous, "keep": keep, "state": state}, training=False)
            return outputs["hidden"], tf.cast(outputs["state"], state.dtype)

        words = tf.TensorSpec((None, steps), tf.int32)
        return _traced(read, words, tf.TensorSpec((None, steps)), tf.TensorSpec((None, self._state_size)))

    @override
    def _hidden(self, ids: np.ndarray, opening: Opening) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # Running text must be read in order, so it has one lane.
        bounds = _lane_bounds(ids, 1 if opening == "running" else _LANES)
        starts = bounds[:-1]
        ends = bounds[1:]
        previous, keep = with_previous(ids, opening)
        state = np.zeros((len(starts), self._state_size), np.float32)
        waiting_positions = []
        waiting_hidden = []
        while len(starts):
            positions = starts[:, None] + np.arange(_STEPS_A_CALL)
            hidden, state = self._read_many(
                previous.take(positions, mode="clip"), keep.take(positions, mode="clip"), state
            )
            real = positions < ends[:, None]
            waiting_positions.append(positions[real])
            waiting_hidden.append(hidden.numpy()[real])

            going_on = starts + _STEPS_A_CALL < ends  # A lane that has ended is dropped.
            starts = starts[going_on] + _STEPS_A_CALL
            ends = ends[going_on]
            state = np.asarray(state)[going_on]
            # The output layer is quicker on many tokens at once.
            if not len(starts) or sum(map(len, waiting_positions)) >= _TOKENS_A_CALL:
                yield np.concatenate(waiting_positions), np.concatenate(waiting_hidden)
                waiting_positions.clear()
                waiting_hidden.clear()

    @override
    def advance(self, memory: Memory | None, ids: Sequence[int]) -> Memory:
        if memory is None:
            memory = Memory(None, np.zeros((1, self._state_size), np.float32))
            if not ids or ids[0] != START:
                ids = [PADDING, *ids]  # The first word follows nothing.
        for word in ids:
            hidden, state = self._read_one([[word]], [[1.0]], memory.context)
            memory = Memory(hidden[0], state)
        return memory


def _lane_bounds(ids: np.ndarray, lanes: int) -> np.ndarray:
    """Cut whole sentences into at most so many stretches of about equal length, to be read side by side."""
    sentence_bounds = np.append(0, np.flatnonzero(ids == END) + 1)
    even_bounds = np.linspace(0, len(ids), lanes + 1)
    return np.unique(sentence_bounds[np.searchsorted(sentence_bounds, even_bounds)])


def network_for(model: keras.Model) -> Network:
    """Wrap a language model's Keras model.

    Args:
        model: A model from `models.nplm` or `models.rnn`.

    Returns:
        The network of its kind.
    """
    if "state" in model.input:
        return _RecurrentNetwork(model)
    return _FeedForwardNetwork(model)
