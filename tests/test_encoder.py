"""A user's own layer inside `nplm`."""

import base64
import json
import pickle
import subprocess
import sys
import zipfile
from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf
from test_toolkit import Interrupt

import keras_nlp_basics as knb
from keras_nlp_basics.layers import TracedLayer
from keras_nlp_basics.server.saved_model import load_signatures

# The last word follows from the one three before it, and from no other.
LINES = [f"{first} and then {last}" for first, last in [("up", "down"), ("in", "out"), ("on", "off")]] * 100
OPTIONS = {"order": 4, "dim": 8, "epochs": 4, "batch_size": 32, "learning_rate": 0.02, "dropout": 0, "verbose": False}
TEXTS = ["up and then down", "up and then out", "zebra", ""]
HISTORIES = tf.constant(np.random.default_rng(0).normal(size=(2, 3, 8)), tf.float32)


def attention():
    words = keras.Input((3, 8))
    attended = keras.layers.MultiHeadAttention(2, 4, dropout=0.1)(words, words)
    return keras.Model(words, keras.layers.Flatten()(keras.layers.LayerNormalization()(words + attended)))


class Unregistered(keras.layers.Layer):
    """Keras could not save it: it has no `get_config`, and holds a lambda and a tensor."""

    def __init__(self, activation):
        super().__init__()
        self.activation = activation
        self.offsets = tf.linspace(0.0, 1.0, 200)
        self.dense = keras.layers.Dense(12)
        self.normalization = keras.layers.BatchNormalization(momentum=0.5)

    def build(self, shape):
        self.dense.build((None, 24))
        self.normalization.build((None, 12))

    def call(self, words, training=False):
        x = self.dense(keras.ops.reshape(words, (-1, 24))) + self.offsets[-12:]
        return self.activation(self.normalization(x, training=training))


ENCODERS = {"attention": attention, "own": lambda: Unregistered(lambda x: keras.ops.tanh(x))}


def train(encoder, **options):
    return knb.train_language_model(LINES, encoder=encoder, **{"model": "nplm"} | OPTIONS | options)


@cache
def built(name, folder):
    keras.utils.set_random_seed(0)
    encoder = ENCODERS[name]()
    return train(encoder, valid=LINES[:3], out=folder / f"encoder-{name}"), encoder, folder / f"encoder-{name}"


@pytest.fixture(params=ENCODERS)
def trained(request, tmp_path_factory):
    return built(request.param, tmp_path_factory.getbasetemp())


def test_it_is_a_language_model_like_any_other(trained):
    model, _, _ = trained
    assert model.next_words("in and then", top=1)[0][0] == "out"
    assert model.start("zebra on").distribution().sum() == pytest.approx(1, abs=1e-5)
    assert model.perplexity(LINES[:3]) == pytest.approx(model.metrics["valid_perplexity"], rel=1e-4)
    assert model.perplexity(LINES[:3]) == pytest.approx(3 ** (1 / 5), rel=0.1)  # Only the first word is a guess.
    assert knb.generate(model, "on and", temperature=0) == ["on and then off"]
    bigrams = knb.train_language_model(LINES, order=2)
    assert knb.mix([model, bigrams], LINES[:3]).weights[0] > 0.9
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).score(TEXTS), model.score(TEXTS))


def test_its_keras_form_and_its_export_agree_with_it(trained):
    model, _, folder = trained
    np.testing.assert_allclose(model.as_keras()(tf.constant(TEXTS)), model.score(TEXTS), rtol=1e-4)
    rows = load_signatures(folder / "serving/1")["serving_default"].run(TEXTS)
    np.testing.assert_allclose([row["log10_probability"] for row in rows], model.score(TEXTS), rtol=1e-4)


def test_the_callers_layer_is_trained_and_the_model_keeps_a_copy(trained):
    model, encoder, _ = trained
    kept = model.keras_model().get_layer(encoder.name)
    assert type(kept) is (TracedLayer if isinstance(encoder, Unregistered) else type(encoder))
    np.testing.assert_allclose(kept(HISTORIES), encoder(HISTORIES), atol=1e-5)
    assert len(kept.trainable_weights) == len(encoder.trainable_weights)
    before = model.score(TEXTS)
    weights = encoder.get_weights()
    encoder.set_weights([weight * 0 for weight in weights])
    np.testing.assert_array_equal(model.score(TEXTS), before)
    encoder.set_weights(weights)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_stopped_run_goes_on_with_a_new_copy_of_the_encoder(name, tmp_path_factory, tmp_path):
    def run(**more):
        keras.utils.set_random_seed(0)
        return train(ENCODERS[name](), valid=LINES[:3], out=tmp_path / "model", export=False, **more)

    whole, _, _ = built(name, tmp_path_factory.getbasetemp())
    with pytest.raises(KeyboardInterrupt):
        run(callbacks=[Interrupt(2)])
    np.testing.assert_allclose(run(resume=True).score(TEXTS), whole.score(TEXTS), rtol=1e-4)


