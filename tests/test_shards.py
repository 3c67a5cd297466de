"""`--out` on `filter`, `score` and `predict`: formats, shards, and runs that fail or are stopped."""

import csv
import datetime
import gzip
import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import keras_nlp_basics as knb
from keras_nlp_basics.processes import map_in_processes, stop_if_cancelled
from keras_nlp_basics.reading import files
from keras_nlp_basics.reading.compression import opener_for
from keras_nlp_basics.tasks import jobs
from keras_nlp_basics.writing import parquet_writer, shard_log

GOOD = "the cat sat on the mat"
BAD = "mat the on sat cat the"
CLASSIFIER = Path(__file__).parent / "models/format-1/logistic"
# No JSON encoder would write these again as they are.
GOOD_LINE = f'{{ "id":1.10, "text" : "{GOOD}", "note": "\\u00e9 é \\ud83d" }}\r\n'.encode()
BAD_LINE = f'{{"id": 2, "text": "{BAD}"}}\n'.encode()


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "model"
    knb.train_language_model([GOOD, "a café is hot"] * 20, order=3, out=path)
    return path


@pytest.fixture(params=[1, 2], ids=["alone", "processes"])
def cores(request, monkeypatch):
    monkeypatch.setattr(jobs, "available_cores", lambda: request.param)


@pytest.fixture
def one_core(monkeypatch):
    monkeypatch.setattr(jobs, "available_cores", lambda: 1)


