"""Builds the table for an existing model from the user's inputs and targets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from ctypes import c_float
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from . import _abi as abi
from ._arrays import Floats
from ._calls import Handle, c_array, c_texts, check, decode_optional, encode, new_net
from ._columns import (
    Columns,
    Conversion,
    check_indexes,
    contains_strings,
    convert_to_numpy,
    get_column_names,
    get_columns,
    get_index,
    get_index_columns,
    is_path,
    is_table,
)
from ._library import lib
from ._tables import (
    Table,
    create_label_table,
    get_extra_index_columns,
    get_requested_names,
    reject_table_options,
)


class PortBinding:
    """The names and categories of a model's ports, and the columns that they select."""

    def __init__(self, net: Handle) -> None:
        self._net, input_count = net, lib.nn_net_inputs(net)
        ports = range(input_count + lib.nn_net_outputs(net))
        self.names = [decode_optional(lib.nn_net_port_name(net, port)) for port in ports]
        self.categories = [decode_optional(lib.nn_net_port_category(net, port)) for port in ports]
        self.input_count, self.output_count = input_count, len(ports) - input_count
        self.input_names = list(dict.fromkeys(self.names[:input_count]))
        self.target_names = list(dict.fromkeys(self.names[input_count:]))
        self.has_named_inputs = any(self.input_names)
        self.has_named_targets = all(self.target_names)
        self.is_dynamic = bool(lib.nn_net_delay(net))
        labels = self.categories[input_count:]
        self.class_texts = () if None in labels else tuple(map(str, labels))

    @cached_property
    def _conversions(self) -> dict[str | None, Conversion]:
        return select_conversions(self.names, self.categories)

    def matches_by_name(self, x: Any) -> bool:
        """Whether `x` is a table in which the ports find their columns."""
        is_series_model = self.is_dynamic and self.has_named_targets
        return is_path(x) or ((self.has_named_inputs or is_series_model) and is_table(x))

    def is_frame_row(self, x: Any) -> bool:
        """Whether `x` is a pandas series or a structured scalar whose labels are column names."""
        if not self.has_named_inputs:
            return False
        if isinstance(x, np.void):
            return x.dtype.names is not None
        index = get_index(x)
        return index is not None and index.dtype.kind in "OU" and self.names[0] in index

    def open_table(
        self, x: Any, y: Any, options: Mapping[str, Any], with_targets: bool = False
    ) -> tuple[Table | None, Any]:
        """Returns the table for `x` and `y`, or None if `x` is taken as an array. The second result
        is the targets if they are given but are not in that table, and otherwise None."""
        if _is_plain_array(x) and (y is None or _is_plain_array(y)) and not options:
            return None, y
        if is_path(x):
            return Table.read(x, options, self._net), self._select_file_targets(y)
        if self.matches_by_name(x):
            index, columns = check_indexes({"x": x, "y": y}), get_columns(x, "x")
            requested = get_requested_names(options, [n for n in self._list_stored_names() if n])
            columns = get_extra_index_columns(index, columns, requested) + columns
            columns, y = self._attach_targets(columns, y)
            return self._create_table(self._drop_unused(columns, requested), options), y
        if self.is_frame_row(x):
            names: Any = x.dtype.names if isinstance(x, np.void) else x.index
            cells = zip(names, x.tolist(), strict=True)
            return self._create_table([(str(name), [cell]) for name, cell in cells], options), y
        index = check_indexes({"x": x, "y": y})
        clock = get_index_columns(index, get_requested_names(options)) if self.is_dynamic else []
        columns = get_columns(x, "x") if with_targets and y is None and is_table(x) else []
        if len(columns) > self.input_count:
            return self._create_table(columns + clock, options, has_targets=True), None
        if clock:
            return self._create_positional_table(x, y, clock, options), None
        reject_table_options(options)
        return None, stack_columns(self.select_targets(y, [])) if is_table(y) else y

    def _list_stored_names(self) -> list[str | None]:
        getters = lib.nn_net_get_time_column, lib.nn_net_get_run_column
        return [*self.names, *(decode_optional(get_name(self._net)) for get_name in getters)]

    def _create_table(
        self, columns: Columns, options: Mapping[str, Any], has_targets: bool = False
    ) -> Table:
        table = Table.create(columns, options, self._net, self._conversions, self.is_dynamic)
        table.has_targets = has_targets
        return table

    def _drop_unused(self, columns: Columns, requested: set[str]) -> Columns:
        """Saves converting the other columns of a wide frame. A log needs them for its clock, and
        an inexact name for its match."""
        if self.is_dynamic or not {name for name, _ in columns}.issuperset(self.input_names):
            return columns
        folded_names = {name.casefold() for name in requested}
        return [column for column in columns if column[0].casefold() in folded_names]

    def _select_file_targets(self, y: Any) -> Any:
        names = get_column_names(y)
        if names is not None and set(names) == set(self.target_names):
            return None
        if isinstance(y, str):
            raise ValueError(f"y is {y!r}, but the model's targets are {self.target_names}")
        return y

    def _attach_targets(self, columns: Columns, y: Any) -> tuple[Columns, Any]:
        """Puts the targets among the columns, under the names of the model's outputs."""
        if y is None:
            return columns, None
        targets = self.select_targets(y, columns)
        is_collision = not set(self.target_names).isdisjoint(self.input_names)
        if not self.has_named_targets or is_collision or len(targets) != len(self.target_names):
            return columns, stack_columns(targets)
        others = [column for column in columns if column[0] not in self.target_names]
        renamed = zip(self.target_names, targets, strict=True)
        return others + [(str(name), values) for name, (_, values) in renamed], None

    def select_targets(self, y: Any, columns: Columns) -> Columns:
        """Returns the columns of `y`, or those that it names, in the order of the outputs."""
        values_by_name = dict(columns)
        y = str(y) if isinstance(y, Integral) and str(y) in values_by_name else y
        names = get_column_names(y)
        if names and len(values_by_name.keys() & names) == len(names):
            targets = [(name, values_by_name[name]) for name in names]
        elif isinstance(y, str):
            raise ValueError(f"y is {y!r}, but the columns are {list(values_by_name)}")
        else:
            targets = get_columns(y, "y")
        targets_by_name: dict[Any, Any] = dict(targets)
        if all(name in targets_by_name for name in self.target_names):
            return [(str(name), targets_by_name[name]) for name in self.target_names]
        return targets

    def _create_positional_table(
        self, x: Any, y: Any, clock: Columns, options: Mapping[str, Any]
    ) -> Table:
        """Returns a log of unnamed values with a time index: inputs, targets, then the index."""
        inputs = get_columns(np.zeros(len(y)) if x is None else x, "x")
        targets = [] if y is None else self.select_targets(y, [])
        for name, given, count in (
            ("x", inputs, self.input_count),
            ("y", targets, self.output_count),
        ):
            if given and len(given) != count:
                raise ValueError(f"{name} has {len(given)} columns, but must have {count}")
        # Without names the outputs would take the next columns, so empty ones precede the index.
        empty_targets = [("y", np.full(len(clock[0][1]), np.nan))] * self.output_count
        ports = zip(self.names, inputs + (targets or empty_targets), strict=True)
        columns = [(name or f"port {i}", values) for i, (name, (_, values)) in enumerate(ports)]
        return self._create_table(columns + clock, options, has_targets=bool(targets))

    def are_labels(self, y: Any, row_count: int) -> bool:
        """Whether `y` has a label for each row, rather than a target for each output."""
        return bool(self.class_texts) and (np.size(y) == row_count or contains_strings(y))


