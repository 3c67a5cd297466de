"""The tokenizer and the vocabulary in standard TensorFlow ops. `kernels.tokenize` reads the same table."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from keras_nlp_basics.kernels.lookup import UNKNOWN_ID
from keras_nlp_basics.kernels.phrases import NO_PHRASE
from keras_nlp_basics.kernels.tokenize import DOT_ABOVE, NEWLINE, SYMBOLS
from keras_nlp_basics.layers.graph_ops import places_of, previous, ragged, row_ids, take
from keras_nlp_basics.text.code_points import COMBINING_CLASSES
from keras_nlp_basics.text.phrases import Phrases
from keras_nlp_basics.text.tokenizer import Tokenizer

_BRACKET = 1  # A byte that is no symbol, and marks both ends of each match.


def word_table(words: Sequence[str]) -> tf.lookup.StaticHashTable:
    """Make a vocabulary for a graph.

    Args:
        words: Distinct tokens.

    Returns:
        A table that maps each word to its place in the list, and anything else to `UNKNOWN_ID`.
    """
    with tf.init_scope():
        return _hash_table(tf.constant(list(words), tf.string), tf.range(len(words)))


def _hash_table(keys: tf.Tensor, values: tf.Tensor) -> tf.lookup.StaticHashTable:
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), UNKNOWN_ID)


def split_at_spaces(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Cut texts into pieces.

    Args:
        texts: Strings `[n]`.

    Returns:
        The pieces `[k]`, none of them empty, and the splits `[n + 1]` between those of each text.
    """
    pieces = tf.raw_ops.StringSplit(input=texts, delimiter=" ", skip_empty=True)
    rows = tf.gather(pieces.indices, 0, axis=1)
    return pieces.values, tf.searchsorted(rows, tf.range(tf.size(texts, tf.int64) + 1))


def join_pieces(tokens: tf.Tensor, starts: tf.Tensor, stops: tf.Tensor, piece_splits: tf.Tensor) -> tf.RaggedTensor:
    """Put texts together from pieces.

    Args:
        tokens: The tokens of some distinct pieces, or their ids.
        starts: `[k]`: for each piece of the texts, where its tokens start among those.
        stops: `[k]`: where they stop.
        piece_splits: `[n + 1]`, from `split_at_spaces`.

    Returns:
        Ragged `[n, None]`: the tokens of each text.
    """
    places = tf.ragged.range(starts, stops, row_splits_dtype=tf.int32)
    return ragged(tf.gather(tokens, places.values), tf.gather(places.row_splits, piece_splits))


