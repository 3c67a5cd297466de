"""Arrays that are written a part at a time, and then mapped."""

from pathlib import Path

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.ngrams.trie import COLUMNS, Trie

MOST_NGRAMS = 2**32 - 1


def column_name(column: str, level: int) -> str:
    return f"{level + 1}-gram-{column}"


def levels_of(column: str, order: int) -> range:
    return range(order - (column in ("left", "children")))


class TrieWriter:
    """Writes the `.npy` files of a trie from its partitions, in order."""

    def __init__(self, folder: Path, order: int) -> None:
        self._order, self._ends = order, [0] * order
        self._paths = {
            (column, level): folder / f"{column_name(column, level)}.npy"
            for column in COLUMNS
            for level in levels_of(column, order)
        }
        self._sizes = dict.fromkeys(self._paths, 0)
        for key, path in self._paths.items():
            path.write_bytes(b"")
            self._write_header(*key)
        for level in range(order - 1):
            self.append("children", level, np.zeros(1))

    def _write_header(self, column: str, level: int) -> None:
        """NumPy pads a header so that the length can grow in place."""
        header = {
            "descr": np.dtype(COLUMNS[column]).str,
            "fortran_order": False,
            "shape": (self._sizes[column, level],),
        }
        with open(self._paths[column, level], "r+b") as file:
            np.lib.format.write_array_header_1_0(file, header)

    def append(self, column: str, level: int, values: np.ndarray) -> None:
        with open(self._paths[column, level], "ab") as file:
            file.write(np.ascontiguousarray(values, COLUMNS[column]).data)
        self._sizes[column, level] += len(values)

    def append_fanout(self, level: int, fanout: np.ndarray) -> None:
        """Add nodes that have so many children each."""
        if self._ends[level] + (added := int(fanout.sum())) > MOST_NGRAMS:
            raise DataError(f"there are more than {MOST_NGRAMS:,} {level + 2}-grams. Use --prune or a lower --order.")
        self.append("children", level, np.cumsum(fanout, dtype=np.uint32) + np.uint32(self._ends[level]))
        self._ends[level] += added

    def finish(self, interpolated: bool) -> Trie:
        for key in self._paths:
            self._write_header(*key)
        columns = (
            [np.asarray(np.load(self._paths[column, level], "r+")) for level in levels_of(column, self._order)]
            for column in COLUMNS
        )
        return Trie(*columns, interpolated=interpolated)  # type: ignore[misc,arg-type]
