"""The first stage of a run: checking the options, before any data is read."""

import dataclasses
import os
from typing import Any

from keras_nlp_basics.config import MODELS
from keras_nlp_basics.config.options import GIVEN_IN_PYTHON, flag
from keras_nlp_basics.errors import OptionError
from keras_nlp_basics.inference.word_vectors import WordVectors
from keras_nlp_basics.reading.arrays import is_instance

_LEAST_RATE = 1e-12  # A schedule may start at 0, which is no valid --learning-rate.


@dataclasses.dataclass(frozen=True)
class Request:
    """What the caller asked for. It never changes; what the data decides goes into a config of its own.

    Attributes:
        config: The checked options. Where the caller gave an object, the option is `GIVEN_IN_PYTHON`.
        named: The names of the options that the caller gave.
        objects: The Python objects among the options, by name.
    """

    config: Any
    named: frozenset[str]
    objects: dict[str, Any]


def check_options(kind: str, options: dict[str, Any]) -> Request:
    """Check all that can be checked before any work.

    Args:
        kind: One of the names in `MODELS`.
        options: The caller's options.

    Returns:
        The checked request.

    Raises:
        OptionError: If an option is wrong or would have no effect.
    """
    objects = {name: value for name, value in options.items() if _is_object(name, value)}
    for name, value in options.items():
        if isinstance(value, str) and value == GIVEN_IN_PYTHON:
            raise OptionError(f"the run that is repeated got its {name} as a Python object. Give {flag(name)} again.")
    plain = options | dict.fromkeys(objects, GIVEN_IN_PYTHON)
    if "optimizer" in objects:
        plain |= _options_of_optimizer(objects["optimizer"], options)
    if plain.get("encoder") is not None:
        _check_encoder(kind, options["encoder"])
    config = MODELS[kind].from_options(plain)
    if options.get("freeze") and options.get("vectors") is None:
        raise OptionError("--freeze needs --vectors.")
    return Request(config, frozenset(options), objects)


def _check_encoder(kind: str, encoder: Any) -> None:
    if kind != "nplm":
        raise OptionError(f"only nplm takes --encoder, and this is {kind}.")
    is_file = isinstance(encoder, str | os.PathLike) and os.path.isfile(encoder)
    if not (is_file or _is_object("encoder", encoder)):
        raise OptionError(f"--encoder must be a Keras layer, such as GRU(64), or a .keras file, not {encoder!r:.80}.")


def _is_object(name: str, value: Any) -> bool:
    """Whether the value is an object that the option takes in place of a name or a path."""
    if name == "vectors":
        return isinstance(value, WordVectors)
    if name == "optimizer":
        return is_instance(value, "keras", "Optimizer")
    if name == "encoder":
        return is_instance(value, "keras", "Layer")
    return False


def _options_of_optimizer(optimizer: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options that an optimizer object decides."""
    from keras_nlp_basics.training.optimizers import has_own_schedule

    for name in ("learning_rate", "weight_decay"):
        if options.get(name) is not None:
            raise OptionError(f"{flag(name)} has no effect on an optimizer object. Give it to the optimizer.")
    decided: dict[str, Any] = {"learning_rate": max(float(optimizer.learning_rate), _LEAST_RATE)}
    if has_own_schedule(optimizer):
        if options.get("schedule", "constant") != "constant":
            raise OptionError("the optimizer has a schedule of its own. Leave out --schedule.")
        decided["schedule"] = "constant"
    return decided
