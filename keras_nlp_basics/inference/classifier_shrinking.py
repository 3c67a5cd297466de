"""Choosing how to shrink a classifier, and recording what that cost."""

import dataclasses
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.classification.refitting import Refitter
from keras_nlp_basics.classification.shrinking import Shrinker
from keras_nlp_basics.classification.weights import Pace, usual_paces
from keras_nlp_basics.config.classifiers import ClassifierConfig, LogisticConfig, MlpConfig, recorded_config
from keras_nlp_basics.features.labelled import LabelledCorpus
from keras_nlp_basics.inference.origin import Origin
from keras_nlp_basics.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)
_KEPT_METRICS = "records", "chosen"
_REPORT_BYTES = 400  # in the manifest, which are written after the weights have been fitted in
_LEAST_SHARE_TO_REFIT = 0.5  # of the training records
# The training data is known by its words. These leave room for a few records that were removed or edited since.
_LEAST_SHARE_OF_COUNT = 0.9
_LEAST_SHARE_OF_WORDS = 0.8


def shrink_classifier(
    origin: Origin,
    parts: ClassifierParts,
    size: int,
    data: LabelledCorpus | None,
    size_of: Callable[[Origin, ClassifierParts], int],
) -> tuple[Origin, ClassifierParts]:
    """Fit a classifier's folder into a size, and refit it if the data allows.

    Args:
        origin: How the classifier came about.
        parts: The classifier.
        size: The most bytes.
        data: Labelled records, or None.
        size_of: What measures the folder of a classifier with the same tokenizer.

    Returns:
        The small classifier's origin and parts.

    Raises:
        OptionError: If not even one weight fits.
    """
    metrics = {name: origin.metrics[name] for name in _KEPT_METRICS if name in origin.metrics}
    small_origin = Origin(origin.kind, origin.options, metrics, origin.sources)
    shrinker = Shrinker(size, lambda small: size_of(small_origin, small) + _REPORT_BYTES)
    config = recorded_config(origin.kind, origin.options, parts.multi_label)
    refits = data is not None and not shrinker.fits_whole(parts) and _can_refit(origin, parts, config, data)
    if refits and "shrunk" in origin.metrics:
        # Its few features were chosen by all these records, so no fold of them could judge or calibrate it.
        log.info("the model has been shrunk before, so its training data is left out. Shrink the whole one to use it.")
        data = None
        refits = False
    if data is not None and refits:
        pace = _pace_of(origin, config, len(parts.classes))
        if isinstance(config, MlpConfig):
            log.info("the mlp is refitted as a logistic regression, which gets more from few weights")
            config = _as_logistic(config)
            small_origin.kind = config.kind
            small_origin.options = dataclasses.asdict(config)
        shrunk = shrinker.refit(Refitter(parts, data, config, origin.metrics["chosen"]["weighting"], pace))
    else:
        shrunk = shrinker.prune(parts, data)

    features = len(shrunk.parts.features)
    report: dict[str, Any] = {"features_before": len(parts.features), "features_after": features, "refitted": refits}
    if shrunk.accuracies:
        report["accuracy_before"], report["accuracy_after"] = shrunk.accuracies
    else:
        log.info("with no data, the weights that stay are not trained again, and the cost in accuracy is not known")
    metrics |= {"features": features, "shrunk": report}
    return small_origin, shrunk.parts


def _can_refit(origin: Origin, parts: ClassifierParts, config: ClassifierConfig, data: LabelledCorpus) -> bool:
    if origin.metrics["chosen"].get("vector_weight", getattr(config, "vectors", None)):
        log.info("the model knows words that the data lacks, from its vectors, so the data is only measured on")
        return False
    if data.records < _LEAST_SHARE_TO_REFIT * origin.metrics["records"]:
        log.info("the model was trained on far more records than these, so they are only measured on")
        return False
    if not _repeats_the_words(data.corpus.vocabulary, parts.features.vocabulary):
        log.info("these are not the records that the model was trained on, so they are only measured on")
        return False
    return data.records > 1


def _repeats_the_words(given: Vocabulary, trained: Vocabulary) -> bool:
    """Whether most words of the training data occur as often again. Other data lacks many of the rare ones."""
    counts = np.array([given.counts[given.ids[word]] if word in given.ids else 0 for word in trained.words])
    repeated = np.count_nonzero(counts >= _LEAST_SHARE_OF_COUNT * trained.counts)
    return bool(repeated >= _LEAST_SHARE_OF_WORDS * len(trained))


def _pace_of(origin: Origin, config: ClassifierConfig, classes: int) -> Pace:
    """How a linear model of all the features is trained: as this one was, if it took the fused step."""
    if not config.fused:
        return usual_paces(config, classes)[0]
    chosen = origin.metrics["chosen"]
    return Pace(chosen["epochs"], chosen["learning_rate"], chosen["weight_decay"] or 0)


def _as_logistic(config: MlpConfig) -> ClassifierConfig:
    """The options that say how data is read, encoded and decided on. Those of training are left at their defaults."""
    training = "epochs", "optimizer", "learning_rate", "schedule", "initializer", "weight_decay", "dropout", "loss"
    options = {name: value for name, value in dataclasses.asdict(config).items() if name not in training}
    return recorded_config(LogisticConfig.kind, options, config.multi_label)
