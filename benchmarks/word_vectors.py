"""Word vectors against gensim. docs/benchmarks.md describes the corpora and the method."""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from corpora import corpus, labelled, write_lines
from gensim.models import KeyedVectors
from harness import KNB, PEERS, Result, alternate, flags, median, ratio, timed

import keras_nlp_basics as knb
from keras_nlp_basics.evaluation.benchmark_files import read_analogies, read_ratings

GENSIMS = {"epochs": 5, "subsample": 1e-3, "learning_rate": 0.025, "threads": 2}
OTHER_SETTINGS = [
    ("brown", {"dim": 50, "negatives": 3, "epochs": 10}),
    ("imdb", {"dim": 300, "negatives": 15, "epochs": 3}),
    ("ptb", {"dim": 200, "negatives": 10, "window": 10}),
    ("brown", {"loss": "hierarchical"}),
]
PARTS = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


def quality(model: knb.WordVectors) -> Result:
    folder = corpus("word_tests")
    questions = read_analogies(folder / "questions-words.txt")
    ratings = {"wordsim": read_ratings(folder / "wordsim353.tsv"), "simlex": read_ratings(folder / "simlex999.txt")}
    scores = {}
    for part, items in PARTS.items():
        scores |= {
            f"{name} {part}": knb.evaluate_similarities(model, pairs[items])["spearman"]
            for name, pairs in ratings.items()
        }
        scores[f"analogies {part}"] = knb.evaluate_analogies(model, questions[items], 30_000)["accuracy"]
    return scores


def ours(kind: str, text: Path, options: dict[str, Any], whole: bool = False) -> Result:
    """A `whole` run writes its SavedModel, and is scored."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        command = [*KNB, "train", kind, text, "--tokenizer=whitespace", "--json", "--out", out, *flags(options)]
        return timed(command) | quality(knb.load(out)) if whole else timed([*command, "--no-export"])


def gensim(kind: str, text: Path, options: dict[str, Any], whole: bool = False) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        result = timed([*PEERS, "job", "train_vectors", kind, text, f"{folder}/vectors", json.dumps(options)])
        found = KeyedVectors.load(f"{folder}/vectors")
        return result | (quality(knb.WordVectors.from_arrays(found.index_to_key, found.vectors)) if whole else {})


def describe(name: str, results: list[Result]) -> None:
    scores = (
        f"{part} " + " ".join(f"{median(results, f'{test} {part}'):.3f}" for test in ("wordsim", "simlex", "analogies"))
        for part in PARTS
    )
    print(f"{name}: WordSim, SimLex, analogies: {'; '.join(scores)}; peak {median(results, 'peak_gb'):.2f} GB")


def vectors(rounds: int) -> None:
    for kind in "cbow", "skipgram":
        run = partial(ours, kind, corpus("english") / "train.txt", whole=True)
        peer = partial(gensim, kind, corpus("english") / "train.txt", GENSIMS, whole=True)
        extra = {"defaults": partial(run, {"threads": 2})} if kind == "skipgram" else {}
        results = alternate(rounds, ours=partial(run, GENSIMS), gensim=peer, **extra)
        for name, runs in results.items():
            describe(f"{kind}, {name}", runs)
            if name != "gensim":
                times = (ratio(results["gensim"], runs, key) for key in ("train_seconds", "seconds"))
                print("  training {}, whole command {}".format(*times))


def vector_steps(rounds: int) -> None:
    """Two epochs of a quarter of the corpus are enough to compare speeds."""
    with tempfile.TemporaryDirectory() as folder:
        text, options = Path(folder, "quarter.txt"), GENSIMS | {"epochs": 2}
        text.write_bytes(b"".join((corpus("english") / "train.txt").read_bytes().splitlines(keepends=True)[::4]))
        results = alternate(
            rounds,
            automatic=partial(ours, "skipgram", text, options | {"step": "automatic"}),
            gensim=partial(gensim, "skipgram", text, options),
        )
        print("the automatic step:", ratio(results["gensim"], results["automatic"], "train_seconds"))
        for kind in "skipgram", "cbow":
            results = alternate(rounds, **{str(n): partial(ours, kind, text, options | {"threads": n}) for n in (1, 2)})
            print(f"{kind}, two threads against one:", ratio(results["1"], results["2"], "train_seconds"))


def automatic_quality(_: int) -> None:
    for size in 1024, 8192:
        options = GENSIMS | {"step": "automatic", "batch_size": size}
        describe(f"batches of {size}", [ours("skipgram", corpus("english") / "train.txt", options, True)])


def vector_settings(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        reviews = write_lines(Path(folder, "imdb.txt"), labelled("imdb", "test")[0])
        for name, settings in OTHER_SETTINGS:
            for kind in "skipgram", "cbow":
                arguments = kind, reviews if name == "imdb" else corpus(name) / "train.txt", GENSIMS | settings
                results = alternate(rounds, ours=partial(ours, *arguments), gensim=partial(gensim, *arguments))
                print(f"{kind}, {name}, {settings}:", ratio(results["gensim"], results["ours"], "train_seconds"))
