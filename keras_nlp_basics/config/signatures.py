"""Showing a config's options as the keywords of a function, in `help()` and in a notebook's completions.

Type checkers and editors read `config.keywords`, which is generated from the same configs.
"""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from keras_nlp_basics.config.options import Config, Option
from keras_nlp_basics.config.other_names import hint_for
from keras_nlp_basics.errors import OptionError, as_keywords

_OPTIONS_ENTRY = re.compile(r"^( +)\*\*\w+:.*\n(?:\1 +.*\n)*", re.MULTILINE)
_WIDTH = 120


def takes_options[Function: Callable[..., Any]](
    *configs: type[Config], also: type[Config] = Config
) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and its docstring. Calls are not affected.

    Args:
        *configs: The configs whose options it takes. Where their defaults differ, the signature shows the first.
        also: A config whose options apply beside any of those.

    Returns:
        A decorator, which replaces the docstring's entry for `**options` with one for each option.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        named = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        keywords = []
        descriptions = []
        for group in [also], configs:
            for name, by_kind in options_by_name(group).items():
                if name not in signature.parameters:
                    keywords.append(_as_parameter(next(iter(by_kind.values()))))
                    descriptions.append(f"{name}: {describe(by_kind, len(group))}")
        function.__signature__ = signature.replace(parameters=named + keywords)  # type: ignore[attr-defined]

        def entries(found: re.Match[str]) -> str:
            return "".join(_wrapped(line, indent=found[1]) for line in descriptions)

        function.__doc__ = _OPTIONS_ENTRY.sub(entries, function.__doc__ or "")
        return function

    return decorate


def takes_arguments_of[**Parameters, Result](
    other: Callable[Parameters, Any],
) -> Callable[[Callable[..., Result]], Callable[Parameters, Result]]:
    """Give a function the signature of the one to which it passes all its arguments. Calls are not affected.

    Args:
        other: That function.

    Returns:
        A decorator.
    """

    def decorate(function: Callable[..., Result]) -> Callable[Parameters, Result]:
        function.__signature__ = inspect.signature(other)  # type: ignore[attr-defined]
        return function

    return decorate


def points_to_our_names[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Answer another tool's keyword with ours, in a method that has the same name in that tool.

    Args:
        function: The method.

    Returns:
        The method, which raises `OptionError` for a keyword that it has under another name.
    """

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except TypeError:
            known = inspect.signature(function).parameters
            for name in keywords.keys() - known.keys():
                if hint := hint_for(name, known):
                    raise OptionError(f"{function.__name__} has no option `{name}`. {hint}") from None
            raise

    return call


def options_by_name(configs: Iterable[type[Config]]) -> dict[str, dict[str, Option]]:
    """Gather the options of several configs.

    Args:
        configs: The configs.

    Returns:
        For each option's name, its declaration in each kind of config that has it.
    """
    found: dict[str, dict[str, Option]] = {}
    for config in configs:
        for declared in config.options():
            found.setdefault(declared.name, {})[getattr(config, "kind", "")] = declared
    return found


def describe(by_kind: dict[str, Option], kinds: int) -> str:
    """Put an option's help, choices and default into sentences.

    Args:
        by_kind: Its declaration in each kind of config that has it.
        kinds: How many kinds are being described. What does not hold for all names those that it holds for.

    Returns:
        The sentences.
    """
    kinds_by_text: dict[str, list[str]] = {}
    for kind, declared in by_kind.items():
        kinds_by_text.setdefault(_sentences(declared), []).append(kind)
    return " ".join(
        text if len(sharing) == kinds else f"({', '.join(sharing)}) {text}" for text, sharing in kinds_by_text.items()
    )


def _as_parameter(declared: Option) -> inspect.Parameter:
    return inspect.Parameter(declared.name, inspect.Parameter.KEYWORD_ONLY, default=declared.default)


def _sentences(declared: Option) -> str:
    text = as_keywords(declared.help)
    text = f"{text[0].upper()}{text[1:]}."
    if declared.choices:
        text += f" One of {', '.join(declared.choices)}."
    if declared.default is not None and declared.type is not bool:
        text += f" Default: {declared.default!r}."
    return text


def _wrapped(line: str, indent: str) -> str:
    if len(indent + line) <= _WIDTH:  # Most are short, and wrapping is slow enough to show in start-up.
        return f"{indent}{line}\n"
    return textwrap.fill(line, _WIDTH, initial_indent=indent, subsequent_indent=indent + "    ") + "\n"
