"""`knb train`: its flags are the fields of each model's config."""

import argparse
import itertools
from contextlib import nullcontext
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
from keras_nlp_basics.cli.parser import Parser
from keras_nlp_basics.cli.process import importing_tensorflow, use_onednn
from keras_nlp_basics.config import MODELS, KerasConfig
from keras_nlp_basics.config.files import check_paths_are_whole, read_options
from keras_nlp_basics.config.formats import check_picture
from keras_nlp_basics.errors import OptionError, TrainingError
from keras_nlp_basics.training.cluster import is_chief

_DEMONSTRATION = "skipgram", "sample:books"
_SHOWN_WORDS = "sister", "ship", "monday", "three", "house", "said"
_SHOWN_NEIGHBOURS = 6


def with_default_model(argv: list[str]) -> list[str]:
    """Make `knb train` without a model a demonstration.

    Args:
        argv: The arguments of `knb`.

    Returns:
        The arguments to parse.
    """
    if argv[:1] != ["train"]:
        return argv
    rest = argv[1:]
    starts_with_a_name = bool(rest) and not rest[0].startswith("--")
    if starts_with_a_name or {"-h", "--help", *MODELS} & set(rest):
        return argv
    return ["train", *_DEMONSTRATION, "--demonstrate", *rest]


def register(commands: Commands) -> None:
    """Declare `train`, with a command under it for each kind of model.

    Args:
        commands: Those of `knb`.
    """
    summary = "Train a model. With no arguments: skip-gram on the bundled books."
    commands.add_parser("train", help=summary, description=summary, declare=_add_models)


def _add_models(train_parser: Parser) -> None:
    models = train_parser.add_subparsers(metavar="MODEL", required=True)
    for kind, config in MODELS.items():
        parser = add_command(models, kind, train, str(config.__doc__), model=False)
        parser.set_defaults(config=config, resume=False, find_learning_rate=None, overfit_check=False)
        parser.add_argument("data", metavar="DATA", nargs="*", help="a file, folder, glob, -, sample:NAME or tfds:NAME")
        parser.add_argument("--valid", metavar="FILE", help="held-out data (default: a little of DATA, where needed)")
        parser.add_argument("--out", metavar="DIR", help="where the model goes (default: a new folder in saved_models)")
        add_overwrite(parser)
        parser.add_argument("--config", metavar="FILE", dest="file", help="take options from TOML, JSON or a model")
        parser.add_argument("--no-export", action="store_true", help="write no SavedModel")
        parser.add_argument("--demonstrate", action="store_true", help=argparse.SUPPRESS)
        if issubclass(config, KerasConfig):
            _add_keras_actions(parser)
        add_options(parser, config)


def _add_keras_actions(parser: Parser) -> None:
    parser.add_argument("--resume", action="store_true", help="go on with the stopped run of this command")
    parser.add_argument(
        "--find-learning-rate",
        metavar="PICTURE",
        nargs="?",
        const="",
        help="only try some rates, name the best, and plot them (default: in a new learning-rate-N.png)",
    )
    parser.add_argument("--overfit-check", action="store_true", help="only see whether two examples can be fitted")


def train(arguments: Arguments) -> None:
    """Train and save a model, or only run one of the checks.

    Args:
        arguments: The parsed command line.

    Raises:
        OptionError: If the options do not go together.
    """
    data, valid, options = _sources_and_options(arguments)
    config = arguments.config.from_options(options)
    if config.kind == "rnn":
        use_onednn()
    finds_rate = arguments.find_learning_rate is not None
    if finds_rate and arguments.overfit_check:
        raise OptionError("give --find-learning-rate or --overfit-check, not both.")
    if finds_rate:
        _find_learning_rate(arguments, data, options)
    elif arguments.overfit_check:
        _overfit_check(arguments, data, options)
    else:
        _train_and_save(arguments, config, data, valid, options)


