"""Classifiers against fastText and scikit-learn, in one process. docs/benchmarks.md describes the method."""

import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from corpora import corpus, labelled
from harness import KNB, Result, alternate, median, ratio, timed
from peers import TOKEN, spaced
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import keras_nlp_basics as knb

Predict = Callable[[list[str]], Any]
MAIN = ["polarity", "imdb", "languages"]
UNSEEN = ["long_reviews", "pros_cons", "chat_acts", "genres", "tweets", "many_languages"]


def ours(model: str) -> Callable[..., Predict]:
    return lambda texts, labels, _: knb.train_classifier(texts, model, labels=labels, verbose=False).predict


def svc(texts: list[str], labels: list[str], characters: bool) -> Predict:
    words = {"ngram_range": (1, 2), "token_pattern": TOKEN.pattern}
    features = {"analyzer": "char_wb", "ngram_range": (1, 5)} if characters else words
    return make_pipeline(TfidfVectorizer(sublinear_tf=True, **features), LinearSVC()).fit(texts, labels).predict


def tuned_fasttext(texts: list[str], labels: list[str], characters: bool) -> Predict:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{label} {text}\n" for text, label in zip(texts, labels, strict=True))
        file.flush()
        features = {"minn": 2, "maxn": 4} if characters else {"wordNgrams": 2}
        model = fasttext.train_supervised(file.name, epoch=25, lr=0.5, thread=2, verbose=0, **features)
    return lambda texts: [found[0].removeprefix("__label__") for found in model.predict(texts)[0]]


def trial(fit: Callable[..., Predict], name: str) -> Callable[[], Result]:
    (texts, labels), (held, truth) = labelled(name, "train"), labelled(name, "test")
    texts, held = (spaced(texts), spaced(held)) if fit is tuned_fasttext else (texts, held)

    def run() -> Result:
        began = time.perf_counter()
        predict = fit(texts, labels, "languages" in name)
        trained, predicted = time.perf_counter(), predict(held)
        seconds = {"train_seconds": trained - began, "predict_seconds": time.perf_counter() - trained}
        return seconds | {"accuracy": 100 * np.mean(np.array(predicted) == truth)}

    return run


def compare(names: list[str], **contenders: Callable[..., Predict]) -> None:
    for name in names:
        found = {who: trial(fit, name)() for who, fit in contenders.items()}
        scores = (f"{who} {each['accuracy']:.2f} in {each['train_seconds']:.1f} s" for who, each in found.items())
        print(f"{name}: {', '.join(scores)}", flush=True)


def classifiers(rounds: int) -> None:
    knb.train_classifier([("a", "x"), ("b", "y")], verbose=False)  # Imports are not timed, for anyone.
    contenders = {"ours": ours("logistic"), "svc": svc, "fasttext": tuned_fasttext}
    results = alternate(rounds, **{who: trial(fit, "imdb") for who, fit in contenders.items()})
    for peer in "svc", "fasttext":
        print(f"imdb against {peer} ({median(results[peer], 'accuracy'):.2f}):")
        for key in "train_seconds", "predict_seconds":
            print(f"  {key}: {ratio(results[peer], results['ours'], key)}")


def footprint(_: int) -> None:
    """Run it before the other parts: a child's peak memory starts at its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "model")
        result = timed([*KNB, "train", "logistic", corpus("imdb") / "train.csv", "--out", out])
        size = sum(path.stat().st_size for path in out.rglob("*") if "serving" not in path.parts)
        print(f"whole command {result['seconds']:.1f} s, peak {result['peak_gb']:.2f} GB, {size / 1e6:.1f} MB on disk")
        model, text = knb.load(out), ["a warm and funny film that goes on a little too long"]
        print(f"one text: {np.median(timeit.repeat(lambda: model.predict(text), number=1000)) * 1000:.0f} microseconds")


def accuracy(_: int) -> None:
    compare(MAIN, **{kind: ours(kind) for kind in ("logistic", "perceptron", "mlp")}, svc=svc, fasttext=tuned_fasttext)
    compare(UNSEEN, logistic=ours("logistic"), svc=svc)
