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


def _places(flags: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.where(flags), [-1])


class GraphTokenizer(tf.Module):
    """Strings `[n]` to a ragged `[n, tokens]`, as `Tokenizer.split` gives them."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self._phrases = word_table(["\n".join(pair) for pair in tokenizer.phrases.pairs]) if tokenizer.phrases else None

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        lines = tf.strings.regex_replace(texts, "\r?\n", " ") + "\n"
        points = self._mark_unknown(tf.strings.unicode_decode(lines, "UTF-8").values)
        # A text has few distinct code points, so the table is searched for those, and `at` leads from the text to them.
        points, kinds, at = self._replace(*tf.unique(points))
        at = self._order_marks(self._look_up(self._tokenizer.table.classes, points), at)
        kinds = tf.gather(kinds, at)
        visible, is_base = (kinds != SPACE) & (kinds != LINE_END), kinds != MARK
        base_before = tf.gather(tf.concat([[SPACE], kinds[is_base]], 0), _count(is_base, exclusive=True))
        opens = (
            (kinds == SINGLE) | ((kinds == LETTER) & (base_before != LETTER)) | (visible & ~_shifted(visible, 1, False))
        )
        kept = _places(visible)
        starts = _places(tf.gather(opens, kept))
        spelt = tf.RaggedTensor.from_row_starts(tf.gather(points, tf.gather(at, kept)), starts, validate=False)
        tokens = tf.strings.unicode_encode(spelt, "UTF-8")
        if not self._tokenizer.keep_case:
            tokens = tf.strings.regex_replace(tokens, "(.)\N{GREEK SMALL LETTER SIGMA}$", "\\1ς")
        rows = tf.searchsorted(_places(kinds == LINE_END), tf.gather(kept, starts), out_type=tf.int64)
        if self._phrases is not None:
            tokens, rows = self._join_phrases(tokens, rows)
        return tf.RaggedTensor.from_value_rowids(tokens, rows, tf.size(texts, tf.int64), validate=False)

    def _look_up(self, column: np.ndarray, points: tf.Tensor) -> tf.Tensor:
        return tf.gather(column, tf.searchsorted(self._tokenizer.table.starts, points, side="right") - 1)

    def _mark_unknown(self, points: tf.Tensor) -> tf.Tensor:
        """Negate what follows the `<` of each `<unk>`, if the table would split it off."""
        if self._tokenizer.table.entries()[ord("<")] != SINGLE:
            return points
        rest = list(UNKNOWN[1:].encode())
        places = tf.minimum(tf.where(points == ord("<")) + np.arange(1, len(UNKNOWN)), tf.size(points, tf.int64) - 1)
        places = tf.reshape(places[tf.reduce_all(tf.gather(points, places) == rest, 1)], [-1, 1])
        return tf.tensor_scatter_nd_update(points, places, -tf.gather_nd(points, places))

    def _replace(self, distinct: tf.Tensor, at: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The points that the distinct ones become, their kinds, and the text as places among them."""
        table, points, in_unknown = self._tokenizer.table, tf.abs(distinct), distinct < 0
        if len(table.replaced):
            row, width = tf.searchsorted(table.replaced[:-1], points), table.replacements.shape[1]
            same = tf.pad(points[:, None], [[0, 0], [0, width - 1]], constant_values=-1)
            replaced = (tf.gather(table.replaced, row) == points)[:, None]
            wide = tf.where(replaced, tf.gather(table.replacements, row), same)
            lengths = tf.gather(tf.reduce_sum(tf.cast(wide >= 0, tf.int32), 1), at)
            at = tf.ragged.range(at * width, at * width + lengths).values
            points, in_unknown = (
                tf.reshape(tf.maximum(wide, 0), [-1]),
                tf.reshape(tf.stack([in_unknown] * width, 1), [-1]),
            )
        return points, tf.where(in_unknown, MARK, self._look_up(table.kinds, points)), at

    def _order_marks(self, classes: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
        def ordered() -> tf.Tensor:
            keys = _count(classes == 0) * 256 + tf.cast(classes, tf.int64)
            return tf.gather(at, tf.math.top_k(-keys, tf.size(keys)).indices)

        classes = tf.gather(classes, at)
        return tf.cond(tf.reduce_any((classes[1:] > 0) & (classes[1:] < classes[:-1])), ordered, lambda: at)

    def _join_phrases(self, tokens: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        following = tf.roll(tokens, -1, 0)
        listed = (self._phrases[tokens + "\n" + following] >= 0) & (rows == _shifted(rows, -1, -1))  # type: ignore[index]
        # Of a run of overlapping pairs, reading from the left takes every other one.
        opens_run, place = listed & ~_shifted(listed, 1, False), tf.range(tf.size(tokens))
        joins = listed & ((place - tf.gather(tf.concat([[0], place[opens_run]], 0), _count(opens_run))) % 2 == 0)
        kept = ~_shifted(joins, 1, False)
        return tf.where(joins, tokens + JOINER + following, tokens)[kept], rows[kept]
