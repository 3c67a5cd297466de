"""Classifiers with many labels, with few labels, and in small files. docs/benchmarks.md describes the method."""

import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fasttext
import labelled_sets
import numpy as np
from classifiers import svc
from corpora import corpus, labelled, write_lines
from harness import KNB, scratch, timed
from peers import spaced

import keras_nlp_basics as knb

SMALL = 300_000
FEW_LABELS = ["polarity", "imdb", "subjectivity", "questions", "reuters"]
FASTTEXT_LOSSES = {"hs": {"epoch": 50}, "ns": {"epoch": 50, "neg": 20}, "softmax": {"epoch": 15}}


def accuracy(predicted: list[str], truth: list[str]) -> float:
    return 100 * float(np.mean(np.array(predicted) == truth))


def fasttext_file(name: str) -> str:
    texts, labels = labelled(name, "train")
    lines = (f"__label__{label} {text}" for text, label in zip(spaced(texts), labels, strict=True))
    return str(write_lines(scratch() / "train.txt", lines))


def fasttext_accuracy(model: fasttext.FastText._FastText, name: str) -> float:
    texts, truth = labelled(name, "test")
    return accuracy([(found or [""])[0].removeprefix("__label__") for found in model.predict(spaced(texts))[0]], truth)


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def topics(_: int) -> None:
    """Reuters's 90 topics, with any number to a story."""
    training, test = map(labelled_sets.reuters_topics, ("training", "test"))
    report = knb.train_classifier(training, verbose=False).evaluate(test)
    print("micro-F1 {micro_f1:.3f}, macro-F1 {macro_f1:.3f}".format(**report))


def many_classes(_: int) -> None:
    for name in "named_classes", "hypernyms":
        out = scratch() / "model"
        result = timed([*KNB, "train", "logistic", corpus(name) / "train.csv", "--out", out, "--no-export"])
        model = knb.load(out)
        texts, truth = labelled(name, "test")
        found = f"{accuracy(model.predict(texts), truth):.1f} in {result['seconds']:.1f} s, {result['peak_gb']:.2f} GB"
        print(f"{name}, {len(model.classes):,} classes: {found}", flush=True)


def many_classes_by_fasttext(_: int) -> None:
    """Each loss gets a new process. After other models in the same one, the softmax stopped with a NaN."""
    file = fasttext_file("hypernyms")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for line in processes.map(partial(hypernyms_by_fasttext, file), FASTTEXT_LOSSES):
            print(line, flush=True)


def hypernyms_by_fasttext(file: str, loss: str) -> str:
    began = time.perf_counter()
    model = fasttext.train_supervised(file, loss=loss, lr=1.0, thread=2, verbose=0, **FASTTEXT_LOSSES[loss])
    seconds = time.perf_counter() - began
    return f"{loss}: {fasttext_accuracy(model, 'hypernyms'):.1f} in {seconds:.1f} s"


def few_labels(rounds: int) -> None:
    vectors = knb.train_word_vectors(corpus("english") / "train.txt", verbose=False)
    for size in 200, 1000:
        gains = [gain_by_vectors(name, size, seed, vectors) for name in FEW_LABELS for seed in range(rounds)]
        print(f"{size} rows: {statistics.mean(gains):.1f} points above scikit-learn", flush=True)


def gain_by_vectors(name: str, size: int, seed: int, vectors: knb.WordVectors) -> float:
    rows = random.Random(seed).sample(list(zip(*labelled(name, "train"), strict=True)), size)
    texts, truth = labelled(name, "test")
    ours = accuracy(knb.train_classifier(rows, vectors=vectors, verbose=False).predict(texts), truth)
    theirs = accuracy(svc(*map(list, zip(*rows, strict=True)), characters=False)(texts), truth)
    print(f"  {name}: {ours:.1f} against {theirs:.1f}", flush=True)
    return ours - theirs


def small_files(_: int) -> None:
    for name in "imdb", "languages", "questions":
        data, out = corpus(name) / "train.csv", scratch() / "model"
        whole = knb.train_classifier(data, out=out, verbose=False)
        models = {"whole": whole, "refitted": whole.shrink(SMALL, data=data), "without data": whole.shrink(SMALL)}
        texts, truth = labelled(name, "test")
        scores = ", ".join(f"{which} {accuracy(model.predict(texts), truth):.1f}" for which, model in models.items())
        print(f"{name}, {folder_size(out) / 1e6:.1f} MB with its SavedModel: {scores}", flush=True)


def small_files_by_fasttext(_: int) -> None:
    for name in "imdb", "languages", "questions":
        file, out = fasttext_file(name), scratch() / "model.ftz"
        features = {"minn": 2, "maxn": 4} if name == "languages" else {"wordNgrams": 2}
        model = fasttext.train_supervised(file, dim=16, epoch=25, lr=0.5, thread=2, verbose=0, **features)
        model.quantize(file, cutoff=14_000, retrain=True, qnorm=True, dsub=2, thread=2, verbose=0)
        model.save_model(str(out))
        print(f"{name}: {fasttext_accuracy(model, name):.1f} in {out.stat().st_size:,} bytes", flush=True)