def test_a_check_before_the_run_leaves_the_encoder_as_it_was():
    encoder = keras.Sequential([keras.Input((3, 8)), keras.layers.Flatten(), keras.layers.Dense(8)])
    before = encoder(HISTORIES)
    assert knb.overfit_check(LINES, "nplm", encoder=encoder, order=4, dim=8, learning_rate=0.1)["fits"]
    np.testing.assert_array_equal(encoder(HISTORIES), before)


def test_it_opens_where_its_class_is_unknown_and_names_no_file(tmp_path_factory):
    model, encoder, folder = built("own", tmp_path_factory.getbasetemp())
    command = [sys.executable, "-m", "keras_nlp_basics", "score", folder, "--json"]
    result = subprocess.run(command, input=TEXTS[0], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["log10_probability"] == pytest.approx(model.score(TEXTS)[0], rel=1e-4)
    assert b".py" not in base64.b64decode(model.keras_model().get_layer(encoder.name).graph)


def test_a_graph_that_has_been_made_to_write_a_file_is_refused(tmp_path_factory, tmp_path, reseal):
    model, encoder, _ = built("own", tmp_path_factory.getbasetemp())
    model.save(tmp_path / "m")
    graph = model.keras_model().get_layer(encoder.name).graph
    definition = tf.compat.v1.GraphDef.FromString(base64.b64decode(graph))
    definition.node[-2].op = "WriteFile"
    with zipfile.ZipFile(tmp_path / "m/model.keras") as file:
        members = {name: file.read(name) for name in file.namelist()}
    changed = base64.b64encode(definition.SerializeToString())
    with zipfile.ZipFile(tmp_path / "m/model.keras", "w") as file:
        for name, content in members.items():
            file.writestr(name, content.replace(graph.encode(), changed))
    reseal(tmp_path / "m")
    with pytest.raises(knb.DataError, match="WriteFile"):
        knb.load(tmp_path / "m").score(TEXTS)


def calls_python(words):
    return tf.ensure_shape(tf.numpy_function(lambda x: x[:, 0], [words], tf.float32), (None, 8))


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        (lambda: keras.layers.Dense(4), {}, r"gives \(None, 3, 4\). End it with Flatten"),
        (attention, {"dim": 6}, r"must turn \[n, 3, 6\]"),
        (lambda: keras.layers.Lambda(calls_python, (8,)), {}, "PyFunc.*not known to be harmless"),
        (lambda: keras.layers.GRU, {}, "must be a Keras layer"),
        (lambda: "missing.keras", {}, "must be a Keras layer"),
        (attention, {"activation": "tanh"}, "`activation` has no effect"),
        (attention, {"model": "rnn"}, "only nplm takes"),
    ],
)
def test_an_unusable_encoder_is_refused_before_any_training(encoder, options, message):
    never = keras.callbacks.LambdaCallback(on_train_begin=lambda _: pytest.fail("it began"))
    with pytest.raises(knb.OptionError, match=message):
        train(encoder(), callbacks=[never], **options)


def test_the_command_takes_a_file_of_stock_layers_and_no_other(cli, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(LINES))
    command = "train", "nplm", "a.txt", "--order=4", "--dim=8", "--epochs=1", "--no-export", "--out=m", "--encoder"
    keras.Sequential([keras.Input((3, 8)), keras.layers.Lambda(lambda x: x[:, 0])]).save("code.keras")
    assert cli(*command, "code.keras").fails_with(1, "asks for 'Lambda'")
    assert cli(*command, "a.txt").fails_with(1, "is not a .keras file")
    keras.Sequential([keras.Input((3, 8)), keras.layers.GlobalMaxPooling1D()], name="mine").save("mine.keras")
    assert cli(*command, tmp_path / "mine.keras").status == 0
    assert isinstance(knb.load("m").keras_model().get_layer("mine").layers[0], keras.layers.GlobalMaxPooling1D)
    assert str(tmp_path) not in (tmp_path / "m/manifest.json").read_text("utf-8")


def test_a_recurrent_encoder_is_exported_without_cudnn_where_there_is_a_gpu(tmp_path, monkeypatch):
    model = train(keras.layers.LSTM(4, name="lstm"), epochs=1)
    expected = model.score(TEXTS)
    encoder = model.keras_model().get_layer("lstm")
    real_devices = tf.config.list_logical_devices
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: real_devices())
    unguarded = tf.function(encoder.call).get_concrete_function(HISTORIES).graph.as_graph_def()
    assert b"Cudnn" in unguarded.SerializeToString()
    assert b"Cudnn" not in base64.b64decode(TracedLayer.from_layer(encoder, (None, 3, 8)).graph)
    rows = load_signatures(model.export(tmp_path / "export"))["serving_default"].run(TEXTS)
    np.testing.assert_allclose([row["log10_probability"] for row in rows], expected, rtol=1e-4)
