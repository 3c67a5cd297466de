"""Some consecutive records of any source, before their texts and labels are picked out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, override

from keras_nlp_basics.reading.arrays import as_list
from keras_nlp_basics.reading.columns import match_name

ROWS_A_BATCH = 2048
ABSENT: Any = object()  # stands for a field that a record does not have


class Column(NamedTuple):
    """The cells of a column, and its name as the source spells it."""

    name: str
    cells: list[Any]


@dataclass(kw_only=True, eq=False)
class Table(ABC):
    """A batch of records, with what is needed to name one in an error and to write it out again unchanged."""

    name: str  # of the source
    numbers: Sequence[int]  # of each record in the source
    unit: str = "row"  # what the numbers count
    format: str = ""  # `text`, `jsonl`, `json` or `delimited`, if the records were read from text
    lines: Sequence[str] = ()  # each record as it was written there, but for those of a JSON array
    header: str = ""  # as it was written
    delimiter: str = ""
    arrow: Any = None  # the same records as a `pyarrow.RecordBatch`, if they came as one
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of columns that hold classes as numbers

    @property
    def has_only_unicode(self) -> bool:
        """Whether it is certain that no string holds half of a surrogate pair."""
        return self.arrow is not None

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, index: int) -> str:
        """Name a record in a message.

        Args:
            index: Its position in this batch.

        Returns:
            The source, and the record's line or row in it.
        """
        return f"{self.name}, {self.unit} {self.numbers[index]},"

    def select(self, names: str) -> list[Column]:
        """Find some columns.

        Args:
            names: One name, or several with commas. Dots lead into nested fields.

        Returns:
            The columns; or none, unless all are there.
        """
        if whole := self.column(names):
            return [whole]
        parts = [self.column(name) for name in names.split(",")] if "," in names else []
        return [part for part in parts if part] if all(parts) else []

    def column_names(self) -> Sequence[str]:
        """List the columns.

        Returns:
            Each name that any record has, in the order that they first appear.
        """
        return list(dict.fromkeys(name for row in self.rows() for name in row))

    def all_columns(self) -> dict[str, Sequence[Any]]:
        """Give the records whole, column by column.

        Returns:
            The cells of each column, with `ABSENT` for a record that lacks the field.
        """
        rows = self.rows()
        return {name: [row.get(name, ABSENT) for row in rows] for name in self.column_names()}

    @abstractmethod
    def column(self, name: str) -> Column | None:
        """Find one column.

        Args:
            name: Its name, in any case. Dots lead into nested fields.

        Returns:
            The column, with `ABSENT` for a record that lacks the field; or None if all do.
        """

    @abstractmethod
    def rows(self) -> list[dict[str, Any]]:
        """Give the records whole.

        Returns:
            The fields of each, by name.
        """


@dataclass(kw_only=True, eq=False)
class TextTable(Table):
    """Records that have no columns to choose among: lines of text, strings, token lists or pairs."""

    texts: Sequence[str]
    labels: list[Any] | None = None
    weights: list[Any] | None = None
    file: str | None = None  # of each record, where a record is a whole file

    @override
    def column(self, name: str) -> Column | None:
        rows = RowTable(name=self.name, numbers=self.numbers, records=self.rows())
        return rows.column(name)

    @override
    def rows(self) -> list[dict[str, Any]]:
        origin = {"file": self.file} if self.file else {}
        if self.labels is None:
            return [{"text": text, **origin} for text in self.texts]
        return [{"text": text, **origin, "label": label} for text, label in zip(self.texts, self.labels, strict=True)]


@dataclass(kw_only=True, eq=False)
class ColumnTable(Table):
    """Records that all have the same columns. A column becomes Python values only when it is asked for."""

    names: Sequence[str]
    columns: Sequence[Any]  # each of them something that `as_list` reads

    @override
    def column_names(self) -> Sequence[str]:
        return self.names

    @override
    def all_columns(self) -> dict[str, Sequence[Any]]:
        return dict(zip(self.names, map(as_list, self.columns), strict=True))

    @override
    def column(self, name: str) -> Column | None:
        names = tuple(self.names)
        for head, rest in _splits(name):
            if (found := match_name(names, head)) is not None:
                cells = as_list(self.columns[names.index(found)])
                return _nested_column(f"{found}.{rest}", cells, rest) if rest else Column(found, cells)
        return None

    @override
    def rows(self) -> list[dict[str, Any]]:
        cells = zip(*map(as_list, self.columns), strict=True)
        return [dict(zip(self.names, row, strict=True)) for row in cells]


@dataclass(kw_only=True, eq=False)
class RowTable(Table):
    """Records that each have their own fields, as JSON objects and dicts do."""

    records: list[dict[str, Any]]

    @override
    def column(self, name: str) -> Column | None:
        spelling = match_name(tuple(self.records[0]), name) if self.records else None
        return _nested_column(str(spelling or name.strip()), self.records, spelling or name)

    @override
    def rows(self) -> list[dict[str, Any]]:
        return self.records


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as a field and a path inside it. A field's own name may hold dots, so long ones lead."""
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        yield ".".join(parts[:length]), ".".join(parts[length:])


def _nested_column(name: str, records: list[Any], path: str) -> Column | None:
    cells = [record[path] if type(record) is dict and path in record else _field(record, path) for record in records]
    if cells and all(cell is ABSENT for cell in cells):
        return None
    return Column(name, cells)


def _field(value: Any, path: str) -> Any:
    """Follow a path of names, and of positions in lists. Every field of an empty value is empty."""
    if value is None:
        return None
    for head, rest in _splits(str(path)):
        if isinstance(value, Mapping):
            key = match_name(tuple(value), head)
        else:
            is_position = head.isdecimal() and hasattr(value, "__len__") and not isinstance(value, str | bytes)
            key = int(head) if is_position and int(head) < len(value) else None  # type: ignore[assignment]
        if key is not None:
            return _field(value[key], rest) if rest else value[key]
    return ABSENT


def field_names(record: Mapping[str, Any], depth: int = 3) -> list[str]:
    """List what can be chosen in a record.

    Args:
        record: Its fields.
        depth: How many levels of nested fields to list.

    Returns:
        The names, with dots in those of nested fields.
    """
    names = []
    for name, value in record.items():
        nested = field_names(value, depth - 1) if isinstance(value, Mapping) and depth > 1 else []
        names += [f"{name}.{inner}" for inner in nested] or [name]
    return names


def numbered_batches[Item](records: Iterable[Item]) -> Iterator[tuple[range, list[Item]]]:
    """Group records into batches.

    Args:
        records: Any number of records.

    Yields:
        The numbers of some records, counted from 1, and those records.
    """
    records = iter(records)
    first = 1
    while batch := list(islice(records, ROWS_A_BATCH)):
        yield range(first, first + len(batch)), batch
        first += len(batch)
