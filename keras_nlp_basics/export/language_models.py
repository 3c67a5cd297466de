"""The SavedModel of any language model."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from keras_nlp_basics.export.graph import TOP, Graph, Outputs, fixed
from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer, word_table
from keras_nlp_basics.text.sentences import END, START, UNK
from keras_nlp_basics.text.tokenizer import Tokenizer


class Scorer(tf.Module):
    """A model in a graph. It reads the ids of whole sentences, each of which ends in `END`."""

    def probabilities(self, ids: tf.Tensor) -> tf.Tensor:
        """Of each token, in double precision."""
        raise NotImplementedError

    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        """`[sentences, words]`: of every word that could stand in the place of each `END`."""
        raise NotImplementedError


def opens_sentence(ids: tf.Tensor) -> tf.Tensor:
    return tf.roll(ids, 1, 0) == END


class MixtureScorer(Scorer):
    def __init__(
        self, parts: list[Scorer], weights: np.ndarray, ids: Sequence[np.ndarray], shares: Sequence[np.ndarray]
    ) -> None:
        super().__init__()
        self.parts, self.ids = parts, list(map(fixed, ids))
        self.shares = [fixed(weight * share) for weight, share in zip(weights, shares, strict=True)]

    def probabilities(self, ids: tf.Tensor) -> tf.Tensor:
        parts = zip(self.parts, self.ids, self.shares, strict=True)
        return tf.add_n(
            [part.probabilities(tf.gather(own, ids)) * tf.gather(shares, ids) for part, own, shares in parts]
        )

    def distributions(self, ids: tf.Tensor) -> tf.Tensor:
        parts = zip(self.parts, self.ids, self.shares, strict=True)
        return tf.add_n(
            [tf.gather(part.distributions(tf.gather(own, ids)), own, axis=1) * shares for part, own, shares in parts]
        )


class LanguageGraph(Graph):
    def __init__(self, tokenizer: Tokenizer, words: Sequence[str], scorer: Scorer) -> None:
        super().__init__()
        self.split, self.ids, self.scorer = GraphTokenizer(tokenizer), word_table(words), scorer
        self.words = fixed(tf.constant(tokenizer.show(words)))

    def methods(self) -> dict[str, Callable[[tf.Tensor], Outputs]]:
        return {"serving_default": self.score, "next_word": self.next_word, "surprisal": self.surprisal}

    def _sentences(self, lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The ids of some lines, and the line of each. Typed marks are dropped, as every line has its own."""
        tokens = self.split(lines)
        ids = tf.maximum(self.ids[tokens.values], UNK)
        kept = (ids != START) & (ids != END)
        rows = tokens.value_rowids()[kept]
        size = tf.size(rows, tf.int64) + tokens.nrows()
        places = tf.range(tf.size(rows, tf.int64)) + rows
        ids = tf.tensor_scatter_nd_update(tf.fill([size], END), places[:, None], ids[kept])
        return ids, tf.cumsum(tf.cast(ids == END, tf.int64), exclusive=True)

    def _scored(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each token's id, record and natural log probability."""
        plain = tf.strings.regex_replace(tf.strings.regex_replace(text, "\r\n?", "\n"), "\n\\z", "")
        lines = tf.strings.split(plain, "\n")
        ids, rows = self._sentences(lines.values)
        return ids, tf.gather(lines.value_rowids(), rows), tf.math.log(self.scorer.probabilities(ids))

    def score(self, text: tf.Tensor) -> Outputs:
        _, records, logs = self._scored(text)
        return {
            "log10_probability": tf.math.unsorted_segment_sum(logs, records, tf.size(text)) / math.log(10),
            "perplexity": tf.exp(-tf.math.unsorted_segment_mean(logs, records, tf.size(text))),
        }

    def surprisal(self, text: tf.Tensor) -> Outputs:
        """Rows are padded with empty strings and zeros."""
        ids, records, logs = self._scored(text)
        columns = {"words": tf.gather(self.words, ids), "surprisal": logs / -math.log(2)}
        return {
            name: tf.RaggedTensor.from_value_rowids(
                values, records, tf.size(text, tf.int64), validate=False
            ).to_tensor()
            for name, values in columns.items()
        }

    def next_word(self, text: tf.Tensor) -> Outputs:
        ids, _ = self._sentences(tf.strings.regex_replace(text, "(?s)^.*\n", ""))
        size = self.words.shape[0]
        probabilities = tf.where(tf.range(size) == START, tf.constant(-1, tf.float64), self.scorer.distributions(ids))
        best = tf.math.top_k(probabilities, min(TOP, size - 1))
        return {"words": tf.gather(self.words, best.indices), "probabilities": best.values}
