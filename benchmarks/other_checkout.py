"""Training and start-up against another checkout of this project, such as the last release.

For training, each checkout has one process, which imports TensorFlow once, and the two take turns.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

from corpora import corpus
from harness import THIS_CHECKOUT, Result, alternate, median
from start_up import queries

VECTORS = {"tokenizer": "whitespace", "epochs": 1, "subsample": 1e-3, "learning_rate": 0.025}
RNN = {"tokenizer": "whitespace", "min_count": 1, "running_text": True}
CASES = {
    "skipgram": ("skipgram", "english", VECTORS),
    "cbow": ("cbow", "english", VECTORS),
    "cbow-300": ("cbow", "english", VECTORS | {"dim": 300, "epochs": 3}),
    "logistic": ("logistic", "imdb", {}),
    "rnn": ("rnn", "ptb", RNN),
}


def train(case: str) -> Result:
    import keras_nlp_basics as knb

    kind, name, options = CASES[case]
    folder = corpus(name)
    if kind == "rnn":
        options = options | {"valid": folder / "valid.txt"}
    began = time.perf_counter()
    model = knb.train_model(next(folder.glob("train.*")), kind, verbose=False, **options)
    result = {"call_seconds": time.perf_counter() - began, "train_seconds": model.metrics["train_seconds"]}
    if kind == "logistic":
        return result | {"score": model.evaluate(folder / "test.csv")["accuracy"]}
    return result | {"score": model.metrics["valid_perplexity" if kind == "rnn" else "loss"]}


def work() -> None:
    """Train each case that standard input names."""
    import keras_nlp_basics.training.fit  # noqa: F401  It imports TensorFlow, off the clock.

    print("{}", flush=True)
    for line in sys.stdin:
        print(json.dumps(train(line.strip())), flush=True)


def start_worker(checkout: Path) -> Any:
    paths = os.pathsep.join([str(checkout), str(Path(__file__).resolve().parent)])
    environment = os.environ | {"PYTHONPATH": paths, "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, "-c", "import other_checkout; other_checkout.work()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, cwd=checkout, env=environment, text=True, **pipes)


def ask(worker: Any, case: str) -> Result:
    print(case, file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def report(name: str, results: dict[str, list[Result]], key: str) -> None:
    ratios = sorted(old[key] / new[key] for old, new in zip(results["theirs"], results["ours"], strict=True))
    times = " against ".join(f"{median(runs, key):.2f} s" for runs in results.values())
    print(f"{name}, {key}: {statistics.median(ratios):.2f}x ({ratios[0]:.2f}-{ratios[-1]:.2f}; {times})", flush=True)


def compare_training(other: Path, cases: list[str], rounds: int) -> None:
    with start_worker(other) as theirs, start_worker(THIS_CHECKOUT) as ours:
        for worker in theirs, ours:
            worker.stdout.readline()
        for case in cases:
            results = alternate(rounds, theirs=partial(ask, theirs, case), ours=partial(ask, ours, case))
            report(case, results, "train_seconds")
            report(case, results, "call_seconds")
            scores = " against ".join(f"{median(runs, 'score'):.4f}" for runs in results.values())
            print(f"{case}, score: {scores}", flush=True)


if __name__ == "__main__":
    names = [*CASES, "start_up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the other one's folder")
    parser.add_argument("cases", nargs="*", default=names, help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    other = arguments.checkout.resolve()
    if training := [case for case in arguments.cases if case != "start_up"]:
        compare_training(other, training, arguments.rounds)
    if "start_up" in arguments.cases:
        for query, results in queries(arguments.rounds, theirs=other, ours=THIS_CHECKOUT):
            report(query, results, "seconds")
