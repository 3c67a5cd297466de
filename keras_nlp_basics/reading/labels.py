"""Labels, settled in this one place so that training and evaluation spell them alike."""

import ast
import numbers
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.arrays import as_list, is_column, is_missing
from keras_nlp_basics.reading.json_records import TypedFloat
from keras_nlp_basics.reading.table import ABSENT, Column, Table
from keras_nlp_basics.reading.texts import well_formed

_MOST_SHOWN = 5
_MOST_REMEMBERED = 50_000
_SCALARS = str, int, float
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_INDICATOR_VALUES = {"0": False, "false": False, "": False, "1": True, "true": True}
# A list as Python, JSON or NumPy writes it into a cell: ['a', 'b'], ["a","b"], ['a' 'b'], [np.int64(1)] or [0. 1.].
_ITEM = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++\.?+\d*+|True|False)"""
_ITEMS = rf"\s*+(?:(?:{_ITEM}|np\.\w+\({_ITEM}\))(?:\s*+,\s*+|\s++|(?=.$)))*+"
_WRITTEN_LIST = re.compile(rf"""\[{_ITEMS}\]|\{{{_ITEMS}\}}|\((?=['"]){_ITEMS}\)""")
_WRITTEN_ITEM = re.compile(rf"(?:np\.\w+\()?({_ITEM})")


def as_label(value: Any) -> str:
    """Spell one label. A string stays as it was typed, but for the spaces round it and the composition of accents.

    Args:
        value: A string, a number or a Boolean.

    Returns:
        The label.

    >>> as_label(" 007 "), as_label(1.0), as_label(True)
    ('007', '1', 'True')
    """
    if isinstance(value, float | np.floating) and not isinstance(value, TypedFloat) and float(value).is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", well_formed(str(value)).strip())


def _meaning(label: str) -> str:
    """What stays the same when pandas, Excel or JSON write a label again: 1 may become 1.0, and True become TRUE."""
    if whole := _WHOLE_FLOAT.fullmatch(label):
        return whole[1]
    return label.lower() if label.lower() in ("true", "false") else label


def spell_as_classes(labels: Iterable[str], classes: Collection[str]) -> list[str]:
    """Spell labels as a model does.

    Args:
        labels: Labels from the reader.
        classes: The model's classes.

    Returns:
        For each label, the class that it means, or else the label itself.

    >>> spell_as_classes(["1.0", "TRUE", "other"], ["1", "True"])
    ['1', 'True', 'other']
    """
    known = set(classes)
    by_meaning = {_meaning(name): name for name in classes}
    return [label if label in known else by_meaning.get(_meaning(label), label) for label in labels]


def restore_integers(classes: Sequence[str], has_gaps: bool) -> list[str]:
    """Undo what pandas does to a column of integers with a gap in it, which it writes to a file as 0.0 and 1.0.

    Args:
        classes: All the labels of some training data.
        has_gaps: Whether any record lacks a label.

    Returns:
        The classes: as integers if there are gaps and every one ends in `.0`, and otherwise as they are.
    """
    if has_gaps and all(name.endswith(".0") and _WHOLE_FLOAT.fullmatch(name) for name in classes):
        return [name.removesuffix(".0") for name in classes]
    return list(classes)


def name_classes(cell: Any, names: Sequence[str]) -> Any:
    """Replace the numbers of classes by their names.

    Args:
        cell: A number, or a list of them.
        names: The name of each class.

    Returns:
        The names in place of the numbers. A negative number, which hides the label of a test record, becomes None.
    """
    if isinstance(cell, list):
        return [name_classes(item, names) for item in cell]
    if not isinstance(cell, int) or cell >= len(names):
        return cell
    return names[cell] if cell >= 0 else None


class LabelReader:
    """Turns the label cells of one source into lists of labels, batch by batch.

    Rows of 0 and 1 mark classes by position, as one-hot and multi-hot labels do. So do several columns of 0 and 1,
    whose names are then the classes. The first batch with any label settles whether a source is of that kind.

    Args:
        separator: What sets the labels in one cell apart, if anything.
        classes: A trained model's classes, to spell the labels as it does.
    """

    def __init__(self, separator: str | None = None, classes: Sequence[str] = ()) -> None:
        self._separator = separator
        self._classes = classes
        self._are_indicators: bool | None = None
        self._parsed: dict[str, tuple[Any, ...] | str] = {}
        self._spelt: dict[str, list[str]] = {}
        self._seen: dict[str, None] = {}

    def read(self, table: Table, columns: Sequence[Column]) -> list[list[str]]:
        """Settle the labels of a batch.

        Args:
            table: The records.
            columns: Their label columns.

        Returns:
            The distinct labels of each record, which may be none.
        """
        cells = [self._cells(table, column) for column in columns]
        rows = cells[0] if len(cells) == 1 else list(zip(*cells, strict=True))
        if self._are_indicators is None:
            self._are_indicators = _look_like_indicators(rows, len(columns) > 1, table)
        if self._are_indicators:
            names = [as_label(column.name) for column in columns] if len(columns) > 1 else None
            labels = [_marked(row, names, table, index) for index, row in enumerate(rows)]
        else:
            labels = [self._labels(row, table, index) for index, row in enumerate(rows)]
        return self._as_classes(labels) if self._classes else labels

    def check_overlap(self, name: str) -> None:
        """Make sure, after the last batch, that the labels can be the model's.

        Args:
            name: The source.

        Raises:
            DataError: If there were labels, and none is among the classes.
        """
        if self._seen and not self._seen.keys() & set(self._classes):
            raise DataError(
                f"no label of {name} is one of the model's. Its labels are {_some(self._seen)}, and the model's "
                f"are {_some(self._classes)}. Spell them alike, or check --label-column."
            )

    def _cells(self, table: Table, column: Column) -> list[Any]:
        """The cells, with every kind of list as a tuple."""
        cells = column.cells
        if names := table.class_names.get(column.name):
            return [_as_tuple(name_classes(cell, names)) for cell in cells]
        if len(self._parsed) > _MOST_REMEMBERED:
            self._parsed.clear()
            self._spelt.clear()
        for text in {cell for cell in cells if type(cell) is str} - self._parsed.keys():
            self._parsed[text] = _parse_list(text)
        return [self._parsed[cell] if type(cell) is str else _as_tuple(cell) for cell in cells]

    def _labels(self, cell: Any, table: Table, index: int) -> list[str]:
        if isinstance(cell, str):
            if cell not in self._spelt:
                parts = cell.split(self._separator) if self._separator else [cell]
                self._spelt[cell] = list(dict.fromkeys(filter(None, map(as_label, parts))))
            return self._spelt[cell]
        if isinstance(cell, tuple):
            if len(cell) == 1:
                return self._labels(cell[0], table, index)
            return list(dict.fromkeys(label for item in cell for label in self._labels(item, table, index)))
        if type(cell) is int:
            return [str(cell)]
        if cell is ABSENT or is_missing(cell):
            return []
        if isinstance(cell, bytes | dict):
            raise DataError(
                f"{table.place(index)} has {cell!r:.60}, which is not a label. "
                "A label is a string or a number, or a list of them."
            )
        return [as_label(cell)]

    def _as_classes(self, labels: list[list[str]]) -> list[list[str]]:
        distinct = list(dict.fromkeys(label for row in labels for label in row))
        spelling = dict(zip(distinct, spell_as_classes(distinct, self._classes), strict=True))
        self._seen |= dict.fromkeys(spelling.values())
        return [list(dict.fromkeys(map(spelling.__getitem__, row))) for row in labels]


def _some(labels: Collection[str]) -> str:
    shown = [f"{label!r:.40}" for label in list(labels)[:_MOST_SHOWN]]
    return ", ".join(shown) + (", ..." if len(labels) > _MOST_SHOWN else "")


def _as_tuple(cell: Any) -> Any:
    if type(cell) is list:
        return tuple(map(_as_tuple, cell))
    if cell is None or isinstance(cell, _SCALARS):
        return cell
    if isinstance(cell, set | frozenset):
        return tuple(sorted(cell, key=str))
    return tuple(map(_as_tuple, as_list(cell))) if is_column(cell) else cell


def _parse_list(text: str) -> tuple[Any, ...] | str:
    """The items of a list that was written into a cell. Any other text, such as `[urgent]`, stays a string."""
    if not _WRITTEN_LIST.fullmatch(text.strip()):
        return text
    try:
        return tuple(ast.literal_eval(item) for item in _WRITTEN_ITEM.findall(text))
    except ValueError, SyntaxError:  # A number such as 007, or a broken escape
        return text


def _mark(value: Any) -> bool | None:
    """Whether a value is 1 or 0, however it is written; None if it is neither."""
    if isinstance(value, numbers.Real | np.bool_) and not is_missing(value):
        return bool(value) if value in (0, 1) else None
    if isinstance(value, str):
        return _INDICATOR_VALUES.get(_meaning(value.strip()))
    return False if value is ABSENT or is_missing(value) else None


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, tuple):
        return all(map(_is_empty, cell))
    return not cell.strip() if isinstance(cell, str) else cell is ABSENT or is_missing(cell)


def _look_like_indicators(rows: list[Any], are_columns: bool, table: Table) -> bool | None:
    """None if there is no label to judge by."""
    filled = [row for row in rows if not _is_empty(row)]
    if not filled:
        return None
    if not all(isinstance(row, tuple) and len(row) == len(filled[0]) > 1 for row in filled):
        return False
    values = {value for row in filled for value in row if not isinstance(value, dict)}
    # The strings of a list are names, even "0" and "1". In the columns of a CSV file everything is a string.
    if not are_columns and not all(isinstance(value, numbers.Real | np.bool_) for value in values):
        return False
    if all(_mark(value) is not None for value in values):
        return True
    if not are_columns and all(0 <= value <= 1 for value in values):
        raise DataError(
            f"the labels of {table.name} are rows of probabilities, such as {list(filled[0])!r:.60}. "
            "Give each record's class, or rows of 0 and 1."
        )
    return False


def _marked(row: Any, names: list[str] | None, table: Table, index: int) -> list[str]:
    if _is_empty(row):
        return []
    marks = list(map(_mark, row)) if isinstance(row, tuple) else [None]
    if None in marks:
        raise DataError(f"{table.place(index)} has the labels {row!r:.60}, where earlier ones were rows of 0 and 1.")
    return [names[position] if names else str(position) for position, mark in enumerate(marks) if mark]
