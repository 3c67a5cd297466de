"""An unknown word is marked, and is never cheaper than a known one."""

import pickle
from functools import cache

import numpy as np
import pytest

import keras_nlp_basics as knb
from keras_nlp_basics.inference.language_model import UnknownWord
from keras_nlp_basics.text.sentences import START

TEXTS = ["She saw the xqzzy", "Xqzzy said Mr. Qqq to the zzyzx zzyzx of <unk> <s> it.", "Mrs. Qqq\nI do not kqow"]


@cache
def books(smoothing):
    options = {"order": 3, "min_count": 2, "verbose": False}
    if smoothing == "mixture":
        return knb.mix([books("kneser-ney"), knb.train_language_model(["she saw a zebra"] * 2, **options)], TEXTS)
    return knb.train_language_model("sample:books", smoothing=smoothing, **options)


@pytest.mark.parametrize("marks", [True, False])
@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz", "mixture"])
def test_no_known_word_would_be_more_surprising(smoothing, marks):
    model = books(smoothing)
    unknown = []
    for line in "\n".join(TEXTS).split("\n"):
        state = model.start(marks=marks)
        for word, bits in model.surprisal([line], marks=marks)[0]:
            most_bits = -np.log2(np.delete(state.distribution(), START).min())
            log, state = state.score(word)
            if isinstance(word, UnknownWord):
                unknown.append(word)
                assert most_bits - 1e-4 <= bits < np.inf
                assert smoothing != "kneser-ney" or bits == pytest.approx(most_bits)
            else:
                assert bits == pytest.approx(-log / np.log10(2))
    assert unknown == ["xqzzy", "xqzzy", "qqq", "zzyzx", "zzyzx", "<unk>", "qqq", "kqow"]


def test_a_batch_gives_each_line_its_own_bits_and_leaves_the_scores_alone():
    model = books("kneser-ney")
    scores, _ = model.measure_tokens(TEXTS)
    np.testing.assert_array_equal(scores.log10_probability, model.score(TEXTS))
    together = [pair for record in model.surprisal(TEXTS) for pair in record]
    alone = [pair for line in "\n".join(TEXTS).split("\n") for pair in model.surprisal([line])[0]]
    assert [repr(word) for word, _ in together] == [repr(word) for word, _ in alone]
    # A lone line has a kernel of its own, which may round the last bit the other way.
    assert [bits for _, bits in together] == pytest.approx([bits for _, bits in alone], rel=1e-14)


@pytest.mark.parametrize("eos", [True, False])
def test_a_record_has_one_score_to_the_last_bit_in_any_batch(eos):
    model = books("kneser-ney")
    together = model.score(TEXTS, eos=eos).tolist()
    assert [model.score([text], eos=eos).item() for text in TEXTS] == together
    assert [model.measure_tokens([text], eos=eos)[0].log10_probability.item() for text in TEXTS] == together
    assert model.measure_tokens(TEXTS, eos=eos)[0].log10_probability.tolist() == together


def test_the_mark_shows_in_a_notebook_and_survives_a_pickle():
    pairs = pickle.loads(pickle.dumps(books("kneser-ney").surprisal(["She saw the xqzzy"])[0]))
    assert repr([word for word, _ in pairs]) == "['she', 'saw', 'the', UnknownWord('xqzzy'), '</s>']"
