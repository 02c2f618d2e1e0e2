"""Nets: making, running, changing and storing them."""

from __future__ import annotations

import weakref
from collections.abc import Mapping, Sequence
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p, cast, create_string_buffer
from dataclasses import asdict, replace
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import ndarray

from . import _abi as abi
from ._arrays import (
    FLOAT32,
    Doubles,
    Floats,
    Reals,
    as_floats,
    as_rows,
    as_shape,
    c_data,
    c_record,
    empty,
    find_offsets,
    pointer,
)
from ._binding import as_array_like
from ._callbacks import CallbackExceptionGuard, c_parallel
from ._calls import (
    SCALINGS,
    FilePath,
    Handle,
    c_array,
    c_texts,
    call_with_error,
    check,
    decode,
    encode_path,
    get_enum_value,
    new_net,
)
from ._columns import is_table
from ._library import MAX_FAST_PATH_FLOPS, lib, unchecked_lib
from ._model import Model
from ._predictor import format_dynamic_errors
from ._structs import check_unsigned
from ._tables import Table, TableOptions
from ._training_data import Samples
from .quant import QuantizedNet, new_quant
from .structure import Layer, Link, Port

if TYPE_CHECKING:
    from typing_extensions import Unpack

_unchecked_forward = unchecked_lib.nn_net_forward
_MIN_PARALLEL_FLOPS = 1 << 26  # rows times parameters from which threads are faster
_BLOCK_ROWS, _BLOCK_BYTES = 256, 8192  # an output that the caller keeps retains its whole block
_ONE_ROW = c_size_t.from_param(1)


class LinearModel(NamedTuple):
    """For small changes ds and dx: next states = next + a ds + b dx; outputs = y + c ds + d dx."""

    a: Floats
    b: Floats
    c: Floats
    d: Floats
    state: Reals
    next: Reals
    y: Reals


def _c_port_texts(texts: Sequence[str | None] | None, ports: int, name: str) -> Any:
    if texts is not None and len(texts) != ports:
        raise ValueError(f"{name} has {len(texts)} entries, but the inputs and outputs are {ports}")
    return None if texts is None else c_texts(texts)


