"""Drawing sentences from a language model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from keras_nlp_basics.config.tasks import GenerationConfig
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.inference.nearest import highest
from keras_nlp_basics.text.sentences import END, START, UNK


def generate(model: LanguageModel, prefix: str = "", **options: Any) -> list[str]:
    """Continuations of a prefix, each to the end of its sentence. The options are the flags of `knb generate`."""
    config = GenerationConfig.from_options(options)
    random, start = np.random.default_rng(config.seed), model.start(prefix)
    space = "" if model.tokenizer.name == "characters" else " "

    def sentence() -> Iterator[str]:
        state = start
        for _ in range(config.max_tokens):
            if (word := _draw(state.distribution(), config, random)) == END:
                return
            yield model.words[word]
            state = state.after(word)

    return [space.join([prefix, *sentence()] if prefix else sentence()) for _ in range(config.count)]


def _draw(probabilities: np.ndarray, config: GenerationConfig, random: np.random.Generator) -> int:
    probabilities[[UNK, START]] = 0  # Neither is a word to show.
    if not probabilities.any():
        return END
    if config.temperature == 0:
        return int(probabilities.argmax())
    weights = (
        probabilities if config.temperature == 1 else (probabilities / probabilities.max()) ** (1 / config.temperature)
    )
    words = highest(weights, config.top_k or len(weights)) if config.top_k or config.top_p < 1 else None
    cumulative = np.cumsum(weights if words is None else weights[words])
    total = cumulative[np.searchsorted(cumulative, config.top_p * cumulative[-1])]
    place = np.searchsorted(cumulative, random.random() * total, "right")
    return int(place if words is None else words[place])
