"""`knb train`: its flags are the fields of each model's config."""

import argparse
import itertools
from pathlib import Path
from typing import Any

import keras_nlp_basics as knb
from keras_nlp_basics.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_options,
    add_overwrite,
    chosen_options,
    print_lines,
    to_json,
)
from keras_nlp_basics.cli.process import use_onednn
from keras_nlp_basics.config import LANGUAGE_MODELS, MODELS

_DEMONSTRATION = "skipgram", "sample:books"
_SHOWN_WORDS = "sister", "ship", "monday", "three", "house", "said"


def with_default_model(argv: list[str]) -> list[str]:
    """`knb train` without a model is a demonstration."""
    if argv[:1] != ["train"] or {"-h", "--help", *MODELS} & set(argv) or (argv[1:] and argv[1][:2] != "--"):
        return argv
    return ["train", *_DEMONSTRATION, "--demonstrate", *argv[1:]]


def register(commands: Commands) -> None:
    summary = "Train a model. With no arguments: skip-gram on the bundled books."
    models = commands.add_parser("train", help=summary, description=summary).add_subparsers(
        metavar="MODEL", required=True
    )
    for kind, config in MODELS.items():
        parser = add_command(models, kind, train, str(config.__doc__), model=False)
        parser.set_defaults(config=config)
        parser.add_argument("data", metavar="DATA", nargs="+", help="a file, a folder, - or sample:NAME")
        parser.add_argument("--out", metavar="DIR", help="where the model goes (default: a new folder in saved_models)")
        add_overwrite(parser)
        parser.add_argument("--no-export", action="store_true", help="write no SavedModel; only word vectors have one")
        parser.add_argument("--demonstrate", action="store_true", help=argparse.SUPPRESS)
        if kind in LANGUAGE_MODELS:
            parser.add_argument(
                "--valid", metavar="FILE", help="held-out text (default: a little of DATA, where needed)"
            )
        add_options(parser, config)


def train(arguments: Arguments) -> None:
    from keras_nlp_basics.text.sources import Files

    kind, data = arguments.config.kind, Files(arguments.data)
    out = arguments.out or _new_folder(kind)
    options: dict[str, Any] = chosen_options(arguments, arguments.config) | {
        "out": out,
        "overwrite": arguments.overwrite,
    }
    if kind == "rnn":
        use_onednn()
    if kind in LANGUAGE_MODELS:
        model: Any = knb.train_language_model(data, kind, valid=arguments.valid, **options)
    else:
        model = knb.train_word_vectors(data, kind, export=not arguments.no_export, **options)
    if arguments.json:
        print_lines([to_json({"directory": out, "words": len(model.vocabulary), **model.metrics})])
        return
    if arguments.demonstrate:
        words = [word for word in _SHOWN_WORDS if word in model]
        found = zip(words, model.neighbours(words, top=6), strict=True)
        print_lines(f"{word:>8}: {', '.join(name for name, _ in neighbours)}" for word, neighbours in found)
    if "valid_perplexity" in model.metrics:
        print_lines([f"validation perplexity {model.metrics['valid_perplexity']:.2f}"])
    print_lines([f"trained in {model.metrics['train_seconds']:.1f} s and saved to {out}"])


def _new_folder(kind: str) -> str:
    paths = (Path("saved_models", f"{kind}-{number}") for number in itertools.count(1))
    return next(str(path) for path in paths if not path.exists() and not path.with_suffix(".partial").exists())
