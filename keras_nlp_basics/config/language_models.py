"""The options of language models."""

import dataclasses
import math
from typing import Any, Literal, NamedTuple, Self, override

from keras_nlp_basics.config.machine import available_memory
from keras_nlp_basics.config.options import config_class, option
from keras_nlp_basics.config.shared import SCHEDULE_HELP, CorpusConfig, KerasConfig, Rates, Schedule, clamp
from keras_nlp_basics.config.sizes import parse_size
from keras_nlp_basics.errors import OptionError

HIGHEST_ORDER = 8
_SHARE_OF_MEMORY = 1 / 4  # What counting takes of the machine's, unless told.
_RESERVED_BYTES = 200e6  # For the interpreter, the vocabulary and the partitions in hand.
_LEAST_SORTING_SHARE = 1 / 4
_LEAST_SORTING_BYTES = 1024

BATCH_SIZE = 1024
_SMALLEST_BATCH = 64
_FEWEST_STEPS = 100  # In an epoch.

# A corpus of the reference size gets its model's `Recipe`. A smaller one gets more passes and more dropout, and a
# larger one also less weight decay, each by a power of the ratio.
_REFERENCE_TOKENS = 1e6
_EPOCHS_POWER = 0.4
_EPOCHS_RANGE = 1, 40
_FEWEST_TRAINED_TOKENS = 5e5  # Over all epochs. A model that overfits early still needs enough steps.
_DROPOUT_POWER = 0.25
_MOST_DROPOUT = 0.5
_DECAY_POWER = 0.5


@config_class
class NgramConfig(CorpusConfig):
    """A language model from counts of n-grams."""

    kind = "ngram"

    min_count: int = option(1, "words seen fewer times become <unk>", least=1)
    order: int = option(5, "the length of the longest n-grams", least=1, most=HIGHEST_ORDER)
    smoothing: Literal["kneser-ney", "interpolated", "katz", "add-k", "none"] = option(
        "kneser-ney", "how unseen n-grams get a probability"
    )
    add_k: float = option(1.0, "the k of add-k smoothing", least=1e-9)
    prune: tuple[int, ...] = option(
        (0,), "for each order, drop n-grams seen this often or less; the last number serves the rest", least=0
    )
    memory: str | None = option(
        None, "roughly the most memory to use, such as 600M (default: a quarter of the machine's)"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.prune) > self.order or self.prune[0] or list(self.prune) != sorted(self.prune):
            raise OptionError(
                "--prune takes at most one number for each order, starting at 0 and never falling, as in "
                "--prune 0 0 1. To drop rare words, use --min-count."
            )
        if self.memory is not None:
            parse_size(self.memory, "--memory")
            if self.memory.strip()[-1].isdigit():
                raise OptionError(f"--memory needs a unit, as in 600M or 2G, and {self.memory!r} has none.")

    @override
    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.smoothing != "add-k":
            unused["add_k"] = "without --smoothing add-k"
        return unused

    @property
    def thresholds(self) -> tuple[int, ...]:
        """`prune`, with a number for every order."""
        return self.prune + self.prune[-1:] * (self.order - len(self.prune))

    @property
    def sorting_memory(self) -> int:
        """The bytes for occurrences that wait to be counted."""
        total = parse_size(self.memory) if self.memory else available_memory() * _SHARE_OF_MEMORY
        return int(max(total - _RESERVED_BYTES, total * _LEAST_SORTING_SHARE, _LEAST_SORTING_BYTES))


class Recipe(NamedTuple):
    """The defaults for a million tokens.

    Attributes:
        epochs: Passes over the data.
        dropout: The share of units dropped.
        rate: Adam's, which trains the dense weights.
        table_rate: Adagrad's, which trains the tables.
        decay: The weight decay.
        overfits_after: The most passes that a smaller corpus is worth.
    """

    epochs: int
    dropout: float
    rate: float
    table_rate: float
    decay: float
    overfits_after: float = math.inf


