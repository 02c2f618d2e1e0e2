"""Columns of frames, dicts and arrays, converted by their dtype for nn_table_create_from_arrays.

The library infers what the values mean. No frame library is imported here.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from ctypes import addressof, c_char_p
from datetime import timedelta
from decimal import Decimal
from enum import Enum, auto
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import pointer
from ._calls import encode
from ._labels import format_label, is_missing

Columns = list[tuple[str, Any]]
UNNAMED_INDEX = "index"
_CATEGORICAL_TYPES = ("categor", "enum", "dictionary")  # prefixes in pandas, polars and Arrow
_OBJECT_TYPES = ("dictionary", "struct", "array", "int128", "uint128")


class Conversion(Enum):
    """How a column is passed, where its dtype leaves a choice."""

    BY_DTYPE = auto()  # Booleans are the texts "True" and "False", as in a file
    NUMBER = auto()  # Booleans and numeric categoricals are numbers
    LOG = auto()  # as NUMBER, but durations are times, which can be the clock
    TEXT = auto()  # any dtype is text, which the library trims and may parse
    LABELS = auto()  # any dtype is verbatim text


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_table(value: Any) -> bool:
    """Whether `value` is a path, a mapping, a structured array or a frame."""
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    # The type is asked first, because `columns` of a lazy frame is a query.
    has_columns = hasattr(type(value), "columns") or hasattr(value, "columns")
    return has_columns or is_path(value) or isinstance(value, Mapping)


def get_column_names(value: Any) -> list[str] | None:
    """Returns the names if `value` is a string or a list of strings, otherwise None."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list | tuple) and value and all(isinstance(v, str) for v in value):
        return list(value)
    return None


def get_columns(values: Any, default_name: str) -> Columns:
    """Returns the columns of a table in memory, a series or an array, without any index."""
    if is_table(values):
        return [(str(name), column) for name, column in _iterate_table(values)]
    if not hasattr(values, "name") and np.ndim(values) == 2:
        columns = np.asanyarray(values).T
        if len(columns) == 1:
            return [(default_name, columns[0])]
        return [(f"{default_name}{i + 1}", column) for i, column in enumerate(columns)]
    name = getattr(values, "name", None)
    return [(default_name if name in (None, "") else str(name), values)]


def _iterate_table(table: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, np.ndarray):
        return ((name, table[name]) for name in table.dtype.names or ())
    if hasattr(type(table), "iloc") and _has_one_numeric_dtype(table):
        return zip(table.columns.tolist(), table.to_numpy().T, strict=True)  # faster than items()
    if hasattr(type(table), "items"):  # a mapping or a pandas frame
        return list(table.items())
    if hasattr(type(table), "column_names"):  # Arrow
        return zip(table.column_names, table.columns, strict=True)
    if hasattr(type(table), "collect"):  # a lazy polars frame
        table = table.collect()
    return ((name, table[name]) for name in table.columns)


def _has_one_numeric_dtype(frame: Any) -> bool:
    dtypes = set(frame.dtypes.to_numpy())
    return len(dtypes) == 1 and all(isinstance(d, np.dtype) and d.kind in "fiu" for d in dtypes)


def get_index(value: Any) -> Any:
    """Returns the pandas index of a frame, a series or a mapping of series, or None."""
    if isinstance(value, Mapping):
        return check_indexes({f"column {name!r}": column for name, column in value.items()})
    index = getattr(value, "index", None) if hasattr(type(value), "iloc") else None
    return index if hasattr(index, "equals") else None


def check_indexes(values_by_name: Mapping[str, Any]) -> Any:
    """Returns the index that the values share, or None if none has one.

    Rows are matched by position, so indexes that differ would pair the wrong rows.
    """
    first_name, first_index = "", None
    for name, value in values_by_name.items():
        index = get_index(value)
        if first_index is None:
            first_name, first_index = name, index
        elif index is not None and len(index) == len(first_index) and not index.equals(first_index):
            raise ValueError(
                f"the indexes of {first_name} and {name} differ; align them with .loc or "
                ".reindex, or pass .to_numpy() to match the rows by position"
            )
    return first_index


def get_index_columns(index: Any, requested_names: Collection[str] = ()) -> Columns:
    """Returns the levels of a pandas index that are requested by name or can be a clock: times,
    durations, and numbers that have a name."""
    if index is not None and index.name is None and index.dtype.kind in "iuf":
        return [(UNNAMED_INDEX, index)] if UNNAMED_INDEX in requested_names else []
    columns = []
    for position, name in enumerate(() if index is None else index.names):
        level = index.get_level_values(position)
        text = UNNAMED_INDEX if name is None else str(name)
        is_time = level.dtype.kind in "Mm" or hasattr(level, "to_timestamp")
        if is_time or text in requested_names or (name is not None and not _is_text(level)):
            columns.append((text, level))
    return columns


def _is_text(level: Any) -> bool:
    return level.dtype.kind not in "iuf" and level.inferred_type not in ("date", "datetime", "time")


def _get_type_name(values: Any) -> str:
    """Returns the name of a column's type in lower case, or "" for a numpy dtype."""
    dtype = getattr(values, "dtype", getattr(values, "type", ""))
    return "" if isinstance(dtype, np.dtype) else str(dtype).lower()


def is_categorical(values: Any) -> bool:
    return _get_type_name(values).startswith(_CATEGORICAL_TYPES)


def _requires_objects(values: Any, as_labels: bool) -> bool:
    """Whether numpy has no type for a polars or Arrow column, or would make its labels floats."""
    type_name = _get_type_name(values)
    if type_name.startswith(_OBJECT_TYPES):
        return True
    if not as_labels or "int" not in type_name:
        return False
    return bool(values.null_count() if callable(values.null_count) else values.null_count)


