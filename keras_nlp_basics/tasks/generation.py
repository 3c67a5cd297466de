"""Drawing sentences from a language model."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np

from keras_nlp_basics.config.keywords import GenerationOptions
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.config.tasks import GenerationConfig
from keras_nlp_basics.inference.language_model import LanguageModel
from keras_nlp_basics.inference.nearest import highest
from keras_nlp_basics.text.sentences import END, START, UNK


@takes_options(GenerationConfig)
def generate(model: LanguageModel, prefix: str = "", **options: Unpack[GenerationOptions]) -> list[str]:
    """Draw continuations of a prefix, each to the end of its sentence.

    Args:
        model: Any language model.
        prefix: How each sentence starts.
        **options: The flags of `knb generate`.

    Returns:
        The sentences, with the prefix as it was given.

    Raises:
        OptionError: If an option is unknown or out of range.

    >>> import keras_nlp_basics as knb
    >>> model = knb.train_language_model(["the kettle is on"], order=2, smoothing="none", verbose=False)
    >>> generate(model, "The kettle", count=1)
    ['The kettle is on']
    """
    config = GenerationConfig.from_options(options)
    random = np.random.default_rng(config.seed)
    start = model.start(prefix)

    def continuation() -> Iterator[str]:
        state = start
        for _ in range(config.max_tokens):
            word = _draw(state.distribution(), config, random)
            if word == END:
                return
            yield model.words[word]
            state = state.after(word)

    opening = [prefix] if prefix else []
    return [model.tokenizer.join([*opening, *continuation()]) for _ in range(config.count)]


def _draw(probabilities: np.ndarray, config: GenerationConfig, random: np.random.Generator) -> int:
    probabilities[[UNK, START]] = 0  # Neither is a word to show.
    if not probabilities.any():
        return END
    if config.temperature == 0:
        return int(probabilities.argmax())
    weights = probabilities
    if config.temperature != 1:
        weights = (probabilities / probabilities.max()) ** (1 / config.temperature)
    if not config.top_k and config.top_p == 1:
        return _draw_place(weights, config.top_p, random)
    likeliest = highest(weights, config.top_k or len(weights))
    return int(likeliest[_draw_place(weights[likeliest], config.top_p, random)])


def _draw_place(weights: np.ndarray, share: float, random: np.random.Generator) -> int:
    """Draw by weight from the fewest first places that hold this share of it (nucleus sampling)."""
    cumulative = np.cumsum(weights)
    nucleus = cumulative[np.searchsorted(cumulative, share * cumulative[-1])]
    return int(np.searchsorted(cumulative, random.random() * nucleus, "right"))
