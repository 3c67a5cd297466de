"""A classifier counts the parts of hyphenated words and URLs beside the whole ones."""

import re
import string
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from test_classifiers import train

import keras_nlp_basics as knb
from keras_nlp_basics.features.ngrams import Features, Lengths
from keras_nlp_basics.layers import NgramCounts
from keras_nlp_basics.text.vocabulary import Vocabulary

PIECES = ["a", "bé", "a-bé", "A's", "#a", "http://a.com/bé", "3.14", "-", "...", "<unk>", "日", "new-a", "a,"]
WORDS = ["a", "be\u0301", "a-be\u0301", "a's", "s", "com", "3", "-", ".", ",", "日"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map(" ".join), min_size=1, max_size=5)


def tokens_of(texts):
    return knb.Tokenizer().split("".join(text + "\n" for text in texts).encode())


@cache
def features_and_layer(lengths):
    every_pair = [f"{first} {second}" for first in PIECES for second in PIECES]
    features, _ = Features.learn([tokens_of(every_pair)], Vocabulary(WORDS), lengths)
    layer = NgramCounts(features, knb.Tokenizer())
    return features, tf.function(layer, input_signature=[tf.TensorSpec([None], tf.string)])


@given(TEXTS)
def test_parts_count_as_single_words_and_leave_longer_ngrams_alone(texts):
    features, _ = features_and_layer(Lengths(2, word_parts=True))
    bags = features.count(tokens_of(texts))
    for row, text in enumerate(texts):
        words = tokens_of([text]).words()[:-1]
        parts = [run for word in words for run in re.split(f"[{re.escape(string.punctuation)}]", word) if run != word]
        expected = Counter(word for word in words + parts if word in WORDS)
        expected += Counter(" ".join(pair) for pair in pairwise(words) if {*pair} <= {*WORDS})
        _, ids, counts = bags.take(np.array([row]))
        assert dict(zip(features.names(ids), counts, strict=True)) == expected


@pytest.mark.parametrize("lengths", [Lengths(2, word_parts=True), Lengths(1, 2, 3, word_parts=True)], ids=str)
@given(texts=TEXTS)
def test_the_layer_counts_the_same_parts(lengths, texts):
    features, layer = features_and_layer(lengths)
    bags = features.count(tokens_of(texts))
    ids, counts, sizes = (part.numpy() for part in layer(tf.constant(texts)))
    assert sizes.tolist() == bags.lengths.tolist()
    rows = np.repeat(np.arange(len(texts)), sizes)
    assert set(zip(rows, ids, counts, strict=True)) == set(zip(rows, bags.ids, bags.values, strict=True))


def links():
    hosts = {"spam": "prizes", "ham": "minutes"}
    return [(f"see http://{host}.example/{label}{n}", label) for n in range(30) for label, host in hosts.items()]


def test_a_new_url_is_known_by_its_host_in_every_form(tmp_path):
    train(links(), ngrams=1, out=tmp_path / "model", export=False)
    model = knb.load(tmp_path / "model")
    texts = ["see http://prizes.example/other", "see http://minutes.example/other"]
    probabilities = model.probabilities(texts)
    assert model.predict(texts) == ["spam", "ham"]
    assert model.explain(texts[0])[0][0] == "prizes"
    assert np.vstack([model.probabilities([text]) for text in texts]) == pytest.approx(probabilities, abs=1e-5)
    assert model.as_keras()(tf.constant(texts)).numpy() == pytest.approx(probabilities, abs=1e-5)


def test_tokens_that_the_user_split_stay_whole():
    assert "prizes" not in train(links(), ngrams=1, tokenizer="whitespace").vocabulary.words
