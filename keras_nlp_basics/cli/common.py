"""What commands share: declaring one, opening a model, reading records and printing results."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args, override

import keras_nlp_basics as knb
from keras_nlp_basics.cli.parser import Parser
from keras_nlp_basics.config.formats import format_flag
from keras_nlp_basics.config.options import Config, Option, flag
from keras_nlp_basics.config.reading import ReadingConfig
from keras_nlp_basics.config.word_vectors import Matrix
from keras_nlp_basics.writing.cells import as_cell as as_cell
from keras_nlp_basics.writing.cells import one_line as one_line
from keras_nlp_basics.writing.cells import to_json as to_json

if TYPE_CHECKING:
    from keras_nlp_basics.inference.classifier import TextClassifier
    from keras_nlp_basics.inference.language_model import LanguageModel
    from keras_nlp_basics.inference.model import Model
    from keras_nlp_basics.inference.word_vectors import WordVectors
    from keras_nlp_basics.reading.sources import Files

Arguments = argparse.Namespace
Commands = Any  # argparse keeps the class of its sub-parser collection private.
_PLACEHOLDERS = {int: "N", float: "X", str: "NAME"}


class _Joined(argparse.Action):
    """Saying the flag twice is the same as giving both values with a comma between."""

    @override
    def __call__(self, parser: Any, namespace: Any, value: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, f"{earlier},{value}" if earlier else value)


def add_command(
    commands: Commands, name: str, run: Callable[[Arguments], None], summary: str = "", model: bool = True
) -> Parser:
    """Declare a command, with `--json`.

    Args:
        commands: The commands that it joins.
        name: Its name.
        run: The function that carries it out.
        summary: Its help. By default, the docstring of that function.
        model: Whether its first argument is a model.

    Returns:
        Its parser.
    """
    summary = summary or str(run.__doc__)
    parser: Parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    if model:
        parser.add_argument("directory", metavar="DIR", help="a model directory, or any file that `import` reads")
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def add_encoding(parser: Parser) -> None:
    """Declare `--encoding`, for a command that reads something other than records.

    Args:
        parser: The command's parser.
    """
    default = ReadingConfig.encoding
    parser.add_argument("--encoding", default=default, help=f"the encoding of the input (default: {default})")


def add_input(parser: Parser) -> None:
    """Declare the files that hold a command's records, and the options for reading them.

    Args:
        parser: The command's parser.
    """
    parser.add_argument(
        "files", metavar="FILE", nargs="*", help="text, a table, or a folder of them (default: standard input)"
    )
    add_options(parser, ReadingConfig)


def add_output(parser: Parser) -> None:
    """Declare `--out` and `--overwrite`, for a command that writes rows.

    Args:
        parser: The command's parser.
    """
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a file, in the format that its name says; or a folder, for a folder of shards (default: print)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files at --out")


def add_table_output(parser: Parser) -> None:
    """Declare the options of a command that answers each record: `--csv`, `--keep` and those of `add_output`.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("--csv", action="store_true", help="print CSV, with a header")
    parser.add_argument(
        "--keep", metavar="COLUMNS", nargs="?", const=True, help="repeat the input's columns: all, or some, with commas"
    )
    add_output(parser)


def table_output(arguments: Arguments) -> dict[str, Any]:
    """Collect what `add_table_output` declared.

    Args:
        arguments: The parsed command.

    Returns:
        Those options and `json`, by name.
    """
    return {name: getattr(arguments, name) for name in ("out", "overwrite", "keep", "json", "csv")}


def add_options(parser: Parser, config: type[Config]) -> None:
    """Declare a flag for each field of a config. One that is not given stays out of the parsed arguments.

    Args:
        parser: The command's parser.
        config: The config's class.
    """
    for option in config.options():
        parser.add_argument(flag(option.name), default=argparse.SUPPRESS, **_flag_settings(option))


def _flag_settings(option: Option) -> dict[str, Any]:
    if option.type is bool:
        return {"action": "store_true", "help": option.help}
    settings: dict[str, Any] = {"type": option.type, "help": option.help}
    if option.choices:
        settings["choices"] = option.choices
    else:
        settings["metavar"] = _PLACEHOLDERS[option.type]
    if option.name.endswith("_column"):
        settings["action"] = _Joined
    if option.several:
        settings["nargs"] = "*" if option.default is None else "+"
    if option.default is not None:
        shown = " ".join(map(str, option.default)) if option.several else option.default
        settings["help"] += f" (default: {shown})"
    return settings


def chosen_options(arguments: Arguments, config: type[Config]) -> dict[str, Any]:
    """Collect what `add_options` declared.

    Args:
        arguments: The parsed command.
        config: The config's class.

    Returns:
        The options that were given, by name.
    """
    return {option.name: getattr(arguments, option.name) for option in config.options() if option.name in arguments}


def add_matrix(parser: Parser) -> None:
    """Declare `--matrix`, which `open_vectors` obeys.

    Args:
        parser: The command's parser.
    """
    parser.add_argument("--matrix", choices=get_args(Matrix), help="which vectors to use (default: the model's choice)")


def add_overwrite(parser: Parser) -> None:
    """Declare `--overwrite`, for a command that writes a model.

    Args:
        parser: The command's parser.
    """
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the model in --out, once the new one is whole"
    )


def check_one_format(arguments: Arguments) -> None:
    """Check a command that has both `--json` and `--csv`.

    Args:
        arguments: The parsed command.

    Raises:
        OptionError: If both were given.
    """
    format_flag(arguments.json, arguments.csv)


def open_vectors(arguments: Arguments) -> "WordVectors":
    """Open the word vectors of a command's model.

    Args:
        arguments: The parsed command, which has `--matrix`.

    Returns:
        The vectors.
    """
    vectors: WordVectors = knb.load(arguments.directory).word_vectors()
    return vectors.using(arguments.matrix) if arguments.matrix else vectors


def open_language_model(directory: str) -> "LanguageModel":
    """Open a model, which must be a language model.

    Args:
        directory: Its folder or file.

    Returns:
        The model.
    """
    return knb.LanguageModel.load(directory)


def open_classifier(directory: str) -> "TextClassifier":
    """Open a model, which must be a classifier.

    Args:
        directory: Its folder or file.

    Returns:
        The model.
    """
    return knb.TextClassifier.load(directory)


def input_files(arguments: Arguments) -> "Files":
    """Collect the files that `add_input` declared.

    Args:
        arguments: The parsed command.

    Returns:
        Their names; or `-`, if none was given.
    """
    from keras_nlp_basics.reading.sources import Files

    return Files(arguments.files or ["-"])


def input_batches(arguments: Arguments, model: "Model") -> Iterator[list[str]]:
    """Read the input of a command that prints something for each record.

    Args:
        arguments: The parsed command.
        model: The model, whose text column is the usual one.

    Yields:
        The texts, in batches, as soon as they arrive.

    Raises:
        DataError: If standard output is one of the files.
    """
    from keras_nlp_basics.storage.outputs import check_standard_output

    reader = replace(model.reader(**chosen_options(arguments, ReadingConfig)), classifying=False)
    parts = reader.files(input_files(arguments))
    check_standard_output([part.stored_path for part in parts])
    for part in parts:
        yield from (records.texts for records in reader.read_part(part) if records.texts)


def print_lines(lines: Iterable[str]) -> None:
    """Print at once, since another program may be waiting for the answer.

    Args:
        lines: The lines, without their ends.
    """
    sys.stdout.write("".join([line + "\n" for line in lines]))
    sys.stdout.flush()