class GraphTokenizer(tf.Module):
    """Strings `[n]` to a ragged `[n, tokens]`, as `Tokenizer.split` gives them.

    Args:
        tokenizer: The tokenizer to agree with.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._tokenizer = tokenizer
        self._phrases = _GraphPhrases(tokenizer.phrases) if tokenizer.phrases else None

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Turn strings `[n]` into their tokens, `[n, None]`."""
        if self._tokenizer.table.splits_at_spaces:
            # What stands between spaces is tokenized only once, however often it occurs.
            pieces, piece_splits = split_at_spaces(texts)
            distinct, which = tf.unique(pieces)
            spelt, splits = self.split(distinct)
            tokens = join_pieces(spelt, take(splits, which), take(splits, which + 1), piece_splits)
        else:
            tokens = ragged(*self.split(texts))
        if self._phrases is None:
            return tokens
        joined, rows = self._phrases(tokens.values, row_ids(tf.cast(tokens.row_splits, tf.int32)))
        return ragged(joined, tf.searchsorted(rows, tf.range(tf.size(texts) + 1)))

    def split(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Tokenize every character of some texts, and join no phrases.

        Args:
            texts: Strings `[n]`. A line break counts as a space.

        Returns:
            The tokens `[k]`, and the splits `[n + 1]` between those of each text.
        """
        table = self._tokenizer.table
        text = tf.strings.reduce_join(tf.strings.regex_replace(texts, "\r?\n", " "), separator="\n")
        points = tf.raw_ops.UnicodeDecode(input=text[None], input_encoding="UTF-8").char_values
        # A text has few distinct code points, so the table is searched for those, and `which` leads to them.
        distinct, which = tf.unique(points)
        starts, stops = self._find_tokens(take(self._look_up(table.symbols, distinct), which))
        typed = tf.ragged.range(starts, stops, row_splits_dtype=tf.int32)
        tokens = self._spell(distinct, take(which, typed.values), typed.row_splits)
        if (table.replacements[:, 0] < 0).any():
            kept = places_of(tokens != "")
            tokens = tf.gather(tokens, kept)
            starts = tf.gather(starts, kept)
        bounds = tf.concat([[0], places_of(points == NEWLINE), [tf.size(points)]], 0)
        return tokens, tf.searchsorted(starts, bounds[: tf.size(texts) + 1])

    def _find_tokens(self, symbols: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Where each token starts and stops."""
        table = self._tokenizer.table
        text = _as_string(symbols)
        starts, stops = _find_matches(text, "|".join(filter(None, (table.ignored, table.pattern))))
        match_lengths = stops - starts
        if table.ignored:
            is_ignored = tf.strings.regex_full_match(tf.strings.substr(text, starts, match_lengths), table.ignored)
            match_lengths = tf.where(is_ignored, 0, match_lengths)

        # Give each code point the length of the token that starts there, or 0.
        stands_alone = np.isin(np.arange(SYMBOLS), [NEWLINE, *map(ord, table.skipped)], invert=True).astype(np.int32)
        matched = tf.ragged.range(starts, stops).values
        is_matched = tf.math.unsorted_segment_sum(tf.ones_like(matched), matched, tf.size(symbols))
        lengths = take(stands_alone, symbols) * (1 - is_matched)
        lengths += tf.math.unsorted_segment_sum(match_lengths, starts, tf.size(symbols))
        token_starts = places_of(lengths)
        return token_starts, token_starts + tf.gather(lengths, token_starts)

    def _look_up(self, column: np.ndarray, points: tf.Tensor) -> tf.Tensor:
        return tf.gather(column, tf.searchsorted(self._tokenizer.table.starts, points, side="right") - 1)

    def _spell(self, distinct: tf.Tensor, which: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
        """The tokens as strings. Token i was typed as the code points `distinct[which[splits[i] : splits[i + 1]]]`."""
        table = self._tokenizer.table
        if len(table.replaced):
            distinct, which, splits = self._replace(distinct, which, splits)
        points = take(distinct, which)
        if table.classes.any():
            classes = take(self._look_up(table.classes, distinct), which)
            points, splits = self._tidy_marks(points, classes, splits)
        tokens = tf.raw_ops.UnicodeEncode(input_values=points, input_splits=splits, output_encoding="UTF-8")
        if self._tokenizer.keep_case:
            return tokens
        has_sigma = tf.reduce_any(distinct == ord("σ"))
        return tf.cond(has_sigma, lambda: tf.strings.regex_replace(tokens, "(.)σ$", "\\1ς"), lambda: tokens)

    def _replace(self, distinct: tf.Tensor, which: tf.Tensor, splits: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """The same three tensors, after the table's replacements."""
        table = self._tokenizer.table
        width = table.replacements.shape[1]
        rows = tf.searchsorted(table.replaced[:-1], distinct)
        is_replaced = tf.gather(table.replaced, rows) == distinct
        unchanged = tf.pad(distinct[:, None], [[0, 0], [0, width - 1]], constant_values=-1)
        spellings = tf.where(is_replaced[:, None], tf.gather(table.replacements, rows), unchanged)
        lengths = take(tf.reduce_sum(tf.cast(spellings >= 0, tf.int32), axis=1), which)
        firsts = which * width
        spelt = tf.ragged.range(firsts, firsts + lengths, row_splits_dtype=tf.int32)
        return tf.reshape(tf.maximum(spellings, 0), [-1]), spelt.values, tf.gather(spelt.row_splits, splits)

    def _tidy_marks(self, points: tf.Tensor, classes: tf.Tensor, splits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Drop the dot after an `i`, and sort each run of combining marks by class. Few texts need either."""
        is_dropped = (points == DOT_ABOVE) & (previous(points) == ord("i")) & self._tokenizer.table.drops_dot_after_i
        is_unordered = (classes > 0) & (classes < previous(classes))

        def tidied() -> tuple[tf.Tensor, tf.Tensor]:
            kept = places_of(~is_dropped)
            runs = tf.cumsum(tf.cast(classes == 0, tf.int64)) + tf.cast(row_ids(splits), tf.int64)
            keys = tf.gather(runs * COMBINING_CLASSES + tf.cast(classes, tf.int64), kept)
            order = tf.math.top_k(-keys, tf.size(keys)).indices  # Equal keys stay in their order.
            return tf.gather(points, tf.gather(kept, order)), tf.searchsorted(kept, splits)

        return tf.cond(tf.reduce_any(is_dropped | is_unordered), tidied, lambda: (points, splits))


class _GraphPhrases(tf.Module):
    """`Phrases.join`. It walks the trie from every token at once, and a regular expression then reads from the left."""

    def __init__(self, phrases: Phrases) -> None:
        super().__init__()
        self._phrases = phrases
        self._part_ids = word_table(phrases.parts.words)
        trie = phrases.trie
        sources = np.repeat(np.arange(len(trie.phrase_at)), np.diff(trie.edge_starts))
        with tf.init_scope():
            self._targets = _hash_table(_edge_keys(sources, trie.edge_words), tf.constant(trie.edge_targets))

    def __call__(self, tokens: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        numbers = self._longest_phrases(tokens, rows)
        # Where a phrase of two tokens could start there is a "c", where one of three could a "d", and so on.
        lengths = tf.gather(np.append(0, self._phrases.lengths).astype(np.int32), numbers + 1)
        choices = [chr(ord("a") + length) + "." * (length - 1) for length in np.unique(self._phrases.lengths)]
        starts, stops = _find_matches(_as_string(ord("a") + lengths), "|".join(choices))

        joined = tf.gather(tf.constant(self._phrases.words), tf.gather(numbers, starts))
        tokens = tf.tensor_scatter_nd_update(tokens, starts[:, None], joined)
        # Keep each stretch from the end of one phrase to the first token of the next.
        kept = tf.ragged.range(tf.concat([[0], stops], 0), tf.concat([starts + 1, [tf.size(tokens)]], 0)).values
        return tf.gather(tokens, kept), tf.gather(rows, kept)

    def _longest_phrases(self, tokens: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """The number of the longest phrase that starts at each token, or `NO_PHRASE`."""
        phrase_at = tf.constant(np.append(NO_PHRASE, self._phrases.trie.phrase_at).astype(np.int32))
        nodes = self._part_ids[tokens]
        following = tf.where(rows == previous(rows), nodes, UNKNOWN_ID)  # No phrase goes on into another line.
        longest = tf.fill(tf.shape(nodes), NO_PHRASE)
        for _ in range(self._phrases.lengths.max() - 1):
            following = tf.pad(following, [[0, 1]], constant_values=UNKNOWN_ID)[1:]
            nodes = self._targets[_edge_keys(nodes, following)]
            ending = tf.gather(phrase_at, nodes + 1)
            longest = tf.where(ending == NO_PHRASE, longest, ending)
        return longest


def _edge_keys(nodes: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
    """One number for each node and word. If either is `UNKNOWN_ID`, it is the key of no edge."""
    return tf.cast(nodes, tf.int64) * 2**32 + tf.cast(words, tf.int64)


def _as_string(points: tf.Tensor) -> tf.Tensor:
    splits = tf.stack([0, tf.size(points)])
    return tf.raw_ops.UnicodeEncode(input_values=points, input_splits=splits, output_encoding="UTF-8")[0]


def _find_matches(symbols: tf.Tensor, pattern: str) -> tuple[tf.Tensor, tf.Tensor]:
    """Where each match of a regular expression starts and stops in one ASCII string."""
    bracketed = tf.strings.regex_replace(symbols, pattern, f"{chr(_BRACKET)}\\0{chr(_BRACKET)}")
    brackets = places_of(tf.io.decode_raw(bracketed, tf.uint8) == _BRACKET)
    ends = brackets - tf.range(tf.size(brackets))
    return ends[0::2], ends[1::2]
