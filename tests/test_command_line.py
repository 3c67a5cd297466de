import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import keras_nlp_basics as knb


def test_training_from_files_and_standard_input(cli, sentences, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(sentences[:100]), "utf-8")
    result = cli("train", "cbow", "a.txt", "--epochs", 2, "-", "--json", stdin="\n".join(sentences[100:]))
    (report,) = result.json
    assert (report["directory"], report["corpus_words"]) == (os.path.join("saved_models", "cbow-1"), 3000)
    assert "epoch 2/2: loss" in result.err and "words/s" in result.err and "cbow-1.partial" in result.err
    assert (tmp_path / "saved_models/cbow-1/serving/1/saved_model.pb").is_file()
    assert cli("info", report["directory"], "--json").json[0]["options"]["epochs"] == 2
    assert cli("train", "cbow", "a.txt", "--out", report["directory"]).fails_with(1, "--overwrite")


def test_queries_answer_as_python_does(cli, trained):
    vectors = knb.load(trained)
    typed = cli("similar", trained, "--top", 3, "cat", "red", "--json").json
    assert [answer["words"] for answer in typed] == [
        [w for w, _ in vectors.most_similar(q, top=3)] for q in ("cat", "red")
    ]
    piped = cli("similar", trained, "--top", 3, "--json", stdin="cat\r\n\nred").json
    assert [answer["words"] for answer in piped] == [answer["words"] for answer in typed]
    (analogy,) = cli("analogy", trained, "cat", "dog", "red", "--matrix", "context", "--json").json
    assert analogy["similarities"] == pytest.approx(
        [s for _, s in vectors.using("context").analogy("cat", "dog", "red")], abs=1e-6
    )
    assert float(cli("similarity", trained, "cat", "dog").out) == pytest.approx(
        vectors.similarity("cat", "dog"), abs=1e-4
    )
    assert cli("odd-one-out", trained, "cat", "dog", "red", "goat").out == "red\n"


def test_an_unknown_word_does_not_cost_the_other_answers(cli, trained):
    result = cli("similar", trained, "hors", "cat", "--json")
    assert [len(json.loads(line)["words"]) for line in result.out.splitlines()] == [0, 10]
    assert result.fails_with(1, "Did you mean horse")


def test_each_record_gets_one_output(cli, trained):
    embedded = cli("embed", trained, "--json", stdin="Cat\n\nzebra\u2028zebu").json
    assert [row["known"] for row in embedded] == [1, 0, 0]
    assert embedded[0]["vector"] == pytest.approx(knb.load(trained)["cat"]) and not any(embedded[2]["vector"])
    assert cli("tokenize", trained, stdin="A CAFÉ, too\n\nb").out == "a café , too\n\nb\n"
    assert cli("tokenize", trained, "--json", stdin="A, b\n\n").json == [{"tokens": ["a", ",", "b"]}, {"tokens": []}]


def test_export_import_and_evaluate(cli, trained, tmp_path):
    assert cli("export", trained, "v.bin", "--format", "word2vec-binary").status == 0
    assert cli("import", "v.bin", "--out", "back", "--json").json == [{"directory": "back", "words": 18}]
    assert cli("similar", "back", "café").out == cli("similar", trained, "café").out
    assert [cli("export", "back", "back", "--json").json[0]["path"][-1] for _ in range(2)] == ["1", "2"]
    (tmp_path / "ratings.tsv").write_text("cat\tdog\t9\ncat\tred\t1\ncat\tzebra\t5\n")
    report = cli("evaluate", "back", "--similarities", "ratings.tsv", "--json").json[0]["similarities"]
    assert (report["spearman"], report["coverage"]) == pytest.approx((1, 2 / 3))


def test_errors_are_one_line_with_the_right_status(cli, trained):
    assert cli("train", "skipgram", "missing.txt").fails_with(1, "missing.txt")
    assert cli("train", "skipgram", "sample:nothing").fails_with(1, "sample:books")
    assert cli("train", "skipgram", "sample:books", "--combine", "sum").fails_with(2, "--combine")
    assert cli("train", "--dim", "0").fails_with(2, "--dim must be at least 1")
    assert cli("train", "corpus.txt").fails_with(2, "skipgram")
    assert cli("similar", trained, "hors").fails_with(1, "horse")
    assert cli("similar", ".", "cat").fails_with(1, "not a model")
    assert cli("export", trained, ".", "--format", "glove").fails_with(1, "folder")
    assert cli().fails_with(2, "--help")


def test_queries_import_no_heavy_library_and_speak_utf_8_in_any_locale(trained):
    code = "from keras_nlp_basics.cli.main import main; import sys; main(sys.argv[1:]); print(*sys.modules)"
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    out = subprocess.check_output([sys.executable, "-c", code, "similar", trained, "RED", "--json"], env=environment)
    answer, modules = out.decode().splitlines()
    assert "café" in json.loads(answer)["words"]
    assert not {"tensorflow", "keras", "pandas"} & {*modules.split()}


@pytest.mark.parametrize(
    ("command", "kind", "other_family"),
    [("score", "ngram", "ngram_classifier"), ("predict", "word-parts", "ngram_model")],
)
@pytest.mark.parametrize("lines", [1, 3])
def test_a_query_imports_neither_scipy_s_algebra_nor_another_family(command, kind, other_family, lines):
    code = "from keras_nlp_basics.cli.main import main; import sys; main(sys.argv[1:]); print(*sys.modules)"
    query = [sys.executable, "-c", code, command, Path(__file__).parent / "models/format-2" / kind]
    for _ in "compiling", "from the cache":
        *answers, modules = subprocess.check_output(query, input="hot tea\n" * lines, text=True).splitlines()
    assert len(answers) == lines
    assert not {"scipy.linalg", f"keras_nlp_basics.inference.{other_family}"} & {*modules.split()}


def test_another_process_trains_the_same_weights(train, sentences, tmp_path):
    command = [
        sys.executable,
        "-m",
        "keras_nlp_basics.train",
        "skipgram",
        "-",
        "--epochs=3",
        "--threads=1",
        "--no-export",
    ]
    subprocess.run(command, input="\n".join(sentences).encode(), cwd=tmp_path, check=True)
    assert knb.load(tmp_path / "saved_models/skipgram-1").vectors.tobytes() == train().vectors.tobytes()
