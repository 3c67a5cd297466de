"""The argument parser, which raises the package's errors and knows other tools' flags."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn, override

from keras_nlp_basics.config.other_names import hint_for
from keras_nlp_basics.errors import OptionError

_FLAG = re.compile(r"--?([A-Za-z][\w-]*)")


class Parser(argparse.ArgumentParser):
    """Lets options stand between a command's positional arguments, and blames a wrong one on that command.

    Args:
        declare: Adds the command's arguments, if it is chosen. Then no other command waits for that.
        **settings: Those of `argparse.ArgumentParser`.
    """

    def __init__(self, declare: Callable[[Parser], None] | None = None, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **settings)
        self._declare = declare
        self._may_intermix = True

    @override
    def add_subparsers(self, **settings: Any) -> Any:
        self._may_intermix = False  # argparse cannot intermix above a command, only inside one.
        return super().add_subparsers(**settings)

    @override
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if declare := self._declare:
            self._declare = None
            declare(self)
        if not self._may_intermix:
            return super().parse_known_args(args, namespace)
        self._may_intermix = False  # Intermixed parsing calls this method again.
        try:
            arguments, unknown = self.parse_known_intermixed_args(args, namespace)
        finally:
            self._may_intermix = True
        if unknown:
            self._refuse(unknown)
        return arguments, []

    @override
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}. See `{self.prog} --help`.")

    def _refuse(self, unknown: list[str]) -> NoReturn:
        known = [name.replace("-", "_") for name in _FLAG.findall(self.format_usage())]
        for argument in unknown:
            typed = _FLAG.match(argument)
            hint = typed and hint_for(typed[1], known)
            if typed and hint:
                raise OptionError(f"`{self.prog}` has no option {typed[0]}. {hint}")
        self.error(f"unrecognized arguments: {' '.join(unknown)}")
