"""Each query and each conversion through each interface: on one text, in bulk, and in Greek."""

import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import kenlm as kenlm_module
import peers
import pyarrow as pa
import tensorflow as tf
from corpora import labelled, write_lines, write_table
from downloads import kenlm
from fasttext_models import language_identifier, one_line
from gensim.models import KeyedVectors
from harness import KNB, PEERS, flags, scratch, timed
from peers import spaced
from server import load, started

import keras_nlp_basics as knb

COMMAND, PYTHON, GRAPH, SERVER = INTERFACES = "Command", "Python", "SavedModel", "Server"
VECTORS = {"epochs": 2, "subsample": 1e-3, "learning_rate": 0.025, "threads": 2}
TEXTS_A_CALL = 64  # of a SavedModel
TEXTS_A_REQUEST = 16
CLIENTS = 4
LONE_REQUESTS = 200
SHORTEST_TIMING = 0.05  # seconds


class Feature(NamedTuple):
    name: str
    ours: dict[str, Callable[[], float]]
    peer: dict[str, Callable[[], float]]


def clock(call: Callable[[], Any]) -> float:
    calls = 0
    began = time.perf_counter()
    while (seconds := time.perf_counter() - began) < SHORTEST_TIMING:
        call()
        calls += 1
    return seconds / calls


def process(*command: Any, stdin: Path | None = None) -> float:
    with open(stdin or "/dev/null") as lines:
        return timed(command, stdin=lines, stdout=subprocess.DEVNULL)["seconds"]


def served(port: int, signature: str, texts: list[str]) -> float:
    """After one request to warm the server. A lone text is sent many times in turn, for the mean wait."""
    load(port, [texts[:2]], 1, signature)
    if len(texts) == 1:
        return load(port, [texts] * LONE_REQUESTS, 1, signature)["seconds"] / LONE_REQUESTS
    return load(port, in_batches(texts, TEXTS_A_REQUEST), CLIENTS, signature)["seconds"]


def in_batches(texts: list[str], size: int) -> list[list[str]]:
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def both(command: list[Any], call: Callable[[], Any]) -> dict[str, Callable[[], float]]:
    return {COMMAND: partial(process, *KNB, *command), PYTHON: partial(clock, call)}


def gensim_job(name: str, *arguments: Any) -> dict[str, Callable[[], float]]:
    import gensim

    call = partial(peers.JOBS[name][0], gensim, *map(str, arguments))
    return {COMMAND: partial(process, *PEERS, "job", name, *arguments), PYTHON: partial(clock, call)}


def train(folder: Path, data: str) -> None:
    """Our models of a labelled set's training texts, and the peers'."""
    texts, labels = labelled(data, "train")
    texts = list(map(one_line, texts))
    raw = write_lines(folder / "raw.txt", texts)
    tokens = write_lines(folder / "spaced.txt", spaced(texts))
    table = write_table(folder / "table.csv", zip(texts, labels, strict=True))
    few = write_lines(folder / "few.txt", (text[:400] for text in texts[:1000]))
    trainings = {
        "skipgram": ["skipgram", raw, *flags(VECTORS)],
        "cbow": ["cbow", raw, "--no-export", *flags(VECTORS)],
        "ngram": ["ngram", raw],
        "small": ["ngram", few],
        "rnn": ["rnn", few, "--epochs=1"],
        "logistic": ["logistic", table],
    }
    for name, arguments in trainings.items():
        timed([*KNB, "train", *arguments, "--out", folder / name])
    timed([*KNB, "export", folder / "ngram", folder / "ngram"])

    timed([*PEERS, "job", "train_vectors", "skipgram", tokens, folder / "gensim", json.dumps(VECTORS)])
    timed([kenlm("lmplz"), "-o5", "-S2G", "--discount_fallback", "--text", tokens, "--arpa", folder / "kenlm.arpa"])
    timed([kenlm("build_binary"), folder / "kenlm.arpa", folder / "kenlm.bin"])
    with_labels = write_lines(folder / "labelled.txt", map("__label__{} {}".format, labels, spaced(texts), strict=True))
    timed([*PEERS, "job", "train_classifier", with_labels, folder / "fasttext.bin"])


