"""The options of skip-gram and CBOW."""

import dataclasses
import math
from typing import ClassVar, Literal, Self, override

from keras_nlp_basics.config.options import config_class, option
from keras_nlp_basics.config.shared import Rates, TwoStepConfig, clamp, ngram_range
from keras_nlp_basics.errors import OptionError

Matrix = Literal["target", "context", "sum"]
RESTRICT = 300_000  # The words that evaluation considers, as in gensim.
MOVED_MIN_COUNT = 50  # A rarer word can move far between two seeds on the same text.
BATCH_SIZE = 1024
_GPU_BATCH_SIZE = 8192
_FEWEST_GPU_STEPS = 10_000
_USUAL_SUBWORD_LENGTHS = 3, 6

# A corpus of the reference size gets the model's `default_epochs`, and word2vec's usual subsampling. A smaller one
# gets more passes and keeps more of its frequent words, each by a power of how much smaller it is.
_REFERENCE_WORDS = 2e7
_EPOCHS_POWER = 0.15
_EPOCHS_RANGE = 3, 100
_REFERENCE_SUBSAMPLE = 1e-4
_SUBSAMPLE_POWER = 0.4
_SUBSAMPLE_RANGE = 1e-5, 1e-2

# On a small corpus skip-gram fits noise, so that a word's neighbours change with the seed. Decay between epochs stops
# that, with twice the epochs at a slightly lower rate. They all come in gradually between these two sizes.
_LARGE_WORDS = 2e6
_SMALL_WORDS = 4e5
_SMALL_EPOCH_DECAY = 3.5
_SMALL_RATE_CUT = 0.005


@config_class
class WordVectorConfig(TwoStepConfig):
    """What skip-gram and CBOW share."""

    dim: int = option(100, "the length of a vector", least=1, most=4096)
    window: int = option(5, "the furthest that a context word lies from the centre", least=1, most=1000)
    window_side: Literal["both", "left", "right"] = option("both", "where a word's context lies")
    fixed_window: bool = option(False, "always use the whole window, instead of a random part of it")
    loss: Literal["negative-sampling", "nce", "hierarchical", "softmax"] = option("negative-sampling", "the loss")
    negatives: int = option(5, "noise words for each position (negative-sampling and nce)", least=1, most=1000)
    noise_exponent: float = option(0.75, "noise words are drawn by count to this power", least=-2, most=2)
    subsample: float | None = option(
        None, "thin out words above this frequency; 0 turns it off (default: suits the corpus)", least=0, most=1
    )
    epoch_decay: float | None = option(
        None, "each epoch ends by shrinking all vectors by this times the rate (default: suits the corpus)", least=0
    )
    phrases: bool = option(False, "join collocations into one token, as in new_york")
    phrase_words: int = option(3, "the most words in a phrase", least=2, most=12)
    phrase_threshold: float = option(0.5, "the least normalised mutual information of a phrase", least=-1, most=1)
    vectors: str | None = option(None, "start from this model or vector file; its words are all kept")
    freeze: bool = option(False, "leave the vectors given by --vectors exactly as they are")
    batch_size: int | None = option(
        None, "positions in a batch of the automatic step (default: suits the device)", least=1, most=2**20
    )
    char_ngrams: tuple[int, ...] | None = option(
        None, "build words from n-grams of these lengths too; without numbers, 3 to 6", least=0, most=12
    )

    default_epochs: ClassVar[int]
    default_matrix: ClassVar[Matrix]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subwords and self.vectors:
            raise OptionError("--char-ngrams cannot start from --vectors. Leave out one of them.")
        if self.epoch_decay and self.freeze:
            raise OptionError("--epoch-decay would shrink the vectors that --freeze keeps. Leave out one of them.")

    @override
    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if not self.noise_words:
            unused |= dict.fromkeys(("negatives", "noise_exponent"), f"with --loss {self.loss}")
        if not self.phrases:
            unused |= dict.fromkeys(("phrase_words", "phrase_threshold"), "without --phrases")
        if self.fused:
            unused["batch_size"] = "without --step automatic"
        return unused

    @property
    @override
    def against_fusing(self) -> str | None:
        if self.loss in ("nce", "softmax"):
            return f"--loss {self.loss}"
        return "--weight-decay" if self.weight_decay else super().against_fusing

    @property
    def subwords(self) -> tuple[int, int] | None:
        """The shortest and the longest n-gram that words are built from, if they are."""
        if self.char_ngrams is None or self.char_ngrams == (0,):
            return None
        return ngram_range(self.char_ngrams, _USUAL_SUBWORD_LENGTHS)

    @property
    def noise_words(self) -> int:
        """The negatives that the loss needs for each position."""
        return self.negatives if self.loss in ("negative-sampling", "nce") else 0

    def batch_size_for(self, words: int, on_gpu: bool) -> int:
        """Choose the batch of the automatic step.

        Args:
            words: The size of the corpus.
            on_gpu: Whether the run trains on a GPU.

        Returns:
            The positions in a batch.
        """
        if self.batch_size or not on_gpu:
            return self.batch_size or BATCH_SIZE
        # A GPU needs large batches to be busy, and those learn as well only if there are many.
        often_enough = words * (self.epochs or 1) // _FEWEST_GPU_STEPS
        return int(clamp(often_enough, BATCH_SIZE, _GPU_BATCH_SIZE))

    def suited_to(self, words: int) -> Self:
        """Fill in the defaults that depend on the size of the corpus.

        Args:
            words: That size.

        Returns:
            A config whose epochs, subsampling, decay and learning rate are settled.
        """
        scarcity = _REFERENCE_WORDS / words
        epochs = round(clamp(self.default_epochs * scarcity**_EPOCHS_POWER, *_EPOCHS_RANGE))
        subsample = clamp(_REFERENCE_SUBSAMPLE * scarcity**_SUBSAMPLE_POWER, *_SUBSAMPLE_RANGE)
        return dataclasses.replace(
            self,
            epochs=self.epochs or epochs,
            subsample=float(f"{subsample:.1g}") if self.subsample is None else self.subsample,
            epoch_decay=self.epoch_decay or 0.0,
            learning_rate=self.rate,
        )


