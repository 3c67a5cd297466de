"""From raw strings to ids in standard TensorFlow ops, where tokenizing is slow and a look-up is quick."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import tensorflow as tf

from keras_nlp_basics.kernels.word_parts import find_word_parts
from keras_nlp_basics.layers.graph_ops import places_of, ragged, take
from keras_nlp_basics.layers.graph_tokenizer import GraphTokenizer, join_pieces, split_at_spaces, word_table
from keras_nlp_basics.text.lines import as_lines
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.tokens import Tokens

# How a word may be typed, and for how many of the commonest words that is worth a place in the table.
_FORMS = {
    60_000: ("{word}", "{Word}"),
    20_000: ("{word},", "{word}."),
    3_000: ("{Word},", "{Word}.", "{word}!", "{word}?", "{word}:", "({word}", "{word})", '"{Word}', '{word}"'),
}


class GraphEncoder(tf.Module):
    """Strings `[n]` to ragged ids `[n, tokens]`. A *piece* is what stands between spaces.

    The common words' usual pieces, such as `tea`, `Tea` and `tea,`, are encoded ahead of time and looked up whole.
    Only the other pieces are tokenized, each once. A word with parts, such as `well-known`, is always among those.

    Args:
        tokenizer: The tokenizer to agree with.
        words: The vocabulary, most frequent first.
        table: Its `word_table`.
    """

    def __init__(self, tokenizer: Tokenizer, words: Sequence[str], table: tf.lookup.StaticHashTable) -> None:
        super().__init__()
        self._tokenizer = GraphTokenizer(tokenizer)
        self._table = table
        self._reads_pieces = tokenizer.table.splits_at_spaces and not tokenizer.phrases
        if not self._reads_pieces:
            return
        pieces = _usual_pieces(tokenizer, words)
        tokens = tokenizer.split(as_lines(pieces))
        lengths = _line_lengths(tokens)
        has_no_parts = _line_lengths(Tokens(*find_word_parts(*tokens))) == 0
        self._piece_numbers = word_table(list(compress(pieces, has_no_parts)))
        with tf.init_scope():
            ids = table.lookup(tf.constant(list(filter(None, tokens.words())))).numpy()
        self._known_ids = ids[np.repeat(has_no_parts, lengths)]
        self._known_splits = np.append(0, np.cumsum(lengths[has_no_parts])).astype(np.int32)

    def __call__(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """Encode strings `[n]`.

        Returns:
            The ids of their tokens, `[n, None]`; and the tokens that had to be spelt out, `[n, None]`, among which
            are all that have parts.
        """
        if not self._reads_pieces:
            tokens = self._tokenizer(texts)
            return tokens.with_values(self._table.lookup(tokens.values)), tokens
        pieces, piece_splits = split_at_spaces(texts)
        numbers = self._piece_numbers.lookup(pieces)
        misses = places_of(numbers < 0)
        distinct, which = tf.unique(tf.gather(pieces, misses))
        new_tokens, new_splits = tf.cond(
            tf.size(misses) > 0,
            lambda: self._tokenizer.split(distinct),
            lambda: (tf.zeros(0, tf.string), tf.zeros(1, tf.int32)),
        )
        new_starts = tf.gather(new_splits, which)
        new_stops = tf.gather(new_splits, which + 1)
        spelt = join_pieces(new_tokens, new_starts, new_stops, tf.searchsorted(misses, piece_splits))

        # Joining the two lists of ids would copy the long one in every call. So the new ones have negative places.
        new_count = tf.size(new_tokens)
        numbers = tf.maximum(numbers, 0)
        starts = take(self._known_splits, numbers)
        stops = take(self._known_splits, numbers + 1)
        starts = tf.tensor_scatter_nd_update(starts, misses[:, None], new_starts - new_count)
        stops = tf.tensor_scatter_nd_update(stops, misses[:, None], new_stops - new_count)
        places = tf.ragged.range(starts, stops, row_splits_dtype=tf.int32)
        known = take(self._known_ids, tf.maximum(places.values, 0))
        new = take(tf.pad(self._table.lookup(new_tokens), [[0, 1]]), tf.minimum(places.values, 0) + new_count)
        ids = tf.where(places.values >= 0, known, new)
        return ragged(ids, tf.gather(places.row_splits, piece_splits)), spelt


def _usual_pieces(tokenizer: Tokenizer, words: Sequence[str]) -> list[str]:
    typed = ["."]  # A table cannot be empty.
    for count, forms in _FORMS.items():
        for word in tokenizer.show(words[:count]):
            typed += [form.format(word=word, Word=word.capitalize()) for form in forms]
    return list(dict.fromkeys(typed))


def _line_lengths(tokens: Tokens) -> np.ndarray:
    return np.diff(tokens.line_ends(), prepend=-1) - 1
