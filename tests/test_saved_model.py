import json
import subprocess
import sys

import numpy as np
import tensorflow as tf

import keras_nlp_basics as knb

TEXTS = ["The CAT and the cafe\u0301!", "", "zebra", "one\ntwo"]
CLIENT = """
import json, sys
sys.modules["keras_nlp_basics"] = None
import tensorflow as tf
signatures = tf.saved_model.load(sys.argv[1]).signatures
similar = signatures["similar"](word=tf.constant(["CAFÉ", "zebra"]))
print(json.dumps({
    "vector": signatures["serving_default"](text=tf.constant(json.loads(sys.argv[2])))["vector"].numpy().tolist(),
    "words": [[word.decode() for word in row] for row in similar["words"].numpy()],
    "similarities": similar["similarities"].numpy().tolist(),
}))
"""


def test_it_answers_as_python_does_where_this_package_cannot_be_imported(trained):
    command = [sys.executable, "-c", CLIENT, trained / "serving/1", json.dumps(TEXTS)]
    answer, vectors = json.loads(subprocess.run(command, capture_output=True, check=True).stdout), knb.load(trained)
    np.testing.assert_allclose(answer["vector"], vectors.embed(TEXTS), atol=1e-6)
    words, similarities = zip(*vectors.most_similar("café"), strict=True)
    assert answer["words"] == [list(words), [""] * 10]
    np.testing.assert_allclose(answer["similarities"], [similarities, np.zeros(10)], atol=1e-5)


def test_tokens_that_are_ids_arrive_untouched(train, tmp_path):
    ids = ["SKU-0042", "New York", "C++", "two\nlines"]
    train([ids] * 9, out=tmp_path / "model")
    assert knb.load(tmp_path / "model").words == ids
    similar = tf.saved_model.load(str(tmp_path / "model/serving/1")).signatures["similar"]
    assert {word.decode() for word in similar(word=tf.constant(["New York"]))["words"].numpy()[0]} == {*ids} - {
        "New York"
    }


def test_it_holds_the_vectors_once(tmp_path):
    vectors = knb.WordVectors.from_arrays(map(str, range(5000)), np.random.default_rng(0).normal(size=(5000, 300)))
    size = sum(path.stat().st_size for path in vectors.export(tmp_path / "export").rglob("*") if path.is_file())
    assert 1 < size / vectors.vectors.nbytes < 1.15
