"""Subword skip-gram against fastText's, at fastText's default settings. docs/benchmarks.md describes the method."""

import math
import tempfile
import time

import fasttext
from corpora import corpus
from harness import KNB, Result, alternate, ratio, timed
from word_vectors import describe, quality

import keras_nlp_basics as knb

SETTINGS = "--char-ngrams 3 6 --tokenizer whitespace --subsample 1e-4 --learning-rate 0.05 --noise-exponent 0.5"


def ours(epochs: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        own = f"--epochs={epochs}", "--threads=2", f"--out={folder}/m"
        result = timed([*KNB, "train", "skipgram", corpus("english") / "train.txt", *SETTINGS.split(), *own, "--json"])
        return result | quality(knb.load(f"{folder}/m"))


def peer() -> Result:
    began = time.perf_counter()
    model = fasttext.train_unsupervised(str(corpus("english") / "train.txt"), "skipgram", thread=2, verbose=0)
    seconds, words = time.perf_counter() - began, [word for word in model.words if word != "</s>"]
    vectors = knb.WordVectors.from_arrays(words, list(map(model.get_word_vector, words)))
    return {"seconds": seconds, "peak_gb": math.nan} | quality(vectors)


def subwords(rounds: int) -> None:
    results = alternate(rounds, ours=lambda: ours(5), longer=lambda: ours(8), fasttext=peer)
    for name, runs in results.items():
        describe(f"{name}, {ratio(results['fasttext'], runs, 'seconds')}", runs)
