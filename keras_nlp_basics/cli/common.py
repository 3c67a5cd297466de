"""What commands share: declaring one, opening a model, reading records and printing results."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, get_args

import keras_nlp_basics as knb
from keras_nlp_basics.config.options import check_encoding
from keras_nlp_basics.config.word_vectors import Matrix
from keras_nlp_basics.errors import OptionError

if TYPE_CHECKING:
    from keras_nlp_basics.inference.word_vectors import WordVectors

Arguments = argparse.Namespace
Commands = Any  # argparse keeps the class of its sub-parser collection private.


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}. See `{self.prog} --help`.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Let options stand between a command's positional arguments, and blame a wrong one on that command."""
        if self._subparsers is not None or getattr(self, "_intermixing", False):
            return super().parse_known_args(args, namespace)
        self._intermixing = True
        return self.parse_intermixed_args(args, namespace), []


def add_command(
    commands: Commands, name: str, run: Callable[[Arguments], None], summary: str = "", model: bool = True
) -> Parser:
    """Declare a command, which the docstring of its function describes."""
    summary = summary or str(run.__doc__)
    parser: Parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    if model:
        parser.add_argument("directory", metavar="DIR", help="a model directory")
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def add_encoding(parser: Parser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="the encoding of the input (default: utf-8)")


def add_input(parser: Parser) -> None:
    parser.add_argument(
        "file", metavar="FILE", nargs="?", default="-", help="a record a line (default: standard input)"
    )
    add_encoding(parser)


def add_matrix(parser: Parser) -> None:
    parser.add_argument("--matrix", choices=get_args(Matrix), help="which vectors to use (default: the model's choice)")


def add_overwrite(parser: Parser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the model in --out, once the new one is whole"
    )


def open_vectors(arguments: Arguments) -> "WordVectors":
    vectors: WordVectors = knb.load(arguments.directory).word_vectors()
    return vectors.using(arguments.matrix) if arguments.matrix else vectors


def input_batches(arguments: Arguments) -> Iterator[list[str]]:
    """The input's records, as soon as they arrive."""
    from keras_nlp_basics.text.files import find_files, read_blocks

    check_encoding(arguments.encoding)
    for file in find_files(arguments.file):
        for block in read_blocks(file, arguments.encoding):
            yield block[:-1].split("\n")


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join([line + "\n" for line in lines]))
    sys.stdout.flush()
