"""Training language models: everything but the Keras part."""

import dataclasses
import logging
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_nlp_basics.config import LANGUAGE_MODELS, NgramConfig
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.inference.model import Origin
from keras_nlp_basics.inference.ngram_model import NgramModel
from keras_nlp_basics.ngrams.estimation import estimate
from keras_nlp_basics.ngrams.smoothing import interpolation_weights
from keras_nlp_basics.text.corpus import Corpus
from keras_nlp_basics.text.files import PathLike
from keras_nlp_basics.text.sentences import encode_sentences
from keras_nlp_basics.text.sources import Data, Source
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.training.corpus import chosen_words
from keras_nlp_basics.training.held_out import hold_out
from keras_nlp_basics.training.run import run
from keras_nlp_basics.training.starting_vectors import StartingVectors

log = logging.getLogger(__name__)


def train_language_model(
    data: Data,
    model: str = "ngram",
    *,
    valid: Data | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    callbacks: Sequence[Any] = (),
    verbose: bool = True,
    **options: Any,
) -> LanguageModel:
    """Train `ngram`, `nplm` or `rnn` on a path, or on an iterable of strings, token lists or `Path`s.

    The options are the flags of `knb train`, with underscores. Models that need held-out text take it from the corpus,
    unless `valid` is given.
    """
    if model not in LANGUAGE_MODELS:
        raise OptionError(f"model must be one of {', '.join(LANGUAGE_MODELS)}, not {model!r}.")
    if callbacks and model == "ngram":
        raise OptionError("ngram is not trained through Keras, so it takes no callbacks.")
    starting = StartingVectors(options)
    checked = LANGUAGE_MODELS[model].from_options(starting.options)
    source = Source(data, checked.encoding, checked.text_column, sentences=True)
    valid_source = None if valid is None else Source(valid, checked.encoding, checked.text_column, sentences=True)

    def train(folder: Path) -> LanguageModel:
        start, config = starting.open(checked)
        corpus = Corpus.read(source, Tokenizer(config.tokenizer, config.keep_case), folder)
        corpus = corpus.as_sentences(chosen_words(corpus, config, sentences=True))
        config = dataclasses.replace(config, tokenizer=corpus.tokenizer.name)
        log.info("%s words, with a vocabulary of %s", f"{corpus.words:,}", f"{len(corpus.vocabulary):,}")
        valid_ids = _encode(valid_source, corpus) if valid_source else None
        if model == "ngram":
            return _count(corpus, valid_ids, config, folder)
        from keras_nlp_basics.training.neural_language_models import fit_neural

        split = hold_out(corpus) if valid_ids is None else (corpus, valid_ids)
        return fit_neural(
            *split, config.suited_to(int(corpus.vocabulary.counts.sum())), start, folder, callbacks, verbose
        )

    return run(train, out, overwrite, export=False)


def _encode(source: Source, corpus: Corpus) -> np.ndarray:
    blocks = [encode_sentences(corpus.vocabulary, tokens) for tokens in source.tokens(corpus.tokenizer)]
    if not blocks:
        raise DataError(f"{source.name}, the validation text, is empty.")
    return np.concatenate(blocks)


def _count(corpus: Corpus, valid: np.ndarray | None, config: NgramConfig, folder: Path) -> NgramModel:
    began = time.perf_counter()
    metrics: dict[str, Any] = {}
    if config.smoothing == "interpolated":
        rest, held = hold_out(corpus) if valid is None else (corpus, valid)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            metrics["weights"] = interpolation_weights(estimate(rest, config, Path(scratch)), held)
    trie = estimate(corpus, config, folder, metrics.get("weights", ()))
    metrics |= {"train_seconds": time.perf_counter() - began, "ngrams": list(map(len, trie.words))}
    model = NgramModel(
        corpus.tokenizer, corpus.vocabulary, Origin(config.kind, dataclasses.asdict(config), metrics), trie
    )
    if valid is not None:
        metrics["valid_perplexity"] = model.evaluate_ids([valid])["perplexity"]
    return model