class Net(Model):
    """Layers of units joined by links, with the scaling and names of its inputs and outputs.

    A number in `layers` stands for that many units with the `hidden` activation, or in the last
    place the `output` one. Without `links`, each layer feeds the next. `names` and `categories`
    have an entry for each input and then each output.
    """

    threads: int | None = None
    """For `predict` on a large batch; None means all cores."""

    def __init__(
        self,
        layers: Sequence[int | Layer],
        hidden: str = "tanh",
        output: str = "linear",
        *,
        links: Sequence[Link] | None = None,
        names: Sequence[str | None] | None = None,
        categories: Sequence[str | None] | None = None,
        seed: int = 0,
    ) -> None:
        if len(layers) < 2:
            raise ValueError("a net needs at least two layers: its inputs and its outputs")
        activations = ["linear", *[hidden] * (len(layers) - 2), output]
        made = [
            (layer if isinstance(layer, Layer) else Layer(layer, activation))._to_c()
            for layer, activation in zip(layers, activations, strict=True)
        ]
        ports = made[0].units + made[-1].units
        spec = abi.nn_net_spec(
            layers=c_array(abi.nn_layer, made),
            layer_count=len(made),
            names=_c_port_texts(names, ports, "names"),
            categories=_c_port_texts(categories, ports, "categories"),
            seed=seed,
        )
        if links is not None:
            joined = c_array(abi.nn_link, map(Link._to_c, links))
            spec.links, spec.link_count = joined, len(joined)
        handle = new_net()
        check(lib.nn_net_create(handle.pointer, spec))
        self._attach(handle)

    @classmethod
    def _of(cls, handle: Handle) -> Net:
        net = cls.__new__(cls)
        net._attach(handle)
        return net

    def _attach(self, net: Handle) -> None:
        if hasattr(self, "_net"):
            raise RuntimeError("a net is made only once")
        self._inside_run = False
        self._dependents: weakref.WeakSet[Any] = weakref.WeakSet()  # trainers and replay buffers
        super()._attach(net)

    def _set_handle(self, net: Handle) -> None:
        super()._set_handle(net)
        # The fast paths pass float32 values as they are, so they cannot apply offsets.
        max_rows = 0 if self._has_offsets else MAX_FAST_PATH_FLOPS // self._param_count
        self._fast_path_rows = 0 if self.delay else min(_BLOCK_ROWS, max_rows)
        self._output_buffer_pool: dict[tuple[int, ...], list[tuple[Floats, Any]]] = {
            shape: [] for shape in [(self._inputs,), (1, self._inputs)] if max_rows
        }
        self._fast_path_handle = self._lock.fast_path_handle
        self._lock.set_address(cast(net.pointer, c_void_p).value if max_rows else None)

    def _refill_output_pool(self, shape: tuple[int, ...]) -> tuple[Floats, Any]:
        """Cuts a block into outputs for one row, each with its address, and takes one of them."""
        row_bytes = 4 * self._outputs
        rows = max(1, min(_BLOCK_ROWS, _BLOCK_BYTES // row_bytes))
        block = empty(rows, *shape[:-1], self._outputs)
        start, offsets = c_float.from_buffer(block.data), range(0, block.nbytes, row_bytes)
        outputs = list(zip(islice(block, rows), map(byref, repeat(start), offsets), strict=False))
        taken = outputs.pop()
        self._output_buffer_pool[shape] += outputs
        return taken

    def _create_parallel(self, row_count: int) -> Any:
        is_large = row_count * self._param_count >= _MIN_PARALLEL_FLOPS
        return c_parallel(self.threads) if is_large else None

    def _forward(self, x: Floats, y: Floats) -> None:
        arguments = self._net, pointer(x), pointer(y), len(x)
        if not (parallel := self._create_parallel(len(x))):
            self._call(lib.nn_net_forward, *arguments)
            return
        with CallbackExceptionGuard():
            self._call(lib.nn_net_forward_parallel, *arguments, parallel)

    def predict(self, x: Any, **options: Unpack[TableOptions]) -> Reals:
        """Returns a row of outputs for each row of `x`, or a vector for one row given as a vector.

        The result is float32, or float64 for a net with offsets. For a dynamic net the rows are
        time steps, from its present state. For a table, inputs outside the training range cause a
        DataWarning.
        """
        if options:
            return super().predict(x, **options)
        # One row takes less time in C than finding an array's address, allocating one or taking a
        # lock does. So it is passed as bytes, with a preallocated output, and the GIL is its lock.
        if type(x) is ndarray and (spare := self._output_buffer_pool.get(x.shape)) is not None:
            row = x if x.dtype is FLOAT32 else as_floats(x, "x")
            try:
                y, address = spare.pop()
            except IndexError:
                y, address = self._refill_output_pool(x.shape)
            if not _unchecked_forward(self._fast_path_handle, row.tobytes(), address, _ONE_ROW):
                return y
        elif (
            type(x) is ndarray and x.shape[1:] == (self._inputs,) and len(x) <= self._fast_path_rows
        ):
            rows, y = as_floats(x, "x").tobytes(), empty(len(x), self._outputs)
            if len(x) and not _unchecked_forward(
                self._fast_path_handle, rows, pointer(y), c_size_t(len(x))
            ):
                return y
        elif type(x) is list and not self._has_offsets:
            return self.predict(as_floats(x, "x"))
        return super().predict(x)

    def activity(self, layer: int) -> Floats:
        """The scaled activities that the last one-row `predict` left in a layer."""
        values = empty(self._layer(layer).units)
        self._call(lib.nn_net_get_activity, self._net, layer, pointer(values), subject="layer")
        return values

    @property
    def kernel(self) -> str:
        """The instruction set that the net runs on."""
        return decode(lib.nn_net_kernel_name(self._net))

    # Weights and scaling

    def get_params(self) -> Floats:
        """All parameters, layer by layer: the weights of each link into it, then its bias."""
        params = empty(self._param_count)
        self._call(lib.nn_net_get_params, self._net, pointer(params), len(params))
        return params

    def set_params(self, params: Any) -> None:
        values = as_shape(params, (self._param_count,), "params")
        self._call(lib.nn_net_set_params, self._net, pointer(values), len(values), subject="params")

    def _link_shape(self, index: int) -> tuple[int, int]:
        link = self._link(index)
        return self._layer(link.source).units, self._layer(link.to).units

    def get_weights(self, link: int) -> Floats:
        """The weights of a link, with a row for each sending unit."""
        weights = empty(*self._link_shape(link))
        self._call(lib.nn_net_get_weights, self._net, link, pointer(weights))
        return weights

    def set_weights(self, link: int, weights: Any) -> None:
        values = as_shape(weights, self._link_shape(link), "weights")
        self._call(lib.nn_net_set_weights, self._net, link, pointer(values), subject="weights")

    def get_bias(self, layer: int) -> Floats:
        bias = empty(self._layer(layer).units)
        self._call(lib.nn_net_get_bias, self._net, layer, pointer(bias), subject=f"bias {layer}")
        return bias

    def set_bias(self, layer: int, bias: Any) -> None:
        values = as_shape(bias, (self._layer(layer).units,), "bias")
        self._call(lib.nn_net_set_bias, self._net, layer, pointer(values), subject=f"bias {layer}")

    def randomize(self, seed: int, limit: float = 0.0) -> None:
        """Reinitializes the trained parameters: as for a new net, or uniform within `limit`."""
        seed = check_unsigned(seed, "seed", c_uint64)
        self._call(lib.nn_net_randomize, self._net, seed, limit, subject="limit")

    def freeze(self, layer: int, frozen: bool = True) -> None:
        """Keeps trainers that are made from now on away from a layer's bias and its links."""
        index = check_unsigned(layer, "layer")
        self._call(lib.nn_net_freeze, self._net, index, bool(frozen), subject=f"layer {layer}")

    def get_port(self, index: int) -> Port:
        """Port `i` is input `i`, and port `inputs + j` is output `j`."""
        port, index = abi.nn_port(), check_unsigned(index, "port")
        self._call(lib.nn_net_get_port, self._net, index, port, subject=f"port {index}")
        return self._convert_port(index, port)

    def set_port(self, index: int, **fields: float) -> None:
        """Changes some fields of a Port."""
        with self._lock.hold():
            port = self._c_port(index, asdict(replace(self.get_port(index), **fields)))
            self._call(lib.nn_net_set_port, self._net, index, port, subject=f"port {index}")

    def scale(
        self, x: Any, y: Any = None, scaling: str = "bounded", **options: Unpack[TableOptions]
    ) -> None:
        """Takes the scaling, offsets and ranges of the inputs from the training rows `x`, and those
        of the outputs from `y` if it is given. Call it before training: a change of offsets resets
        the net's trainers and replay buffers."""
        scaling_code, port = get_enum_value(scaling, SCALINGS, "scaling"), abi.nn_port()
        table, targets = self._ports.open_table(x, y, options)
        flags = abi.NN_ENCODE_NO_TARGETS if y is None else 0
        with self._lock.hold():
            offsets = self._find_offsets(table, x, targets, has_targets=y is not None)
            if scaling_code == abi.NN_SCALE_NONE:
                offsets[: self._inputs if y is None else None] = 0
            is_shifted = not np.array_equal(offsets, self.offsets)
            net = self._of(self._copy_with_offsets(offsets)) if is_shifted else self
            samples = net._encode_opened(table, x, targets, flags)
            values = samples.x if samples.y is None else np.hstack([samples.x, samples.y])
            columns = (abi.nn_stats * values.shape[1])()
            check(lib.nn_data_stats(c_data(values), columns), "x")
            for index, stats in enumerate(columns):
                check(lib.nn_stats_port(stats, scaling_code, port))
                self._call(lib.nn_net_set_port, net._net, index, port)
            if is_shifted:
                self._replace_handle(net._net)

    def _find_offsets(self, table: Table | None, x: Any, y: Any, has_targets: bool) -> Doubles:
        """Returns the offsets for the results of PortBinding.open_table."""
        offsets, inputs = self.offsets, self._inputs
        if table is None:
            offsets[:inputs] = find_offsets(as_rows(as_array_like(x), inputs, "x", dtype=None))
        else:
            port_count = len(offsets) if has_targets and y is None else inputs
            ports = list(zip(self.names, self.categories, strict=True))[:port_count]
            names = [name for name, category in ports if name and category is None]
            offsets_by_name = table.find_offsets(names) if names else {}
            offsets[:port_count] = [offsets_by_name.get(name or "", 0) for name, _ in ports]
        if y is not None and not self._ports.class_texts:
            offsets[inputs:] = find_offsets(as_rows(y, self._outputs, "y", dtype=None))
        return offsets

    def _copy_with_offsets(self, offsets: Doubles) -> Handle:
        handle = new_net()
        metadata = abi.nn_net_metadata(
            sample_period=self.sample_period,
            units=c_texts(self.units),
            offsets=pointer(offsets),
            time_column=lib.nn_net_get_time_column(self._net),
            run_column=lib.nn_net_get_run_column(self._net),
        )
        self._call(lib.nn_net_create_with_metadata, handle.pointer, self._net, metadata)
        return handle

    def _replace_handle(self, handle: Handle) -> None:
        if self._inside_run:
            raise RuntimeError("a callback cannot change the offsets of the net being trained")
        self._set_handle(handle)
        for dependent in list(self._dependents):
            dependent._create_handle()

    # Derivatives

    def _scratch(self) -> Any:
        size = c_size_t()
        check(lib.nn_net_derivative_size(self._net, size))
        return create_string_buffer(size.value)

    def jacobian(self, x: Any, **options: Unpack[TableOptions]) -> Floats:
        """Returns the derivative of each output by each input: (outputs, inputs) for one row as a
        vector, otherwise (rows, outputs, inputs). A dynamic net takes no step."""
        rows, scratch = self._encode_inputs(x, options).x, self._scratch()
        jacobians = empty(len(rows), self._outputs, self._inputs)
        for row, jacobian in zip(rows, jacobians, strict=True):
            arrays = pointer(row), None, pointer(jacobian)
            self._call(lib.nn_net_jacobian, self._net, *arrays, scratch, len(scratch), subject="x")
        return jacobians[0] if len(rows) == 1 and not is_table(x) and np.ndim(x) < 2 else jacobians

    def linearize(self, x: Any, **options: Unpack[TableOptions]) -> LinearModel:
        """Returns the state-space model at the present state and one row of inputs. It takes no
        step."""
        row = as_rows(self._encode_inputs(x, options).x, self._inputs, "x", 1)
        scratch = self._scratch()
        n, inputs, outputs = lib.nn_net_order(self._net), self._inputs, self._outputs
        shapes = (n, n), (n, inputs), (outputs, n), (outputs, inputs), (n,), (n,), (outputs,)
        model = LinearModel(*(empty(*shape) for shape in shapes))
        buffers = abi.nn_linear_model(**{k: pointer(v) for k, v in model._asdict().items()})
        self._call(lib.nn_net_linearize, self._net, pointer(row), buffers, scratch, len(scratch))
        if not self._has_offsets:
            return model
        offsets, y = self._list_state_offsets(), self._add_output_offsets(model.y)
        return model._replace(state=model.state + offsets, next=model.next + offsets, y=y)

    def _list_state_offsets(self) -> Doubles:
        """Returns an offset for each state, in the order that nn_net_order documents."""
        layers, links = self.layers, self.links
        hidden = [np.zeros(layer.units) for layer in layers[1:-1]]
        blocks = [
            np.tile(offsets, max((link.delay for link in links if link.source == i), default=0))
            for i, offsets in enumerate([self._input_offsets, *hidden, self._output_offsets])
        ]
        return np.concatenate(blocks)

    # Dynamic nets. In a record, `x` may be None for a time series, and NaN in `y` is missing.

    @property
    def delay(self) -> int:
        """The longest delay of any link: 0 unless the net is dynamic."""
        return int(lib.nn_net_delay(self._net))

    @property
    def warmup(self) -> int:
        """The rows of history that are enough to set the state."""
        return int(lib.nn_net_warmup(self._net))

    def _supply_series_input(self, x: Any, y: Any) -> Any:
        """Returns `x`, or for a time series zeros for the input that its net ignores."""
        is_series = x is None and y is not None and self._ports.input_names == [None]
        if not is_series or self._inputs != 1:
            return x
        return y if self._ports.matches_by_name(y) else np.zeros(len(as_array_like(y)))

    def _encode_record(self, x: Any, y: Any, options: Mapping[str, Any]) -> Samples:
        x = self._supply_series_input(x, y)
        return self._encode_samples(x, y, options, abi.NN_ENCODE_KEEP_ROWS)

    def _get_warmup(self, warmup: int | None, record: Samples) -> int:
        if warmup is not None:
            return check_unsigned(warmup, "warmup")
        return 0 if record.y is None else lib.nn_net_get_default_warmup(self._net, len(record.x))

    def reset(self) -> None:
        """Puts a dynamic net at rest."""
        self._call(lambda: lib.nn_net_reset(self._net) or abi.NN_OK)

    def set_history(self, x: Any, y: Any = None, **options: Unpack[TableOptions]) -> None:
        """Sets the state from the latest rows of a log, so that `predict` continues after them."""
        record = self._encode_record(x, y, options)
        arguments = pointer(record.x), pointer(record.y), len(record.x)
        self._call(lib.nn_net_set_history, self._net, *arguments, subject="set_history")

    def set_equilibrium(self, x: Any, **options: Unpack[TableOptions]) -> None:
        """Sets the state in which the net rests under the constant input row `x`."""
        row = as_rows(self._encode_inputs(x, options).x, self._inputs, "x", 1)
        self._call(lib.nn_net_set_equilibrium, self._net, pointer(row), subject="set_equilibrium")

    def observe(self, x: Any, y: Any = None, **options: Unpack[TableOptions]) -> Reals:
        """Returns one-step predictions: after each row, its measured outputs correct the state."""
        record = self._encode_record(x, y, options)
        predicted = empty(len(record.x), self._outputs)
        arguments = pointer(record.x), pointer(record.y), pointer(predicted), len(record.x)
        self._call(lib.nn_net_observe, self._net, *arguments, subject="observe")
        return self._add_output_offsets(predicted)

    def simulate(
        self, x: Any, y: Any = None, warmup: int | None = None, **options: Unpack[TableOptions]
    ) -> Reals:
        """Returns a free run, with a row for each row of `x`.

        The measured outputs of the first `warmup` rows set the state. Without any, the run starts
        at the equilibrium of the first input row. A table is split into records at its gaps, and
        resampled to the net's sample period.
        """
        if not self.delay:
            check(abi.NN_ERROR_UNSUPPORTED, "simulate")
        x = self._supply_series_input(x, y)
        table, y = self._ports.open_table(x, y, options, with_targets=True)
        if table is not None and y is None:
            return self._predict_table(table, warmup, abi.NN_PREDICT_MEASURED * table.has_targets)[
                0
            ]
        record = self._encode_opened(table, x, y, 0)
        predicted = empty(len(record.x), self._outputs)
        arguments = c_record(record.x, record.y), self._get_warmup(warmup, record)
        self._call(
            lib.nn_net_simulate, self._net, *arguments, pointer(predicted), subject="simulate"
        )
        return self._add_output_offsets(predicted)

    def test(
        self, x: Any, y: Any = None, warmup: int | None = None, **options: Unpack[TableOptions]
    ) -> dict[str, Any]:
        """Returns the errors on some rows: rmse, mae, worst and r_squared, pooled over the outputs;
        for a classifier, error_pct and confusion[measured, predicted]; for a dynamic net, the rmse
        of a free run after the warm-up, and that of one_step and of a constant."""
        return self._score(self._supply_series_input(x, y), y, warmup, options)

    def _score_arrays(
        self, table: Table | None, x: Any, y: Any, warmup: int | None
    ) -> dict[str, Any]:
        if not self.delay and warmup is None:
            return super()._score_arrays(table, x, y, warmup)
        record, errors = self._encode_opened(table, x, y, 0), abi.nn_dynamic_errors()
        arguments = c_record(record.x, record.y), self._get_warmup(warmup, record), errors
        self._call(lib.nn_net_test_dynamic, self._net, *arguments, subject="test")
        return format_dynamic_errors(errors)

    def settle(self, x: Any, tolerance: float = 1e-6, max_steps: int = 1000) -> Reals:
        """Holds one row of inputs, and steps until no delayed activity changes by `tolerance`."""
        row, y = self._convert_rows(x, self._input_offsets, "x", 1), empty(self._outputs)
        limits = tolerance, check_unsigned(max_steps, "max_steps")
        self._call(lib.nn_net_settle, self._net, pointer(row), pointer(y), *limits, None)
        return self._add_output_offsets(y)

    # Copies and files. None of them holds the state of a dynamic net.

    def copy(
        self,
        names: Sequence[str | None] | None = None,
        categories: Sequence[str | None] | None = None,
    ) -> Net:
        """A net with weights of its own, and other names or categories if they are given."""
        handle, ports = new_net(), self._inputs + self._outputs
        texts = (
            _c_port_texts(self.names if names is None else names, ports, "names"),
            _c_port_texts(
                self.categories if categories is None else categories, ports, "categories"
            ),
        )
        self._call(lib.nn_net_create_copy, handle.pointer, self._net, *texts)
        net = self._of(handle)
        if self._labels is not None and net._ports.class_texts == self._ports.class_texts:
            net._labels = self._labels
        return net

    def to_bytes(self) -> bytes:
        """The model image: what `save` writes."""
        image = create_string_buffer(lib.nn_net_image_size(self._net))
        self._call(lib.nn_net_write_image, self._net, image, len(image))
        return image.raw

    @classmethod
    def from_bytes(cls, image: bytes) -> Net:
        handle, image = new_net(), bytes(memoryview(image))
        check(lib.nn_net_create_from_image(handle.pointer, image, len(image)))
        return cls._of(handle)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"report": self.report, "threads": self.threads, "_labels": self._labels}
        return self.from_bytes, (self.to_bytes(),), state

    def save(self, path: FilePath) -> None:
        """Writes the model file. After a failure or a crash, the file is the old one."""
        with self._lock.hold(read_only=True):
            call_with_error(lib.nn_net_save, self._net, encode_path(path))

    def export(self, path: FilePath) -> None:
        """Writes C source for firmware: NAME.c at `path`, and NAME.h beside it."""
        with self._lock.hold(read_only=True):
            call_with_error(lib.nn_net_export, self._net, encode_path(path))

    def quantize(
        self,
        x: Any,
        bits: int = 0,
        tolerance: float = 0.0,
        *,
        y: Any = None,
        **options: Unpack[TableOptions],
    ) -> QuantizedNet:
        """Returns an integer model, with its ranges from the calibration inputs `x`.

        `bits` is 8 or 16; by default each layer gets what it needs to stay within `tolerance`, in
        percent of the outputs' range or of the rows that change class. With targets, in `y` or in
        the table `x`, the default also keeps the model's error within 1.1 times the net's.
        """
        samples = self._encode_samples(x, y, options, abi.NN_ENCODE_OPTIONAL_TARGETS)
        model = QuantizedNet._create(self.copy()._net, samples, bits, tolerance)
        model._labels = self._labels
        return model

    def to_onnx(self, path: FilePath) -> None:
        """Writes a feed-forward net, with its scaling and names, as an ONNX model."""
        from .convert.onnx_writer import write

        write(self.copy(), path)


class Hopfield(Net):
    """An associative memory of `units` values, each -1 or 1."""

    def __init__(self, units: int, seed: int = 0) -> None:
        handle = new_net()
        sizes = check_unsigned(units, "units"), check_unsigned(seed, "seed", c_uint64)
        check(lib.nn_net_create_hopfield(handle.pointer, *sizes))
        self._attach(handle)

    def store(self, patterns: Any) -> None:
        """Adds patterns, a row each, by Hebb's rule."""
        rows = as_rows(patterns, self._outputs, "patterns")
        self._call(lib.nn_net_store_patterns, self._net, pointer(rows), len(rows))

    def recall(self, cue: Any, max_sweeps: int = 100) -> Floats:
        """The state that the net settles in. An unknown value may start at 0."""
        state = as_shape(cue, (self._outputs,), "cue").copy()
        sweeps = check_unsigned(max_sweeps, "max_sweeps")
        self._call(lib.nn_net_recall, self._net, pointer(state), sweeps, None)
        return state

    def energy(self, state: Any) -> float:
        values, energy = as_shape(state, (self._outputs,), "state"), c_float()
        self._call(lib.nn_net_energy, self._net, pointer(values), energy)
        return energy.value


def load(path: FilePath) -> Net | QuantizedNet:
    """Reads a model file of either kind, float or integer."""
    net, quant = new_net(), new_quant()
    call_with_error(lib.nn_model_load, net.pointer, quant.pointer, encode_path(path))
    return QuantizedNet(quant) if quant.pointer else Net._of(net)


def from_fann(path: FilePath) -> Net:
    """Reads one of FANN's float .net files, with its scaling."""
    net = new_net()
    call_with_error(lib.nn_net_import_fann, net.pointer, encode_path(path))
    return Net._of(net)
