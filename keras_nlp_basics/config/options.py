"""How an option is declared and checked, and the options that several models share."""

import codecs
import dataclasses
import difflib
import math
import numbers
import os
from collections.abc import Iterator
from dataclasses import dataclass
from types import UnionType
from typing import Any, ClassVar, Literal, NamedTuple, Self, Union, get_args, get_origin

from keras_nlp_basics.errors import OptionError

TEXT_COLUMN_HELP = "the column of a table, or several with commas; any file is then a table (default: text)"
SCHEDULE_HELP = (
    "the rate stays, falls to 0 (late: in the second half), or drops after each epoch or each that gains nothing"
)
Optimizer = Literal["sgd", "momentum", "nesterov", "adagrad", "adadelta", "rmsprop", "adam"]
Schedule = Literal["constant", "linear", "late", "epoch", "plateau"]
_WHAT = {int: "a whole number", float: "a number", bool: "True or False", str: "a string"}
_ACCEPTED: dict[type, type] = {int: numbers.Integral, float: numbers.Real, bool: bool, str: str}


def option(default: Any, help: str, *, least: float | None = None, most: float | None = None) -> Any:
    """Declare a field of a config. A default of None means that the help says what happens instead."""
    return dataclasses.field(default=default, metadata={"help": help, "least": least, "most": most})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Option(NamedTuple):
    name: str
    type: type
    choices: tuple[str, ...]
    default: Any
    help: str
    least: float | None
    most: float | None
    several: bool = False

    def check(self, value: Any) -> Any:
        """Return the value as a plain Python object, which the manifest can hold."""
        if value is None and self.default is None:
            return None
        if self.name.endswith("_column") and isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        if self.several:
            value = [value] if isinstance(value, int) else value
            if not isinstance(value, list | tuple) or not (value or self.default is None):
                raise OptionError(f"{flag(self.name)} must be a list of numbers, not {value!r}.")
            return tuple(map(self._replace(several=False).check, value))
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        problem = None
        number: Any = value
        if self.choices and value not in self.choices:
            problem = "one of " + ", ".join(self.choices)
        elif not isinstance(value, _ACCEPTED[self.type]) or isinstance(value, bool) != (self.type is bool):
            problem = _WHAT[self.type]
        elif isinstance(value, float) and not math.isfinite(value):
            problem = "finite"
        elif self.least is not None and number < self.least:
            problem = f"at least {self.least}"
        elif self.most is not None and number > self.most:
            problem = f"at most {self.most}"
        if problem:
            raise OptionError(f"{flag(self.name)} must be {problem}, not {value!r}.")
        return self.type(value)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Typed options, checked when they are set."""

    kind: ClassVar[str]

    def __post_init__(self) -> None:
        for declared in self.options():
            object.__setattr__(self, declared.name, declared.check(getattr(self, declared.name)))

    @classmethod
    def options(cls) -> Iterator[Option]:
        for field in dataclasses.fields(cls):
            kind: Any = field.type
            if get_origin(kind) in (Union, UnionType):
                kind = get_args(kind)[0]
            if several := get_origin(kind) is tuple:
                kind = get_args(kind)[0]
            choices = get_args(kind) if get_origin(kind) is Literal else ()
            yield Option(
                field.name, str if choices else kind, choices, field.default, **field.metadata, several=several
            )

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        names = [field.name for field in dataclasses.fields(cls)]
        for name in options:
            if name not in names:
                near = difflib.get_close_matches(name, names, 1)
                hint = f"Did you mean {near[0]}?" if near else f"Its options are {', '.join(names)}."
                raise OptionError(f"{cls.kind} has no option {name}. {hint}")
        config = cls(**options)
        for name, reason in config.unused_options().items():
            if options.get(name) is not None:
                raise OptionError(f"{flag(name)} has no effect {reason}. Leave it out.")
        return config

    def unused_options(self) -> dict[str, str]:
        """The options that the others leave without effect, each with the reason."""
        return {}


def check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise OptionError(f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252 or utf-16.") from None


@dataclass(frozen=True, kw_only=True)
class CorpusConfig(Config):
    """How text becomes token ids."""

    tokenizer: Literal["words", "whitespace", "characters"] = option("words", "how text is split into tokens")
    keep_case: bool = option(False, "do not lower-case; only the words tokenizer ever does")
    min_count: int = option(5, "leave out words seen fewer times", least=1)
    max_vocabulary: int | None = option(None, "keep only this many of the most frequent words", least=2)
    vocabulary: str | None = option(None, "keep only the words in this file (one a line) or model, however rare")
    text_column: str | None = option(None, TEXT_COLUMN_HELP)
    encoding: str = option("utf-8", "the encoding of text files")
    threads: int | None = option(None, "CPU threads (default: all cores)", least=1, most=1024)
    seed: int = option(0, "the seed of all randomness", least=0, most=2**31 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)

    def unused_options(self) -> dict[str, str]:
        return {"min_count": "with --vocabulary"} if self.vocabulary else {}

    @property
    def thread_count(self) -> int:
        return self.threads or available_cores()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True, kw_only=True)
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

    default_optimizer: ClassVar[str] = "sgd"
    default_rates: ClassVar[dict[str, float]]

    def unused_options(self) -> dict[str, str]:
        unused = super().unused_options()
        if self.schedule not in ("epoch", "plateau"):
            unused["rate_factor"] = "without --schedule epoch or plateau"
        if self.distribute != "mirrored":
            unused["replicas"] = "without --distribute mirrored"
        return unused

    @property
    def rule(self) -> str:
        return self.optimizer or self.default_optimizer

    @property
    def rate(self) -> float:
        return float(self.learning_rate or self.default_rates[self.rule])

    @property
    def fused(self) -> bool:
        """Whether a numba kernel takes the steps."""
        return False

    @property
    def against_fusing(self) -> str | None:
        """An option that only the automatic step can follow."""
        obstacles = {
            f"--optimizer {self.rule}": self.rule != "sgd",
            "--clip": self.clip,
            "--device gpu": self.device == "gpu",
            "--distribute": self.distribute,
        }
        return next((name for name, applies in obstacles.items() if applies), None)


def ngram_range(numbers: tuple[int, ...], usual: tuple[int, int]) -> tuple[int, int]:
    """Read `--char-ngrams`: the shortest and the longest, the longest alone, or nothing for the usual."""
    if len(numbers) > 2 or list(numbers) != sorted(numbers) or (len(numbers) == 2 and not numbers[0]):
        raise OptionError("--char-ngrams takes the shortest and the longest length, as in --char-ngrams 3 6.")
    return (numbers[0] if len(numbers) == 2 else min(usual[0], *numbers), numbers[-1]) if numbers else usual


def rates(*values: float) -> dict[str, float]:
    return dict(zip(get_args(Optimizer), values, strict=True))
