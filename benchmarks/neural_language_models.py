"""Perplexities and training times of the neural language models. docs/benchmarks.md describes the method."""

import tempfile
from pathlib import Path

from corpora import corpus
from harness import KNB, Result, timed

LARGE = (
    "rnn --running-text --dim 384 --hidden 384 --epochs 12 --dropout 0.4 --recurrent-dropout 0.2 "
    "--weight-decay 0.1 --table-learning-rate 0.22"
)
RECIPES = {
    "nplm": ("ptb", "nplm --running-text"),
    "elman": ("ptb", "rnn --running-text --cell elman"),
    "lstm": ("ptb", "rnn --running-text"),
    "quick": ("ptb", "rnn --running-text --dim 192 --hidden 192 --unroll 16 --epochs 2 --dropout 0.05"),
    "large": ("ptb", LARGE, "rnn --running-text"),
    "brown": ("brown", "nplm"),
}


def train(name: str, recipe: str, out: Path) -> Result:
    model, *options = recipe.split()
    files = corpus(name) / "train.txt", "--valid", corpus(name) / "valid.txt"
    result = timed(
        [*KNB, "train", model, *files, "--tokenizer=whitespace", "--min-count=1", "--out", out, "--json", *options]
    )
    return result | {"perplexity": perplexity(name, out)}


def perplexity(name: str, model: Path) -> float:
    return timed([*KNB, "evaluate", model, corpus(name) / "test.txt", "--json"])["perplexity"]


def report(name: str, *recipes: str) -> Result:
    """Score the first recipe alone, and all mixed with the 5-gram."""
    with tempfile.TemporaryDirectory() as folder:
        *parts, mixed = (Path(folder, str(number)) for number in range(len(recipes) + 2))
        results = [train(name, recipe, part) for recipe, part in zip([*recipes, "ngram"], parts, strict=True)]
        timed([*KNB, "mix", *parts, "--valid", corpus(name) / "valid.txt", "--out", mixed])
        together = perplexity(name, mixed)
    result, baseline = results[0], results[-1]["perplexity"]
    print(
        f"{name}, {recipes[0]}: validation {result['valid_perplexity']:.1f}, test {result['perplexity']:.1f} "
        f"({result['perplexity'] / baseline:.3f} of the 5-gram's), mixed {together:.1f} ({together / baseline:.3f}); "
        f"training {result['train_seconds']:.0f} s, all commands {sum(each['seconds'] for each in results):.0f} s"
    )
    return result


def neural(_: int) -> None:
    for recipe in RECIPES.values():
        report(*recipe)
