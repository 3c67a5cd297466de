"""A count model whose n-grams can be listed: for building, pruning, merging and exporting."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.ngram_scores import BACKOFF_TRIE, INTERPOLATED_TRIE, KENLM_PROBING, ROWS, Tables
from keras_nlp_basics.kernels.trie import NO_WORD, ROOMY, TOP_WIDTH, WIDTH, find_children, hash_level, is_sound
from keras_nlp_basics.ngrams.tables import make_tables, trie_layout
from keras_nlp_basics.threads import map_ahead

TOP_ROW = np.dtype([("word", np.int32), ("share", np.float32)])
ROW = np.dtype([*TOP_ROW.descr, ("backoff", np.float32), ("children", np.uint32)])
MOST_ROWS = 2**32 - 1
_ROWS_A_BLOCK = 1 << 18


class SortedLevels(NamedTuple):
    """A trie without hashing or empty rows, which a graph can search by bisection.

    Attributes:
        keys: For each level above 0, its nodes' `parent x words + word`, in ascending order.
        shares: For each level, its nodes' shares in that order.
        backoffs: For each level below the top, their back-off weights.
    """

    keys: list[np.ndarray]
    shares: list[np.ndarray]
    backoffs: list[np.ndarray]


@dataclass
class Trie:
    """Level k holds the (k + 1)-grams, as rows. A *node* is the number of a row; at level 0 it is the word's id.

    The children of node i are the rows `children[i]` to `children[i + 1]` of the next level, so each level below the
    top ends in one more row. They are a hash table by word, and an empty row has the word `NO_WORD`.

    If the model is `interpolated`, P(w | h) = share(h w) + backoff(h) P(w | h without its first word). Otherwise the
    share is the whole probability, and the second term applies only where `h w` is absent, or its share is NaN.

    Attributes:
        levels: Arrays of `ROW`, and last one of `TOP_ROW`.
        interpolated: Which of the two rules holds.
    """

    levels: list[np.ndarray]
    interpolated: bool

    @classmethod
    def from_cells(cls, cells: np.ndarray, sizes: list[int], interpolated: bool) -> Trie:
        """View one array as the levels of a trie.

        Args:
            cells: `uint32[n]`, the levels one after another.
            sizes: The number of nodes on each level.
            interpolated: See the class.

        Returns:
            A trie that shares its memory with `cells`.
        """
        layout, _ = trie_layout(sizes)
        *lower, top = np.split(cells, [first for first, _, _ in layout[1:]])
        return cls([*(level.view(ROW) for level in lower), top.view(TOP_ROW)], interpolated)

    def to_tables(self) -> Tables:
        """Copy the levels into one array.

        Returns:
            The model, ready for scoring.
        """
        cells = np.concatenate([level.view(np.uint32) for level in self.levels])
        return trie_tables(cells, [len(self.rows(level)) for level in range(self.order)], self.interpolated)

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return len(self.levels)

    def rows(self, level: int) -> np.ndarray:
        """View a level without the row that closes it.

        Args:
            level: The n-grams' length, less one.

        Returns:
            A row for each node.
        """
        rows = self.levels[level]
        return rows[:-1] if rows.dtype == ROW else rows

    def counts(self) -> list[int]:
        """Count the n-grams that have a probability of their own.

        Returns:
            A number for each order.
        """
        return [int(np.count_nonzero(~np.isnan(self.rows(level)["share"]))) for level in range(self.order)]

    def find(self, level: int, parents: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Find children of nodes, on all cores.

        Args:
            level: That of the children.
            parents: `int64[n]`, nodes on the level below, or -1.
            words: `[n]`, the word of each child.

        Returns:
            `[n]`, the children's nodes, with -1 where there is none.
        """
        below = self.levels[level - 1].view(np.uint32)
        cells = self.rows(level).view(np.uint32)
        width = _width(self.levels[level].dtype)
        nodes = np.empty(len(words), np.int64)

        def find_block(start: int) -> None:
            block = slice(start, start + _ROWS_A_BLOCK)
            nodes[block] = find_children(below, cells, width, parents[block], np.array(words[block], np.int32))

        list(map_ahead(find_block, range(0, len(words), _ROWS_A_BLOCK)))
        return nodes

    def find_ngrams(self, ngrams: np.ndarray) -> np.ndarray:
        """Find whole n-grams.

        Args:
            ngrams: `[length, n]`, ids.

        Returns:
            `[n]`, their nodes, with -1 where there is none.
        """
        nodes = ngrams[0].astype(np.int64)
        for level in range(1, len(ngrams)):
            nodes = self.find(level, nodes, ngrams[level])
        return nodes

    def parents(self, level: int) -> np.ndarray:
        """Find the parent of every node of a level.

        Args:
            level: One above 0.

        Returns:
            `[nodes]`, nodes on the level below, which never fall.
        """
        children = self.levels[level - 1]["children"]
        return np.repeat(np.arange(len(children) - 1), np.diff(children))

    def nodes(self, level: int) -> np.ndarray:
        """List the nodes of a level that hold an n-gram.

        Args:
            level: The n-grams' length, less one.

        Returns:
            The nodes, in ascending order.
        """
        return np.flatnonzero(self.rows(level)["word"] != NO_WORD)

    def ngrams(self, level: int, nodes: np.ndarray) -> np.ndarray:
        """Spell out the n-grams of some nodes.

        Args:
            level: That of the nodes.
            nodes: `[n]`, in ascending order. The time taken follows the span that they cover.

        Returns:
            `[level + 1, n]`, ids.
        """
        ngrams = np.empty((level + 1, len(nodes)), np.int32)
        for depth in range(level, -1, -1):
            ngrams[depth] = self.levels[depth]["word"][nodes]
            if depth and len(nodes):
                nodes = _parents_of(self.levels[depth - 1]["children"], nodes)
        return ngrams

    def check(self) -> None:
        """Make sure that the n-grams can be listed. Searches need no such check.

        Raises:
            DataError: If a word or an offset is out of place.
        """
        words = len(self.rows(0))
        if not np.array_equal(self.rows(0)["word"], np.arange(words)):
            raise DataError("the model's 1-grams are damaged.")
        for level in range(1, self.order):
            rows = self.rows(level)
            if not is_sound(self.levels[level - 1].view(np.uint32), rows.view(np.uint32), _width(rows.dtype), words):
                raise DataError(f"the model's {level + 1}-grams are damaged.")

    def suffixes(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Link every n-gram to the two that are one word shorter.

        Yields:
            Each level above 0; `[nodes]`, the parents; and `[nodes]`, the nodes of the n-grams without their first
            words. Those are -1 for empty rows, and where an imported or a pruned model lacks them.
        """
        suffixes = np.empty(0, np.int64)
        for level in range(1, self.order):
            words = self.rows(level)["word"]
            parents = self.parents(level)
            suffixes = self.find(level - 1, suffixes[parents], words) if level > 1 else words.astype(np.int64)
            yield level, parents, suffixes

    def probabilities(self) -> Iterator[np.ndarray]:
        """Add up the whole probability of every n-gram, as a back-off model lists it.

        Yields:
            For each level, `[nodes]` probabilities, with NaN where a row has none.
        """
        if not self.interpolated:
            yield from (self.rows(level)["share"] for level in range(self.order))
            return
        whole = self.rows(0)["share"]
        yield whole
        for level, parents, suffixes in self.suffixes():
            whole = self.rows(level)["share"] + self.rows(level - 1)["backoff"][parents] * whole[suffixes]
            yield whole

    def sorted_levels(self) -> SortedLevels:
        """Sort each level by parent and word.

        Returns:
            The same model, as sorted arrays.
        """
        words = len(self.rows(0))
        found = SortedLevels([], [], [])
        nodes = np.arange(words)
        for level in range(self.order):
            rows = self.rows(level)
            if level:
                ranks = np.empty(len(self.rows(level - 1)), np.int64)
                ranks[nodes] = np.arange(len(nodes))
                nodes = self.nodes(level)
                keys = ranks[self.parents(level)[nodes]] * words + rows["word"][nodes]
                ascending = np.argsort(keys)
                nodes = nodes[ascending]
                found.keys.append(keys[ascending])
            found.shares.append(rows["share"][nodes])
            if level < self.order - 1:
                found.backoffs.append(rows["backoff"][nodes])
        return found


def _width(row: np.dtype) -> int:
    return WIDTH if row == ROW else TOP_WIDTH


def _parents_of(children: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The parents of some ascending nodes, reading only the part of the level that holds them."""
    start, stop = nodes[0], nodes[-1] + 1
    # NumPy's own search would first copy the whole column, since it is not contiguous.
    first = bisect_right(children, start) - 1
    last = bisect_left(children, stop)
    fanout = np.diff(children[first : last + 1].astype(np.int64).clip(start, stop))
    return np.repeat(np.arange(first, last), fanout)[nodes - start]


def trie_tables(cells: np.ndarray, sizes: list[int], interpolated: bool) -> Tables:
    """Prepare the cells of a trie for scoring.

    Args:
        cells: `uint32[n]`, the levels one after another.
        sizes: The number of nodes on each level.
        interpolated: See `Trie`.

    Returns:
        Tables that share their memory with `cells`.
    """
    layout, _ = trie_layout(sizes)
    form = INTERPOLATED_TRIE if interpolated else BACKOFF_TRIE
    return make_tables(cells, np.array(layout, np.int64), np.arange(sizes[0], dtype=np.int32), form)


def trie_of(tables: Tables) -> Trie:
    """View a model's tables as a trie, which is checked.

    Args:
        tables: The model.

    Returns:
        A trie that shares its memory with the tables.

    Raises:
        DataError: If the tables are KenLM's, or are damaged.
    """
    if tables.form == KENLM_PROBING:
        raise DataError(
            "KenLM's probing layout keeps only hashes of its n-grams, so they cannot be listed. "
            "Import the ARPA file that it was built from, or a binary from `build_binary trie`."
        )
    trie = Trie.from_cells(tables.cells, tables.layout[:, ROWS].tolist(), tables.form == INTERPOLATED_TRIE)
    trie.check()
    return trie


class Entries(NamedTuple):
    """The n-grams of one order, before they are laid out.

    Attributes:
        parents: `int64[n]`, the place of each one's prefix among the entries of the order below; None for unigrams.
        words: `int32[n]`, their last words.
        shares: `float32[n]`.
        backoffs: `float32[n]`, or None at the top order.
    """

    parents: np.ndarray | None
    words: np.ndarray
    shares: np.ndarray
    backoffs: np.ndarray | None


def append_level(levels: list[np.ndarray], entries: Entries, spare: float = ROOMY) -> np.ndarray:
    """Lay out the next level of a trie, and link the one below to it.

    Args:
        levels: The levels so far, which gain one.
        entries: The n-grams, with the nodes of their prefixes as `parents`.
        spare: `ROOMY` for speed, or `TIGHT` for size.

    Returns:
        `[n]`, the node of each n-gram.

    Raises:
        DataError: If an n-gram is listed twice.
    """
    row = TOP_ROW if entries.backoffs is None else ROW
    closing_rows = 0 if entries.backoffs is None else 1
    if entries.parents is None:
        rows = np.zeros(len(entries.words) + closing_rows, row)
        nodes = np.arange(len(entries.words))
        rows["word"][nodes] = entries.words
        rows["share"][nodes] = entries.shares
        if entries.backoffs is not None:
            rows["backoff"][nodes] = entries.backoffs
        levels.append(rows)
        return nodes
    backoffs = entries.shares[:0] if entries.backoffs is None else entries.backoffs
    # Numba would compile again for arrays that are read-only or not contiguous.
    words, shares, backoffs = (np.require(each, None, ["C", "W"]) for each in (entries.words, entries.shares, backoffs))
    cells, children, nodes = hash_level(
        len(levels[-1]) - 1, entries.parents, words, shares, backoffs, _width(row), spare
    )
    check_size(len(levels), children[-1])
    if nodes.min(initial=0) < 0:
        raise DataError(f"a {len(levels) + 1}-gram is listed twice.")
    levels[-1]["children"] = children
    levels.append(cells.view(row))
    return nodes


def lay_out(orders: Sequence[Entries], spare: float = ROOMY) -> list[np.ndarray]:
    """Lay out all the levels of a trie, or of the part of one that begins with some words.

    Args:
        orders: The n-grams of each order.
        spare: `ROOMY` for speed, or `TIGHT` for size.

    Returns:
        The levels.
    """
    levels: list[np.ndarray] = []
    nodes = np.empty(0, np.int64)
    for entries in orders:
        parents = None if entries.parents is None else nodes[entries.parents]
        nodes = append_level(levels, entries._replace(parents=parents), spare)
    return levels


def check_size(level: int, rows: int) -> None:
    """Make sure that a level's rows can be numbered.

    Args:
        level: The n-grams' length, less one.
        rows: How many rows they take up.

    Raises:
        DataError: If there are too many.
    """
    if rows > MOST_ROWS:
        raise DataError(f"the {level + 1}-grams need more than {MOST_ROWS:,} rows. Use --prune or a lower --order.")
