"""Training a pruned classifier again, and measuring what the pruning cost."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.classification.cross_validation import CrossValidation, Fold
from keras_nlp_basics.classification.decisions import class_weights_of, decide
from keras_nlp_basics.classification.encoder import Encoder, Encoding
from keras_nlp_basics.classification.held_out import HeldOutScores
from keras_nlp_basics.classification.parts import ClassifierParts
from keras_nlp_basics.classification.pruning import pruned, rounded
from keras_nlp_basics.classification.weights import Pace, TableShape, fit_linear, usual_paces
from keras_nlp_basics.config import ClassifierConfig
from keras_nlp_basics.features.copies import Signer
from keras_nlp_basics.features.examples import Examples
from keras_nlp_basics.features.labelled import LabelledCorpus, LabelledLines
from keras_nlp_basics.features.sparse_table import as_sparse
from keras_nlp_basics.features.weighting import FeatureCounts
from keras_nlp_basics.threads import map_ahead

_MOST_OCCURRENCES = 25_000_000  # of features, in the records that are held in memory


class Refit(NamedTuple):
    """A small classifier, and how it compares with one that keeps every weight.

    Attributes:
        parts: The small classifier, calibrated.
        accuracy_before: The cross-validated accuracy with every weight.
        accuracy_after: The same with as few as `parts` has.
    """

    parts: ClassifierParts
    accuracy_before: float
    accuracy_after: float


class Refitter:
    """Makes small linear models of a classifier's features.

    The classifier has seen the data, so that cannot judge it. Each fold gets a whole model of its own, which is then
    pruned in the same way.

    Args:
        parts: The classifier. If it is not linear, a linear one takes its place.
        data: Its training records.
        config: The options of a linear model.
        weighting: The classifier's weighting.
        pace: How a linear model of all the features trains.

    Attributes:
        whole: The linear model that is pruned.
    """

    def __init__(
        self, parts: ClassifierParts, data: LabelledCorpus, config: ClassifierConfig, weighting: str, pace: Pace
    ) -> None:
        self._parts = parts
        self._config = config
        self._encoding = Encoding(parts.features.lengths, weighting)
        self._pace = pace
        self._class_weights = class_weights_of(config, data)
        if self._class_weights is not None:
            by_label = dict(zip(data.classes, self._class_weights, strict=True))
            self._class_weights = np.array([by_label.get(label, 1.0) for label in parts.classes])
        classes = len(parts.classes)
        validation = CrossValidation(list(self._sample(data)), Signer(data), parts.features, classes, parts.multi_label)
        self._examples = validation.examples
        self._folds = validation.folds(validation.folds_needed)
        self._fold_models = list(map_ahead(lambda fold: self._whole(fold.training, fold.counts), self._folds))
        self.whole = parts
        if not parts.network.is_linear:
            self.whole = self._whole(self._examples, FeatureCounts([self._examples], parts.features, classes))

    def refit(self, count: int) -> Refit:
        """Prune and train, at the pace that does best on held-out records.

        Args:
            count: How many weights to keep.

        Returns:
            The small model.
        """
        config = self._config

        def trial(pace: Pace | None) -> HeldOutScores:
            pairs = zip(self._folds, self._fold_models, strict=True)
            return self._scores([self._small(model, fold.training, count, pace) for fold, model in pairs])

        # Training again can overfit, since the same records chose the weights. So not training is a candidate too.
        paces = [None, *usual_paces(config, len(self._parts.classes))]
        trials = list(map_ahead(trial, paces))
        best = int(np.argmin([decide(scores, config, None, quickly=True).loss for scores in trials]))
        after = decide(trials[best], config, self._class_weights)
        before = decide(self._scores(self._fold_models), config, self._class_weights)
        small = self._small(self.whole, self._examples, count, paces[best])
        return Refit(after.applied(small), before.accuracy, after.accuracy)

    def _sample(self, data: LabelledCorpus) -> Iterator[LabelledLines]:
        occurrences = 0
        for lines in data.labelled_as(self._parts.classes, self._parts.multi_label):
            yield lines
            occurrences += len(self._parts.features.count(lines.tokens).ids)
            if occurrences > _MOST_OCCURRENCES:
                return

    def _whole(self, examples: Examples, counts: FeatureCounts) -> ClassifierParts:
        encoder = Encoder.fit(counts, [examples], self._encoding, self._parts.multi_label)
        network = fit_linear(encoder.encode(examples), encoder.shape, self._config, self._pace)
        return replace(self._parts, scales=encoder.scales, network=network, spreads=counts.spreads)

    def _small(self, parts: ClassifierParts, examples: Examples, count: int, pace: Pace | None) -> ClassifierParts:
        parts = rounded(pruned(parts, count))
        if pace is None:
            return parts
        cells = as_sparse(parts.network.table)
        weighted = examples.weighted(parts.scales, parts.frequency)
        network = fit_linear(weighted, TableShape(*cells.shape, cells), self._config, pace)
        return rounded(replace(parts, network=network))

    def _scores(self, models: list[ClassifierParts]) -> HeldOutScores:
        def score(fold: Fold, model: ClassifierParts) -> HeldOutScores:
            return HeldOutScores.of(model.network, fold.held.weighted(model.scales, model.frequency), model.multi_label)

        return HeldOutScores.join(list(map(score, self._folds, models, strict=True)))