def put(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with opener_for(name)(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def get(name):
    with opener_for(name)(name, "rb") as file:
        return file.read()


def contents(folder):
    """Every file below a folder, hidden ones too, but for the list of finished shards."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file() and path.name != shard_log.FILE_NAME]
    return {path.relative_to(folder).as_posix(): get(path) for path in paths}


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_a_folder_of_shards_comes_out_as_it_went_in(cli, lm, cores):
    kept = {
        "a.jsonl.zst": GOOD_LINE,
        "deep/b.json.gz": GOOD_LINE,
        "c.csv": f'id;text\r\n=1;"{GOOD}"\r\n'.encode(),
        "d.txt.xz": f"{GOOD}\r\n".encode(),
        "none.jsonl": b"",
    }
    dropped = {"c.csv": f"2;{BAD}\r\n".encode(), "d.txt.xz": f"{BAD}\n".encode()}
    for name, content in kept.items():
        put(f"shards/{name}", content + dropped.get(name, BAD_LINE))
    put("shards/_SUCCESS", "")
    result = cli("filter", lm, "shards", "--max-perplexity", 5, "--out", "clean")
    assert result.out == "" and "kept 4 of 9 records" in result.err
    assert contents("clean") == kept


def test_the_members_of_a_zip_archive_are_shards(cli, lm, cores):
    with zipfile.ZipFile("shards.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(4):
            archive.writestr(f"shards/{number}.jsonl", (GOOD_LINE + BAD_LINE) * number * 500)
    assert cli("filter", lm, "shards.zip", "--max-perplexity", 5, "--out", "clean").status == 0
    assert contents("clean") == {f"{number}.jsonl": GOOD_LINE * number * 500 for number in range(4)}


def test_the_best_share_is_of_all_shards_and_of_no_blank_line(cli, lm, cores):
    put("shards/a.txt", f"{GOOD}\n\n" * 4)
    put("shards/b.txt", f"{BAD}\n\n" * 4)
    assert cli("filter", lm, "shards", "--best", 0.5, "--out", "best").status == 0
    assert contents("best") == {"a.txt": f"{GOOD}\n".encode() * 4, "b.txt": b""}
    assert cli("filter", lm, "--best", 0.5, stdin=f"{BAD}\n\n{GOOD}\n\n" * 3).out == f"{GOOD}\n" * 3
    put("shards/b.txt", f"{BAD}\n")
    assert cli("filter", lm, "shards", "--best", 0.5, "--out", "best", "--overwrite").status == 0
    assert get("best/a.txt") == f"{GOOD}\n".encode() * 2


def test_parquet_keeps_its_schema_and_becomes_valid_json(cli, lm, monkeypatch):
    monkeypatch.setattr(parquet_writer, "ROW_GROUP_BYTES", 1)
    columns = {
        "text": pyarrow.array([GOOD, BAD], pyarrow.large_string()),
        "digest": pyarrow.array([b"\0", b"\xff"], pyarrow.binary_view()),
        "score": pyarrow.array([float("nan"), 1], pyarrow.float32()),
        "seen": [datetime.datetime(2020, 1, 2, 3), None],
        "kind": pyarrow.array(["a", "b"]).dictionary_encode(),
        "doc": [{"tags": ["x"]}, {"tags": []}],
    }
    os.mkdir("shards")
    parquet.write_table(pyarrow.table(columns, metadata={"maker": "me"}), "shards/a.parquet")
    parquet.write_table(pyarrow.table(columns).slice(1), "shards/b.parquet")
    original = parquet.read_table("shards/a.parquet")
    for out in "clean", "all.parquet", "all.jsonl":
        assert cli("filter", lm, "shards", "--max-perplexity", 5, "--out", out).status == 0
    for name in "clean/a.parquet", "all.parquet":
        written = parquet.read_table(name)
        assert written.schema.equals(original.schema, check_metadata=True)
        assert str(written.to_pylist()) == str(original.to_pylist()[:1])
    assert parquet.read_table("clean/b.parquet").shape == (0, 6)
    expected = {"text": GOOD, "digest": "AA==", "score": None, "seen": "2020-01-02T03:00:00", "kind": "a"}
    assert json.loads(get("all.jsonl")) == expected | {"doc": {"tags": ["x"]}}
    assert cli("score", lm, "shards/a.parquet", "--keep", "score,doc.tags", "--out", "scores.parquet").status == 0
    types = parquet.read_schema("scores.parquet").types
    assert types[:3] == [pyarrow.float32(), pyarrow.list_(pyarrow.string()), pyarrow.float64()]


def test_cells_go_under_their_own_names_whatever_the_order_of_a_shards_columns(cli, lm):
    put("shards/a.csv", f"id,text,site\n1,{GOOD},x\n")
    put("shards/b.csv", f"Text,id\n{GOOD},-2a\n")
    assert cli("filter", lm, "shards", "--best", 1).out == f"id,text,site\n1,{GOOD},x\n-2a,{GOOD},\n"
    put("shards/c.csv", f"text,more\n{GOOD},3\n")
    assert cli("filter", lm, "shards", "--best", 1, "--out", "all.csv").fails_with(1, 'c.csv has a field "more"')
    assert os.listdir() == ["shards"]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.csv", pd.read_csv),
        ("o.tsv.gz", lambda name: pd.read_csv(name, sep="\t")),
        ("o.json", pd.read_json),
        ("o.ndjson", lambda name: pd.read_json(name, lines=True)),
        ("o.parquet", pd.read_parquet),
    ],
)
def test_a_file_gets_the_format_that_its_name_says(cli, lm, name, read):
    texts = [f"{GOOD}\n{GOOD}", BAD]
    put("a.jsonl", "".join(json.dumps({"label": n, "text": text}) + "\n" for n, text in enumerate(texts)))
    assert cli("filter", lm, "a.jsonl", "--best", 0.5, "--out", name).status == 0
    assert read(name).to_dict("records") == [{"label": 0, "text": texts[0]}]
    assert cli("score", lm, "a.jsonl", "--keep", "label", "--out", name, "--overwrite").status == 0
    assert list(read(name)) == ["label", "log10_probability", "perplexity", "tokens", "unknown"]
    np.testing.assert_allclose(read(name).log10_probability, knb.load(lm).score(texts))
    assert cli("predict", CLASSIFIER, "a.jsonl", "--keep", "--out", name, "--overwrite").status == 0
    assert list(read(name)) == ["input_label", "text", "label", "probability"]
    assert list(map(str, read(name).label)) == knb.load(CLASSIFIER).predict(texts)


def test_answers_mirror_shards_under_the_same_names_unless_a_flag_contradicts_them(cli, lm):
    put("shards/a.jsonl.gz", GOOD_LINE)
    put("shards/b.csv", "text\n")
    put("shards/c.txt", f"{GOOD}\n")
    assert cli("score", lm, "shards", "--out", "scores").status == 0
    found = contents("scores")
    assert json.loads(found["a.jsonl.gz"]) == cli("score", lm, "shards/c.txt", "--json").json[0]
    assert found["b.csv"] == b"log10_probability,perplexity,tokens,unknown\r\n"
    assert found["c.txt"].decode() == cli("score", lm, "shards/c.txt").out
    assert cli("predict", CLASSIFIER, "shards", "--out", "labels", "--json").status == 0
    assert set(contents("labels")) == {"a.jsonl.gz", "b.jsonl", "c.txt"}
    put("shards/b.jsonl", GOOD_LINE)
    assert cli("score", lm, "shards", "--out", "more", "--json").fails_with(1, "would both be written")


def test_kept_columns_may_be_nested_or_missing_and_stay_text_in_a_spreadsheet(cli, lm):
    lines = '{"text": "a", "doc": {"url": "=1+1"}}\n{"text": "a"}\n'
    assert [row["doc.url"] for row in table(cli("score", lm, "--keep", "doc.url", stdin=lines).out)] == ["'=1+1", ""]
    assert cli("score", lm, "--keep", "url", stdin=lines).fails_with(1, "its fields are text, doc.url")


def test_a_run_that_fails_before_any_shard_leaves_no_new_folder(cli, lm, cores):
    put("shards/2020/a.jsonl", GOOD_LINE)
    put("shards/2021/b.jsonl", GOOD_LINE)
    os.mkdir("prepared")
    for folder in "new", "prepared":
        assert cli("score", lm, "shards", "--keep", "url", "--out", folder).fails_with(1, "--keep")
    assert sorted(os.listdir()) == ["prepared", "shards"]


def test_a_table_of_tokens_has_their_places_their_bits_and_the_kept_columns(cli, lm):
    text = "The  CAFÉ\r\n\r\nxqzzy <s> sat"
    lines = json.dumps({"id": "a", "text": text}) + '\n{"id": "b", "text": ["the", "cat"]}\n'
    rows = table(cli("score", lm, "--per-token", "--csv", "--keep", "id", stdin=lines).out)
    assert [(row["id"], row["record"], row["token"], row["start"], row["end"], row["unknown"]) for row in rows] == [
        ("a", "1", "the", "0", "3", "False"),
        ("a", "1", "café", "5", "9", "False"),
        ("a", "1", "</s>", "9", "9", "False"),
        ("a", "1", "xqzzy", "13", "18", "True"),
        ("a", "1", "sat", "23", "26", "False"),
        ("a", "1", "</s>", "26", "26", "False"),
        ("b", "2", "the", "0", "3", "False"),
        ("b", "2", "cat", "4", "7", "False"),
        ("b", "2", "</s>", "7", "7", "False"),
    ]
    expected = [bits for record in knb.load(lm).surprisal([text, "the cat"]) for _, bits in record]
    assert [float(row["bits"]) for row in rows] == pytest.approx(expected, abs=1e-6)
    assert cli("score", lm, "--per-token", "--json", stdin="xqzzy sat").json[0]["is_unknown"] == [True, False, False]
    assert cli("score", lm, "--per-token", stdin="xqzzy sat").out.split("\t")[4].endswith(" unknown")


@pytest.mark.parametrize("mark", ["marks", "bos", "eos"])
def test_score_can_leave_out_either_mark(cli, lm, mark):
    rows = table(cli("score", lm, "--per-token", "--csv", f"--no-{mark}", stdin="cat sat").out)
    expected = dict(knb.load(lm).surprisal(["cat sat"], **{mark: False})[0])
    assert {row["token"]: float(row["bits"]) for row in rows} == pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module", params=["whitespace", "characters"])
def exact_lm(request):
    return knb.train_language_model(["a b é"], order=2, tokenizer=request.param)


@given(st.lists(st.lists(st.sampled_from([*"ab é\t\r\n\xa0😀", "<s>", "</s>", "<unk>"])).map("".join), max_size=4))
def test_a_tokens_offsets_cut_it_out_of_its_record(tmp_path_factory, exact_lm, texts):
    path = tmp_path_factory.getbasetemp() / "tokens.parquet"
    knb.write_scores(exact_lm, texts, path, per_token=True, marks=False, overwrite=True)
    for row in parquet.read_table(path).to_pylist():
        assert texts[row["record"] - 1][row["start"] : row["end"]] == row["token"]


@pytest.mark.parametrize("command", [("filter", "--best=1"), ("score",), ("predict",)])
def test_an_output_replaces_nothing_unasked_and_never_an_input(cli, lm, command):
    def run(source, *more):
        return cli(command[0], CLASSIFIER if command[0] == "predict" else lm, source, *command[1:], "--out", *more)

    put("shards/a.txt", GOOD)
    put("shards/b.txt", GOOD)
    put("mine/b.txt", "mine")
    os.link("shards/a.txt", "link.txt")
    before = contents(".")
    assert run("shards", "mine/b.txt").fails_with(1, "--overwrite")
    assert run("shards", "mine").fails_with(1, "--overwrite")
    assert run("shards", "link.txt", "--overwrite").fails_with(1, "is also the input")
    assert run("shards/*.txt", "shards", "--overwrite").fails_with(1, "is also the input")
    assert run("shards", "shards/clean").fails_with(1, "lies in the input")
    assert run("shards", "a.xlsx").fails_with(2, "cannot write")
    assert run("shards", "a.csv", "--json").fails_with(2, "does not fit")
    assert run("-", "mine").fails_with(2, "is a folder")
    assert contents(".") == before
    assert run("shards", "mine", "--overwrite").status == 0
    assert get("mine/b.txt") == get("mine/a.txt") != b"mine"


@pytest.mark.parametrize("command", ["filter --best=1", "score", "correct", "tokenize", "embed", "predict"])
def test_no_command_prints_into_its_own_input(cli, lm, monkeypatch, command):
    model = {"predict": CLASSIFIER, "embed": CLASSIFIER.with_name("cbow")}.get(command, lm)
    put("shards/a.txt", GOOD)
    with open("shards/clean.txt", "w") as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output)
        assert cli(*command.split(), model, "shards").fails_with(1, "standard output is also the input")
    assert get("shards/clean.txt") == b""


def test_a_run_goes_on_after_a_damaged_shard_and_redoes_only_what_changed(cli, lm, one_core):
    def run(*more):
        return cli("filter", lm, "shards", "--out", "clean", "--max-perplexity", *more)

    put("shards/a.jsonl", GOOD_LINE * 1000)
    Path("shards/b.jsonl.gz").write_bytes(gzip.compress(GOOD_LINE * 99)[:-9])
    assert run(5).fails_with(1, "cannot read shards/b.jsonl.gz")
    assert contents("clean") == {"a.jsonl": GOOD_LINE * 1000}
    first_written = os.stat("clean/a.jsonl").st_ino
    put("shards/b.jsonl.gz", GOOD_LINE + BAD_LINE)
    assert "skipped 1 of 2 shards" in run(5).err
    assert (os.stat("clean/a.jsonl").st_ino, get("clean/b.jsonl.gz")) == (first_written, GOOD_LINE)
    assert run(1e9).fails_with(1, "--overwrite")
    assert "skipped" not in run(1e9, "--overwrite").err
    assert get("clean/b.jsonl.gz") == GOOD_LINE + BAD_LINE
    put("shards/a.jsonl", GOOD_LINE)
    assert run(1e9).fails_with(1, "a.jsonl exists")
    assert "skipped 1 of 2 shards" in run(1e9, "--overwrite").err
    assert get("clean/a.jsonl") == GOOD_LINE


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()], ids=["full", "stop"])
@pytest.mark.parametrize("suffix", [".jsonl.zst", ".parquet"])
@pytest.mark.parametrize(
    ("owner", "step"),
    [(jobs, "stop_if_cancelled"), (os, "fsync"), (shard_log.ShardLog, "add"), (Path, "replace")],
    ids=["reading", "flushing", "noting", "renaming"],
)
def test_a_failure_at_any_step_leaves_the_old_shard(cli, lm, one_core, monkeypatch, owner, step, suffix, failure):
    monkeypatch.setattr(parquet_writer, "ROW_GROUP_BYTES", 1)
    command = "filter", lm, "shards", "--max-perplexity", 5, "--out", "clean", "--overwrite"
    knb.write_selected(knb.load(lm), {"text": [GOOD, BAD] * 2000}, f"shards/a{suffix}", best=1)
    put(f"clean/a{suffix}", "old")
    calls = []

    def fail(*_):
        calls.append(step)
        if step != "stop_if_cancelled" or len(calls) > 1:  # The first batch has been written by then.
            raise failure

    with monkeypatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", 50_000)
        patch.setattr(owner, step, fail)
        result = cli(*command)
    assert result.fails_with(1, "No space") or result.fails_with(130, "interrupted")
    assert contents("clean") == {f"a{suffix}": b"old"}
    assert cli(*command).status == 0
    assert knb.read_texts("clean") == [GOOD] * 2000


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_command_leaves_whole_shards_and_no_worker(cli, lm, stop):
    lengths = {"a.jsonl.zst": 60_000, "b.jsonl.zst": 20_000, "c.jsonl.zst": 10_000}
    for name, length in lengths.items():
        put(f"shards/{name}", (GOOD_LINE + BAD_LINE) * length)
    command = ["filter", str(lm), "shards", "--max-perplexity=5", "--out=clean"]
    with subprocess.Popen([sys.executable, "-m", "keras_nlp_basics", *command], stderr=subprocess.PIPE) as process:
        wait_until(lambda: any(Path("clean").glob("*.zst")))
        process.send_signal(stop)
        errors = process.communicate(timeout=200)[1]  # Workers hold the pipe too, so it closes when all have gone.
    assert process.returncode != 0 and b"Traceback" not in errors
    assert all(get(path) == GOOD_LINE * lengths[path.name] for path in Path("clean").glob("*.zst"))
    assert "skipped" in cli(*command).err
    assert contents("clean") == {name: GOOD_LINE * length for name, length in lengths.items()}


def test_a_script_without_a_main_guard_runs_once(lm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        put(f"shards/{name}.jsonl", GOOD_LINE + BAD_LINE)
    job = f"knb.write_selected(knb.load({str(lm)!r}), 'shards', out='clean', max_perplexity=5)"
    put("script.py", f"import keras_nlp_basics as knb\nprint('began', flush=True)\n{job}\n")
    result = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("began\n", "")
    assert contents("clean") == {"a.jsonl": GOOD_LINE, "b.jsonl": GOOD_LINE}


def work(task):
    if task == "die":
        os._exit(1)
    if task == "fail":
        raise knb.DataError("a bad shard")
    wait_until(stop_if_cancelled)


@pytest.mark.parametrize(("task", "message"), [("fail", "a bad shard"), ("die", "was killed")])
def test_one_workers_failure_stops_the_others(task, message):
    before = multiprocessing.active_children()
    with pytest.raises(knb.Error, match=message):
        map_in_processes(work, ["wait", task, "wait"], 2)
    assert set(multiprocessing.active_children()) <= set(before)


def test_records_that_parquet_cannot_hold_are_refused_by_name(cli, lm, monkeypatch):
    monkeypatch.setattr(parquet_writer, "ROW_GROUP_BYTES", 1)
    put("a.jsonl", f'{{"text": "{GOOD}", "id": 1}}\n')
    for later in '"id": "x"', '"more": 1', '"id": 1.5':
        put("b.jsonl", f'{{"text": "{GOOD}", {later}}}\n')
        assert cli("filter", lm, "a.jsonl", "b.jsonl", "--best=1", "--out=o.parquet").fails_with(
            1, "b.jsonl as Parquet"
        )
    assert sorted(os.listdir()) == ["a.jsonl", "b.jsonl"]
