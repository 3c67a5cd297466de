"""The options of the jobs that a language model can do."""

from keras_nlp_basics.config.options import Config, config_class, option
from keras_nlp_basics.errors import OptionError

# No unknown word is likelier than this, where it matters that gibberish is not cheap.
UNKNOWN_AT_MOST = 1e-7


@config_class
class GenerationConfig(Config):
    """How to draw sentences."""

    kind = "generate"

    count: int = option(1, "how many sentences", least=1)
    max_tokens: int = option(200, "cut a sentence short at this length", least=1)
    temperature: float = option(1.0, "below 1 is safer, above 1 wilder; 0 always takes the likeliest word", least=0)
    top_k: int | None = option(None, "draw only from this many of the likeliest words", least=1)
    top_p: float = option(1.0, "draw only from the likeliest words that make up this share", least=1e-9, most=1)
    seed: int | None = option(None, "repeat the same draws", least=0)


@config_class
class FilterConfig(Config):
    """Which records to keep."""

    kind = "filter"

    min_perplexity: float | None = option(None, "drop records below this", least=0)
    max_perplexity: float | None = option(None, "drop records above this", least=0)
    best: float | None = option(None, "keep this share of the records, those of lowest perplexity", least=0, most=1)
    max_unknown: float = option(0.5, "drop records in which a greater share of the words is unknown", least=0, most=1)
    unknown_at_most: float = option(UNKNOWN_AT_MOST, "the highest probability of an unknown word", least=1e-37, most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_perplexity is None and self.max_perplexity is None and self.best is None:
            raise OptionError("give --max-perplexity, --min-perplexity or --best.")
        if self.max_perplexity is not None and (self.min_perplexity or 0) > self.max_perplexity:
            raise OptionError("--min-perplexity is above --max-perplexity, so nothing could pass.")


@config_class
class RerankConfig(Config):
    """How the model's score joins a candidate's own."""

    kind = "rerank"

    weight: float = option(1.0, "multiplies the model's log10 probability before the outside score is added")
    length_bonus: float = option(0.0, "added for each token")
    unknown_at_most: float = option(UNKNOWN_AT_MOST, "the highest probability of an unknown word", least=1e-37, most=1)


@config_class
class CorrectionConfig(Config):
    """Which words to doubt, and how much."""

    kind = "correct"

    error_rate: float = option(0.05, "the share of words thought to be misspelt", least=1e-9, most=0.9)
    real_words: bool = option(False, "also doubt words that are in the vocabulary, as in 'form' for 'from'")
    capitals: bool = option(False, "also doubt capitalised words, such as German's nouns; names may then be changed")
