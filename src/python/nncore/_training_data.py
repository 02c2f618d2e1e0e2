"""The user's data as the matrices, port names and metadata for a new net."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_double
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import (
    Doubles,
    Floats,
    as_matrix,
    as_rows,
    as_shape,
    find_offsets,
    pointer,
    subtract_offsets,
)
from ._binding import as_array_like, create_port_net, encode_labels, select_conversions
from ._columns import (
    Columns,
    Conversion,
    check_indexes,
    contains_strings,
    convert_to_numpy,
    get_column_names,
    get_columns,
    is_path,
    is_table,
)
from ._labels import are_integer_strings, restore_labels
from ._tables import (
    Dataset,
    Table,
    create_label_table,
    get_extra_index_columns,
    get_requested_names,
    reject_table_options,
)


@dataclass
class Selection:
    """How the columns of a table are chosen and read. `flags` are bits of nn_encode_flag."""

    inputs: Sequence[str] | None
    ignore: Sequence[str] | None
    flags: int
    options: Mapping[str, Any]


@dataclass
class Samples:
    """Encoded rows. `x` and `y` are relative to the offsets of the model."""

    x: Floats
    y: Floats | None
    row_indexes: NDArray[np.intp] | None = None  # in the user's frame, if rows may be left out
    source_row_count: int = 0

    def select_weights(self, weight: Any) -> Floats | None:
        """Returns the weights of these rows, from one for each row that the user gave."""
        if weight is None:
            return None
        if self.row_indexes is None:
            return as_shape(weight, (len(self.x),), "weight")
        return as_shape(weight, (self.source_row_count,), "weight")[self.row_indexes]


def create_samples(table: Table, dataset: Dataset, is_file: bool) -> Samples:
    row_indexes = None if is_file else dataset.row_indexes
    return Samples(dataset.x, dataset.y, row_indexes, table.row_count)


@dataclass
class TrainingData:
    """Samples with the description of their ports. `dataset` is that of a table."""

    samples: Samples
    names: list[str | None] | None = None
    categories: list[str | None] | None = None
    offsets: Doubles = field(default_factory=lambda: np.zeros(0))
    labels: NDArray[Any] | None = None
    is_classification: bool = False
    dataset: Dataset | None = None

    @property
    def class_texts(self) -> list[str]:
        texts = (self.categories or [])[self.samples.x.shape[1] :]
        return [text for text in texts if text is not None]

    def list_target_names(self) -> list[str]:
        return list(dict.fromkeys(map(str, (self.names or [])[self.samples.x.shape[1] :])))

    def create_metadata(self, port_count: int) -> Any:
        """Returns an nn_net_metadata for a net with `port_count` ports, valid while `self` is."""
        if self.dataset is None:
            # The net's other ports are the unused input of a series, or untrained outputs.
            count = port_count - len(self.offsets)
            padding = (0, count) if self.samples.x.shape[1] else (count, 0)
            return abi.nn_net_metadata(offsets=pointer(np.pad(self.offsets, padding)))
        metadata, count = self.dataset.get_metadata(), len(self.dataset.names)
        if self.samples.y is None and metadata.offsets:
            metadata.offsets = (c_double * port_count)(*metadata.offsets[:count])
        if self.samples.y is None and metadata.units:
            metadata.units = (c_char_p * port_count)(*metadata.units[:count])
        return metadata


def split_targets(
    x: Any, y: Any, selection: Selection, like: TrainingData | None
) -> tuple[Columns, Columns, list[str]]:
    """Returns the index columns, all other columns and the names of the targets."""
    index, columns = check_indexes({"x": x, "y": y}), [] if x is None else get_columns(x, "x")
    y = str(y) if isinstance(y, Integral) else y  # the label of a column in a frame without names
    requested = get_requested_names(selection.options, y, selection.inputs)
    index_columns = get_extra_index_columns(index, columns, requested)
    names, target_names = {name for name, _ in index_columns + columns}, get_column_names(y)
    if y is None or isinstance(y, str):
        return index_columns, columns, target_names or []
    if target_names and _are_names(target_names, names, columns):
        return index_columns, columns, target_names
    targets = get_columns(y, "y")
    if like is not None:
        expected = like.list_target_names()
        if len(expected) == len(targets) and set(expected) != dict(targets).keys():
            targets = [(name, values) for name, (_, values) in zip(expected, targets, strict=True)]
    for name in dict(targets).keys() & dict(columns).keys():
        raise ValueError(f"two columns among the inputs and targets are named {name!r}")
    index_columns = [level for level in index_columns if level[0] not in dict(targets)]
    return index_columns, columns + targets, [name for name, _ in targets]


def _are_names(texts: list[str], names: set[str], columns: Columns) -> bool:
    """Whether a list of strings names columns, rather than giving a label for each row."""
    row_count = len(columns[0][1]) if columns else 0
    return len(texts) != row_count or (names.issuperset(texts) and len(set(texts)) == len(texts))


def _create_table(
    columns: Columns, target_names: list[str], selection: Selection, like: TrainingData | None
) -> Table:
    if selection.flags & abi.NN_ENCODE_LOG:
        return Table.create(columns, selection.options, is_log=True)
    if like is not None and like.dataset is not None:
        names, categories = like.dataset.names, like.dataset.categories
        # The extra output allows for an unsupervised fit, which has no targets.
        model = create_port_net(like.samples.x.shape[1], [*names, None], [*categories, None])
        return Table.create(
            columns, selection.options, model, select_conversions(names, categories)
        )
    conversion = Conversion.BY_DTYPE
    if selection.flags & abi.NN_ENCODE_REGRESS:
        conversion = Conversion.NUMBER
    elif selection.flags & abi.NN_ENCODE_CLASSIFY or _are_digit_labels(columns, target_names):
        conversion = Conversion.LABELS
    return Table.create(columns, selection.options, None, dict.fromkeys(target_names, conversion))


def _are_digit_labels(columns: Columns, target_names: list[str]) -> bool:
    targets = [values for name, values in columns if name in target_names]
    return len(targets) == 1 and are_integer_strings(convert_to_numpy(targets[0]))


def encode_table(
    x: Any, y: Any, selection: Selection, like: TrainingData | None = None
) -> TrainingData:
    """Encodes a file, or columns in memory. With `like`, the result has the same ports."""
    inputs, ignored = (get_column_names(v) or [] for v in (selection.inputs, selection.ignore))
    columns: Columns = []
    if is_path(x):
        target_names = get_column_names(y) or []
        if y is not None and not target_names:
            raise ValueError("with a file, give the targets by the names of their columns")
        table = Table.read(x, selection.options)
    else:
        index_columns, columns, target_names = split_targets(x, y, selection, like)
        columns = index_columns + columns
        table = _create_table(columns, target_names, selection, like)
        if not inputs:  # an index labels the rows: it can be their clock, but is not an input
            ignored += [name for name, _ in index_columns if name not in target_names]
    if selection.flags & abi.NN_ENCODE_LOG and selection.inputs is not None and not inputs:
        ignored = [name for name in table.get_column_names() if name not in target_names]
    if like is None or like.dataset is None:
        dataset = table.encode(target_names, inputs, ignored, selection.flags)
    else:
        dataset = table.encode_like(like.dataset, selection.flags & abi.NN_ENCODE_LOG)
    samples = create_samples(table, dataset, is_path(x))
    data = TrainingData(samples, dataset.names, dataset.categories, dataset=dataset)
    data.is_classification = bool(dataset.class_count)
    if (
        data.is_classification
        and (labels := dict(columns).get(dataset.names[-1] or "")) is not None
    ):
        data.labels = restore_labels(data.class_texts, convert_to_numpy(labels, as_labels=True))
    return data


def encode_arrays(x: Any, y: Any, selection: Selection) -> TrainingData:
    reject_array_selection(y, selection)
    check_indexes({"x": x, "y": y})
    matrices, y = [as_matrix(x, "x")], as_array_like(y)
    row_count, input_count = matrices[0].shape
    classify = bool(selection.flags & abi.NN_ENCODE_CLASSIFY)
    has_labels = y is not None and np.shape(y)[1:] in ((), (1,)) and (classify or _is_text(y))
    if y is not None and not has_labels:
        matrices.append(as_matrix(y, "y", row_count))
    offsets = [find_offsets(matrix) for matrix in matrices]
    if not selection.flags & abi.NN_ENCODE_OFFSETS:
        offsets = [np.zeros_like(values) for values in offsets]
    inputs, *targets = map(subtract_offsets, matrices, offsets)
    samples = Samples(inputs, targets[0] if targets else None)
    data = TrainingData(samples, offsets=np.concatenate(offsets), is_classification=classify)
    if has_labels:
        flags = selection.flags & (abi.NN_ENCODE_CLASSIFY | abi.NN_ENCODE_REGRESS)
        table = create_label_table(y)
        dataset = table.encode(["class"], ["input"], [], flags | abi.NN_ENCODE_KEEP_ROWS)
        as_shape(dataset.x[:, 0], (row_count,), "y")
        samples.y, data.is_classification = dataset.y, True
        data.categories = [None] * input_count + dataset.categories[1:]
        ((_, labels),) = get_columns(y, "y")
        data.labels = restore_labels(data.class_texts, convert_to_numpy(labels, as_labels=True))
    return data


def _is_text(y: Any) -> bool:
    return contains_strings(get_columns(y, "y")[0][1] if is_table(y) else y)


def reject_array_selection(y: Any, selection: Selection) -> None:
    if selection.inputs is not None or selection.ignore is not None or isinstance(y, str):
        raise ValueError("columns can be chosen by name only when x is a table")
    reject_table_options(selection.options)


def encode_arrays_like(x: Any, y: Any, like: TrainingData) -> Samples:
    """Encodes a validation set with the ports and offsets of the training data."""
    check_indexes({"x": x, "y": y})
    input_count, y = like.samples.x.shape[1], as_array_like(y)
    inputs = subtract_offsets(as_rows(x, input_count, "x", dtype=None), like.offsets[:input_count])
    if like.samples.y is None:
        return Samples(inputs, None)
    if y is not None and like.class_texts and np.shape(y)[1:] in ((), (1,)):
        y = encode_labels(y, like.class_texts)
    targets = as_rows(y, like.samples.y.shape[1], "y", len(inputs), None)
    return Samples(inputs, subtract_offsets(targets, like.offsets[input_count:]))
