"""`features.ngrams` as a layer."""

import base64
from typing import Any, Self, override

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.features.ngrams import Features, Lengths
from keras_nlp_basics.kernels.features import CHARACTER_ROOT, PREFIX_OFFSET, WORD_ROOT
from keras_nlp_basics.layers.common import Config, Tensor, serializable
from keras_nlp_basics.layers.graph_ops import previous, row_ids, take
from keras_nlp_basics.layers.graph_word_parts import word_parts
from keras_nlp_basics.layers.text_layer import TextLayer
from keras_nlp_basics.layers.tokenize import Tokenize
from keras_nlp_basics.layers.word_ids import WordIds
from keras_nlp_basics.text.tokenizer import Tokenizer
from keras_nlp_basics.text.vocabulary import Vocabulary

_SYMBOLS = 1 << 32
_ABSENT = -PREFIX_OFFSET  # No key has this prefix, so whatever extends an absent n-gram is absent too.
_KEY_TYPE = "<i8"


@serializable
class NgramCounts(TextLayer):
    """Counts the known word and character n-grams of each text.

    Args:
        features: The n-grams to count, as `encode_examples` returns them. They are saved with the layer.
        tokenizer: With one, the layer takes raw strings. For word n-grams, that is faster than `Tokenize` before it.
        **kwargs: Those of `keras.layers.Layer`.

    Input shape:
        Ragged strings `[n, tokens]`, from `Tokenize`; or with a tokenizer, strings `[n]` or `[n, 1]`.

    Output shape:
        Integers `ids[k]`, `counts[k]` and `lengths[n]`. Text i has the next `lengths[i]` ids, each once.

    Examples:
        >>> from keras_nlp_basics.text.tokens import Tokens
        >>> features, _ = Features.learn([Tokens.from_lists([["to", "do"]])], Vocabulary(["to", "do"]), Lengths(2))
        >>> ids, counts, lengths = NgramCounts(features)(tf.ragged.constant([["to", "do", "to"]]))
        >>> dict(zip(features.names(ids.numpy()), counts.numpy().tolist()))
        {'to': 2, 'do': 1, 'to do': 1}
    """

    def __init__(self, features: Features, tokenizer: Tokenizer | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.features = features
        self.tokenizer = tokenizer
        # Character n-grams need every token spelt out, and then the words may as well be found from those.
        self.tokenize = Tokenize(tokenizer) if tokenizer and features.lengths.longest else None
        self.word_ids = None
        if features.lengths.words:
            self.word_ids = WordIds(features.vocabulary.words, None if self.tokenize else tokenizer)

        prefixes, symbols = np.divmod(features.keys, _SYMBOLS)
        is_word = prefixes == WORD_ROOT + PREFIX_OFFSET
        # The n-gram of each single word, after that of an unknown one. An array is quicker than the table.
        self._word_ngrams = np.full(1 + len(features.vocabulary), _ABSENT)
        self._word_ngrams[1 + symbols[is_word]] = np.flatnonzero(is_word)
        with tf.init_scope():
            entries = tf.lookup.KeyValueTensorInitializer(features.keys, np.arange(len(features), dtype=np.int64))
            self._table = tf.lookup.StaticHashTable(entries, _ABSENT)

    @override
    def call(self, inputs: Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        if self.tokenize is not None:
            inputs = self.tokenize(inputs)
        lengths = self.features.lengths
        found = []
        if self.word_ids is not None:
            symbols, spelt = self.word_ids.encode_and_spell(inputs)
            found.append(self._find_words(symbols, lengths.words))
            if lengths.word_parts:
                parts = word_parts(spelt)
                found.append(self._find_words(parts.with_values(self.word_ids.find(parts.values)), 1))
        if lengths.longest:
            symbols = _spell(inputs)
            singles = self._extend(tf.constant(CHARACTER_ROOT, tf.int64), symbols.values)
            found.append(self._find(symbols, singles, lengths.shortest, lengths.longest))
        row_starts = tf.range(symbols.nrows() + 1) * _SYMBOLS
        occurrences = found[0] if len(found) == 1 else _merge_rows(row_starts, found)
        distinct, _, counts = tf.unique_with_counts(occurrences)
        splits = tf.searchsorted(distinct, row_starts)
        return tf.cast(tf.bitwise.bitwise_and(distinct, _SYMBOLS - 1), tf.int32), counts, splits[1:] - splits[:-1]

    def _extend(self, prefixes: tf.Tensor, symbols: tf.Tensor) -> tf.Tensor:
        """The id of each n-gram that is a prefix and one more symbol, or `_ABSENT`."""
        return self._table.lookup((prefixes + PREFIX_OFFSET) * _SYMBOLS + tf.cast(symbols, tf.int64))

    def _find_words(self, ids: tf.RaggedTensor, longest: int) -> tf.Tensor:
        return self._find(ids, take(self._word_ngrams, ids.values + 1), 1, longest)

    def _find(self, symbols: tf.RaggedTensor, singles: tf.Tensor, shortest: int, longest: int) -> tf.Tensor:
        """Each occurrence of a known n-gram, as row x 2^32 + id, in order of row. `singles` are those of length 1."""
        rows = row_ids(symbols.row_splits)
        opens_row = rows != previous(rows, -1)
        by_length = [singles]
        for _ in range(1, longest):
            prefixes = tf.where(opens_row, tf.constant(_ABSENT, tf.int64), previous(by_length[-1]))
            by_length.append(self._extend(prefixes, symbols.values))
        # An absent n-gram's id is negative, and sets every bit of the row.
        occurrences = [tf.bitwise.bitwise_or(rows * _SYMBOLS, ids) for ids in by_length[shortest - 1 :]]
        occurrences = tf.reshape(tf.stack(occurrences, axis=1), [-1])
        return tf.gather_nd(occurrences, tf.where(occurrences >= 0))

    @override
    def compute_output_spec(self, inputs: Tensor) -> tuple[keras.KerasTensor, ...]:
        return tuple(keras.KerasTensor((size,), "int32") for size in (None, None, inputs.shape[0]))

    @override
    def get_config(self) -> Config:
        features = {
            "words": [] if self.word_ids is None else self.word_ids.words,
            "lengths": self.features.lengths._asdict(),
            "keys": base64.b64encode(self.features.keys.astype(_KEY_TYPE).tobytes()).decode(),
        }
        return super().get_config() | {
            "features": features,
            "tokenizer": self.tokenizer and self.tokenizer.get_config(),
        }

    @classmethod
    @override
    def from_config(cls, config: Config) -> Self:
        saved = config["features"]
        keys = np.frombuffer(base64.b64decode(saved["keys"]), _KEY_TYPE)
        features = Features(Vocabulary(saved["words"]), Lengths(**saved["lengths"]), keys)
        tokenizer = config["tokenizer"] and Tokenizer.from_config(config["tokenizer"])
        config = config | {"features": features, "tokenizer": tokenizer}
        return cls(**config)


def _spell(tokens: tf.RaggedTensor) -> tf.RaggedTensor:
    """The code points of each row, with a space round each token."""
    joined = tf.strings.unsorted_segment_join(tokens.values + " ", tokens.value_rowids(), tokens.nrows())
    return tf.strings.unicode_decode(tf.where(joined == "", "", " " + joined), "UTF-8")


def _merge_rows(row_starts: tf.Tensor, found: list[tf.Tensor]) -> tf.Tensor:
    """Merge results of `_find` in linear time, so that the whole is in order of row."""
    splits = []
    offset = 0
    for occurrences in found:
        splits.append(offset + tf.searchsorted(occurrences, row_starts))
        offset += tf.size(occurrences)
    by_row = tf.stack(splits, axis=1)
    places = tf.ragged.range(tf.reshape(by_row[:-1], [-1]), tf.reshape(by_row[1:], [-1]))
    return take(tf.concat(found, 0), places.values)