@config_class
class NeuralLanguageModelConfig(KerasConfig):
    """What `nplm` and `rnn` share."""

    min_count: int = option(2, "words seen fewer times become <unk>", least=1)
    dim: int = option(224, "the length of a word's vector", least=1, most=4096)
    hidden: int = option(224, "units in a hidden layer", least=1, most=16384)
    dropout: float | None = option(None, "the share of units dropped (default: suits the corpus)", least=0, most=0.95)
    loss: Literal["sampled-softmax", "softmax", "nce", "hierarchical"] = option("sampled-softmax", "the output layer")
    samples: int = option(256, "noise words for each token (sampled-softmax and nce)", least=1, most=2**16)
    untied: bool = option(False, "give the output layer a table of its own")
    running_text: bool = option(False, "carry context from line to line, in training and evaluation")
    vectors: str | None = option(None, "start the table from this model or vector file")
    batch_size: int | None = option(
        None, f"tokens in a step (default: {BATCH_SIZE}, or fewer for a small corpus)", least=1, most=2**20
    )
    table_learning_rate: float | None = option(
        None, "Adagrad's rate for the tables, without --optimizer (default: suits the model)", least=1e-12
    )
    clip: float = option(1.0, "the longest gradient; 0 turns clipping off", least=0)
    schedule: Schedule = option("late", SCHEDULE_HELP)

    default_optimizer = "adam"
    default_rates = Rates(sgd=3, momentum=0.3, nesterov=0.3, adagrad=1, adadelta=8, rmsprop=0.005, adam=0.005)

    @override
    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.optimizer:
            unused["table_learning_rate"] = "with --optimizer, which then trains the tables too"
        if self.loss in ("softmax", "hierarchical"):
            unused["samples"] = f"with --loss {self.loss}"
        return unused

    @property
    def recipe(self) -> Recipe:
        """The defaults that `suited_to` starts from."""
        return Recipe(epochs=6, dropout=0.2, rate=0.003, table_rate=0.22, decay=0.1)

    @property
    @override
    def rate(self) -> float:
        if self.optimizer:
            return super().rate
        return self.learning_rate or self.recipe.rate

    @property
    def tied(self) -> bool:
        """Whether the output layer shares the input's table."""
        return not self.untied and self.loss != "hierarchical"

    def suited_to(self, tokens: int) -> Self:
        """Fill in the defaults that depend on the size of the corpus.

        Args:
            tokens: That size.

        Returns:
            A config whose epochs, batch size, dropout, rates and weight decay are settled.
        """
        scarcity = _REFERENCE_TOKENS / tokens
        recipe = self.recipe
        useful_epochs = max(recipe.overfits_after, _FEWEST_TRAINED_TOKENS / tokens)
        epochs = min(recipe.epochs * scarcity**_EPOCHS_POWER, useful_epochs)
        defaults: dict[str, Any] = {
            "epochs": round(clamp(epochs, *_EPOCHS_RANGE)),
            "batch_size": int(clamp(tokens // _FEWEST_STEPS, _SMALLEST_BATCH, BATCH_SIZE)),
            "dropout": round(min(recipe.dropout * scarcity**_DROPOUT_POWER, _MOST_DROPOUT), 2),
            "learning_rate": self.rate,
            "weight_decay": 0.0,
        }
        if not self.optimizer:
            defaults["table_learning_rate"] = recipe.table_rate
            defaults["weight_decay"] = round(recipe.decay * min(scarcity, 1) ** _DECAY_POWER, 3)
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)


@config_class
class FeedForwardConfig(NeuralLanguageModelConfig):
    """Bengio's feed-forward language model."""

    kind = "nplm"

    dim: int = option(128, "the length of a word's vector", least=1, most=4096)
    hidden: int = option(256, "units in the hidden layer", least=1, most=16384)
    order: int = option(5, "1 + the number of words of history", least=2, most=64)
    activation: Literal["tanh", "relu", "sigmoid"] = option("relu", "the hidden layer's activation")
    direct: bool = option(False, "also connect the history's vectors straight to the output")
    encoder: str | None = option(
        None,
        "a .keras file, or in Python any Keras layer, from [n, order - 1, dim] to [n, hidden], to be the hidden layer",
    )

    @override
    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.encoder:
            unused["activation"] = "with --encoder"
        return unused


@config_class
class RecurrentConfig(NeuralLanguageModelConfig):
    """A recurrent language model."""

    kind = "rnn"

    cell: Literal["lstm", "gru", "elman"] = option("lstm", "the kind of recurrence")
    layers: int = option(1, "recurrent layers", least=1, most=16)
    activation: Literal["tanh", "relu", "sigmoid"] = option("tanh", "the activation of an elman cell")
    unroll: int = option(32, "the steps that gradients flow back through", least=1, most=512)
    recurrent_dropout: float = option(0.0, "the share of recurrent weights dropped in each step", least=0, most=0.95)

    @property
    @override
    def recipe(self) -> Recipe:
        if self.cell == "elman":  # With no gates to shield its state, it needs gentler steps and less noise.
            return Recipe(epochs=8, dropout=0.1, rate=0.001, table_rate=0.13, decay=0.3)
        if self.cell == "gru" or self.optimizer:  # The short run below depends on its weight decay and table rate.
            return super().recipe._replace(rate=0.005)
        return Recipe(epochs=4, dropout=0.14, rate=0.005, table_rate=0.3, decay=0.3, overfits_after=5)

    @override
    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.cell != "elman":
            unused["activation"] = "without --cell elman"
        return unused
