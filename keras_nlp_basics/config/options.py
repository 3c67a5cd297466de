"""How an option is declared and checked."""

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


def check_top(top: int) -> None:
    if top < 1:
        raise OptionError(f"--top must be at least 1, not {top}.")
