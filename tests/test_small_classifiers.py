"""`shrink`, for classifiers."""

import csv
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from test_classifier_data import cued, noise, tagged
from test_classifiers import rows, train

import keras_nlp_basics as knb
from keras_nlp_basics.server.saved_model import load_signatures

RELEASED = Path(__file__).parent / "models/format-1"
SIZE = 80_000


def noisy(records, seed=0):
    random = np.random.default_rng(seed)
    return [(f"{text} {noise(random)}", label) for text, label in records]


DATA = {
    "two classes": lambda seed: cued(1500, right=0.9, seed=seed),
    "three classes": lambda seed: noisy(rows(1500, noise=0.1, seed=seed), seed),
    "several labels": lambda seed: noisy([row for row in tagged(2500, seed) if row[1]], seed),
}


@cache
def trained(name, model="logistic"):
    options = {"valid": DATA[name](2), "epochs": 3, "dim": 8} if model == "mlp" else {}
    return train(DATA[name](0), model, ngrams=2, char_ngrams=(3, 4), **options)


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, "logistic") for name in DATA), ("three classes", "perceptron"), ("three classes", "mlp")],
)
def test_the_folder_fits_and_the_reported_cost_is_true(name, kind, refit, tmp_path):
    model, fresh = trained(name, kind), DATA[name](1)
    small = model.shrink(SIZE, data=DATA[name](0) if refit else None)
    small.save(tmp_path / "m")
    assert 0.9 * SIZE < size_of(tmp_path / "m") <= SIZE
    texts = [text for text, _ in fresh[:50]]
    np.testing.assert_array_equal(knb.load(tmp_path / "m").probabilities(texts), small.probabilities(texts))
    before, after = model.evaluate(fresh)["accuracy"], small.evaluate(fresh)["accuracy"]
    assert after > before - (0.02 if refit else 0.04)
    report = small.metrics["shrunk"]
    assert report["features_after"] < report["features_before"] / 2 and report["refitted"] == refit
    if refit:
        assert (report["accuracy_before"], report["accuracy_after"]) == pytest.approx((before, after), abs=0.05)


def test_it_explains_exports_and_pickles_like_any_other(tmp_path):
    small = trained("three classes").shrink("80K")
    texts = ["cat dog", "red", ""]
    assert "cat" in dict(small.explain("cat", 20)) and small.strongest(1)["007"][0][1] > 0
    answers = load_signatures(small.export(tmp_path / "export"))["serving_default"].run(texts)
    np.testing.assert_allclose([row["probabilities"] for row in answers], -np.sort(-small.probabilities(texts)), 1e-4)
    assert pickle.loads(pickle.dumps(small)).top(texts) == small.top(texts)
    assert small.keras_model().name == "logistic"
    assert small.shrink("70K").predict(texts[:2]) == small.predict(texts[:2])


def test_a_few_records_are_only_measured_on():
    model, fresh = trained("two classes"), DATA["two classes"](1)[:300]
    small = model.shrink(SIZE, data=fresh)
    report = small.metrics["shrunk"]
    assert not report["refitted"]
    assert report["accuracy_before"] == pytest.approx(model.evaluate(fresh)["accuracy"])
    assert report["accuracy_after"] == pytest.approx(small.evaluate(fresh)["accuracy"])


def test_a_test_set_as_large_as_the_training_data_is_not_trained_on():
    model, fresh = trained("two classes"), DATA["two classes"](1)
    report = model.shrink(SIZE, data=fresh).metrics["shrunk"]
    assert not report["refitted"]
    assert report["accuracy_before"] == pytest.approx(model.evaluate(fresh)["accuracy"])


def test_the_training_data_is_known_after_small_changes():
    changed = DATA["two classes"](0)[:20:-1] + DATA["two classes"](1)[:50]
    assert trained("two classes").shrink(SIZE, data=changed).metrics["shrunk"]["refitted"]


@pytest.mark.parametrize("kind", ["logistic", "perceptron", "mlp"])
def test_a_released_model_that_fits_keeps_its_answers(kind):
    model, texts = knb.load(RELEASED / kind), ["the cat", "red dog"]
    np.testing.assert_array_equal(model.shrink("1M").probabilities(texts), model.probabilities(texts))


def test_the_command(cli):
    trained("two classes").save("big")
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows([("body", "label"), *DATA["two classes"](0)])
    result = cli("shrink", "big", "--size=80K", "--data=a.csv", "--text-column=body", "--out=small")
    assert "accuracy 0." in result.out and f"saved {size_of('small'):,} bytes" in result.out
    assert cli("predict", "small", stdin="urgent\n").out.startswith("rare")
    assert cli("shrink", "big", "--size=80K", "--out=small").fails_with(1, "--overwrite")
    assert cli("shrink", "big", "--size=70K", "--out=big", "--overwrite", "--json").json[0]["bytes"] == size_of("big")
    assert cli("shrink", "big", "--size=100", "--out=tiny").fails_with(2, "Raise --size") and not Path("tiny").exists()
    assert cli("shrink", RELEASED / "skipgram", "--size=1M", "--out=tiny").fails_with(1, "can be shrunk")


def test_a_shrunk_model_claims_no_accuracy_on_the_records_that_chose_its_features():
    data = DATA["two classes"](0)
    small = trained("two classes").shrink(SIZE, data=data)
    smaller = small.shrink(SIZE - 5000, data=data)
    assert len(smaller.parts.features) < len(small.parts.features)
    assert "accuracy_before" not in smaller.metrics["shrunk"]
    assert small.shrink(SIZE - 5000, data=DATA["two classes"](1)[:300]).metrics["shrunk"]["accuracy_before"] > 0.7
