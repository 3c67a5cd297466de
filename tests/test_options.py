"""Options take what callers have, errors spell them as callers do, and other tools' names point to ours."""

import json

import numpy as np
import pytest

import keras_nlp_basics as knb


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("train skipgram sample:books --vector_size 50", "That is gensim's name. Use --dim."),
        ("train skipgram sample:books --vector-size=50", "That is gensim's name. Use --dim."),
        ("train logistic sample:polarity -wordNgrams 2", "That is fastText's name. Use --ngrams."),
        ("train logistic -input reviews.txt", "That is fastText's name. Use the file's name alone"),
        ("train ngram -o 5 sample:books", "That is KenLM's name. Use --order."),
        ("train cbow sample:books -dim 50", "Did you mean --dim?"),
        ("train cbow sample:books --min_count 1", "Did you mean --min-count?"),
        ("similar model word --topn 3", "That is gensim's name. Use --top."),
        ("train ngram sample:books --alpha 1", "unrecognized arguments: --alpha"),
    ],
)
def test_a_command_points_to_our_flag(command, advice, cli):
    result = cli(*command.split())
    assert result.status == 2
    assert advice in result.err


@pytest.mark.parametrize(
    ("model", "name", "advice"),
    [
        ("skipgram", "vector_size", "That is gensim's name. Use `dim`."),
        ("logistic", "wordNgrams", "That is fastText's name. Use `ngrams`."),
        ("ngram", "o", "That is KenLM's name. Use `order`."),
        ("cbow", "mincuont", "Did you mean `min_count`?"),
    ],
)
def test_a_function_points_to_our_keyword(model, name, advice):
    with pytest.raises(knb.OptionError) as refusal:
        knb.train_model("sample:polarity", model, **{name: 2})
    assert advice in str(refusal.value)


def test_an_error_spells_an_option_for_its_caller(cli):
    assert "--min-count must be at least 1" in cli("train", "cbow", "sample:books", "--min-count", "0").err
    with pytest.raises(knb.OptionError, match=r"^`min_count` must be at least 1"):
        knb.train_word_vectors("sample:books", min_count=0)


def test_numpys_values_are_options_like_pythons():
    config = knb.config.MlpConfig.from_options(
        {"epochs": np.int64(2), "keep_case": np.True_, "hidden": np.arange(1, 3)}
    )
    assert json.dumps(config.changed_options(), sort_keys=True) == '{"epochs": 2, "hidden": [1, 2], "keep_case": true}'


def test_a_method_that_gensim_has_too_points_to_our_keyword():
    vectors = knb.WordVectors.from_arrays(["tea", "milk"], [[1.0], [2.0]])
    with pytest.raises(knb.OptionError, match=r"`topn`. That is gensim's name. Use `top`"):
        vectors.most_similar("tea", topn=1)
    with pytest.raises(TypeError, match="flavour"):
        vectors.most_similar("tea", flavour=1)


def test_configs_are_equal_hashed_and_shown_by_their_class_and_options():
    config = knb.config.NgramConfig(order=3, prune=[0, 1])
    same = knb.config.NgramConfig(order=3, prune=(0, 1))
    assert config == same != knb.config.NgramConfig(order=3)
    assert hash(config) == hash(same)
    assert knb.config.CbowConfig() != knb.config.SkipGramConfig()
    assert repr(config).startswith("NgramConfig(text_column=None, ") and "order=3, " in repr(config)
