"""How an option is declared and checked."""

import codecs
import dataclasses
import math
import numbers
import os
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self, Union, dataclass_transform, get_args, get_origin

from keras_nlp_basics.config.other_names import hint_for
from keras_nlp_basics.errors import OptionError

GIVEN_IN_PYTHON = "(given in Python)"  # What a config records for an object, such as vectors or an optimizer.
_DESCRIPTIONS = {int: "a whole number", float: "a number", bool: "True or False", str: "a string"}
_ACCEPTED: dict[type, type] = {int: numbers.Integral, float: numbers.Real, bool: bool, str: str}


def option(default: Any, help: str, *, least: float | None = None, most: float | None = None) -> Any:
    """Declare a field of a config. Its flag, its keyword, its help and its entry in the manifest follow from this.

    Args:
        default: The value when none is given. With None, the help says what happens instead.
        help: What it does, in lower case and with no full stop.
        least: The lowest value allowed.
        most: The highest value allowed.

    Returns:
        A dataclass field.
    """
    return dataclasses.field(default=default, metadata={"help": help, "least": least, "most": most})


def flag(name: str) -> str:
    """Spell an option for the command line.

    Args:
        name: Its keyword, such as `min_count`.

    Returns:
        Its flag, such as `--min-count`.
    """
    return "--" + name.replace("_", "-")


class Option(NamedTuple):
    """A field of a config, as `option` and its annotation declare it.

    Attributes:
        name: Its keyword.
        type: `int`, `float`, `bool` or `str`.
        choices: The strings that it may be, if they are limited.
        default: Its value when none is given.
        help: What it does.
        least: The lowest value allowed.
        most: The highest value allowed.
        several: Whether it takes a list of such values.
    """

    name: str
    type: type
    choices: tuple[str, ...]
    default: Any
    help: str
    least: float | None
    most: float | None
    several: bool = False

    def check(self, value: Any) -> Any:
        """Check a value for this option.

        Args:
            value: What the user gave.

        Returns:
            The value as a plain Python object, which the manifest can hold.

        Raises:
            OptionError: If it has the wrong type or is out of range.
        """
        if value is None and self.default is None:
            return None
        if hasattr(value, "tolist"):  # NumPy's numbers and arrays, which a search over options gives.
            value = value.tolist()
        if self.name.endswith("_column") and isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        if not self.several:
            return self._check_one(value)
        if isinstance(value, numbers.Integral):
            value = [value]
        may_be_empty = self.default is None
        if not isinstance(value, list | tuple) or not (value or may_be_empty):
            raise OptionError(f"{flag(self.name)} must be a list of numbers, not {value!r}.")
        return tuple(map(self._check_one, value))

    def _check_one(self, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if requirement := self._unmet_requirement(value):
            raise OptionError(f"{flag(self.name)} must be {requirement}, not {value!r}.")
        return self.type(value)

    def _unmet_requirement(self, value: Any) -> str | None:
        if self.choices and value not in (*self.choices, GIVEN_IN_PYTHON):
            return "one of " + ", ".join(self.choices)
        # Python counts True as a whole number, but nobody means it as one.
        if not isinstance(value, _ACCEPTED[self.type]) or isinstance(value, bool) != (self.type is bool):
            return _DESCRIPTIONS[self.type]
        number: Any = value
        if self.type is float and not abs(number) < math.inf:
            return "finite"
        if self.least is not None and number < self.least:
            return f"at least {self.least}"
        if self.most is not None and number > self.most:
            return f"at most {self.most}"
        return None


@dataclass_transform(frozen_default=True, kw_only_default=True)
def config_class[Class](declared: type[Class]) -> type[Class]:
    """Make a class of options a frozen dataclass, whose arguments are keywords.

    Every command imports every config. Generating `==`, `hash` and `repr` for each would take half of that time, so
    they inherit those from `Config`.

    Args:
        declared: The class.

    Returns:
        The same class.
    """
    return dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)(declared)


@config_class
class Config:
    """Typed options, checked when they are set."""

    kind: ClassVar[str]

    def __post_init__(self) -> None:
        for declared in self.options():
            object.__setattr__(self, declared.name, declared.check(getattr(self, declared.name)))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(tuple(self._values().values()))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._values().items())
        return f"{type(self).__name__}({arguments})"

    def _values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @classmethod
    def options(cls) -> Iterator[Option]:
        """Describe the fields.

        Yields:
            Each option, in the order of its declaration.
        """
        for field in dataclasses.fields(cls):
            annotation: Any = field.type
            if get_origin(annotation) is Union:  # with None
                annotation = get_args(annotation)[0]
            several = get_origin(annotation) is tuple
            if several:
                annotation = get_args(annotation)[0]
            choices = get_args(annotation) if get_origin(annotation) is Literal else ()
            value_type = str if choices else annotation
            yield Option(field.name, value_type, choices, field.default, **field.metadata, several=several)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Make a config from a user's keywords.

        Args:
            options: Values by the names of options.

        Returns:
            The config.

        Raises:
            OptionError: If a name is unknown, a value is wrong, or an option would have no effect.
        """
        names = [field.name for field in dataclasses.fields(cls)]
        for name in options:
            if name not in names:
                hint = hint_for(name, names) or f"Its options are {', '.join(map(flag, names))}."
                raise OptionError(f"{cls.kind} has no option {flag(name)}. {hint}")
        config = cls(**options)
        for name, reason in config.unused_options().items():
            if options.get(name) is not None:
                raise OptionError(f"{flag(name)} has no effect {reason}. Leave it out.")
        return config

    def changed_options(self) -> dict[str, Any]:
        """List what sets this config apart from the default one.

        Returns:
            The options that differ from their defaults, by name.
        """
        defaults = {declared.name: declared.default for declared in self.options()}
        return {name: value for name, value in self._values().items() if value != defaults[name]}

    def unused_options(self) -> dict[str, str]:
        """List the options that the others leave without effect.

        Returns:
            For each, the end of a sentence that gives the reason, such as `without --phrases`.
        """
        return {}


def check_encoding(encoding: str) -> None:
    """Check the name of an encoding.

    Args:
        encoding: The name.

    Raises:
        OptionError: If it is not one of Python's text encodings.
    """
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise OptionError(f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252 or utf-16.") from None


def check_top(top: int) -> None:
    """Check how many answers a query asks for.

    Args:
        top: The number.

    Raises:
        OptionError: If it is below 1.
    """
    if top < 1:
        raise OptionError(f"--top must be at least 1, not {top}.")
