"""Conversion of the user's values to float arrays of a checked shape, and of those to C."""

from __future__ import annotations

from ctypes import POINTER, c_double, c_float, c_int16, c_uint8, c_uint32
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._calls import check
from ._library import lib

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_C_TYPES: dict[Any, Any] = {
    np.dtype(c_type): c_type for c_type in (c_float, c_double, c_int16, c_uint8, c_uint32)
}


def as_floats(values: Any, name: str, dtype: Any = FLOAT32) -> Any:
    """Returns an aligned, contiguous array of `dtype`; `values` itself if it is one.

    With `dtype` None, that is float32 for float32 or narrower values, and otherwise float64.
    """
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.result_type(values.dtype, FLOAT32)), np.nan)
    array = np.asarray(values)
    if array.dtype.kind not in "fiubO":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype.kind == "O" and hasattr(values, "isna"):
        array = np.where(values.isna(), np.nan, array)
    if dtype is None:
        dtype = FLOAT32 if np.can_cast(array.dtype, FLOAT32) else FLOAT64
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def as_shape(values: Any, shape: tuple[int, ...], name: str) -> Floats:
    array: Floats = as_floats(values, name)
    if array.shape != shape and not (shape == (1,) and array.ndim == 0):
        raise ValueError(f"{name} has shape {array.shape}, but must have shape {shape}")
    return array


def as_rows(
    values: Any, width: int, name: str, rows: int | None = None, dtype: Any = FLOAT32
) -> Reals:
    """Returns a matrix of this width. A vector is one row, or for a width of 1 a column."""
    array: Reals = as_floats(values, name, dtype)
    is_vector = array.ndim < 2 and width in (1, array.size)
    matrix = array.reshape(-1, width) if is_vector else array
    if matrix.ndim != 2 or matrix.shape[1] != width or rows not in (None, len(matrix)):
        expected = f"({'rows' if rows is None else rows}, {width})"
        raise ValueError(f"{name} has shape {array.shape}, but must have shape {expected}")
    return matrix


def as_matrix(values: Any, name: str, rows: int | None = None) -> Reals:
    """Returns a matrix of any width, in the precision of `values`. A vector is a column."""
    array = as_floats(values, name, None)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{name} has shape {array.shape}, but must have shape (rows, columns)")
    return as_rows(array, array.shape[1] if array.ndim == 2 else 1, name, rows, None)


def find_offsets(matrix: Reals) -> Doubles:
    """Returns the offset that each column needs to keep its variation in float32, or 0."""
    offsets = np.zeros(matrix.shape[1])
    if matrix.dtype == FLOAT64:
        check(lib.nn_data_find_offsets(pointer(matrix), *matrix.shape, pointer(offsets)))
    return offsets


def subtract_offsets(matrix: Reals, offsets: Doubles) -> Floats:
    """Subtracts in float64, and then rounds to float32."""
    if not offsets.any():
        return np.asarray(matrix, FLOAT32)
    return np.subtract(matrix, offsets, out=empty(*matrix.shape), dtype=FLOAT64)


def empty(*shape: int) -> Floats:
    return np.empty(shape, FLOAT32)


def pointer(array: NDArray[Any] | None) -> Any:
    """Returns a typed pointer to a contiguous array. The pointer, and any struct or array that it
    is stored in, keeps the array alive; `ndarray.ctypes.data_as` does only the former."""
    if array is None:
        return None
    c_type = _C_TYPES[array.dtype]
    if array.flags.writeable and array.size:
        first_element = c_type.from_buffer(array.data)
    else:
        first_element = c_type.from_address(array.ctypes.data)
        first_element.owner = array
    return POINTER(c_type)(first_element)


def view(address: Any, *shape: int) -> NDArray[Any]:
    """Returns C's memory as an array. Copy it before it reaches the user, who could outlive it."""
    return np.ctypeslib.as_array(address, shape) if all(shape) else empty(*shape)


def c_samples(x: Floats, target: Floats | None, weight: Any = None) -> Any:
    weights = None if weight is None else as_shape(weight, (len(x),), "weight")
    return abi.nn_samples(
        x=pointer(x), target=pointer(target), weight=pointer(weights), rows=len(x)
    )


def c_record(x: Floats, y: Floats | None) -> Any:
    return abi.nn_record(x=pointer(x), y=pointer(y), rows=len(x))


def c_data(values: Floats) -> Any:
    return abi.nn_data(values=pointer(values), rows=len(values), columns=values.shape[1])
