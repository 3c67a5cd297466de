"""The training step of neural language models."""

import keras
import tensorflow as tf

from keras_nlp_basics.config import NeuralLanguageModelConfig
from keras_nlp_basics.models.language_model import OUTPUT, TABLE
from keras_nlp_basics.training.steps import Batch, Step

_INITIAL_SQUARES = 1e-3


class LanguageModelStep(Step):
    """Adam for the dense weights; for the tables, Adagrad with one accumulator a row, on the batch's rows alone.

    A recurrent model's state is carried from each batch to the next, and its gradient is not.
    """

    steps_per_execution, steady_share = 8, 0.5

    def __init__(self, model: keras.Model, total_steps: int, config: NeuralLanguageModelConfig, batch: Batch) -> None:
        super().__init__(model, total_steps, keras.optimizers.Adam(config.learning_rate))
        tables = {id(v): v for name in (TABLE, OUTPUT) for v in model.get_layer(name).trainable_variables}
        self._tables = [variable.value for variable in tables.values()]
        self._squares = [tf.Variable(tf.fill([table.shape[0], 1], _INITIAL_SQUARES)) for table in self._tables]
        self._dense = [variable for variable in model.trainable_variables if id(variable) not in tables]
        self.optimizer.build(self._dense)
        self._table_rate, self._clip = config.table_learning_rate / self.optimizer.learning_rate.numpy(), config.clip
        self._carried = {}
        if "state" in model.input:
            self._carried["state"] = tf.Variable(tf.zeros((batch["word"].shape[0], model.input["state"].shape[1])))

    def update(self, batch: Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            outputs = self.model(batch | {name: value.value() for name, value in self._carried.items()}, training=True)
            loss = tf.reduce_sum(outputs["loss"])
        predictions = tf.reduce_sum(outputs["predictions"])
        table_gradients, gradients = tape.gradient(loss, [self._tables, [variable.value for variable in self._dense]])
        gradients = [tf.convert_to_tensor(gradient) / predictions for gradient in gradients]
        if self._clip:
            gradients, _ = tf.clip_by_global_norm(gradients, self._clip)
        for variable, gradient in zip(self._dense, gradients, strict=True):
            self.optimizer.update_step(gradient, variable, rate)
        for table, squares, gradient in zip(self._tables, self._squares, table_gradients, strict=True):
            adagrad_rows(table, squares, gradient, rate * self._table_rate)
        for name, value in self._carried.items():
            value.assign(outputs[name])
        return loss, predictions


def adagrad_rows(
    table: tf.Variable, squares: tf.Variable, gradient: tf.Tensor | tf.IndexedSlices, rate: tf.Tensor
) -> None:
    if not isinstance(gradient, tf.IndexedSlices):
        gradient = tf.IndexedSlices(gradient, tf.range(table.shape[0]))
    rows, places = tf.unique(gradient.indices)
    summed = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
    total = tf.gather(squares, rows) + tf.reduce_mean(tf.square(summed), axis=1, keepdims=True)
    squares.scatter_update(tf.IndexedSlices(total, rows))
    table.scatter_sub(tf.IndexedSlices(summed * (rate * tf.math.rsqrt(total)), rows))
