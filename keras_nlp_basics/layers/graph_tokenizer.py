"""The tokenizer and the vocabulary in standard TensorFlow ops. `kernels.tokenize` reads the same table."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_nlp_basics.kernels.lookup import UNKNOWN_ID
from keras_nlp_basics.kernels.tokenize import LETTER, LINE_END, MARK, SINGLE, SPACE, UNKNOWN
from keras_nlp_basics.text.phrases import JOINER
from keras_nlp_basics.text.tokenizer import Tokenizer


def word_table(words: Sequence[str]) -> tf.lookup.StaticHashTable:
    """Maps each word to its place in the list, and anything else to `UNKNOWN_ID`."""
    with tf.init_scope():
        keys, values = tf.constant(list(words), tf.string), tf.range(len(words))
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), UNKNOWN_ID)


def _shifted(values: tf.Tensor, by: int, fill: int | bool) -> tf.Tensor:
    """Element i becomes `values[i - by]`."""
    padded = tf.pad(values, [[max(by, 0), max(-by, 0)]], constant_values=fill)
    return padded[:-by] if by > 0 else padded[-by:]


def _count(flags: tf.Tensor, exclusive: bool = False) -> tf.Tensor:
    return tf.cumsum(tf.cast(flags, tf.int64), exclusive=exclusive)


class GraphTokenizer(tf.Module):
    """Strings `[n]` to a ragged `[n, tokens]`, as `Tokenizer.split` gives them."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self._phrases = word_table(["\n".join(pair) for pair in tokenizer.phrases.pairs]) if tokenizer.phrases else None

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        lines = tf.strings.regex_replace(texts, "\r?\n", " ") + "\n"
        points = tf.strings.unicode_decode(lines, "UTF-8").values
        points, in_unknown = self._replace(points, self._inside_unknown(points))
        points = self._order_marks(points)
        kinds = tf.where(in_unknown, MARK, self._look_up(self._tokenizer.table.kinds, points))
        visible = (kinds != SPACE) & (kinds != LINE_END)
        is_base = kinds != MARK
        base_before = tf.gather(tf.concat([[SPACE], kinds[is_base]], 0), _count(is_base, exclusive=True))
        opens = (
            (kinds == SINGLE) | ((kinds == LETTER) & (base_before != LETTER)) | (visible & ~_shifted(visible, 1, False))
        )
        starts = tf.where(opens[visible])[:, 0]
        tokens = tf.strings.unicode_encode(
            tf.RaggedTensor.from_row_starts(points[visible], starts, validate=False), "UTF-8"
        )
        if not self._tokenizer.keep_case:
            tokens = tf.strings.regex_replace(tokens, "(.)\N{GREEK SMALL LETTER SIGMA}$", "\\1ς")
        rows = _count(kinds == LINE_END)[opens]
        if self._phrases is not None:
            tokens, rows = self._join_phrases(tokens, rows)
        return tf.RaggedTensor.from_value_rowids(tokens, rows, tf.size(texts, tf.int64), validate=False)

    def _look_up(self, column: np.ndarray, points: tf.Tensor) -> tf.Tensor:
        return tf.gather(column, tf.searchsorted(self._tokenizer.table.starts, points, side="right") - 1)

    def _inside_unknown(self, points: tf.Tensor) -> tf.Tensor:
        """Marks what follows the `<` of each `<unk>`, if the table would split it off."""
        letters = [_shifted(points, -k, 0) == ord(letter) for k, letter in enumerate(UNKNOWN)]
        opens = tf.reduce_all(letters, 0) & (
            self._look_up(self._tokenizer.table.kinds, tf.constant([ord("<")])) == SINGLE
        )
        return tf.reduce_any([_shifted(opens, k, False) for k in range(1, len(UNKNOWN))], 0)

    def _replace(self, points: tf.Tensor, flags: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        table = self._tokenizer.table
        if not len(table.replaced):
            return points, flags
        row = tf.minimum(tf.searchsorted(table.replaced, points), len(table.replaced) - 1)
        same = tf.pad(points[:, None], [[0, 0], [0, table.replacements.shape[1] - 1]], constant_values=-1)
        wide = tf.where((tf.gather(table.replaced, row) == points)[:, None], tf.gather(table.replacements, row), same)
        places = tf.where(wide >= 0)
        return tf.gather_nd(wide, places), tf.gather(flags, places[:, 0])

    def _order_marks(self, points: tf.Tensor) -> tf.Tensor:
        classes = tf.cast(self._look_up(self._tokenizer.table.classes, points), tf.int64)
        keys = _count(classes == 0) * 256 + classes
        in_order = tf.reduce_all(keys[1:] >= keys[:-1])
        return tf.cond(in_order, lambda: points, lambda: tf.gather(points, tf.math.top_k(-keys, tf.size(keys)).indices))

    def _join_phrases(self, tokens: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        following = tf.roll(tokens, -1, 0)
        listed = (self._phrases[tokens + "\n" + following] >= 0) & (rows == _shifted(rows, -1, -1))  # type: ignore[index]
        # Of a run of overlapping pairs, reading from the left takes every other one.
        opens_run, place = listed & ~_shifted(listed, 1, False), tf.range(tf.size(tokens))
        joins = listed & ((place - tf.gather(tf.concat([[0], place[opens_run]], 0), _count(opens_run))) % 2 == 0)
        kept = ~_shifted(joins, 1, False)
        return tf.where(joins, tokens + JOINER + following, tokens)[kept], rows[kept]
