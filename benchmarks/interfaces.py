"""Each feature through each interface, on a tiny input, a large one and a Greek one, with the default tokenizer."""

import json
import random
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import peers
import tensorflow as tf
from corpora import labelled, write_lines, write_table
from downloads import kenlm
from gensim.models import KeyedVectors
from harness import KNB, PEERS, flags, timed
from peers import spaced
from server import load, started

import keras_nlp_basics as knb

COMMAND, PYTHON, GRAPH, SERVER = INTERFACES = "Command", "Python", "SavedModel", "Server"
INPUTS = {"Tiny": ("polarity", 1000, 1), "Large": ("imdb", None, None), "Greek": ("greek", None, None)}
VECTORS = {"epochs": 2, "subsample": 1e-3, "learning_rate": 0.025, "threads": 2}
Times = dict[str, float]  # by interface


class Feature(NamedTuple):
    name: str
    ours: dict[str, Callable[[], float]]
    peer: Callable[[], Times] | None = None


def clock(call: Callable[[], Any]) -> float:
    calls, seconds = timeit.Timer(call, "import gc; gc.enable()").autorange()
    return seconds / calls


def process(*command: Any, **options: Any) -> float:
    return timed(command, stdout=subprocess.DEVNULL, **options)["seconds"]


def job(*arguments: Any) -> Times:
    found = timed([*PEERS, "job", *arguments])
    return {COMMAND: found["seconds"], PYTHON: found["call_seconds"]}


def programs(*commands: list[Any]) -> Times:
    return dict.fromkeys((COMMAND, PYTHON), sum(process(*command) for command in commands))


def both(name: str, command: list[Any], call: Callable[[], Any], peer: Any = None) -> Feature:
    return Feature(name, {COMMAND: partial(process, *KNB, *command), PYTHON: partial(clock, call)}, peer)


