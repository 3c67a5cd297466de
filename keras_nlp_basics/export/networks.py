"""A neural language model's Keras layers, run inside a graph."""

import keras
import tensorflow as tf

from keras_nlp_basics.export.language_models import Scorer, opens_sentence
from keras_nlp_basics.models.language_model import OUTPUT, encoder_of
from keras_nlp_basics.text.sentences import END, START

_LOGITS_AT_ONCE = 1 << 22


class NetworkScorer(Scorer):
    def __init__(self, model: keras.Model) -> None:
        super().__init__()
        self.weights = list({id(variable): variable.value for variable in model.variables}.values())
        # A module saves whatever it can see, and the layers would bring their weights a second time.
        encoder, output = encoder_of(model), model.get_layer(OUTPUT)
        self._encoder, self._output = lambda: encoder, lambda: output

    def _hidden(self, ids: tf.Tensor) -> tf.Tensor:
        opens, encoder = opens_sentence(ids), self._encoder()
        previous, starts = tf.where(opens, START, tf.roll(ids, 1, 0)), tf.cast(tf.where(opens)[:, 0], tf.int32)
        if "state" not in encoder.input:
            places = tf.range(tf.size(ids))[:, None] + tf.range(1 - encoder.input["history"].shape[1], 1)
            own_start = tf.gather(starts, tf.cumsum(tf.cast(opens, tf.int32)) - 1)[:, None]
            history = tf.where(places >= own_start, tf.gather(previous, tf.maximum(places, 0)), -1)
            return encoder({"history": history})["hidden"]

        def step(places: tf.Tensor, state: tf.Tensor, hidden: tf.Tensor) -> tuple[tf.Tensor, ...]:
            """Read a word of each sentence that has not ended."""
            words = tf.gather(previous, places)[:, None]
            found = encoder({"previous": words, "keep": tf.ones_like(words, tf.float32), "state": state})
            hidden = tf.tensor_scatter_nd_update(hidden, places[:, None], found["hidden"][:, 0])
            going = tf.where(tf.gather(ids, places) != END)[:, 0]
            return tf.gather(places, going) + 1, tf.ensure_shape(tf.gather(found["state"], going), state.shape), hidden

        state = tf.zeros((tf.size(starts), encoder.input["state"].shape[1]))
        hidden = tf.zeros((tf.size(ids), encoder.output["hidden"].shape[-1]))
        return tf.while_loop(lambda places, *_: tf.size(places) > 0, step, (starts, state, hidden))[2]

    def probabilities(self, ids: tf.Tensor) -> tf.Tensor:
        hidden, rows = self._hidden(ids), max(_LOGITS_AT_ONCE // self._output().vocabulary_size, 64)

        def extend(losses: tf.Tensor) -> list[tf.Tensor]:
            part = slice(tf.size(losses), tf.size(losses) + rows)
            return [tf.concat([losses, self._output()(hidden[part], ids[part])], 0)]

        (losses,) = tf.while_loop(
            lambda losses: tf.size(losses) < tf.size(ids), extend, [tf.zeros(0)], [tf.TensorShape([None])]
        )
        return tf.exp(-tf.cast(losses, tf.float64))

    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.exp(tf.cast(self._output().log_probabilities(self._hidden(ids)[ids == END]), tf.float64))
