"""Models that earlier releases saved. Never regenerate one: add a folder for a new format or kind instead."""

import json
from pathlib import Path

import numpy as np
import pytest

import keras_nlp_basics as knb
from keras_nlp_basics.inference.families import FAMILIES
from keras_nlp_basics.server.saved_model import load_signatures

TEXTS = ["The cat and the dog", "CAFÉ red zebra", "one two\nthree", "horses", ""]
KEPT = sorted(path.parent for path in (Path(__file__).parent / "models").glob("format-*/*/manifest.json"))


def answers(model):
    if isinstance(model, knb.WordVectors):
        return model.embed(TEXTS)
    return model.score(TEXTS) if isinstance(model, knb.LanguageModel) else model.probabilities(TEXTS)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_it_opens_whole_and_answers_as_it_did(path, tmp_path):
    model, expected = knb.load(path), json.loads((path.parent / "answers.json").read_text("utf-8"))[path.name]
    model.save(tmp_path / "again")
    for each in model, knb.load(tmp_path / "again"):
        np.testing.assert_allclose(answers(each), expected, rtol=1e-4, atol=1e-6)
    if model.origin.kind in knb.config.MODELS and model.origin.kind != "ngram":
        assert each.keras_model().name == model.origin.kind
    for export in path.glob("serving/*"):
        rows = load_signatures(export)["serving_default"].run(TEXTS)
        np.testing.assert_allclose([row["vector"] for row in rows], expected, atol=1e-5)


def test_every_kind_is_kept():
    assert {knb.load(path).origin.kind for path in KEPT} == set(FAMILIES)