@config_class
class SkipGramConfig(WordVectorConfig):
    """Word vectors that predict each neighbour of a word."""

    kind = "skipgram"
    default_epochs = 11
    default_matrix = "target"
    default_rates = Rates(sgd=0.04, momentum=0.01, nesterov=0.01, adagrad=0.3, adadelta=30, rmsprop=0.02, adam=0.02)

    @override
    def suited_to(self, words: int) -> Self:
        usual = super().suited_to(words)
        # The decay is in balance with the usual pace, so it stays off for whoever sets another.
        has_own_pace = self.epochs or self.learning_rate or self.schedule != "linear" or self.rule != "sgd"
        is_plain = self.loss == "negative-sampling" and not (self.vectors or self.subwords or self.weight_decay)
        if self.epoch_decay is not None or has_own_pace or not is_plain:
            return usual
        smallness = clamp(math.log(_LARGE_WORDS / words, _LARGE_WORDS / _SMALL_WORDS), 0, 1)
        return dataclasses.replace(
            usual,
            epochs=round((usual.epochs or 1) * (1 + smallness)),
            epoch_decay=round(_SMALL_EPOCH_DECAY * smallness, 1),
            learning_rate=round(self.rate - _SMALL_RATE_CUT * smallness, 3),
        )


@config_class
class CbowConfig(WordVectorConfig):
    """Word vectors that predict a word from all its neighbours at once."""

    kind = "cbow"
    default_epochs = 15
    default_matrix = "sum"
    default_rates = Rates(sgd=0.05, momentum=0.01, nesterov=0.01, adagrad=0.3, adadelta=30, rmsprop=0.02, adam=0.02)

    combine: Literal["mean", "sum"] = option("mean", "how the context's vectors become one")
