"""JSON Lines, and files that hold one array of objects."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast, override

import orjson

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import split_lines
from keras_nlp_basics.reading.table import Column, RowTable, numbered_batches

_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_ARRAY_START = re.compile(r'\s*\[\s*\{\s*"')


class TypedFloat(float):
    """A number in JSON that remembers its spelling, so that the labels 1.1 and 1.10 stay apart.

    Args:
        text: The number as it was written.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


_parse = json.JSONDecoder(parse_float=TypedFloat).decode


def _as_object(line: str) -> dict[str, Any] | None:
    try:
        # Files that were joined may each have brought a byte-order mark.
        record = _parse(line.removeprefix("\ufeff"))
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) else None


def opens_as_json(start: str) -> bool:
    """Tell JSON records from other text, where a file's name does not.

    Args:
        start: The first characters of the file.

    Returns:
        Whether they open an array of objects, or the first two lines are objects.
    """
    if _ARRAY_START.match(start):
        return True
    if not _OBJECT_START.match(start):
        return False
    *whole_lines, _ = start.lstrip().replace("\r", "\n").split("\n", 4)
    return all(_as_object(line) is not None for line in [line for line in whole_lines if line.strip()][:2])


def read_json(blocks: Iterable[str], start: str, name: str) -> Iterator[RowTable]:
    """Read records from JSON. An array is read whole, and JSON Lines in a stream.

    Args:
        blocks: Runs of whole lines.
        start: The first characters of the file.
        name: The file, for errors.

    Returns:
        Its records, in batches.
    """
    return _read_array(blocks, name) if start.lstrip().startswith("[") else _read_lines(blocks, name)


def _read_array(blocks: Iterable[str], name: str) -> Iterator[RowTable]:
    text = "".join(blocks)
    try:
        items = _parse(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{name} is neither JSON Lines nor one JSON array: {error}.") from None
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise DataError(f"{name}, item {number}, is not a JSON object.")
    for numbers, records in numbered_batches(items):
        yield RowTable(name=name, unit="item", numbers=numbers, records=records, format="json")


def _read_lines(blocks: Iterable[str], name: str) -> Iterator[RowTable]:
    first = 1
    for block in blocks:
        lines = split_lines(block)
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if any(map(str.isspace, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if not line.isspace()]
            lines = [line for line in lines if not line.isspace()]
        place: dict[str, Any] = {"name": name, "unit": "line", "numbers": numbers, "format": "jsonl", "lines": lines}
        if records := _quick_objects(lines):
            yield _QuickTable(records=records, **place)
            continue
        objects = list(map(_as_object, lines))
        if None in objects:
            raise DataError(
                f"{name}, line {numbers[objects.index(None)]}, is not a JSON object. Write one on each line."
            )
        yield RowTable(records=cast(list[dict[str, Any]], objects), **place)


def _quick_objects(lines: list[str]) -> list[dict[str, Any]]:
    """Nothing, unless every line is an object in strict JSON. Python's own parser also takes NaN and half an emoji."""
    try:
        records = list(map(orjson.loads, lines))
    except orjson.JSONDecodeError:
        return []
    return records if set(map(type, records)) == {dict} else []


class _QuickTable(RowTable):
    """Lines that orjson parsed, which is several times quicker than Python's own parser.

    It rounds very long integers and forgets how floats were spelt, so the lines are parsed again if that could show.
    """

    _is_exact = False

    @property
    @override
    def has_only_unicode(self) -> bool:
        return True

    @override
    def column(self, name: str) -> Column | None:
        column = super().column(name)
        if column and _may_hold_floats(column.cells):
            self.rows()
            return super().column(name)
        return column

    @override
    def rows(self) -> list[dict[str, Any]]:
        if not self._is_exact:
            self.records = list(map(_parse, self.lines))
            self._is_exact = True
        return self.records


def _may_hold_floats(cells: list[Any]) -> bool:
    return not set(map(type, cells)).isdisjoint((float, list, dict))