class Bench:
    """The models in a folder that `train` filled, and their servers."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.folder = folder
        self.out = scratch()
        self.port = cache(lambda *command: stack.enter_context(started(*command))[0])
        self.model = cache(lambda name: knb.load(folder / name))
        self.saved_model = cache(lambda name: tf.saved_model.load(str(max((folder / name).glob("serving/*")))))
        self.peer_answer = cache(lambda query, name: peers.QUERIES[query](str(folder / name)))

    def file(self, lines: Any, suffix: str = ".txt") -> Path:
        return write_lines(scratch() / f"input{suffix}", lines)

    def ours(
        self, command: str, name: str | Path, call: Any, texts: list[str], signature: str = ""
    ) -> dict[str, Callable[[], float]]:
        """A query of the model `name`. With a signature, it also goes to the server and to any SavedModel."""
        verb, *options = command.split()
        given = {"next": texts[:1], "similar": texts}.get(verb) or [self.file(texts)]
        timings = both([verb, self.folder / name, *given, *options], partial(call, texts))
        call(texts[:1])
        call(texts[:2])
        if signature:
            port = self.port(*KNB, "serve", self.folder / name, "--port=0", "--name=model")
            timings[SERVER] = partial(served, port, signature, texts)
        if signature and (self.folder / name / "serving").is_dir():
            function = self.saved_model(name).signatures[signature]
            batches = in_batches(texts, TEXTS_A_CALL)
            function(tf.constant(texts[:1]))
            timings[GRAPH] = partial(clock, lambda: [function(tf.constant(batch)) for batch in batches])
        return timings

    def peer(self, query: str, name: str | Path, texts: list[str], *program: Any) -> dict[str, Callable[[], float]]:
        """One of `peers.QUERIES`. A program that is given does the command's work, on its standard input."""
        model = self.folder / name
        answer = self.peer_answer(query, name)
        answer(texts[:1])
        file = self.file(texts)
        in_python = partial(clock, partial(answer, texts))
        return {
            COMMAND: partial(process, *program or (*PEERS, "answer", query, model, file), stdin=file),
            PYTHON: in_python,
            GRAPH: in_python,
            SERVER: lambda: served(self.port(*PEERS, "serve", query, model), "", texts),
        }

    def kenlm(self, query: str, texts: list[str], verbosity: str) -> dict[str, Callable[[], float]]:
        return self.peer(query, "kenlm.bin", texts, kenlm("query"), "-v", verbosity, self.folder / "kenlm.bin")

    def main_queries(self, texts: list[str]) -> Iterator[Feature]:
        vectors, lm, classifier = map(self.model, ("skipgram", "ngram", "logistic"))
        tokens = spaced(texts)
        ours = self.ours("tokenize", "skipgram", vectors.tokenize, texts)
        yield Feature("`tokenize`", ours, self.peer("tokenize", "", texts))
        ours = self.ours("embed", "skipgram", vectors.embed, texts, "serving_default")
        yield Feature("`embed`", ours, self.peer("embed", "gensim", tokens))
        ours = self.ours("score", "ngram", lm.score, texts, "serving_default")
        yield Feature("`score`", ours, self.kenlm("score", tokens, "sentence"))
        ours = self.ours("predict", "logistic", classifier.predict, texts, "serving_default")
        yield Feature("`predict`", ours, self.peer("predict", "fasttext.bin", tokens))
        lid = language_identifier()
        ours = self.ours("predict", lid, self.model(lid).predict, texts, "serving_default")
        yield Feature("`predict`, `lid.176.ftz`", ours, self.peer("predict", lid, texts))

    def other_queries(self, texts: list[str]) -> Iterator[Feature]:
        vectors, lm, rnn = map(self.model, ("skipgram", "ngram", "rnn"))
        tokens = spaced(texts)
        words = random.Random(0).sample(self.shared_words(), min(len(texts), 1000))
        ours = self.ours("similar", "skipgram", vectors.neighbours, words, "similar")
        yield Feature("`similar`", ours, self.peer("similar", "gensim", words))
        offsets = {PYTHON: partial(clock, partial(vectors.tokenizer.offsets, texts))}
        yield Feature("`offsets`", offsets, self.peer("offsets", "", texts))
        ours = self.ours("score", "kenlm.bin", self.model("kenlm.bin").score, tokens, "serving_default")
        yield Feature("`score`, KenLM's binary", ours, self.kenlm("score", tokens, "sentence"))
        ours = self.ours("score --per-token", "ngram", lm.surprisal, texts[:1000], "surprisal")
        yield Feature("`score --per-token`", ours, self.kenlm("surprisal", tokens[:1000], "word"))
        prefixes = [" ".join(text.split()[:3]) for text in texts[:200]]
        ours = self.ours("next", "ngram", lambda some: list(map(lm.next_words, some)), prefixes, "next_word")
        yield Feature("`next`", ours, {})
        mistyped = [text[:10] + text[11:] for text in texts[:200]]
        yield Feature("`correct`", self.ours("correct", "ngram", partial(knb.correct, lm), mistyped), {})
        starts = [text[:400] for text in texts[:200]]
        yield Feature("`score`, `rnn`", self.ours("score", "rnn", rnn.score, starts, "serving_default"), {})

    def shared_words(self) -> list[str]:
        theirs = KeyedVectors.load(str(self.folder / "gensim"))
        return [word for word in self.model("skipgram").words if word.isalpha() and word in theirs]

    def tasks(self, texts: list[str]) -> Iterator[Feature]:
        vectors, lm, classifier = map(self.model, ("skipgram", "ngram", "logistic"))
        ngram = self.folder / "ngram"
        words = self.shared_words()
        draw = random.Random(0).sample
        questions = self.file([": any", *(" ".join(draw(words, 4)) for _ in range(1000))])
        command = ["evaluate", self.folder / "skipgram", "--analogies", questions]
        ours = both(command, partial(knb.evaluate_analogies, vectors, questions))
        yield Feature("`evaluate --analogies`", ours, gensim_job("score_analogies", self.folder / "gensim", questions))

        raw, tokens = (self.file((json.dumps({"text": t}) for t in each), ".jsonl") for each in (texts, spaced(texts)))
        kept = self.out / "kept.jsonl"
        command = ["filter", ngram, raw, "--max-perplexity=1000", "--out", kept, "--overwrite"]
        ours = both(command, partial(knb.write_selected, lm, raw, kept, overwrite=True, max_perplexity=1000))
        lines = tokens.read_text("utf-8").splitlines()
        yield Feature("`filter`, JSON Lines", ours, self.peer("filter_json", "kenlm.bin", lines))

        packed = self.out / "texts.jsonl.zst"
        with pa.CompressedOutputStream(str(packed), "zstd") as file:
            file.write(raw.read_bytes())
        table = self.out / "labels.parquet"
        command = ["predict", self.folder / "logistic", packed, "--keep=text", "--out", table, "--overwrite"]
        call = partial(knb.write_predictions, classifier, packed, table, overwrite=True, keep="text")
        yield Feature("`predict`, zstd to Parquet", both(command, call), {})

        options = {"count": 200, "max_tokens": 20, "seed": 0}
        ours = both(["generate", ngram, *flags(options)], partial(knb.generate, lm, **options))
        yield Feature("`generate`", ours, {})
        lists = [(number // 10, text) for number, text in enumerate(texts)]
        file = self.file((json.dumps({"id": number, "text": text}) for number, text in lists), ".jsonl")
        yield Feature("`rerank`", both(["rerank", ngram, file], partial(knb.rerank, lm, lists)), {})

    def conversions(self, texts: list[str]) -> Iterator[Feature]:
        vectors, lm, small, classifier = map(self.model, ("skipgram", "ngram", "small", "logistic"))
        out = ["--out", self.out / "model", "--overwrite"]
        for format, file in ("word2vec", self.out / "vectors.txt"), ("word2vec-binary", self.out / "vectors.bin"):
            command = ["export", self.folder / "skipgram", file, "--format", format, "--overwrite"]
            ours = both(command, partial(vectors.export, file, format, overwrite=True))
            yield Feature(f"`export`, {format}", ours, gensim_job("export_vectors", self.folder / "gensim", file))
            ours = both(["import", file, *out], partial(knb.import_file, file))
            yield Feature(f"`import`, {format}", ours, gensim_job("import_vectors", file))

        file = self.folder / "fasttext.bin"
        peer = {PYTHON: partial(clock, partial(peers.predict, str(file)))}
        yield Feature("`load`, fastText's `.bin`", {PYTHON: partial(clock, partial(knb.load, file))}, peer)
        file = self.folder / "kenlm.bin"
        peer = {PYTHON: partial(clock, partial(kenlm_module.Model, str(file)))}
        yield Feature("`load`, KenLM's binary", {PYTHON: partial(clock, partial(knb.load, file))}, peer)

        command = ["align", self.folder / "cbow", self.folder / "skipgram", *out]
        yield Feature("`align`", both(command, partial(self.model("cbow").aligned_to, vectors)), {})
        command = ["shrink", self.folder / "logistic", "--size=300K", *out]
        yield Feature("`shrink`, `logistic`", both(command, partial(classifier.shrink, "300K")), {})
        command = ["shrink", self.folder / "small", "--size=500K", *out]
        yield Feature("`shrink`, `ngram`", both(command, partial(small.shrink, "500K")), {})
        valid = self.file(texts[:1000])
        command = ["mix", self.folder / "ngram", self.folder / "small", "--valid", valid, *out]
        yield Feature("`mix`", both(command, partial(knb.mix, [lm, small], valid)), {})
        verify = {COMMAND: partial(process, *KNB, "info", self.folder / "ngram", "--verify")}
        yield Feature("`info --verify`", verify, {})


def cell(ours: Callable[[], float], peer: Callable[[], float] | None, rounds: int) -> str:
    """Our time, after how many times as fast as the peer that is. Without a peer, there is one round."""
    if not peer:
        return duration(ours())
    pairs = [(ours(), peer()) for _ in range(rounds)]
    speed = statistics.median(theirs / mine for mine, theirs in pairs)
    return f"**{two_digits(speed)}x** {duration(statistics.median(mine for mine, _ in pairs))}"


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{two_digits(seconds * 1e6)} µs"
    return f"{two_digits(seconds * 1000)} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):g}"


def print_table(title: str, columns: tuple[str, ...], families: list[Iterator[Feature]], rounds: int) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n" + "| --- " * (len(columns) + 1) + "|")
    for family in families:
        for name, ours, peer in family:
            cells = [cell(ours[each], peer.get(each), rounds) if each in ours else "" for each in columns]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def held_out(data: str) -> list[str]:
    return list(map(one_line, labelled(data, "test")[0]))


def interfaces(rounds: int) -> None:
    english, greek = scratch(), scratch()
    train(english, "imdb")
    train(greek, "greek")
    with ExitStack() as stack:
        bench = Bench(stack, english)
        one = held_out("polarity")[:1]
        print_table("One text", INTERFACES[1:], [bench.main_queries(one), bench.other_queries(one)], rounds)
        reviews = held_out("imdb")
        print_table("In bulk", INTERFACES, [bench.main_queries(reviews), bench.other_queries(reviews)], rounds)
        print_table("Tasks and files", INTERFACES[:2], [bench.tasks(reviews), bench.conversions(reviews)], rounds)
    with ExitStack() as stack:
        print_table("In Greek", INTERFACES[1:], [Bench(stack, greek).main_queries(held_out("greek"))], rounds)
