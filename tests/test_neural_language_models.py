import shutil
from functools import cache
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_nlp_basics as knb
from keras_nlp_basics import layers
from keras_nlp_basics.text.sentences import START

# The last word follows from the first, and the middle from nothing: two choices of four, over four tokens.
RANDOM = np.random.default_rng(0)
LINES = [f"a{first} b{middle} c{first}" for first, middle in RANDOM.integers(4, size=(1500, 2))]
SMALL = {"dim": 16, "hidden": 24, "epochs": 4, "dropout": 0, "learning_rate": 0.02, "verbose": False, "threads": 1}
VARIANTS = {
    "nplm": {"model": "nplm", "samples": 8},
    "direct": {"model": "nplm", "direct": True, "untied": True, "loss": "nce", "samples": 8, "running_text": True},
    "lstm": {"model": "rnn", "samples": 8, "unroll": 4, "running_text": True},
    "gru": {"model": "rnn", "cell": "gru", "layers": 2, "loss": "softmax", "unroll": 4, "recurrent_dropout": 0.1},
    "elman": {"model": "rnn", "cell": "elman", "loss": "hierarchical", "unroll": 4},
}


@cache
def trained(name):
    return knb.train_language_model(LINES, **SMALL | VARIANTS[name])


@cache
def mixed():
    return knb.mix([trained("lstm"), knb.train_language_model([*LINES, "a0 other words"], order=2)], LINES[:50])


@pytest.mark.parametrize("name", VARIANTS)
def test_it_comes_near_the_true_perplexity_and_reloads_whole(name, tmp_path):
    assert 1.99 < trained(name).perplexity(LINES) < 2.25
    trained(name).save(tmp_path / "model")
    loaded = knb.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.score(LINES[:5]), trained(name).score(LINES[:5]))
    assert loaded.keras_model().count_params() == trained(name).network.model.count_params()


@pytest.mark.parametrize("marks", [True, False])
@pytest.mark.parametrize("name", [*VARIANTS, "mixture"])
def test_next_word_distributions_sum_to_one_and_agree_with_token_scores(name, marks):
    model, text = mixed() if name == "mixture" else trained(name), "a1 zebra other b2 c1 " * 4
    state = model.start(marks=marks)
    for word, bits in model.surprisal(["a0", text, ""], marks=marks)[1]:
        assert state.distribution().sum() == pytest.approx(1, abs=1e-4)
        least = np.delete(state.distribution(), START).min()
        log, state = state.score(word)
        if word not in model.words:
            # A mixture's floor is a sum of its parts', which may fall on different words.
            floor = 2**-bits
            assert 0 < floor <= least if name == "mixture" else floor == pytest.approx(least, rel=1e-3)
            continue
        assert log == pytest.approx(-bits * np.log10(2), abs=1e-4)
    np.testing.assert_allclose(
        model.start("a1 b2").distribution(), model.start("a1").score("b2")[1].distribution(), atol=1e-6
    )


@pytest.mark.parametrize("name", ["nplm", "lstm"])
def test_a_records_score_does_not_depend_on_its_batch(name):
    texts = [" ".join(LINES[n : n + n % 9]) for n in range(300)]
    together = trained(name).score(texts)
    assert together[::37] == pytest.approx([trained(name).score([text])[0] for text in texts[::37]], rel=1e-4)


@pytest.mark.parametrize("model", ["nplm", "rnn"])
def test_running_text_carries_context_in_evaluation_but_not_in_scores(model):
    lines = [word for number in RANDOM.integers(8, size=1500) for word in (f"ask{number}", f"answer{number}")]
    lm = knb.train_language_model(lines, model, running_text=True, **SMALL | ({"unroll": 8} if model == "rnn" else {}))
    assert lm.perplexity(lines[:400]) < 2 < lm.measure(["\n".join(lines[:400])]).perplexity[0]


def test_the_best_epoch_is_kept():
    def spoil(epoch, logs):
        if epoch == 2:
            callback.model.set_weights(
                [
                    weight * (1 + 2 * (weight.ndim == 2 and weight.shape[1] > 1))
                    for weight in callback.model.get_weights()
                ]
            )
            callback.model.optimizer.learning_rate = 0.0

    callback = keras.callbacks.LambdaCallback(on_epoch_begin=spoil)
    model = knb.train_language_model(LINES, "nplm", valid=LINES[:99], callbacks=[callback], **SMALL | {"epochs": 3})
    scores = model.metrics["epoch_valid_perplexities"]
    assert scores[2] > min(scores) == pytest.approx(model.perplexity(LINES[:99]), rel=1e-4)