def _sources_and_options(arguments: Arguments) -> tuple[Any, Any, dict[str, Any]]:
    """The data, the validation data and the model's options. The command line overrides `--config`."""
    from keras_nlp_basics.reading.sources import Files

    options = read_options(arguments.file, arguments.config) if arguments.file else {}
    listed_data = options.pop("data", [])
    listed_valid = options.pop("valid", [])
    data = Files(arguments.data or listed_data)
    valid = Files([arguments.valid] if arguments.valid else listed_valid)
    options |= chosen_options(arguments, arguments.config)
    check_paths_are_whole(data=data, valid=valid, **options)
    if not data:
        raise OptionError(f"name some DATA to train on. See `knb train {arguments.config.kind} --help`.")
    return data, valid, options


def _train_and_save(arguments: Arguments, config: Any, data: Any, valid: Any, options: dict[str, Any]) -> None:
    from keras_nlp_basics.reading.folders import TFDS_PREFIX
    from keras_nlp_basics.training.api import train_model

    out = arguments.out
    if not out and not arguments.resume:
        out = _unused_path(f"saved_models/{config.kind}-{{}}")
    # tensorflow-datasets imports TensorFlow's parts in an order of its own, which could deadlock with another thread.
    reads_tfds = any(name.startswith(TFDS_PREFIX) for name in (*data, *valid))
    imports_early = isinstance(config, KerasConfig) and not reads_tfds
    with importing_tensorflow() if imports_early else nullcontext():
        model = train_model(
            data,
            config.kind,
            valid=valid or None,
            out=out,
            overwrite=arguments.overwrite,
            resume=arguments.resume,
            export=False if arguments.no_export else None,
            **options,
        )
    if is_chief(config):
        _report(arguments, model, out)


def _report(arguments: Arguments, model: Any, out: str) -> None:
    metrics = model.metrics
    if arguments.json:
        print_lines([to_json({"directory": out, "words": len(model.vocabulary), **metrics})])
        return
    if arguments.demonstrate:
        words = [word for word in _SHOWN_WORDS if word in model]
        found = zip(words, model.neighbours(words, top=_SHOWN_NEIGHBOURS), strict=True)
        print_lines(f"{word:>8}: {', '.join(name for name, _ in neighbours)}" for word, neighbours in found)
    if "valid_perplexity" in metrics:
        print_lines([f"validation perplexity {metrics['valid_perplexity']:.2f}"])
    if "valid_accuracy" in metrics:
        print_lines([f"validation accuracy {metrics['valid_accuracy']:.4f}"])
    if "cross_validated_accuracy" in metrics:
        print_lines([f"cross-validated accuracy {metrics['cross_validated_accuracy']:.4f}"])
    print_lines([f"trained in {metrics['train_seconds']:.1f} s and saved to {out}"])


def _overfit_check(arguments: Arguments, data: Any, options: dict[str, Any]) -> None:
    found = knb.overfit_check(data, arguments.config.kind, **options)
    verdict = "it can fit" if found["fits"] else "it cannot fit"
    story = "the loss went from {first_loss:.3g} to {loss:.3g} in {steps} steps".format(**found)
    print_lines([to_json(found) if arguments.json else f"{verdict}: {story}"])
    if not found["fits"]:
        raise TrainingError("the model cannot fit even two examples. Try --find-learning-rate, or less --dropout.")


def _find_learning_rate(arguments: Arguments, data: Any, options: dict[str, Any]) -> None:
    from keras_nlp_basics.storage.outputs import check_output

    path = arguments.find_learning_rate or _unused_path("learning-rate-{}.png")
    check_picture(path)
    check_output(path, arguments.overwrite)
    found = knb.find_learning_rate(data, arguments.config.kind, **options) | {"path": path}
    knb.plots.save(knb.plots.rate_sweep(found), path, arguments.overwrite)
    advice = f"try --learning-rate {found['learning_rate']:g}; see {path}"
    print_lines([to_json(found) if arguments.json else advice])


def _unused_path(pattern: str) -> str:
    """The pattern with the first number that neither a file nor an unfinished run has."""
    paths = map(pattern.format, itertools.count(1))
    return next(path for path in paths if not Path(path).exists() and not Path(path + ".partial").exists())
