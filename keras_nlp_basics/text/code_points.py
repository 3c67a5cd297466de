"""The table that defines a tokenizer. A model keeps its own, so a newer Unicode cannot change its tokens."""

import sys
import unicodedata
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.kernels.tokenize import CLASS_SHIFT, LETTER, LINE_END, MARK, REPLACEMENT_SHIFT, SINGLE, SPACE

ASCII_WHITESPACE = " \t\n\r\v\f"
LONGEST_REPLACEMENT = 4
_POINTS = sys.maxunicode + 1
_ASSIGNED = range(0x20000), range(0x2F800, 0x2FA20), range(0xE0000, 0xE0200)  # and ideographs, which are all alike
_IDEOGRAPHS = (0x3005, 0x3008), (0x3400, 0xA000), (0xF900, 0xFB00), (0x20000, 0x40000)
_JOINERS = (0x200C, 0x200E), (0x1F3FB, 0x1F400), (0xE0020, 0xE0080)  # zero-width, skin tones, flag tags
_ZERO_WIDTH_SPACE = 0x200B


class CodePointTable(NamedTuple):
    """Code points from `starts[i]` on have `kinds[i]` and combining class `classes[i]`.

    Before that, each of `replaced` becomes its row of `replacements`, which is padded with -1.
    """

    starts: np.ndarray
    kinds: np.ndarray
    classes: np.ndarray
    replaced: np.ndarray
    replacements: np.ndarray

    def entries(self) -> np.ndarray:
        """The form that the kernel reads: one number for each code point."""
        entries = np.repeat(self.kinds | self.classes << CLASS_SHIFT, np.diff(self.starts, append=_POINTS))
        entries[self.replaced] |= np.arange(1, len(self.replaced) + 1, dtype=np.int32) << REPLACEMENT_SHIFT
        return entries

    def growth(self) -> float:
        """The most code points that come of one byte of UTF-8."""
        sizes = 1 + np.searchsorted([0x80, 0x800, 0x10000], self.replaced, "right")
        return float(((self.replacements >= 0).sum(axis=1) / sizes).max(initial=1))

    def check(self) -> None:
        """Refuse a table from a file that would lead the kernel outside its arrays."""
        limits = (0, _POINTS), (0, LINE_END + 1), (0, 256), (0, _POINTS), (-1, _POINTS)
        if not (
            all(
                a.dtype == np.int32 and ((low <= a) & (a < high)).all()
                for a, (low, high) in zip(self, limits, strict=True)
            )
            and self.starts.shape == self.kinds.shape == self.classes.shape == (self.starts.size,)
            and self.replacements.shape == (*self.replaced.shape, LONGEST_REPLACEMENT)
            and self.starts[:1].tolist() == [0]
            and all((np.diff(points) > 0).all() for points in (self.starts, self.replaced))
            and np.flatnonzero((entries := self.entries()) % (1 << CLASS_SHIFT) == LINE_END).tolist() == [ord("\n")]
            and entries[ord("\n")] == LINE_END
            and entries[ord(" ")] in (SPACE, SINGLE)
            and ord("\n") not in self.replacements
        ):
            raise DataError("its code-point table is not valid")


@cache
def code_point_table(tokenizer: str, lower: bool) -> CodePointTable:
    kinds = np.full(_POINTS, SINGLE if tokenizer == "characters" else LETTER, np.int32)
    classes = np.zeros(_POINTS, np.int32)
    replacements: dict[int, str] = {}
    if tokenizer == "whitespace":
        kinds[list(ASCII_WHITESPACE.encode())] = SPACE
    elif tokenizer == "words":
        replacements = _describe_words(kinds, classes, lower)
    kinds[ord("\n")] = LINE_END
    starts = np.flatnonzero(np.diff(kinds, prepend=-1) | np.diff(classes, prepend=-1)).astype(np.int32)
    rows = [[*map(ord, text), *[-1] * (LONGEST_REPLACEMENT - len(text))] for text in replacements.values()]
    padded = np.array(rows, np.int32).reshape(-1, LONGEST_REPLACEMENT)
    return CodePointTable(starts, kinds[starts], classes[starts], np.array(list(replacements), np.int32), padded)


def _describe_words(kinds: np.ndarray, classes: np.ndarray, lower: bool) -> dict[int, str]:
    """Fill in the kinds and classes of the `words` tokenizer, and return its replacements."""
    points = np.fromiter(chain(*_ASSIGNED), np.int64)
    characters = list(map(chr, points.tolist()))
    categories = np.array(list(map(unicodedata.category, characters)))
    major = categories.astype("U1")
    kinds[points[np.isin(major, ["P", "S"])]] = SINGLE
    kinds[points[major == "M"]] = MARK
    kinds[points[(major == "Z") | (categories == "Cc")]] = SPACE
    for ranges, kind in (_IDEOGRAPHS, SINGLE), (_JOINERS, MARK):
        for start, stop in ranges:
            kinds[start:stop] = kind
    kinds[_ZERO_WIDTH_SPACE] = SPACE
    kinds[ord("_")] = LETTER  # So that a phrase can be typed as it is shown.
    classes[points] = list(map(unicodedata.combining, characters))

    # Soft hyphens, direction marks and byte-order marks cannot be seen, so they must not tell words apart.
    invisible = set(points[(categories == "Cf") & (kinds[points] == LETTER)].tolist())
    normal = (unicodedata.normalize("NFD", character.lower() if lower else character) for character in characters)
    return {
        point: "" if point in invisible else text
        for point, character, text in zip(points.tolist(), characters, normal, strict=True)
        if text != character or point in invisible
    }