def select_conversions(
    names: Sequence[str | None], categories: Sequence[str | None]
) -> dict[str | None, Conversion]:
    """Returns the conversion that gives each port's column the type that it had in training."""
    texts_by_name: dict[str | None, list[str]] = {name: [] for name in names}
    for name, category in zip(names, categories, strict=True):
        if category is not None:
            texts_by_name[name].append(category)
    return {name: _select_conversion(texts) for name, texts in texts_by_name.items()}


def _select_conversion(categories: list[str]) -> Conversion:
    if not categories:
        return Conversion.NUMBER
    # As TEXT, "on " would be trimmed, and "01" and "1" would be the same number.
    is_padded = any(text != text.strip() for text in categories)
    is_numeric = all(
        lib.nn_parse_float(encode(text), c_float()) == abi.NN_OK for text in categories
    )
    return Conversion.LABELS if is_padded or is_numeric else Conversion.TEXT


def _is_plain_array(values: Any) -> bool:
    return type(values) is np.ndarray and values.dtype.names is None


def stack_columns(columns: Columns) -> Any:
    return np.column_stack([convert_to_numpy(values) for _, values in columns])


def as_array_like(values: Any) -> Any:
    """Returns a table that numpy cannot convert as a matrix, and anything else as it is."""
    if isinstance(values, np.ndarray):
        is_convertible = values.dtype.names is None
    else:
        is_convertible = hasattr(values, "__array__") or is_path(values) or not is_table(values)
    return values if is_convertible else stack_columns(get_columns(values, "x"))


def create_port_net(
    input_count: int, names: Sequence[str | None], categories: Sequence[str | None]
) -> Handle:
    """Returns a net that serves only to describe ports to a table."""
    layers = [abi.nn_layer(units=input_count), abi.nn_layer(units=len(names) - input_count)]
    spec = abi.nn_net_spec(
        layers=c_array(abi.nn_layer, layers),
        layer_count=len(layers),
        names=c_texts(names),
        categories=c_texts(categories),
    )
    net = new_net()
    check(lib.nn_net_create(net.pointer, spec))
    return net


@lru_cache(maxsize=16)
def _create_label_net(class_texts: tuple[str, ...]) -> Handle:
    """Returns a net whose ports describe the columns of create_label_table."""
    return create_port_net(1, ["input"] + ["class"] * len(class_texts), [None, *class_texts])


def encode_labels(labels: Any, class_texts: Sequence[str]) -> Floats:
    """Returns one-hot targets, with the labels matched as the cells of a table are."""
    table = create_label_table([labels] if np.ndim(labels) == 0 else labels)
    targets = table.encode_for(_create_label_net(tuple(class_texts)), abi.NN_ENCODE_KEEP_ROWS).y
    assert targets is not None
    return targets