def test_vectors_go_in_and_come_out_and_one_thread_repeats():
    start = knb.WordVectors.from_arrays(["a0", "b0", "elsewhere"], [[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    options = {"epochs": 1, "vectors": start, "table_learning_rate": 1e-9, "verbose": False, "threads": 1, "unroll": 4}
    model, again = (knb.train_language_model(LINES[:99], "rnn", hidden=8, **options) for _ in range(2))
    assert model.word_vectors().similarity("a0", "b0") == pytest.approx(0.5**0.5, abs=1e-4)
    assert model.score(LINES[:9]).tobytes() == again.score(LINES[:9]).tobytes()


def test_a_mixture_beats_its_parts_and_outlives_them(tmp_path):
    mixture = mixed()
    assert mixture.perplexity(LINES[:50]) <= 1.001 * min(part.perplexity(LINES[:50]) for part in mixture.parts)
    mixture.save(tmp_path / "mixture")
    moved = knb.load(shutil.move(tmp_path / "mixture", tmp_path / "moved"))
    np.testing.assert_array_equal(moved.score(["a0 other c0"]), mixture.score(["a0 other c0"]))


@pytest.mark.parametrize(("cell", "theirs"), [("elman", "SimpleRNN"), ("gru", "GRU"), ("lstm", "LSTM")])
def test_cells_and_their_gradients_are_those_of_keras(cell, theirs):
    x = tf.constant(RANDOM.normal(size=(2, 6, 3)), tf.float32)
    ours, stock = layers.Recurrent(4, cell), getattr(keras.layers, theirs)(4, return_sequences=True)
    ours(x, tf.ones((2, 6))), stock(x)
    ours.set_weights([RANDOM.normal(size=weight.shape) for weight in ours.get_weights()])
    stock.set_weights(ours.get_weights())
    keep = tf.constant([[1.0, 1, 1, 1, 0, 1]] * 2)
    with tf.GradientTape(persistent=True) as tape:
        start, state = ours(x[:, :2], keep[:, :2], training=True)
        found = tf.concat([start, ours(x[:, 2:], keep[:, 2:], state, training=True)[0]], 1)
        expected = tf.concat([stock(x[:, :4]), stock(x[:, 4:])], 1)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    for mine, its in zip(
        tape.gradient(found, ours.trainable_weights), tape.gradient(expected, stock.trainable_weights), strict=True
    ):
        np.testing.assert_allclose(mine, its, atol=1e-4)


def test_the_sampled_softmax_estimates_the_exact_one_from_few_rows():
    layer, hidden, word = (
        layers.SampledSoftmax(5000, samples=500, seed=0),
        RANDOM.normal(size=(6, 4)),
        np.array([0, 1, 9, 99, 4999, -1]),
    )
    layer(hidden, word)
    layer.table.assign(RANDOM.normal(0, 0.3, (5000, 4)))
    with tf.GradientTape() as tape:
        sampled = layer(hidden, word, training=True)
    assert len(tape.gradient(sampled, layer.table.value).indices) == 6 + 8 * 500
    assert not np.allclose(sampled, layer(hidden, word), atol=1e-4)
    np.testing.assert_allclose(
        np.mean([layer(hidden, word, training=True) for _ in range(40)], 0), layer(hidden, word), atol=0.02
    )


def test_pipelines_hold_each_token_once_with_what_precedes_it():
    corpus = knb.Corpus.encode(["a b", "c"], min_count=1).as_sentences()
    words = np.array([*corpus.vocabulary.words, "-"])
    (batch,) = knb.pipelines.ngram_windows(corpus, order=3, batch_size=6)
    found = sorted(
        " ".join([*words[history], words[word]])
        for history, word in zip(batch["history"].numpy(), batch["word"].numpy(), strict=True)
    )
    assert found == ["- - -", "- <s> a", "- <s> c", "<s> a b", "<s> c </s>", "a b </s>"]
    first, second = knb.pipelines.sequences(corpus, unroll=3, batch_size=3).as_numpy_iterator()
    assert words[[*first["word"][0], *second["word"][0]]].tolist() == ["a", "b", "</s>", "c", "</s>", "-"]
    assert (words[first["previous"][0]].tolist(), first["keep"].tolist()) == (["<s>", "a", "b"], [[0, 1, 1]])


@pytest.mark.parametrize("kind", ["nplm", "rnn"])
def test_the_models_train_under_plain_compile_and_fit(kind):
    corpus = knb.Corpus.encode(LINES).as_sentences()
    model = getattr(knb.models, kind)(corpus.vocabulary.counts, knb.config.MODELS[kind](dim=16, hidden=16))
    data = (
        knb.pipelines.ngram_windows(corpus, batch_size=64)
        if kind == "nplm"
        else knb.pipelines.sequences(corpus, unroll=8, batch_size=64)
    )
    model.compile(keras.optimizers.Adam(0.02))
    model.fit(data, epochs=3, verbose=0, shuffle=False)
    # The truth is 2. Knowing only which letter comes next would give 2.83.
    assert 1.99 < np.exp(model.evaluate(data, verbose=0)) < 2.1


def test_long_and_short_records_in_one_batch_score_as_they_do_word_by_word():
    model = knb.load(Path(__file__).parent / "models/format-1/rnn")
    texts = [" ".join((["cat", "red", "one"] * 20)[:length]) for length in (40, 0, 15, 16, 3, 31)]
    expected = []
    for text in texts:
        state = model.start()
        total = 0
        for word in [*text.split(), "</s>"]:
            log10, state = state.score(word)
            total += log10
        expected.append(total)
    np.testing.assert_allclose(model.score(texts), expected, rtol=1e-4)


def test_an_lstm_gets_more_than_five_epochs_only_when_its_corpus_is_tiny():
    sizes = 20_000, 100_000, 1_000_000, 20_000_000
    assert [knb.config.RecurrentConfig().suited_to(tokens).epochs for tokens in sizes] == [19, 5, 4, 1]
    assert knb.config.RecurrentConfig(optimizer="sgd").suited_to(1_000_000).epochs == 6
