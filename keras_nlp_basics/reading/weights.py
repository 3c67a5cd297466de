"""The weight that each record has in training."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.table import ABSENT, Table

# A decimal comma. With three digits after it, as in 1,250, the comma could also mark thousands.
_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(\d{1,2}|\d{4,})")


def read_weights(table: Table, cells: Sequence[Any], texts: Sequence[str]) -> np.ndarray:
    """Read cells as weights.

    Args:
        table: The records.
        cells: A number for each, or a string that spells one.
        texts: Their texts. A record with no text needs no weight.

    Returns:
        The weights, `[records]`, which are finite and not negative.

    Raises:
        DataError: If a cell holds anything else.
    """
    weights = np.array(list(map(_as_number, cells)), np.float64)
    for index in np.flatnonzero(~np.isfinite(weights) | (weights < 0)).tolist():
        if texts[index].strip():
            found = "no weight" if cells[index] is ABSENT else f"the weight {cells[index]!r:.40}"
            raise DataError(f"{table.place(index)} has {found}. A weight is a number, 0 or more, such as 1.25.")
        weights[index] = 0
    return weights


def _as_number(cell: Any) -> float:
    if isinstance(cell, list) and len(cell) == 1:
        cell = cell[0]
    if isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell.strip()):
        cell = cell.replace(",", ".")
    try:
        return float(cell)
    except TypeError, ValueError, OverflowError:
        return math.nan