def convert_to_numpy(values: Any, as_labels: bool = False) -> NDArray[Any]:
    """Returns a column as an array of its own type. A missing cell satisfies is_missing."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, np.ma.MaskedArray):
        return _fill_masked(values)
    if hasattr(values, "isna"):
        return _convert_extension_array(values) if _get_type_name(values) else np.asarray(values)
    to_list = getattr(values, "to_pylist", getattr(values, "to_list", None))  # Arrow or polars
    if to_list and _requires_objects(values, as_labels):
        return np.fromiter(to_list(), object)
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    if set(map(type, values)) <= {int, float}:
        return np.asarray(values)
    return np.array(values, object)


def _fill_masked(values: Any) -> NDArray[Any]:
    if not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype.kind in "fMm":
        return np.asarray(values.filled(np.array(None, values.dtype)))
    return np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values, object))


def _convert_extension_array(values: Any) -> NDArray[Any]:
    """Converts a pandas column that is nullable, categorical, time-zone aware or Arrow-backed."""
    dtype = getattr(values.dtype, "numpy_dtype", None)
    if hasattr(array := getattr(values, "array", values), "to_timestamp"):
        return np.asarray(array.to_timestamp())
    if getattr(values.dtype, "tz", None) is not None:
        return np.asarray(values.to_numpy("datetime64[us]"))
    if dtype is not None and dtype.kind == "f":
        return np.asarray(values.to_numpy(dtype, na_value=np.nan))
    if dtype is not None and dtype.kind in "iub" and not values.isna().any():
        return np.asarray(values.to_numpy(dtype))
    return np.asarray(values.astype(object))


def contains_strings(values: Any) -> bool:
    if is_categorical(values):
        return True
    cells = convert_to_numpy(values)
    if cells.dtype.kind == "O":
        return any(isinstance(cell, str | bytes) for cell in cells.flat)
    return cells.dtype.kind in "UST"


def _convert_objects(cells: NDArray[Any], booleans_as_numbers: bool) -> NDArray[Any]:
    """Returns float64 or timedelta64 if all the cells have such a type, otherwise `cells`."""
    if any(isinstance(cell, str) for cell in cells):
        return cells
    is_present = ~np.fromiter(map(is_missing, cells), bool, len(cells))
    cell_types = set(map(type, cells[is_present]))
    if cell_types and cell_types <= {bool, np.bool_} and not booleans_as_numbers:
        return cells
    for base_types, dtype in (
        ((np.datetime64,), "datetime64[us]"),
        ((timedelta, np.timedelta64), "timedelta64[us]"),
        ((Real, Decimal, np.bool_), "float64"),
    ):
        if cell_types and all(issubclass(cell_type, base_types) for cell_type in cell_types):
            return np.where(is_present, cells, np.array(None)).astype(dtype)
    return cells


def _encode_texts(cells: NDArray[Any]) -> Any:
    # tolist() would widen float32 labels, and turn nanosecond times into integers.
    texts = list(map(format_label, cells if cells.dtype.kind in "fMm" else cells.tolist()))
    encoded = {text: None if text is None else encode(text) for text in set(texts)}
    array = (c_char_p * len(texts))()
    array[:] = [encoded[text] for text in texts]
    return array


_TEXT_ARRAY_TYPES = {Conversion.TEXT: abi.NN_ARRAY_TEXT, Conversion.LABELS: abi.NN_ARRAY_LABELS}


class ColumnArray:
    """An nn_column_array in `struct`, and the buffer that it points to."""

    def __init__(self, name: str, values: Any, conversion: Conversion) -> None:
        if conversion is Conversion.BY_DTYPE and is_categorical(values):
            conversion = Conversion.LABELS
        text_type = _TEXT_ARRAY_TYPES.get(conversion)
        cells = convert_to_numpy(values, as_labels=text_type is not None)
        if cells.ndim != 1:
            raise ValueError(f"column {name!r} has shape {cells.shape}, but must be (rows,)")
        self.row_count = len(cells)
        if text_type is None:
            array_type, self._buffer = _convert_cells(cells, conversion)
        else:
            array_type, self._buffer = text_type, _encode_texts(cells)
        # cast() would put the buffer in a reference cycle, which delays its release.
        is_text = array_type in _TEXT_ARRAY_TYPES.values()
        address = addressof(self._buffer if is_text else self._buffer.contents)
        self.struct = abi.nn_column_array(type=array_type, name=encode(name), values=address)


def _convert_cells(cells: NDArray[Any], conversion: Conversion) -> tuple[int, Any]:
    booleans_as_numbers = conversion is not Conversion.BY_DTYPE
    if cells.dtype.kind == "O":
        cells = _convert_objects(cells, booleans_as_numbers)
    kind = cells.dtype.kind
    if kind in "Mm":
        is_calendar_unit = kind == "M" and np.datetime_data(cells.dtype)[0] in "YM"
        times = cells.astype("datetime64[D]") if is_calendar_unit else cells
        seconds = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
        is_time = kind == "M" or conversion is Conversion.LOG
        return abi.NN_ARRAY_SECONDS if is_time else abi.NN_ARRAY_FLOAT64, pointer(seconds)
    if kind == "f" and np.isinf(cells).any():  # an empty cell, as "inf" is in a file
        cells = np.where(np.isinf(cells), np.nan, cells)
    if kind == "f" and cells.itemsize <= 4:
        return abi.NN_ARRAY_FLOAT32, pointer(np.require(cells, np.float32, ["C", "A"]))
    if kind in "iuf" or (kind == "b" and booleans_as_numbers):
        return abi.NN_ARRAY_FLOAT64, pointer(np.require(cells, np.float64, ["C", "A"]))
    return abi.NN_ARRAY_TEXT, _encode_texts(cells)
