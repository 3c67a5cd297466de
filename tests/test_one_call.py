"""Some queries take a single kernel call, which must give the answers of the steps that other models take."""

from functools import cache

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import keras_nlp_basics as knb
from keras_nlp_basics.classification.scores import probabilities_of

LINES = ["Tea, café and don't", "ο δρόμος 東京 tea", "ﬁne 3.14 tea"]
PIECES = [
    "Tea",
    "tea",
    "CAFÉ",
    "cafe\u0301",
    "don’t",
    "ΔΡΌΜΟΣ",
    "東",
    "fine",
    "3.14",
    ",",
    " ",
    "\n",
    "\r",
    "<unk>",
    "x",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)
TOKENIZERS = ["words", "whitespace", "characters"]


@cache
def language_model(tokenizer):
    return knb.train_language_model(LINES, order=2, tokenizer=tokenizer, verbose=False)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@given(word=TEXTS)
@example(word=" Tea ")
@example(word="")
def test_a_word_gets_the_id_that_find_gives(tokenizer, word):
    lm = language_model(tokenizer)
    found = lm.find(word)
    assert lm.id_of(word) == (lm.find("<unk>") if found is None else found)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@given(text=TEXTS, bos=st.booleans(), eos=st.booleans())
@example(text="<s> CAFÉ xqzzy </s> tea <unk>", bos=True, eos=True)
@example(text="", bos=False, eos=False)
def test_a_lone_text_gets_the_tokens_and_surprisals_that_it_gets_in_a_batch(tokenizer, text, bos, eos):
    lm = language_model(tokenizer)
    assert lm.tokenize([text]) == lm.tokenize([text, ""])[:1]
    scores, ((words, bits),) = lm.measure_tokens([text], bos=bos, eos=eos)
    wanted_scores, ((wanted_words, wanted_bits), _) = lm.measure_tokens([text, ""], bos=bos, eos=eos)
    assert repr(words) == repr(wanted_words)  # It tells an `UnknownWord` from a string.
    assert bits == pytest.approx(wanted_bits)
    for column, wanted in zip(scores, wanted_scores, strict=True):
        assert column == pytest.approx(wanted[:1]) and column.dtype == wanted.dtype


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@given(texts=st.lists(TEXTS, max_size=4), bos=st.booleans(), eos=st.booleans())
@example(texts=["<s> CAFÉ xqzzy </s>\r\n\ntea <unk>", "", "tea " * 300], bos=True, eos=True)
def test_the_sums_of_records_are_those_of_their_tokens(tokenizer, texts, bos, eos):
    lm = language_model(tokenizer)
    wanted_scores, _ = lm.measure_tokens([*texts, "", ""], bos=bos, eos=eos)
    for column, wanted in zip(lm.measure(texts, bos=bos, eos=eos), wanted_scores, strict=True):
        assert column == pytest.approx(wanted[:-2]) and column.dtype == wanted.dtype


def rows(classes, several=False):
    texts = [f"{line} {'x' * number}" for number in range(classes) for line in LINES]
    labels = [f"class {number}" for number in range(classes) for _ in LINES]
    return [(text, [label, text[0]] if several else label) for text, label in zip(texts, labels, strict=True)]


CLASSIFIERS = {
    "two classes": (rows(2), {"ngrams": 2, "char_ngrams": []}),
    "characters": (rows(3), {"ngrams": 0, "char_ngrams": [2, 4], "weighting": "indicator"}),
    "sparse": (rows(20), {"ngrams": 3, "char_ngrams": [1, 3]}),
    "several labels": (rows(3, several=True), {"multi_label": True, "tokenizer": "whitespace"}),
    "relu": (rows(2), {"model": "mlp", "dim": 5, "hidden": [7]}),
    "tanh": (rows(3), {"model": "mlp", "dim": 20, "hidden": [3, 33], "activation": "tanh"}),
    "sigmoid": (rows(3, several=True), {"model": "mlp", "multi_label": True, "activation": "sigmoid"}),
}


@cache
def classifier(name):
    data, options = CLASSIFIERS[name]
    return knb.train_classifier(data, min_count=1, epochs=2, verbose=False, **options)


@pytest.mark.parametrize("name", CLASSIFIERS)
@given(texts=st.lists(TEXTS, max_size=4))
@example(texts=["", "Tea, café and xx", "tea " * 300, "don't"])
def test_a_batch_gets_the_probabilities_of_its_bags(name, texts):
    model = classifier(name)
    wanted = probabilities_of(model.parts.network.scores(model.bags(texts)), model.multi_label)
    found = model.probabilities(texts)
    assert found == pytest.approx(wanted, abs=1e-6) and found.dtype == wanted.dtype


@pytest.mark.parametrize("name", CLASSIFIERS)
@given(text=TEXTS)
@example(text="")
@example(text="Tea, café and xx")
def test_a_lone_text_gets_the_probabilities_that_it_gets_in_a_batch(name, text):
    model = classifier(name)
    wanted, _ = model.probabilities([text, ""])
    assert model.probabilities([text]) == pytest.approx(wanted[None], abs=1e-6)
    (((label, probability),),) = model.top([text], 1)
    assert probability == pytest.approx(wanted.max(), abs=1e-6)
    assert probability == pytest.approx(wanted[model.classes.index(label)], abs=1e-6)
    (ranking,) = model.top([text], 3)
    listed = [each for _, each in ranking]
    assert listed == pytest.approx(sorted(wanted, reverse=True)[:3], abs=1e-6)
    assert listed == pytest.approx([wanted[model.classes.index(each)] for each, _ in ranking], abs=1e-6)
    if not model.multi_label:
        assert model.predict([text]) == [label]
        assert model.predict([text], threshold=min(probability + 1e-4, 1)) == [None if probability < 1 else label]
