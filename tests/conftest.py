import gc
import io
import json
import logging
import os
import signal
import sys

import hypothesis
import numpy as np
import pytest

import keras_nlp_basics as knb
from keras_nlp_basics.cli.main import main
from keras_nlp_basics.storage.manifest import write_manifest

# Two workers share the cores, so threads that spin while they wait would only slow the other.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
gc.set_threshold(200_000)  # As the command does: tracing makes many objects, and little garbage.
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "100"))
UNTIMED = {"deadline": None, "suppress_health_check": [hypothesis.HealthCheck.too_slow]}  # A machine may stall.
hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=EXAMPLES, database=None, **UNTIMED)
hypothesis.settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores Ctrl-C in a background job.

TOPICS = (
    ["cat", "dog", "horse", "sheep", "goat", "mouse"],
    ["red", "green", "blue", "yellow", "white", "café"],
    ["one", "two", "three", "four", "five", "six"],
)


@pytest.fixture(scope="session")
def sentences():
    """Three thousand words. Each sentence keeps to one topic."""
    random = np.random.default_rng(0)
    return [" ".join(random.choice(TOPICS[number % 3], 6)) for number in range(500)]


@pytest.fixture(scope="session")
def knows_topics():
    def check(vectors):
        return all({w for w, _ in vectors.most_similar(word, top=5)} == {*t} - {word} for t in TOPICS for word in t)

    return check


@pytest.fixture(scope="session")
def train(sentences):
    def quickly(data=sentences, *arguments, **options):
        return knb.train_word_vectors(data, *arguments, **{"epochs": 3, "threads": 1, "verbose": False} | options)

    return quickly


@pytest.fixture(scope="session")
def trained(train, tmp_path_factory):
    """The directory of a small model, with its SavedModel. Tests must not change it."""
    path = tmp_path_factory.mktemp("trained") / "model"
    train(out=path, epochs=20)
    return path


@pytest.fixture(scope="session")
def reseal():
    """Give a changed model new checksums, as a stranger could, so that the checks behind them are reached."""

    def write_again(folder):
        manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
        write_manifest(folder, manifest)

    return write_again


class Result:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    def fails_with(self, status, text):
        return self.status == status and text in self.err.splitlines()[-1] and "Traceback" not in self.err


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        capsys.readouterr()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return Result(main(list(map(str, arguments))), *capsys.readouterr())

    yield run
    logging.getLogger("keras_nlp_basics").handlers.clear()  # The command's handler writes to this test's stream.
