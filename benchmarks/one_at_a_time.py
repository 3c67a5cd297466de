"""Calls that take one text or one word each: `predict` beside fastText's, and pyctcdecode beside itself with KenLM."""

import runpy
import string
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from corpora import corpus, labelled
from downloads import building, kenlm
from fasttext_models import BIGRAMS, bigram_model, language_identifier, trained
from harness import CACHE, Result, alternate, median, ratio, timed
from peers import spaced

import keras_nlp_basics as knb

EXAMPLE = Path(__file__).parent.parent / "examples/decode_with_pyctcdecode.py"
SYMBOLS = ["", " ", *string.ascii_lowercase]
CHARACTERS = {"minn": 2, "maxn": 6}
SENTENCES_TO_DECODE = 100
SIGNAL = 9.0  # What the right symbol's logit gains,
NOISE = 2.0  # and the standard deviation of every logit.


def clocked(call: Callable[[Any], Any], inputs: list[Any]) -> Result:
    """No answer is kept, or the garbage collector's pauses would be timed too."""
    began = time.perf_counter()
    for each in inputs:
        call(each)
    seconds = time.perf_counter() - began
    return {"seconds": seconds, "microseconds": seconds / len(inputs) * 1e6}


def compare_predictions(title: str, ours: Any, theirs: Path, texts: list[str], rounds: int) -> None:
    """fastText gets a list of one text too, which is its quicker form. Only we pay for tokenizing."""
    import fasttext

    peer = fasttext.load_model(str(theirs))
    ours.predict(["warm"])
    lists = [[text] for text in texts]
    results = alternate(rounds, ours=partial(clocked, ours.predict, lists), peer=partial(clocked, peer.predict, lists))
    each = " against ".join(f"{median(results[who], 'microseconds'):.1f}" for who in ("peer", "ours"))
    print(f"{title}: {ratio(results['peer'], results['ours'], 'seconds')}; {each} microseconds a text", flush=True)


def logistic(name: str) -> Any:
    return knb.train_classifier(corpus(name) / "train.csv", verbose=False)


def predict_one(rounds: int) -> None:
    sentences = spaced(list(knb.read_texts("sample:polarity")))
    for title, path in ("lid.176.ftz", language_identifier()), ("word bigrams", bigram_model()):
        compare_predictions(title, knb.load(path), path, sentences, rounds)
    compare_predictions("logistic on imdb", logistic("imdb"), bigram_model(), sentences, rounds)
    mlp = knb.train_classifier(corpus("imdb") / "train.csv", "mlp", verbose=False)
    compare_predictions("mlp on imdb", mlp, bigram_model(), sentences, rounds)
    for name in "polarity", "questions":  # On these, `logistic` chooses character n-grams too.
        ours = logistic(name)
        title = f"logistic on {name}, with {ours.parts.features.lengths}"
        texts = spaced(labelled(name, "test")[0])
        for peer, options in ("bigrams", BIGRAMS), ("characters", BIGRAMS | CHARACTERS):
            theirs = trained(f"{name}-{peer}", name, **options) / "model.bin"
            compare_predictions(f"{title}, against {peer}", ours, theirs, texts, rounds)


def heard(sentence: str, random: np.random.Generator) -> np.ndarray:
    """What a speech model might give: a frame for each letter and a blank after it, with noise."""
    said = [index for letter in sentence for index in (SYMBOLS.index(letter), 0)]
    return random.normal(0, NOISE, (len(said), len(SYMBOLS))) + SIGNAL * np.eye(len(SYMBOLS))[said]


def treebank_5_gram() -> Path:
    """A folder with our model, and KenLM's default binary of the same n-grams."""
    if not (target := CACHE / "decoding").exists():
        with building(target) as folder:
            lm = knb.train_language_model(corpus("ptb") / "train.txt", out=folder / "ours", tokenizer="whitespace")
            timed([kenlm("build_binary"), lm.export(folder / "lm.arpa", "arpa"), folder / "lm.bin"])
    return target


def decoding(rounds: int) -> None:
    import pyctcdecode

    folder = treebank_5_gram()
    lm = knb.LanguageModel.load(folder / "ours")
    lines = (corpus("ptb") / "test.txt").read_text("utf-8").splitlines()
    sentences = [line for line in lines if set(line) <= set(SYMBOLS)][:SENTENCES_TO_DECODE]
    logits = list(map(partial(heard, random=np.random.default_rng(0)), sentences))
    ours = runpy.run_path(str(EXAMPLE))["build_decoder"](SYMBOLS, lm)
    peer = pyctcdecode.build_ctcdecoder(SYMBOLS, str(folder / "lm.bin"), unigrams=lm.words[3:])
    same = sum(ours.decode(each) == peer.decode(each) for each in logits)
    results = alternate(rounds, ours=partial(clocked, ours.decode, logits), peer=partial(clocked, peer.decode, logits))
    print(f"pyctcdecode: {ratio(results['peer'], results['ours'], 'seconds')}; {same} of {len(logits)} texts the same")
