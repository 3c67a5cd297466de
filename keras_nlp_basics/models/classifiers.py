"""Classifiers of `pipelines.feature_bags`. Each returns its `scores`, and each record's `loss` and weight."""

import keras

from keras_nlp_basics.config import ClassifierConfig, LogisticConfig, MlpConfig, PerceptronConfig
from keras_nlp_basics.layers import ClassLoss, EmbeddingBag
from keras_nlp_basics.models.initializers import initializer
from keras_nlp_basics.storage.classifier_files import score_count

BAG = "bag"
Inputs = dict[str, keras.KerasTensor]


def perceptron(features: int, classes: int, config: PerceptronConfig) -> keras.Model:
    """Rosenblatt's: the sign of w . x + b, or the greatest of those. SGD at a rate of 1 is its learning rule."""
    batch = _inputs()
    values = keras.layers.Dropout(config.dropout, seed=config.seed + 1)(batch["values"])
    table = EmbeddingBag(features, score_count(classes, config.multi_label), initializer="zeros", name=BAG)
    return _judged(batch, table(batch["ids"], values, batch["lengths"]), "perceptron", config)


def logistic(features: int, classes: int, config: LogisticConfig) -> keras.Model:
    """P(class | x) = softmax(W x + b), or a sigmoid."""
    batch, width = _inputs(), score_count(classes, config.multi_label)
    values = keras.layers.Dropout(config.dropout, seed=config.seed + 1)(batch["values"])
    table = EmbeddingBag(features, width, config.bias_input, initializer=initializer(config, usual=0), name=BAG)
    return _judged(batch, table(batch["ids"], values, batch["lengths"]), config.loss, config)


def mlp(features: int, classes: int, config: MlpConfig, frozen_rows: int = 0) -> keras.Model:
    """P(class | x) = softmax(U f(H E x + d) + b): a weighted sum of vectors, then hidden layers."""
    batch = _inputs()
    values = keras.layers.Dropout(config.dropout, seed=config.seed + 1)(batch["values"])
    start = initializer(config, usual=0.01)
    table = EmbeddingBag(features, config.dim, initializer=start, frozen_rows=frozen_rows, name=BAG)
    x = table(batch["ids"], values, batch["lengths"])
    for layer, units in enumerate(config.hidden, 2):
        x = keras.layers.Dense(units, config.activation, kernel_initializer=initializer(config, layer))(x)
        x = keras.layers.Dropout(config.dropout, seed=config.seed + layer)(x)
    output = keras.layers.Dense(score_count(classes, config.multi_label), kernel_initializer=initializer(config, 1))
    return _judged(batch, output(x), config.loss, config)


def _inputs() -> Inputs:
    inputs = {name: keras.Input((), dtype="int32", name=name) for name in ("ids", "lengths")}
    inputs |= {name: keras.Input((), name=name) for name in ("values", "weights")}
    return inputs | {"labels": keras.Input((None,), dtype="int32", name="labels")}


def _judged(batch: Inputs, scores: keras.KerasTensor, cost: str, config: ClassifierConfig) -> keras.Model:
    loss = ClassLoss(cost, config.multi_label)(scores, batch["labels"], batch["weights"])
    outputs = {"loss": loss, "predictions": keras.layers.Identity()(batch["weights"]), "scores": scores}
    return keras.Model(batch, outputs, name=config.kind)
