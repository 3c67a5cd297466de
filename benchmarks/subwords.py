"""Subword skip-gram against fastText's, at fastText's default settings. docs/benchmarks.md describes the method."""

import argparse
import tempfile
import time
from pathlib import Path

import fasttext
from harness import KNB, Result, alternate, default_corpora, median, ratio, timed

import keras_nlp_basics as knb

SETTINGS = "--char-ngrams 3 6 --tokenizer whitespace --subsample 1e-4 --learning-rate 0.05 --noise-exponent 0.5"


def quality(vectors: knb.WordVectors) -> Result:
    files = {"wordsim": "wordsim353.tsv", "simlex": "simlex999.txt"}
    found = {
        name: knb.evaluate_similarities(vectors, CORPORA / "eval" / file)["spearman"] for name, file in files.items()
    }
    return found | {
        "analogies": knb.evaluate_analogies(vectors, CORPORA / "eval/questions-words.txt", 30_000)["accuracy"]
    }


def ours() -> Result:
    with tempfile.TemporaryDirectory() as folder:
        own = f"--epochs={EPOCHS}", "--threads=2", f"--out={folder}/m"
        result = timed([*KNB, "train", "skipgram", TEXT, *SETTINGS.split(), *own, "--json"])
        return result | quality(knb.load(f"{folder}/m"))


def peer() -> Result:
    began = time.perf_counter()
    model = fasttext.train_unsupervised(str(TEXT), "skipgram", thread=2, verbose=0)
    seconds, words = time.perf_counter() - began, [word for word in model.words if word != "</s>"]
    vectors = knb.WordVectors.from_arrays(words, list(map(model.get_word_vector, words)))
    return {"seconds": seconds, "train_seconds": seconds} | quality(vectors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=default_corpora())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=5, help="ours; fastText always has 5")
    arguments = parser.parse_args()
    CORPORA, TEXT, EPOCHS = arguments.corpora, arguments.corpora / "english.txt", arguments.epochs
    results = alternate(arguments.rounds, ours=ours, fasttext=peer)
    for key in "train_seconds", "seconds":
        print(f"{key}: {ratio(results['fasttext'], results['ours'], key)}")
    for name, runs in results.items():
        print(name, *(f"{key} {median(runs, key):.3f}" for key in ("wordsim", "simlex", "analogies")))
    print(f"peak {results['ours'][0]['peak_gb']:.2f} GB")
