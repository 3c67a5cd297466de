"""Any language model as a Keras model of raw strings, and as a SavedModel."""

import math
from collections.abc import Sequence
from typing import override

import keras
import tensorflow as tf

from keras_nlp_basics import layers
from keras_nlp_basics.config.serving import TOP
from keras_nlp_basics.export.graph import Graph, Outputs, Signature, string_variable, text_input
from keras_nlp_basics.export.halves import in_halves
from keras_nlp_basics.text.sentences import START, UNK
from keras_nlp_basics.text.tokenizer import Tokenizer


class LanguageGraph(Graph):
    """A model from strings `[n]` to their log10 probabilities `[n]`.

    Args:
        tokenizer: The language model's tokenizer.
        words: Its vocabulary.
        scorer: Its probabilities.
    """

    def __init__(self, tokenizer: Tokenizer, words: Sequence[str], scorer: layers.Scorer) -> None:
        text = text_input()
        ids = layers.SentenceIds(tokenizer, words, name="ids")(text)
        super().__init__(keras.Model(text, layers.TokenPooling("sum", name="log10_probability")(scorer(ids))))

    @override
    def signatures(self) -> dict[str, Signature]:
        _, sentence_ids, scorer, _ = self.model.layers
        with_tokens = keras.Model(self.model.input, (sentence_ids.output, self.model.output))
        words = string_variable(sentence_ids.tokenizer.show(sentence_ids.word_ids.words))
        word_count = words.shape[0]

        @in_halves
        def totals_and_lengths(text: tf.Tensor) -> tf.Tensor:
            ids, totals = with_tokens(text)
            return tf.stack([totals, tf.cast(ids.row_lengths(), totals.dtype)], axis=1)

        def score(text: tf.Tensor) -> Outputs:
            totals, lengths = tf.unstack(totals_and_lengths(text), axis=1)
            return {"log10_probability": totals, "perplexity": tf.exp(-totals / lengths * math.log(10))}

        def surprisal(text: tf.Tensor) -> Outputs:
            """Rows are padded with empty strings and zeros."""
            ids = sentence_ids(text)
            probabilities = scorer.probabilities(ids.values, at_floor=ids.values == UNK)
            return {
                "words": ids.with_values(tf.gather(words, ids.values)).to_tensor(),
                "surprisal": ids.with_values(tf.math.log(probabilities) / -math.log(2)).to_tensor(),
            }

        def next_word(text: tf.Tensor) -> Outputs:
            last_lines = tf.strings.regex_replace(text, "(?s)^.*\n", "")
            ids = sentence_ids.encode_lines(last_lines).values
            never = tf.constant(-1, tf.float64)
            probabilities = tf.where(tf.range(word_count) == START, never, scorer.distributions(ids))
            best = tf.math.top_k(probabilities, min(TOP, word_count - 1))
            return {"words": tf.gather(words, best.indices), "probabilities": best.values}

        return {"serving_default": score, "next_word": next_word, "surprisal": surprisal}
