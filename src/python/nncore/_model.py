"""What float and integer models share: their ports, and the encoding of their data.

The handle of a model with float64 offsets is in relative mode: every float that is passed to or
from C is a value minus its port's offset.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from ctypes import c_float
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import (
    FLOAT32,
    FLOAT64,
    Doubles,
    Floats,
    Reals,
    as_rows,
    c_data,
    empty,
    pointer,
    subtract_offsets,
)
from ._binding import PortBinding, as_array_like, encode_labels
from ._callbacks import CallbackExceptionGuard
from ._calls import Error, Handle, check, decode_optional
from ._columns import is_path, is_table
from ._labels import parse_labels
from ._library import lib
from ._locking import ModelLock
from ._predictor import c_predictor_config, create_confusion_matrix, predict_table, score_table
from ._structs import check_unsigned
from ._tables import Table, TableOptions
from ._training_data import Samples, create_samples
from .structure import Layer, Link, Port

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CHUNK_FLOPS = 1 << 31  # rows times parameters between two checks for signals
_OFFSET_FIELDS = ("center", "min", "max", "fill")


class Model(ABC):
    """A model in the user's units. Calls on it are serialized, so threads may share it.

    Every method that takes a table also takes the keywords of TableOptions.
    """

    report: Any = None
    """The result of fitting or quantizing. It is pickled with the model, but is not in its file."""

    _labels: NDArray[Any] | None = None  # the classes in the dtype of the training data
    _quant: Handle | None = None

    def _attach(self, net: Handle) -> None:
        self._lock = ModelLock()
        self._set_handle(net)

    def _set_handle(self, net: Handle) -> None:
        check(lib.nn_net_set_relative(net, True))
        self._net, self._ports = net, PortBinding(net)
        self._inputs: int = lib.nn_net_inputs(net)
        self._outputs: int = lib.nn_net_outputs(net)
        self._param_count: int = lib.nn_net_param_count(net)
        self._has_offsets = bool(lib.nn_net_is_relative(net))
        offsets = np.zeros(self._inputs + self._outputs)
        if self._has_offsets:
            offsets[:] = [lib.nn_net_get_port_offset(net, port) for port in range(len(offsets))]
        self._input_offsets, self._output_offsets = np.split(offsets, [self._inputs])

    def _call(self, function: Callable[..., int], *arguments: Any, subject: str = "") -> None:
        check(self._lock.call(function, arguments), subject)

    @abstractmethod
    def _forward(self, x: Floats, y: Floats) -> None: ...

    def _create_parallel(self, row_count: int) -> Any:
        """Returns the threads for a batch of this size, or None."""
        return None

    @property
    def inputs(self) -> int:
        return self._inputs

    @property
    def outputs(self) -> int:
        return self._outputs

    @property
    def param_count(self) -> int:
        """The number of weights and biases."""
        return self._param_count

    @property
    def layers(self) -> list[Layer]:
        return [self._layer(index) for index in range(lib.nn_net_layer_count(self._net))]

    @property
    def links(self) -> list[Link]:
        return [self._link(index) for index in range(lib.nn_net_link_count(self._net))]

    def _layer(self, index: int) -> Layer:
        layer = abi.nn_layer()
        status = lib.nn_net_get_layer(self._net, check_unsigned(index, "layer"), layer)
        check(status, f"layer {index}")
        return Layer._from_c(layer)

    def _link(self, index: int) -> Link:
        link = abi.nn_link()
        check(lib.nn_net_get_link(self._net, check_unsigned(index, "link"), link), f"link {index}")
        return Link._from_c(link)

    @property
    def names(self) -> list[str | None]:
        """The column name of each input and then each output."""
        return self._ports.names.copy()

    @property
    def categories(self) -> list[str | None]:
        """The text value that each input and then each output stands for, if any."""
        return self._ports.categories.copy()

    @property
    def units(self) -> list[str | None]:
        """The unit of each input and then each output, where the training table stated it."""
        ports = range(self._inputs + self._outputs)
        return [decode_optional(lib.nn_net_get_port_unit(self._net, port)) for port in ports]

    @property
    def offsets(self) -> Doubles:
        """The float64 offset of each input and then each output. It is subtracted before rounding
        to float32, and is 0 unless the variation is small against the magnitude."""
        return np.concatenate([self._input_offsets, self._output_offsets])

    @property
    def sample_period(self) -> float | None:
        """The seconds between two rows of the training data, or None if that is unknown."""
        return lib.nn_net_get_sample_period(self._net) or None

    @property
    def classes(self) -> NDArray[Any] | None:
        """The label of each output, or None. Labels have the dtype of the training data or, in a
        model from a file, that which their text implies."""
        if self._labels is not None:
            return self._labels.copy()
        return parse_labels(self._ports.class_texts) if self._ports.class_texts else None

    def _convert_port(self, index: int, port: Any) -> Port:
        """Returns an nn_port of relative values in the user's units."""
        fields, offset = port.get_numeric_fields(), lib.nn_net_get_port_offset(self._net, index)
        return Port(**fields | {name: fields[name] + offset for name in _OFFSET_FIELDS})

    def _c_port(self, index: int, fields: dict[str, float]) -> Any:
        offset = lib.nn_net_get_port_offset(self._net, index)
        return abi.nn_port(**fields | {name: fields[name] - offset for name in _OFFSET_FIELDS})

    # Encoding

    def _convert_rows(
        self, values: Any, offsets: Doubles, name: str, rows: int | None = None
    ) -> Floats:
        dtype = None if self._has_offsets else FLOAT32
        matrix = as_rows(as_array_like(values), len(offsets), name, rows, dtype)
        return subtract_offsets(matrix, offsets) if self._has_offsets else matrix

    def _convert_targets(self, y: Any, row_count: int) -> Floats:
        if self._ports.are_labels(y, row_count):
            y = encode_labels(y, self._ports.class_texts)
        return self._convert_rows(y, self._output_offsets, "y", row_count)

    def _add_output_offsets(self, y: Floats) -> Reals:
        return y + self._output_offsets if self._has_offsets else y

    def _encode_opened(self, table: Table | None, x: Any, y: Any, flags: int) -> Samples:
        """Encodes the results of PortBinding.open_table."""
        if table is None:
            samples = Samples(self._convert_rows(x, self._input_offsets, "x"), None)
        else:
            with self._lock.hold(read_only=True):
                flags = flags if y is None else abi.NN_ENCODE_NO_TARGETS
                samples = create_samples(table, table.encode_for(self._net, flags), is_path(x))
        if y is not None:
            samples.y = self._convert_targets(y, len(samples.x))
        return samples

    def _encode_inputs(self, x: Any, options: Mapping[str, Any]) -> Samples:
        table, _ = self._ports.open_table(x, None, options)
        return self._encode_opened(table, x, None, abi.NN_ENCODE_NO_TARGETS)

    def _encode_samples(
        self, x: Any, y: Any, options: Mapping[str, Any], flags: int = 0
    ) -> Samples:
        """Without `y`, the targets are the model's own columns in the table `x`."""
        table, y = self._ports.open_table(x, y, options, with_targets=True)
        samples = self._encode_opened(table, x, y, flags)
        if samples.y is None and not flags & abi.NN_ENCODE_OPTIONAL_TARGETS:
            raise ValueError("y is missing, and x is not a table that holds the targets")
        return samples

    def encode(self, x: Any, **options: Unpack[TableOptions]) -> Reals:
        """Returns the matrix of inputs: a table's columns are found by name, its text becomes one
        input for each value, and its empty cells are filled. It is float64 if there are offsets."""
        rows = self._encode_inputs(x, options).x
        return rows + self._input_offsets if self._has_offsets else rows

    # Prediction

    def predict(self, x: Any, **options: Unpack[TableOptions]) -> Reals:
        """Returns a row of outputs for each row of `x`, or a vector for one row given as a vector.

        The result is float32, or float64 for a model with offsets. For a table, inputs outside the
        training range cause a DataWarning.
        """
        table, _ = self._ports.open_table(x, None, options)
        if table is None:
            y = self._add_output_offsets(self._run(self._convert_rows(x, self._input_offsets, "x")))
        else:
            flags = abi.NN_PREDICT_KEEP_STATE if self._ports.is_dynamic else 0
            y, _ = self._predict_table(table, None, flags)
        return y[0] if len(y) == 1 and not is_table(x) and np.ndim(x) < 2 else y

    def _predict_table(
        self, table: Table, warmup: int | None, flags: int = 0
    ) -> tuple[Reals, Reals | None]:
        config = c_predictor_config(self._quant, warmup, flags)
        config.parallel = self._create_parallel(table.row_count)
        guard = CallbackExceptionGuard() if config.parallel else nullcontext()
        with self._lock.hold(read_only=not self._ports.is_dynamic), guard:
            self._lock.reject_reentrant_call()
            return predict_table(
                table, self._net, config, FLOAT64 if self._has_offsets else FLOAT32
            )

    def _run(self, x: Floats) -> Floats:
        y = empty(len(x), self._outputs)
        chunk = max(256, _CHUNK_FLOPS // self._param_count)
        with self._lock.hold(read_only=not self._ports.is_dynamic):
            try:
                for start in range(0, len(x), chunk):
                    self._forward(x[start : start + chunk], y[start : start + chunk])
            except Error as error:
                if error.status != abi.NN_ERROR_NOT_FINITE:
                    raise
                row, column = np.argwhere(~np.isfinite(x))[0]
                raise Error(f"x[{row}, {column}]: {error}", error.status) from None
        return y

    def classify(self, x: Any, **options: Unpack[TableOptions]) -> Any:
        """Returns the label of each row's largest output, or its index if the model has no labels.
        A single output gives 1 from 0.5 upwards, and otherwise 0."""
        y, classes = self.predict(x, **options), self.classes
        if self._outputs == 1 and classes is None:
            return (y[..., 0] >= 0.5).astype(int)
        return y.argmax(-1) if classes is None else classes[y.argmax(-1)]

    def outside(self, x: Any, margin: float = 0.0, **options: Unpack[TableOptions]) -> list[int]:
        """Returns the inputs that, in some row, lie outside their training range by more than
        `margin` times its width."""
        rows, ports, find = self._encode_inputs(x, options).x, set(), lib.nn_net_find_outside
        for extreme in (rows.min(0), rows.max(0)) if len(rows) else ():
            row, port = pointer(extreme), -1
            with self._lock.hold(read_only=True):
                while (port := find(self._net, row, margin, port + 1)) < self._inputs:
                    ports.add(port)
        return sorted(ports)

    def test(self, x: Any, y: Any = None, **options: Unpack[TableOptions]) -> dict[str, Any]:
        """Returns the errors on some rows: rmse, mae, worst and r_squared, pooled over the outputs;
        for a classifier, error_pct and confusion[measured, predicted]."""
        return self._score(x, y, None, options)

    def _score(
        self, x: Any, y: Any, warmup: int | None, options: Mapping[str, Any]
    ) -> dict[str, Any]:
        table, y = self._ports.open_table(x, y, options, with_targets=True)
        if y is not None:
            return self._score_arrays(table, x, y, warmup)
        if table is None:
            raise ValueError("y is missing, and x is not a table that holds the targets")
        with self._lock.hold(read_only=not self._ports.is_dynamic):
            self._lock.reject_reentrant_call()
            return score_table(table, self._net, c_predictor_config(self._quant, warmup))

    def _score_arrays(
        self, table: Table | None, x: Any, y: Any, warmup: int | None
    ) -> dict[str, Any]:
        """Scores targets that are not columns of `table`."""
        if table is None:
            outputs = self._run(self._convert_rows(x, self._input_offsets, "x"))
        else:
            outputs = subtract_offsets(self._predict_table(table, warmup)[0], self._output_offsets)
        measured, predicted = c_data(self._convert_targets(y, len(outputs))), pointer(outputs)
        if not lib.nn_net_is_classifier(self._net):
            score = abi.nn_score()
            check(lib.nn_score_values(measured, predicted, score, None), "test")
            return dict(score.get_numeric_fields())
        percent, confusion = c_float(), create_confusion_matrix(self._net)
        check(lib.nn_score_classes(measured, predicted, percent, pointer(confusion)), "test")
        return {"error_pct": percent.value, "confusion": confusion}

    def __repr__(self) -> str:
        sizes = "-".join(str(layer.units) for layer in self.layers)
        return f"<{type(self).__name__} {sizes}, {self._param_count} parameters>"
