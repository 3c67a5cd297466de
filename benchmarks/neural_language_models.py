"""Perplexities and training times of the neural language models. docs/benchmarks.md describes the method."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import KNB, Result, alternate, default_corpora, ratio, timed

LARGE = "rnn --running-text --dim 384 --hidden 384 --epochs 12 --dropout 0.4 --recurrent-dropout 0.2"
RECIPES = {
    "nplm": ("ptb", "nplm --running-text"),
    "elman": ("ptb", "rnn --running-text --cell elman"),
    "lstm": ("ptb", "rnn --running-text"),
    "quick": ("ptb", "rnn --running-text --dim 192 --hidden 192 --unroll 16 --epochs 2 --dropout 0.05"),
    "large": ("ptb", LARGE, "rnn --running-text"),
    "brown": ("brown", "nplm"),
}


def train(corpus: str, recipe: str, out: Path) -> Result:
    model, *options = recipe.split()
    files = CORPORA / corpus / "train.txt", "--valid", CORPORA / corpus / "valid.txt"
    result = timed(
        [*KNB, "train", model, *files, "--tokenizer=whitespace", "--min-count=1", "--out", out, "--json", *options]
    )
    return result | {"perplexity": perplexity(corpus, out)}


def perplexity(corpus: str, model: Path) -> float:
    return timed([*KNB, "evaluate", model, CORPORA / corpus / "test.txt", "--json"])["perplexity"]


def report(corpus: str, *recipes: str) -> Result:
    """Score the first recipe alone, and all mixed with the 5-gram."""
    with tempfile.TemporaryDirectory() as folder:
        *parts, mixed = (Path(folder, str(number)) for number in range(len(recipes) + 2))
        results = [train(corpus, recipe, part) for recipe, part in zip([*recipes, "ngram"], parts, strict=True)]
        timed([*KNB, "mix", *parts, "--valid", CORPORA / corpus / "valid.txt", "--out", mixed])
        together = perplexity(corpus, mixed)
    result, baseline = results[0], results[-1]["perplexity"]
    print(
        f"{corpus}, {recipes[0]}: validation {result['valid_perplexity']:.1f}, test {result['perplexity']:.1f} "
        f"({result['perplexity'] / baseline:.3f} of the 5-gram's), mixed {together:.1f} ({together / baseline:.3f}); "
        f"training {result['train_seconds']:.0f} s, all commands {sum(each['seconds'] for each in results):.0f} s"
    )
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES), help=f"any of {', '.join(RECIPES)} (default: all)")
    parser.add_argument("--corpora", type=Path, default=default_corpora())
    parser.add_argument("--torch-rounds", type=int, default=0, help="race PyTorch, which must be installed, to 112")
    arguments = parser.parse_args()
    CORPORA = arguments.corpora
    for name in arguments.recipes:
        report(*RECIPES[name])
    if arguments.torch_rounds:
        peer = [sys.executable, Path(__file__).with_name("torch_peer.py"), CORPORA / "ptb", 112]
        results = alternate(arguments.torch_rounds, ours=lambda: report(*RECIPES["quick"]), torch=lambda: timed(peer))
        print("time to perplexity 112:", ratio(results["torch"], results["ours"], "train_seconds"))
