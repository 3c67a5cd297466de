"""The options of classifiers."""

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self, override

from keras_nlp_basics.config.options import config_class, option
from keras_nlp_basics.config.shared import KerasConfig, Rates, TwoStepConfig, ngram_range
from keras_nlp_basics.errors import OptionError

LONGEST_NGRAM = 12
MOST_DENSE_CLASSES = 16  # Their weights fill one cache line. With more, a feature has weights for only some.
_MOST_WEIGHTS = 1 << 25
_MOST_FEATURES = 1 << 22
_WEIGHT = re.compile(r"=\s*([\d.eE+-]+)\s*(?:,|$)")  # A comma ends a weight, so a label may hold commas too.
Weighting = Literal["indicator", "tf-idf", "naive-bayes"]


@config_class
class ClassifierConfig(KerasConfig):
    """What all classifiers share."""

    label_column: str = option("label", "the column of the labels")
    label_separator: str | None = option(None, "split a cell into several labels at this text")
    multi_label: bool = option(False, "a text can have any number of labels, none too (default: if any has several)")
    weight_column: str | None = option(None, "the column that says how much each record counts")
    class_weights: str | None = option(None, "balanced, or weights such as spam=3,ham=1")
    threshold: float | None = option(
        None, "give no label that is less likely (default: 0; with several labels, fitted for each)", least=0, most=1
    )
    min_count: int | None = option(None, "leave out n-grams seen fewer times (default: suits the data)", least=1)  # type: ignore[assignment]
    max_features: int | None = option(None, "keep only this many n-grams (default: suits the model)", least=1)
    ngrams: int | None = option(
        None, "the longest word n-grams; 0 for none (default: chosen by trial)", least=0, most=LONGEST_NGRAM
    )
    char_ngrams: tuple[int, ...] | None = option(
        None, "the shortest and longest character n-grams; 0 for none (default: by trial)", least=0, most=LONGEST_NGRAM
    )
    weighting: Weighting | None = option(None, "the value of a feature (default: chosen by trial)")
    dropout: float = option(0.0, "the share of features dropped", least=0, most=0.95)
    batch_size: int = option(64, "records in a batch of the automatic step", least=1, most=2**20)

    bias_input: ClassVar[float] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ngrams == 0 and self.characters == (0, 0):
            raise OptionError("--ngrams 0 with --char-ngrams 0 leaves no features.")
        if not self.label_column.strip():
            raise OptionError("--label-column needs a name.")
        self.named_weights()

    @classmethod
    @override
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        weights = options.get("class_weights")
        if isinstance(weights, Mapping):
            spelt = ",".join(f"{label}={weight}" for label, weight in weights.items())
            options = {**options, "class_weights": spelt}
        return super().from_options(options)

    @override
    def unused_options(self) -> dict[str, str]:
        return super().unused_options() | ({"batch_size": "on the fused step"} if self.fused else {})

    @property
    def characters(self) -> tuple[int, int] | None:
        """The shortest and the longest character n-grams, or None if the trials are to choose."""
        return None if self.char_ngrams is None else ngram_range(self.char_ngrams, (1, 5))

    def feature_limit(self, classes: int) -> int:
        """Bound the memory that the features' weights take.

        Args:
            classes: The number of classes.

        Returns:
            The most n-grams to keep.
        """
        return self.max_features or min(_MOST_WEIGHTS // self._numbers_a_feature(classes), _MOST_FEATURES)

    def _numbers_a_feature(self, classes: int) -> int:
        return min(classes, MOST_DENSE_CLASSES)

    def named_weights(self) -> dict[str, float]:
        """Parse `class_weights`.

        Returns:
            The weight of each label that it names.

        Raises:
            OptionError: If it is neither `balanced` nor such a list.
        """
        if self.class_weights in (None, "balanced"):
            return {}
        *pairs, rest = _WEIGHT.split(str(self.class_weights))
        try:
            weights = dict(zip(pairs[::2], map(float, pairs[1::2]), strict=True))
        except ValueError:
            weights = {}
        if rest or not weights or not all(0 < weight < math.inf for weight in weights.values()):
            raise OptionError("--class-weights is balanced, or labels with weights above 0, as in spam=3,ham=1.")
        return weights


@config_class
class PerceptronConfig(ClassifierConfig):
    """A linear classifier that learns from its mistakes alone."""

    kind = "perceptron"
    default_rates = Rates(sgd=1, momentum=1, nesterov=1, adagrad=1, adadelta=1, rmsprop=1, adam=1)

    schedule: Literal["constant"] = option("constant", "a perceptron's rate is always 1")
    dropout: float = option(0.7, "the share of features hidden from each step", least=0, most=0.95)
    no_averaging: bool = option(False, "keep the last weights, and not the mean of all")

    @override
    def unused_options(self) -> dict[str, str]:
        fixed = "optimizer", "learning_rate", "initializer", "weight_decay", "clip", "device", "distribute"
        return super().unused_options() | dict.fromkeys(fixed, "on a perceptron, whose rule is fixed")

    @property
    @override
    def fused(self) -> bool:
        return True


@config_class
class LogisticConfig(ClassifierConfig, TwoStepConfig):
    """A linear classifier with calibrated probabilities. Start with this one."""

    kind = "logistic"
    default_rates = Rates(sgd=2, momentum=0.4, nesterov=0.4, adagrad=1, adadelta=200, rmsprop=0.08, adam=0.05)
    bias_input = 0.15

    loss: Literal["cross-entropy", "quadratic"] = option("cross-entropy", "the cost")
    batch_size: int = option(16, "records in a batch of the automatic step", least=1, most=2**20)
    vectors: str | None = option(None, "add each text's mean word vector, from this model or vector file")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vectors and self.ngrams == 0:
            raise OptionError("--vectors needs single words among the features. Leave out --ngrams 0.")

    @property
    @override
    def against_fusing(self) -> str | None:
        return "--loss quadratic" if self.loss == "quadratic" else super().against_fusing


@config_class
class MlpConfig(ClassifierConfig):
    """A classifier with a vector for each feature, and hidden layers."""

    kind = "mlp"
    default_optimizer = "adam"
    default_rates = Rates(sgd=1, momentum=0.15, nesterov=0.15, adagrad=0.3, adadelta=5, rmsprop=0.003, adam=0.003)

    dim: int = option(32, "the length of a feature's vector", least=1, most=4096)
    hidden: tuple[int, ...] = option((64,), "the units of each hidden layer", least=1, most=16384)
    activation: Literal["tanh", "relu", "sigmoid"] = option("relu", "the hidden layers' activation")
    dropout: float = option(0.5, "the share of features and of units dropped", least=0, most=0.95)
    loss: Literal["cross-entropy", "quadratic"] = option("cross-entropy", "the cost")
    vectors: str | None = option(None, "start the words' vectors from this model or vector file")
    freeze: bool = option(False, "leave the vectors given by --vectors exactly as they are")

    @override
    def _numbers_a_feature(self, classes: int) -> int:
        return 4 * self.dim  # Adam keeps two more copies of the table, and the best epoch is a third.


def recorded_config(kind: str, options: Mapping[str, Any], multi_label: bool) -> ClassifierConfig:
    """Make the config of a trained classifier.

    Args:
        kind: `perceptron`, `logistic` or `mlp`.
        options: Those in its manifest. Any that this kind lacks are ignored.
        multi_label: Whether it has several labels, which the data may have decided.

    Returns:
        The config.
    """
    config: Any = next(each for each in (PerceptronConfig, LogisticConfig, MlpConfig) if each.kind == kind)
    known = {field.name: options[field.name] for field in dataclasses.fields(config) if field.name in options}
    return config(**known | {"multi_label": multi_label})
