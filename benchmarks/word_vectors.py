"""Word vectors against gensim. docs/benchmarks.md describes the corpora and the method."""

import argparse
import csv
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from harness import KNB, Result, alternate, default_corpora, flags, median, ratio, timed

import keras_nlp_basics as knb
from keras_nlp_basics.evaluation.benchmark_files import read_analogies, read_ratings

GENSIMS = {"epochs": 5, "subsample": 1e-3, "learning_rate": 0.025, "threads": 2}
OTHER_SETTINGS = [
    ("brown/train.txt", {"dim": 50, "negatives": 3, "epochs": 10}),
    ("imdb", {"dim": 300, "negatives": 15, "epochs": 3}),
    ("ptb/train.txt", {"dim": 200, "negatives": 10, "window": 10}),
    ("brown/train.txt", {"loss": "hierarchical"}),
]
PARTS = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


def quality(vectors: knb.WordVectors, corpora: Path) -> Result:
    questions = read_analogies(corpora / "eval/questions-words.txt")
    ratings = {
        "wordsim": read_ratings(corpora / "eval/wordsim353.tsv"),
        "simlex": read_ratings(corpora / "eval/simlex999.txt"),
    }
    scores = {}
    for part, items in PARTS.items():
        scores |= {
            f"{name} {part}": knb.evaluate_similarities(vectors, pairs[items])["spearman"]
            for name, pairs in ratings.items()
        }
        scores[f"analogies {part}"] = knb.evaluate_analogies(vectors, questions[items], 30_000)["accuracy"]
    return scores


def ours(kind: str, corpus: Path, options: dict[str, Any], corpora: Path | None = None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        command = [*KNB, "train", kind, corpus, "--tokenizer=whitespace", "--json", "--out", out, *flags(options)]
        result = timed(command if corpora else [*command, "--no-export"])  # Only the headline times the whole command.
        return result | (quality(knb.load(out).word_vectors(), corpora) if corpora else {})


def gensim(kind: str, corpus: Path, options: dict[str, Any], corpora: Path | None = None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "vectors.bin")
        result = timed(
            [sys.executable, Path(__file__).with_name("gensim_peer.py"), kind, corpus, out, json.dumps(options)]
        )
        return result | (quality(knb.WordVectors.from_file(out), corpora) if corpora else {})


def describe(name: str, results: list[Result]) -> None:
    scores = (
        f"{part} " + " ".join(f"{median(results, f'{test} {part}'):.3f}" for test in ("wordsim", "simlex", "analogies"))
        for part in PARTS
    )
    print(f"{name}: WordSim, SimLex, analogies: {'; '.join(scores)}; peak {median(results, 'peak_gb'):.2f} GB")


def headline(corpora: Path, rounds: int) -> None:
    for kind in "cbow", "skipgram":
        run = partial(ours, kind, corpora / "english.txt", corpora=corpora)
        peer = partial(gensim, kind, corpora / "english.txt", GENSIMS, corpora)
        extra = {"defaults": partial(run, {"threads": 2})} if kind == "skipgram" else {}
        results = alternate(rounds, ours=partial(run, GENSIMS), gensim=peer, **extra)
        for name, runs in results.items():
            describe(f"{kind}, {name}", runs)
            if name != "gensim":
                times = (ratio(results["gensim"], runs, key) for key in ("train_seconds", "seconds"))
                print("  training {}, whole command {}".format(*times))


def steps(corpora: Path, rounds: int) -> None:
    """Two epochs of a quarter of the corpus are enough to compare speeds."""
    with tempfile.TemporaryDirectory() as folder:
        corpus, options = Path(folder, "quarter.txt"), GENSIMS | {"epochs": 2}
        corpus.write_bytes(b"".join((corpora / "english.txt").read_bytes().splitlines(keepends=True)[::4]))
        results = alternate(
            rounds,
            automatic=partial(ours, "skipgram", corpus, options | {"step": "automatic"}),
            gensim=partial(gensim, "skipgram", corpus, options),
        )
        print("the automatic step:", ratio(results["gensim"], results["automatic"], "train_seconds"))
        for kind in "skipgram", "cbow":
            results = alternate(
                rounds, **{str(n): partial(ours, kind, corpus, options | {"threads": n}) for n in (1, 2)}
            )
            print(f"{kind}, two threads against one:", ratio(results["1"], results["2"], "train_seconds"))


def automatic_quality(corpora: Path, rounds: int) -> None:
    options = GENSIMS | {"step": "automatic"}
    describe("the automatic step", [ours("skipgram", corpora / "english.txt", options, corpora) for _ in range(rounds)])


def other_settings(corpora: Path, rounds: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        open(corpora / "imdb/test.csv", encoding="utf-8", newline="") as table,
    ):
        reviews = Path(folder, "imdb.txt")
        reviews.write_text("".join(row["text"] + "\n" for row in csv.DictReader(table)), "utf-8")
        for name, settings in OTHER_SETTINGS:
            for kind in "skipgram", "cbow":
                arguments = kind, reviews if name == "imdb" else corpora / name, GENSIMS | settings
                results = alternate(rounds, ours=partial(ours, *arguments), gensim=partial(gensim, *arguments))
                print(f"{kind}, {name}, {settings}:", ratio(results["gensim"], results["ours"], "train_seconds"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, steps, automatic_quality, other_settings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--corpora", type=Path, default=default_corpora())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    ours("cbow", arguments.corpora / "ptb/valid.txt", GENSIMS)  # Fills the kernel cache.
    for part in arguments.parts:
        parts[part](arguments.corpora, arguments.rounds)
