"""One query from start to exit, on large models."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from corpora import corpus
from harness import KNB, THIS_CHECKOUT, Result, alternate, median, scratch, timed

QUERIES = ["--help", "info ngram", "similar cbow King", "analogy cbow man king woman", "next ngram it"]
QUERIES += ["score ngram line.txt", "predict logistic line.txt"]


def with_models(checkout: Path) -> Callable[..., Result]:
    """Train the models with a checkout's command, and return a function that times that command beside them."""
    text, folder = corpus("english") / "train.txt", scratch()
    (folder / "line.txt").write_text("It was a warm and funny film.\n", "utf-8")

    def run(*arguments: str | Path) -> Result:
        return timed(["env", f"PYTHONPATH={checkout}", *KNB, *arguments], cwd=folder)

    for kind, *data in ("cbow", text, "--epochs=1"), ("ngram", text), ("logistic", corpus("imdb") / "train.csv"):
        run("train", kind, *data, "--out", kind, "--no-export")
    return run


def queries(rounds: int, **checkouts: Path) -> Iterator[tuple[str, dict[str, list[Result]]]]:
    """Each query's name, with the runs of each checkout."""
    commands = {name: with_models(checkout) for name, checkout in checkouts.items()}
    for query in map(str.split, QUERIES):
        contenders = {name: partial(command, *query) for name, command in commands.items()}
        yield query[0], alternate(2 * rounds + 1, **contenders)


def start_up(rounds: int) -> None:
    for name, results in queries(rounds, ours=THIS_CHECKOUT):
        print(f"{name}: {median(results['ours'], 'seconds'):.2f} s")