class Bench:
    """One input's files, models and servers. The features that train come first, and leave their models here."""

    def __init__(self, stack: ExitStack, name: str, records: int | None, asked: int | None) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        texts, self.labels = (column[:records] for column in labelled(name, "train"))
        self.texts = [" ".join(text.split()) for text in texts]
        self.asked, self.spaced = self.texts[:asked], spaced(self.texts)
        self.raw_file, self.spaced_file = self.file("raw.txt", self.texts), self.file("spaced.txt", self.spaced)
        self.port = cache(lambda *command: stack.enter_context(started(*command))[0])
        self.saved_model = cache(lambda model: tf.saved_model.load(str(max(model.glob("serving/*")))))

    def file(self, name: str, lines: Any) -> Path:
        return write_lines(self.folder / name, lines)

    def training(self, kind: str, data: Path, peer: Any, **options: Any) -> Feature:
        command = ["train", kind, data, "--out", self.folder / kind, "--overwrite", *flags(options)]
        return both(f"`train {kind}`", command, lambda: knb.train_model(data, kind, verbose=False, **options), peer)

    def query(
        self, command: str, kind: str, call: Any, signature: str, texts: list[str], peer: Any = None, name: str = ""
    ) -> Feature:
        """`peer` is one of `peers.QUERIES`, its model, and perhaps a program that does the command's work."""
        model, words = self.folder / kind, command.split()
        given = {"next": texts[:1], "similar": texts}.get(command) or [self.file("asked.txt", texts)]
        feature = both(name or f"`{command}`", [words[0], model, *given, *words[1:]], partial(call, texts))
        call(texts[:1])
        if signature:
            port = self.port(*KNB, "serve", model, "--port=0", "--name=model")
            function = self.saved_model(model).signatures[signature]
            batches = [texts[start : start + 64] for start in range(0, len(texts), 64)]
            function(tf.constant(texts[:1]))
            feature.ours[GRAPH] = partial(clock, lambda: [function(tf.constant(batch)) for batch in batches])
            feature.ours[SERVER] = partial(_served, port, signature, texts)
        return feature._replace(peer=peer and self._peer(texts, bool(signature), *peer))

    def _peer(self, texts: list[str], served: bool, name: str, model: Path, *program: Any) -> Callable[[], Times]:
        texts = texts if name == "tokenize" else spaced(texts)
        answer, file = peers.QUERIES[name](str(model)), self.file("asked-peer.txt", texts)
        answer(texts[:1])

        def times() -> Times:
            with open(file) as lines:
                found = {COMMAND: process(*program or (*PEERS, "answer", name, model, file), stdin=lines)}
            found[PYTHON] = found[GRAPH] = clock(lambda: answer(texts))
            return found | ({SERVER: _served(self.port(*PEERS, "serve", name, model), "", texts)} if served else {})

        return times

    def word_vectors(self) -> Iterator[Feature]:
        path, its, random_ = self.folder / "skipgram", self.folder / "gensim", random.Random(0)
        peer = partial(job, "train_vectors", "skipgram", self.spaced_file, its, json.dumps(VECTORS))
        yield self.training("skipgram", self.raw_file, peer, **VECTORS)
        model = knb.load(path)
        theirs = KeyedVectors.load(str(its))
        shared = [word for word in model.words if word.isalpha() and word in theirs]
        words = random_.sample(shared, min(len(self.asked), 1000))
        yield self.query("tokenize", "skipgram", model.tokenize, "", self.asked, ("tokenize", its))
        yield self.query("similar", "skipgram", model.neighbours, "similar", words, ("similar", its))
        yield self.query("embed", "skipgram", model.embed, "serving_default", self.asked, ("embed", its))
        questions = self.file("questions.txt", [": any", *(" ".join(random_.sample(shared, 4)) for _ in words)])
        call, peer = partial(knb.evaluate_analogies, model, questions), partial(job, "score_analogies", its, questions)
        yield both("`evaluate --analogies`", ["evaluate", path, "--analogies", questions], call, peer)
        for format, file in ("word2vec", self.folder / "a.txt"), ("word2vec-binary", self.folder / "a.bin"):
            command, peer = ["export", path, file, "--format", format], partial(job, "export_vectors", its, file)
            yield both(f"`export`, {format}", command, partial(model.export, file, format), peer)
            command = ["import", file, "--out", self.folder / "imported", "--overwrite"]
            peer = partial(job, "import_vectors", file)
            yield both(f"`import`, {format}", command, partial(knb.import_file, file), peer)

    def count_models(self) -> Iterator[Feature]:
        path, arpa, its = self.folder / "ngram", self.folder / "its.arpa", self.folder / "its.bin"
        lmplz = [kenlm("lmplz"), "-o5", "-S4G", "--discount_fallback", "--text", self.spaced_file, "--arpa", arpa]
        build, query = [kenlm("build_binary"), arpa, its], lambda what: (its, kenlm("query"), "-v", what, its)
        yield self.training("ngram", self.raw_file, partial(programs, lmplz, build))
        command = ["import", arpa, "--out", self.folder / "imported", "--overwrite"]
        yield both("`import`, ARPA", command, partial(knb.import_file, arpa), partial(programs, build))
        model, few = knb.load(path), self.asked[:2000]
        command = ["export", path, arpa, "--format=arpa"]
        yield both("`export`, ARPA", command, partial(model.export, arpa, "arpa"))
        yield self.query("evaluate", "ngram", model.evaluate, "", self.asked, ("score", *query("summary")))
        yield self.query("score", "ngram", model.score, "serving_default", self.asked, ("score", *query("sentence")))
        yield self.query("score --per-token", "ngram", model.surprisal, "surprisal", few, ("surprisal", *query("word")))
        ours, theirs = (
            self.file(name, (json.dumps({"text": text}, ensure_ascii=False) for text in texts[: len(self.asked)]))
            for name, texts in (("a.jsonl", self.texts), ("b.jsonl", self.spaced))
        )
        command, peer = ["filter", path, ours, "--max-perplexity=1000"], (*PEERS, "answer", "filter_json", its, theirs)
        yield Feature("`filter`", {COMMAND: partial(process, *KNB, *command)}, lambda: {COMMAND: process(*peer)})
        prefixes = [" ".join(text.split()[:3]) for text in few[:200]]
        yield self.query("next", "ngram", lambda texts: list(map(model.next_words, texts)), "next_word", prefixes)
        mistyped = [text[:10] + text[11:] for text in few[:200]]
        yield self.query("correct", "ngram", partial(knb.correct, model), "", mistyped)
        options = {"count": len(prefixes), "max_tokens": 20, "seed": 0}
        yield both("`generate`", ["generate", path, *flags(options)], partial(knb.generate, model, **options))
        lists = [(number // 10, text) for number, text in enumerate(self.asked)]
        file = self.file("lists.jsonl", (json.dumps({"id": number, "text": text}) for number, text in lists))
        yield both("`rerank`", ["rerank", path, file], partial(knb.rerank, model, lists))

    def neural_models(self) -> Iterator[Feature]:
        few = [text[:400] for text in self.texts[:1000]]
        yield self.training("rnn", self.file("few.txt", few), None, epochs=1)
        model, few = knb.load(self.folder / "rnn"), few[: len(self.asked)]
        yield self.query("score", "rnn", model.score, "serving_default", few, name="`score`, `rnn`")
        parts, valid = [self.folder / "rnn", self.folder / "ngram"], self.file("valid.txt", few)
        command = ["mix", *parts, "--valid", valid, "--out", self.folder / "mixed", "--overwrite"]
        yield both("`mix`", command, partial(knb.mix, [model, knb.load(parts[1])], valid))

    def classifiers(self) -> Iterator[Feature]:
        table, its = write_table(self.folder / "a.csv", zip(self.texts, self.labels, strict=True)), self.folder / "ft"
        lines = self.file("a.ft", map("__label__{} {}".format, self.labels, self.spaced))
        yield self.training("logistic", table, partial(job, "train_classifier", lines, its))
        model = knb.load(self.folder / "logistic")
        yield self.query("predict", "logistic", model.predict, "serving_default", self.asked, ("predict", its))


def _served(port: int, signature: str, texts: list[str]) -> float:
    """Four clients send 16 texts a request. A lone text is sent many times in turn, for the mean wait."""
    if len(texts) == 1:
        return load(port, [texts] * 200, 1, signature)["seconds"] / 200
    return load(port, [texts[start : start + 16] for start in range(0, len(texts), 16)], 4, signature)["seconds"]


def cells(feature: Feature, rounds: int) -> dict[str, str]:
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append({interface: run() for interface, run in feature.ours.items()})
        theirs += [feature.peer()] if feature.peer else []
        if not feature.peer and ours[0][COMMAND] > 5:  # The neural models would take most of the run.
            break
    found = {}
    for interface in feature.ours:
        seconds = statistics.median(times[interface] for times in ours)
        found[interface] = f"{seconds:.2f} s" if seconds >= 0.095 else f"{float(f'{seconds * 1000:.2g}'):g} ms"
        if theirs:
            ratio = statistics.median(b[interface] / a[interface] for a, b in zip(ours, theirs, strict=True))
            found[interface] = f"**{float(f'{ratio:.2g}'):g}x** {found[interface]}"
    return found


def interfaces(rounds: int) -> None:
    for title, source in INPUTS.items():
        print(f"\n| {title} | {' | '.join(INTERFACES)} |\n" + "| --- " * 5 + "|")
        with ExitStack() as stack:
            bench = Bench(stack, *source)
            for family in bench.word_vectors, bench.count_models, bench.neural_models, bench.classifiers:
                for feature in family():
                    found = cells(feature, rounds)
                    print(f"| {feature.name} | {' | '.join(found.get(each, '') for each in INTERFACES)} |", flush=True)
