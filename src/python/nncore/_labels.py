"""Class labels. A model stores them as text; these functions convert in both directions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

_INTEGER_PATTERN = re.compile("0|-?[1-9][0-9]{0,18}")
_BOOLEAN_LABELS = {
    spelling: value
    for value in (False, True)
    for spelling in (str(value), str(value).lower(), str(value).upper())
}


def is_missing(cell: Any) -> bool:
    """Whether `cell` is None, masked, NaN, NaT or pandas.NA."""
    if cell is None or cell is np.ma.masked:
        return True
    is_unequal = cell != cell
    if isinstance(is_unequal, bool | np.bool_):
        return bool(is_unequal)
    return is_unequal is cell  # pandas.NA propagates through a comparison


def format_label(cell: Any) -> str | None:
    """Returns the text of a cell, or None if it is missing. A float loses a trailing ".0", since
    an integer column with a missing value is commonly converted to float."""
    if isinstance(cell, str):
        return str.__str__(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if is_missing(cell):
        return None
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def parse_labels(texts: Sequence[str]) -> NDArray[Any]:
    """Returns integers, Booleans or floats if all the texts are of that type, otherwise strings."""
    if all(_INTEGER_PATTERN.fullmatch(text) and abs(int(text)) < 1 << 63 for text in texts):
        return np.array([int(text) for text in texts])
    booleans = [_BOOLEAN_LABELS.get(text) for text in texts]
    if None not in booleans and len(set(booleans)) == len(booleans):
        return np.array(booleans)
    with suppress(ValueError):
        numbers = np.array([float(text) for text in texts])
        if np.isfinite(numbers).all() and list(map(format_label, numbers)) == list(texts):
            return numbers
    return np.array(texts)


def are_integer_strings(cells: NDArray[Any]) -> bool:
    """Whether the cells are repeated strings such as "1" and "02". A file would give numbers, but
    in memory the dtype says that they are labels."""
    if cells.dtype.kind not in "OUT" or cells.ndim != 1:
        return False
    texts = set()
    for cell in cells.tolist():
        if isinstance(cell, str) and cell.removeprefix("-").isdecimal():
            texts.add(cell)
        elif not is_missing(cell):
            return False
    return 0 < 2 * len(texts) <= len(cells)


def restore_labels(texts: Sequence[str], cells: NDArray[Any]) -> NDArray[Any] | None:
    """Returns the values in `cells` that have these texts, or None if a text has no such value."""
    is_object = cells.dtype.kind == "O"
    distinct = dict.fromkeys(cells) if is_object else np.unique(cells)
    values_by_text = {format_label(value): value for value in distinct}
    if any(text not in values_by_text for text in texts):
        # The library trims the cells of a text column.
        return np.array(texts) if all(isinstance(value, str) for value in distinct) else None
    values = [values_by_text[text] for text in texts]
    if not is_object:
        return np.array(values, cells.dtype)
    value_types = set(map(type, values))
    if len(value_types) == 1 and isinstance(values[0], str | int | float | np.generic):
        return np.array(values)
    return np.fromiter(values, object)
