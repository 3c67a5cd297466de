"""A neural language model as a layer."""

from typing import Any, Self, override

import keras
import tensorflow as tf

from keras_nlp_basics.layers.common import PADDING, Config, serializable
from keras_nlp_basics.layers.output_layer import OutputLayer
from keras_nlp_basics.layers.scorer import Scorer, opens_sentence
from keras_nlp_basics.text.sentences import END, START

OUTPUT = "output"
_LOGITS_AT_ONCE = 1 << 22
_FEWEST_TOKENS_AT_ONCE = 64


def encoder_of(network: keras.Model) -> keras.Model:
    """Take the part of a language model's network that reads words.

    Args:
        network: A model from `models.nplm` or `models.rnn`.

    Returns:
        A model of the same layers that needs no `word`, and gives the `hidden` vector and any `state`.
    """
    inputs = {name: value for name, value in network.input.items() if name != "word"}
    outputs = {name: value for name, value in network.output.items() if name in ("hidden", "state")}
    return keras.Model(inputs, outputs)


def tokens_at_once(vocabulary_size: int) -> int:
    """Choose how many tokens to score in one product, which takes a logit for every word.

    Args:
        vocabulary_size: The number of words.

    Returns:
        A number that bounds the memory, whatever the length of the text.
    """
    return max(_LOGITS_AT_ONCE // vocabulary_size, _FEWEST_TOKENS_AT_ONCE)


def highest_losses(output: OutputLayer, hidden: tf.Tensor) -> tf.Tensor:
    """Find the loss of the least likely word. `<s>` does not count, since it never comes next.

    Args:
        output: A network's output layer.
        hidden: `[k, hidden]`.

    Returns:
        `[k]`: -ln P.
    """
    is_start = tf.range(output.vocabulary_size) == START
    return -tf.reduce_min(tf.where(is_start, 0.0, output.log_probabilities(hidden)), axis=1)


@serializable
class NetworkScorer(Scorer):
    """A feed-forward or recurrent language model. `Scorer` gives the shapes.

    It is exact in training too: there is no dropout, and no sample of the vocabulary.

    Args:
        network: A model from `models.nplm` or `models.rnn`.
        **kwargs: Those of `keras.layers.Layer`.

    Examples:
        >>> import keras_nlp_basics as knb
        >>> network = knb.models.nplm([1, 0, 3, 6], knb.config.FeedForwardConfig())
        >>> NetworkScorer(network).probabilities(tf.constant([3, 2])).numpy().round(1).tolist()  # Unigrams, at first.
        [0.6, 0.3]
    """

    def __init__(self, network: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.network_encoder = encoder_of(network)

    @override
    def probabilities(self, ids: tf.Tensor, at_floor: tf.Tensor | None = None) -> tf.Tensor:
        output = self.network.get_layer(OUTPUT)
        hidden = self._hidden(ids)
        step = tokens_at_once(output.vocabulary_size)
        part_count = tf.size(ids) // step + 1

        def score_part(number: tf.Tensor, losses: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            start = number * step
            part = tf.range(start, tf.minimum(start + step, tf.size(ids)))
            part_losses = output.word_losses(tf.gather(hidden, part), tf.gather(ids, part))
            if at_floor is not None:
                rows = tf.where(tf.gather(at_floor, part))
                highest = highest_losses(output, tf.gather(hidden, tf.gather_nd(part, rows)))
                part_losses = tf.tensor_scatter_nd_update(part_losses, rows, highest)
            return number + 1, losses.write(number, tf.cast(part_losses, tf.float64))

        empty = _tensor_list(tf.float64, part_count)
        _, losses = tf.while_loop(lambda number, _: number < part_count, score_part, (0, empty))
        return tf.exp(-losses.concat())

    @override
    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        hidden = tf.gather_nd(self._hidden(ids), tf.where(ids == END))
        return tf.exp(tf.cast(self.network.get_layer(OUTPUT).log_probabilities(hidden), tf.float64))

    def _hidden(self, ids: tf.Tensor) -> tf.Tensor:
        """`[k, hidden]`: the vector from which each token is predicted."""
        opens = opens_sentence(ids)
        previous = tf.where(opens, START, tf.roll(ids, 1, 0))
        starts = tf.cast(tf.where(opens)[:, 0], tf.int32)
        if "state" in self.network.input:
            return self._read_sentences(previous, starts)
        history_length = self.network.input["history"].shape[1]
        places = tf.range(tf.size(ids))[:, None] + tf.range(1 - history_length, 1)
        own_start = tf.gather(starts, tf.cumsum(tf.cast(opens, tf.int32)) - 1)
        history = tf.where(places >= own_start[:, None], tf.gather(previous, tf.maximum(places, 0)), PADDING)
        return self.network_encoder({"history": history}, training=False)["hidden"]

    def _read_sentences(self, previous: tf.Tensor, starts: tf.Tensor) -> tf.Tensor:
        """Run a recurrent network over all the sentences side by side, dropping each one when it ends."""
        token_count = tf.size(previous)
        lengths = tf.concat([starts, [token_count]], 0)[1:] - starts
        step_count = tf.maximum(tf.reduce_max(lengths), 1)
        state_size = self.network.input["state"].shape[1]
        hidden_size = self.network.output["hidden"].shape[-1]

        def read_word(
            step: tf.Tensor, sentences: tf.Tensor, state: tf.Tensor, places: tf.TensorArray, hidden: tf.TensorArray
        ) -> tuple[Any, ...]:
            step_places = tf.gather(starts, sentences) + step
            words = tf.gather(previous, step_places)[:, None]
            inputs = {"previous": words, "keep": tf.ones_like(words, tf.float32), "state": state}
            outputs = self.network_encoder(inputs, training=False)
            going_on = tf.where(tf.gather(lengths, sentences) > step + 1)
            state = tf.ensure_shape(tf.gather_nd(outputs["state"], going_on), (None, state_size))
            return (
                step + 1,
                tf.gather_nd(sentences, going_on),
                tf.cast(state, tf.float32),
                places.write(step, step_places),
                hidden.write(step, tf.cast(outputs["hidden"][:, 0], tf.float32)),
            )

        # Writing each step into one tensor would copy that tensor, and so take time quadratic in the text.
        first = (
            0,
            tf.range(tf.size(starts)),
            tf.zeros((tf.size(starts), state_size)),
            _tensor_list(tf.int32, step_count),
            _tensor_list(tf.float32, step_count, hidden_size),
        )
        shapes = tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([None, state_size]), None, None
        *_, places, hidden = tf.while_loop(lambda step, *_: step < step_count, read_word, first, shapes)
        return tf.math.unsorted_segment_sum(hidden.concat(), places.concat(), token_count)

    @override
    def get_config(self) -> Config:
        return super().get_config() | {"network": keras.saving.serialize_keras_object(self.network)}

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        return cls(**config | {"network": keras.saving.deserialize_keras_object(config["network"])})


def _tensor_list(dtype: tf.DType, size: tf.Tensor, *inner_shape: int) -> tf.TensorArray:
    """Room for `size` tensors `[any length, *inner_shape]`."""
    return tf.TensorArray(dtype, size, infer_shape=False, element_shape=(None, *inner_shape))
