"""The user's logs as the records for nn_fit_dynamic."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ._arrays import as_matrix, as_rows, empty, find_offsets, subtract_offsets
from ._columns import check_indexes, get_column_names, get_columns, get_index_columns, is_table
from ._tables import get_requested_names
from ._training_data import Samples, Selection, TrainingData, encode_table, reject_array_selection


def _pair_logs(x: Any, y: Any) -> list[tuple[Any, Any]]:
    logs = y if x is None else x
    is_list_of_logs = isinstance(logs, list | tuple) and all(
        is_table(log) or (hasattr(log, "shape") and np.ndim(log)) for log in logs
    )
    xs = [x] if not is_list_of_logs else [None] * len(y) if x is None else x
    ys = [y] * len(xs) if not is_list_of_logs or get_column_names(y) else y
    if not xs or y is None or len(xs) != len(ys):
        raise ValueError("x and y must hold as many logs, and at least one")
    return list(zip(xs, ys, strict=True))


def _is_table_log(x: Any, y: Any, selection: Selection) -> bool:
    index = check_indexes({"x": x, "y": y})
    return is_table(x) or bool(get_index_columns(index, get_requested_names(selection.options)))


def _encode_tables(pairs: list[tuple[Any, Any]], selection: Selection) -> list[TrainingData]:
    x, y = pairs[0]
    if not is_table(x):  # arrays or series with a time index: all their columns are inputs
        reject_array_selection(y, replace(selection, options={}))
        inputs = [] if x is None else [name for name, _ in get_columns(x, "x")]
        selection = replace(selection, inputs=inputs)
    first = encode_table(x, y, selection)
    if any(category is not None for category in first.categories or ()):
        raise ValueError("a dynamic model takes only numeric columns")
    return [first, *(encode_table(x, y, selection, first) for x, y in pairs[1:])]


def _convert_matrices(values: list[Any], name: str) -> tuple[list[Any], Any]:
    """Returns the float32 matrix of each log, and the offsets that they are all relative to."""
    first = as_matrix(values[0], name)
    matrices = [first, *(as_rows(v, first.shape[1], name, dtype=None) for v in values[1:])]
    offsets = find_offsets(np.concatenate(matrices) if len(matrices) > 1 else first)
    return [subtract_offsets(matrix, offsets) for matrix in matrices], offsets


def encode_logs(x: Any, y: Any, selection: Selection) -> tuple[TrainingData, list[Samples]]:
    """Returns the description of the ports, and the samples of each log."""
    pairs = _pair_logs(x, y)
    are_tables = [_is_table_log(*pair, selection) for pair in pairs]
    if all(are_tables):
        logs = _encode_tables(pairs, selection)
        return logs[0], [log.samples for log in logs]
    if any(are_tables):
        raise ValueError("give all the data as tables, or all as arrays")
    reject_array_selection(y, selection)
    ys, output_offsets = _convert_matrices([log_y for _, log_y in pairs], "y")
    xs, input_offsets = [empty(len(log_y), 0) for log_y in ys], np.zeros(0)
    if x is not None:
        xs, input_offsets = _convert_matrices([log_x for log_x, _ in pairs], "x")
    samples = [Samples(log_x, log_y) for log_x, log_y in zip(xs, ys, strict=True)]
    for log in samples:
        as_rows(log.y, len(output_offsets), "y", len(log.x))
    return TrainingData(
        samples[0], offsets=np.concatenate([input_offsets, output_offsets])
    ), samples
