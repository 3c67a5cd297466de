"""`knb plot`."""

from typing import Any

import keras_nlp_basics as knb
from keras_nlp_basics.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_matrix,
    open_classifier,
    open_language_model,
    open_vectors,
    print_lines,
    to_json,
)
from keras_nlp_basics.cli.evaluate import add_labelled_input, classifier_report
from keras_nlp_basics.config.formats import check_picture


def register(commands: Commands) -> None:
    summary = "Draw a picture, as PNG or SVG."
    kinds = commands.add_parser("plot", help=summary, description=summary).add_subparsers(metavar="KIND", required=True)
    parsers = {
        draw: add_command(kinds, draw.__name__, plot, str(draw.__doc__))
        for draw in (curves, words, confusion, surprisal)
    }
    parsers[words].add_argument("words", metavar="WORD", nargs="+")
    parsers[words].add_argument("--top", metavar="K", type=int, default=6, help="neighbours of each (default: 6)")
    add_matrix(parsers[words])
    add_labelled_input(parsers[confusion])
    parsers[surprisal].add_argument("text", metavar="TEXT")
    for draw, parser in parsers.items():
        parser.add_argument("--out", metavar="FILE", required=True, help="a .png or .svg file")
        parser.set_defaults(draw=draw)


def plot(arguments: Arguments) -> None:
    check_picture(arguments.out)
    knb.plots.save(arguments.draw(arguments), arguments.out)
    print_lines([to_json({"path": arguments.out}) if arguments.json else f"wrote {arguments.out}"])


def curves(arguments: Arguments) -> Any:
    """Loss, validation scores and rate, epoch by epoch."""
    return knb.plots.learning_curves(knb.load(arguments.directory))


def words(arguments: Arguments) -> Any:
    """A map of some words and their neighbours."""
    return knb.plots.word_map(open_vectors(arguments), arguments.words, arguments.top)


def confusion(arguments: Arguments) -> Any:
    """A classifier's confusion matrix."""
    return knb.plots.confusion_matrix(classifier_report(open_classifier(arguments.directory), arguments))


def surprisal(arguments: Arguments) -> Any:
    """The surprisal of each token of a sentence."""
    return knb.plots.surprisal(open_language_model(arguments.directory), arguments.text)
