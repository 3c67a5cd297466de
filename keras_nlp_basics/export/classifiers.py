"""The SavedModel of a classifier."""

from collections.abc import Callable

import keras
import tensorflow as tf

from keras_nlp_basics.export.graph import TOP, Graph, Outputs, fixed
from keras_nlp_basics.layers.graph_features import GraphFeatures
from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer
from keras_nlp_basics.storage.classifier_files import ClassifierParts
from keras_nlp_basics.text.tokenizer import Tokenizer


class ClassifierGraph(Graph):
    def __init__(self, tokenizer: Tokenizer, parts: ClassifierParts) -> None:
        super().__init__()
        self.split, self.features = GraphTokenizer(tokenizer), GraphFeatures(parts.features)
        self.scales, self.classes = fixed(parts.scales), fixed(tf.constant(parts.classes))
        self.kernels, self.biases = list(map(fixed, parts.kernels)), list(map(fixed, parts.biases))
        self._parts = lambda: parts  # Hidden from the module, which would save it.

    def methods(self) -> dict[str, Callable[[tf.Tensor], Outputs]]:
        return {"serving_default": self.classify}

    def classify(self, text: tf.Tensor) -> Outputs:
        """`labels` are the likeliest first. `label` is the first of them, or empty if the model abstains."""
        parts, (rows, ids, counts) = self._parts(), self.features(self.split(text))
        values = tf.gather(self.scales, ids) * (1 + tf.math.log(counts) if parts.frequency else 1)
        squares = tf.math.unsorted_segment_sum(tf.square(values), rows, tf.size(text))
        sums = tf.math.unsorted_segment_sum(tf.gather(self.kernels[0], ids) * values[:, None], rows, tf.size(text))
        scores = tf.math.divide_no_nan(sums, tf.sqrt(squares)[:, None]) + self.biases[0]
        for layer in range(1, len(self.kernels)):
            scores = keras.activations.get(parts.activation)(scores) if layer > 1 else scores
            scores = tf.matmul(scores, self.kernels[layer]) + self.biases[layer]
        if scores.shape[1] < len(parts.classes):
            scores = tf.pad(scores, [[0, 0], [1, 0]])
        best = tf.math.top_k(scores, min(TOP, len(parts.classes))).indices
        probabilities = tf.gather((tf.sigmoid if parts.multi_label else tf.nn.softmax)(scores), best, batch_dims=1)
        labels = tf.gather(self.classes, best)
        label = tf.where(probabilities[:, 0] >= parts.threshold, labels[:, 0], "")
        return {"label": label, "labels": labels, "probabilities": probabilities}
