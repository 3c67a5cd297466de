"""The options that several models share."""

from typing import ClassVar, Literal, TypedDict, override

from keras_nlp_basics.config.machine import available_cores
from keras_nlp_basics.config.options import GIVEN_IN_PYTHON, config_class, option
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.errors import OptionError

SCHEDULE_HELP = (
    "the rate stays, falls to 0 (late: in the second half), or drops after each epoch or each that gains nothing"
)
Optimizer = Literal["sgd", "momentum", "nesterov", "adagrad", "adadelta", "rmsprop", "adam"]
Schedule = Literal["constant", "linear", "late", "epoch", "plateau"]


class Rates(TypedDict):
    """A model's default learning rate with each optimizer."""

    sgd: float
    momentum: float
    nesterov: float
    adagrad: float
    adadelta: float
    rmsprop: float
    adam: float


@config_class
class CorpusConfig(ReadingConfig):
    """How text becomes token ids."""

    tokenizer: Literal["words", "whitespace", "characters"] = option("words", "how text is split into tokens")
    keep_case: bool = option(False, "do not lower-case; only the words tokenizer ever does")
    min_count: int = option(5, "leave out words seen fewer times", least=1)
    max_vocabulary: int | None = option(None, "keep only this many of the most frequent words", least=2)
    vocabulary: str | None = option(None, "keep only the words in this file (one a line) or model, however rare")
    threads: int | None = option(None, "CPU threads (default: all cores)", least=1, most=1024)
    seed: int = option(0, "the seed of all randomness", least=0, most=2**31 - 1)

    @override
    def unused_options(self) -> dict[str, str]:
        return {"min_count": "with --vocabulary"} if self.vocabulary else {}

    @property
    def thread_count(self) -> int:
        """The threads that were asked for, or else one for each core."""
        return self.threads or available_cores()


@config_class
class KerasConfig(CorpusConfig):
    """What every model trained through Keras shares."""

    epochs: int | None = option(None, "passes over the data (default: suits its size)", least=1)
    optimizer: Optimizer | None = option(None, "the update rule (default: suits the model)")
    learning_rate: float | None = option(None, "the rate at the start (default: suits the optimizer)", least=1e-12)
    schedule: Schedule = option("linear", SCHEDULE_HELP)
    rate_factor: float = option(0.5, "what the epoch and plateau schedules multiply the rate by", least=1e-9, most=1)
    patience: int | None = option(None, "stop after this many epochs with no better score, and keep the best", least=1)
    initializer: Literal["normal", "uniform", "xavier-normal", "xavier-uniform"] | None = option(
        None, "how weights start (default: suits the model)"
    )
    weight_decay: float | None = option(None, "each step shrinks the weights in use by this times the rate", least=0)
    clip: float = option(0.0, "the longest gradient; 0 turns clipping off", least=0)
    checkpoint_seconds: float = option(600.0, "also save a checkpoint this often inside an epoch", least=0)
    device: Literal["auto", "cpu", "gpu"] = option("auto", "auto is a GPU, if there is one and no fused step applies")
    distribute: Literal["mirrored", "multi-worker"] | None = option(None, "use several devices, or TF_CONFIG's workers")
    replicas: int | None = option(
        None, "mirrored devices (default: all GPUs, or two parts of the CPU)", least=1, most=64
    )

    default_optimizer: ClassVar[Optimizer] = "sgd"
    default_rates: ClassVar[Rates]

    @override
    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.schedule not in ("epoch", "plateau"):
            unused["rate_factor"] = "without --schedule epoch or plateau"
        if self.distribute != "mirrored":
            unused["replicas"] = "without --distribute mirrored"
        return unused

    @property
    def rule(self) -> Optimizer:
        """The optimizer that was asked for, or else the model's own."""
        return self.optimizer or self.default_optimizer

    @property
    def rate(self) -> float:
        """The learning rate that was asked for, or else the optimizer's own."""
        return float(self.learning_rate or self.default_rates[self.rule])

    @property
    def fused(self) -> bool:
        """Whether a numba kernel takes the steps."""
        return False


@config_class
class TwoStepConfig(KerasConfig):
    """A model that can train with either of two steps.

    The automatic step has TensorFlow differentiate the model, and follows every option. The fused step is a numba
    kernel, which is faster on a CPU but follows only some.
    """

    step: Literal["auto", "fused", "automatic"] = option("auto", "the training step; auto is fused where it can be")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step == "fused" and self.against_fusing:
            raise OptionError(f"{self.against_fusing} has no fused step. Leave out --step.")

    @property
    @override
    def fused(self) -> bool:
        return self.step != "automatic" and not self.against_fusing

    @property
    def against_fusing(self) -> str | None:
        """The first option in use that only the automatic step can follow, as an error names it, or None."""
        if self.optimizer == GIVEN_IN_PYTHON:
            return "an optimizer object"
        obstacles = {
            f"--optimizer {self.rule}": self.rule != "sgd",
            "--clip": self.clip,
            "--device gpu": self.device == "gpu",
            "--distribute": self.distribute,
        }
        return next((name for name, applies in obstacles.items() if applies), None)


def ngram_range(numbers: tuple[int, ...], usual: tuple[int, int]) -> tuple[int, int]:
    """Read the value of `--char-ngrams`.

    Args:
        numbers: The shortest and the longest length, the longest alone, or nothing.
        usual: The model's own shortest and longest.

    Returns:
        The shortest and the longest length.

    Raises:
        OptionError: If the numbers are not a range.
    """
    match numbers:
        case ():
            return usual
        case (longest,):
            return min(usual[0], longest), longest
        case (shortest, longest) if 0 < shortest <= longest:
            return shortest, longest
    raise OptionError("--char-ngrams takes the shortest and the longest length, as in --char-ngrams 3 6.")


def clamp(value: float, least: float, most: float) -> float:
    """Keep a number within bounds.

    Args:
        value: The number.
        least: The lower bound.
        most: The upper bound.

    Returns:
        The number, or the bound that it has passed.
    """
    return min(max(value, least), most)
