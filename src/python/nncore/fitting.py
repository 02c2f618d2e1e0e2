"""Fitting in one call: a static net from rows, and a dynamic one from logs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_uint32
from ctypes import pointer as pointer_to
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _abi as abi
from ._arrays import c_record, c_samples, pointer
from ._callbacks import CallbackExceptionGuard, c_parallel, progress_bar
from ._calls import (
    ACTIVATIONS,
    LOSSES,
    SCALINGS,
    Handle,
    c_array,
    c_texts,
    call_with_error,
    check,
    encode,
    get_enum_names,
    get_enum_value,
    new_net,
)
from ._columns import check_indexes, is_table
from ._library import lib
from ._logs import encode_logs
from ._structs import check_unsigned
from ._tables import TableOptions
from ._training_data import (
    Samples,
    Selection,
    TrainingData,
    encode_arrays,
    encode_arrays_like,
    encode_table,
)
from .net import Net
from .reports import DynamicReport, FitReport, create_dynamic_report, create_fit_report
from .rules import Rule, c_rule

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["DynamicReport", "FitReport", "fit", "fit_dynamic"]

_TASK_FLAGS = {None: 0, True: abi.NN_ENCODE_CLASSIFY, False: abi.NN_ENCODE_REGRESS}


def _c_activation(activation: str | None, name: str) -> Any:
    if activation is None:
        return None
    return c_array(c_uint32, [get_enum_value(activation, ACTIVATIONS, name)])


def list_hidden_sizes(hidden: int | Sequence[int]) -> list[int]:
    """Returns the units of each hidden layer; a single 0 for no such layer."""
    sizes = list(hidden) if isinstance(hidden, Sequence | np.ndarray) else [hidden]
    return [check_unsigned(size, "hidden") for size in sizes or [0]]


def fit(
    x: Any,
    y: Any = None,
    *,
    inputs: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    classify: bool | None = None,
    validation: Any = None,
    weight: Any = None,
    initial_net: Net | None = None,
    hidden: int | Sequence[int] | None = None,
    method: str = "automatic",
    max_params: int = 0,
    activation: str | None = None,
    output_activation: str | None = None,
    units: int | None = None,
    rule: str | Rule | None = None,
    options: Mapping[str, float] | None = None,
    loss: str = "default",
    epochs: int = 0,
    batch: int = 0,
    scaling: str = "bounded",
    keep_outliers: bool = False,
    in_time_order: bool = False,
    seed: int = 0,
    threads: int | None = None,
    callback: Callable[[dict[str, Any]], object] | None = None,
    progress: bool | None = None,
    **table_options: Unpack[TableOptions],
) -> Net:
    """Scales, sizes and trains a net, and returns it with a FitReport as its `report`.

    Args:
        x: Rows of inputs, with NaN for an empty cell; or a table: a frame, a dict of columns, a
            structured array or the path of a file.
        y: Rows of targets, labels, or the names of columns in `x`. None for an unsupervised rule.
        inputs: The columns of a table to use; by default all that are not clocks or identifiers.
        ignore: Columns to leave out of that default.
        classify: Whether `y` holds classes. By default it does when it is text.
        validation: A pair (x, y) or a table, which selects among the nets and is never trained on.
        weight: A factor on the loss of each row.
        initial_net: A static net to continue from; it is not changed. The result has its structure,
            columns and classes, and `y` defaults to its targets in the table `x`.
        hidden: The units in each hidden layer; 0 for no such layer.
        method: automatic, simplest, grow or prune.
        units: The outputs that an unsupervised rule trains; by default 1, or 2 if competitive.
        options: Settings for `rule`, such as {"rate": 0.01}.
        threads: All cores by default. The result does not depend on it.
        callback: Gets the fields of nn_fit_progress after each epoch, and returns True to stop.
        progress: Whether to show a bar; by default on a terminal, once a second has passed.
        table_options: The keywords of TableOptions, such as `missing` and `header_line`.

    The other arguments are the fields of nn_fit_config; zero or None leaves a choice open.
    """
    guard = CallbackExceptionGuard()
    sizes = c_array(c_uint32, [] if hidden is None else list_hidden_sizes(hidden))
    settings = [abi.nn_setting(name=encode(k), value=v) for k, v in (options or {}).items()]
    config = abi.nn_fit_config(
        seed=seed,
        flags=abi.NN_FIT_KEEP_OUTLIERS * bool(keep_outliers)
        | abi.NN_FIT_IN_TIME_ORDER * bool(in_time_order),
        scaling=get_enum_value(scaling, SCALINGS, "scaling"),
        method=get_enum_value(method, get_enum_names("nn_fit_method"), "method"),
        max_params=max_params,
        hidden=sizes if len(sizes) else None,
        hidden_count=len(sizes),
        loss=get_enum_value(loss, LOSSES, "loss"),
        activation=_c_activation(activation, "activation"),
        output_activation=_c_activation(output_activation, "output_activation"),
        rule=None if rule is None else c_rule(rule, guard),
        settings=c_array(abi.nn_setting, settings) if settings else None,
        setting_count=len(settings),
        epochs=epochs,
        batch=batch,
        parallel=c_parallel(1 if isinstance(rule, Rule) else threads),
    )
    if weight is not None:
        check_indexes({"x": x, "y": y, "weight": weight})
    if is_table(validation):
        validation = validation, None
    job = _FitJob(config, guard, callback, progress, weight, is_table(x))
    if initial_net is not None:
        fixed = {"inputs": inputs, "ignore": ignore, "classify": classify, "units": units}
        for name in (name for name, value in fixed.items() if value is not None):
            raise ValueError(f"{name} does not apply with initial_net, which determines it")
        return _continue_fit(job, initial_net, (x, y), validation, table_options)
    flags = _TASK_FLAGS[classify] | abi.NN_ENCODE_OFFSETS * (config.scaling != abi.NN_SCALE_NONE)
    return _start_fit(
        job, (x, y), validation, Selection(inputs, ignore, flags, table_options), units
    )


@dataclass
class _FitJob:
    """An nn_fit_config, with the Python side of its callbacks."""

    config: Any
    guard: CallbackExceptionGuard
    callback: Callable[[dict[str, Any]], object] | None
    progress: bool | None
    weight: Any
    is_table: bool

    def run(
        self, samples: Samples, validation: Samples | None, function: Any, *arguments: Any
    ) -> tuple[Handle, FitReport]:
        """Calls nn_fit or nn_fit_from; `arguments` are those between the net and the config."""
        points: list[dict[str, Any]] = []

        def on_epoch(_: Any, c_point: Any) -> int:
            point = c_point.contents.get_numeric_fields()
            if point["validation_error"] < 0:
                point["validation_error"] = math.nan
            points.append(point)
            advance(
                "trial {trial}, {params} parameters, error {training_error:.4g}".format(**point)
            )
            return bool(self.callback and self.callback(dict(point)))

        self.config.progress = abi.nn_fit_callback(self.guard.wrap(on_epoch, 1))
        self.config.weight = pointer(samples.select_weights(self.weight))
        if validation is not None:
            self.config.validation = pointer_to(c_samples(validation.x, validation.y))
        handle, row_statuses = new_net(), np.zeros(len(samples.x), np.uint8)
        report = abi.nn_fit_report(rows=pointer(row_statuses))
        with progress_bar(self.progress, "epochs") as advance, self.guard:
            call_with_error(function, handle.pointer, *arguments, self.config, report)
        outliers = np.flatnonzero(row_statuses == abi.NN_FIT_ROW_OUTLIER)
        if samples.row_indexes is not None:
            outliers = samples.row_indexes[outliers]
        return handle, create_fit_report(report, outliers.tolist(), points, self.is_table)


def _encode_validation(pair: Any, data: TrainingData, selection: Selection) -> Samples | None:
    if pair is None:
        return None
    x, y = pair
    if is_table(x) != (data.dataset is not None):
        raise ValueError("give all the data as tables, or all as arrays")
    return (
        encode_table(x, y, selection, data).samples
        if is_table(x)
        else encode_arrays_like(x, y, data)
    )


def _start_fit(
    job: _FitJob, pair: tuple[Any, Any], validation: Any, selection: Selection, units: int | None
) -> Net:
    data = (encode_table if job.is_table else encode_arrays)(*pair, selection)
    samples, config = data.samples, job.config
    if samples.y is not None and units is not None:
        raise ValueError("units applies only when there are no targets")
    outputs = check_unsigned(units or 0, "units") if samples.y is None else samples.y.shape[1]
    unnamed_outputs = [None] * outputs if samples.y is None else []
    config.task = abi.NN_FIT_CLASSIFY if data.is_classification else abi.NN_FIT_INFER
    config.names = data.names and c_texts(data.names + unnamed_outputs)
    config.categories = data.categories and c_texts(data.categories + unnamed_outputs)
    row_count, input_count = samples.x.shape
    arguments = pointer(samples.x), input_count, pointer(samples.y), outputs, row_count
    validation_samples = _encode_validation(validation, data, selection)
    handle, report = job.run(samples, validation_samples, lib.nn_fit, *arguments)
    net = _attach_metadata(handle, data)
    net.report, net._labels = report, data.labels
    return net


def _continue_fit(
    job: _FitJob, initial_net: Net, pair: tuple[Any, Any], validation: Any, options: Any
) -> Net:
    if not isinstance(initial_net, Net):
        raise TypeError(f"initial_net must be a Net, not {type(initial_net).__name__}")
    source, rule = initial_net.copy(), job.config.rule

    def encode_pair(x: Any, y: Any) -> Samples:
        if y is None and rule and rule.contents.needs & abi.NN_NEEDS_NO_TARGET:
            return source._encode_inputs(x, options)
        return source._encode_samples(x, y, options)

    samples = encode_pair(*pair)
    arguments = source._net, pointer(samples.x), pointer(samples.y), len(samples.x)
    validation_samples = None if validation is None else encode_pair(*validation)
    handle, report = job.run(samples, validation_samples, lib.nn_fit_from, *arguments)
    net = Net._of(handle)
    net.report, net._labels = report, source._labels
    return net


def _attach_metadata(fitted: Handle, data: TrainingData, sample_period: float | None = None) -> Net:
    metadata = data.create_metadata(lib.nn_net_inputs(fitted) + lib.nn_net_outputs(fitted))
    metadata.sample_period = sample_period or metadata.sample_period
    handle = new_net()
    check(lib.nn_net_create_with_metadata(handle.pointer, fitted, metadata))
    return Net._of(handle)


def _check_sample_period(sample_period: float, data: TrainingData) -> None:
    if not 0 < sample_period < math.inf:
        raise ValueError(f"sample_period must be a positive number of seconds, not {sample_period}")
    period = data.dataset.get_metadata().sample_period if data.dataset else 0
    if period and not math.isclose(period, sample_period, rel_tol=0.01):
        raise ValueError(f"sample_period is {sample_period:g} s, but the log's is {period:g} s")


def fit_dynamic(
    x: Any,
    y: Any,
    *,
    inputs: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    sample_period: float | None = None,
    linear: bool = False,
    order: int = 0,
    input_lags: int = 0,
    members: int = 0,
    hidden: int = 0,
    max_params: int = 0,
    seed: int = 0,
    threads: int | None = None,
    callback: Callable[[dict[str, Any]], object] | None = None,
    progress: bool | None = None,
    **table_options: Unpack[TableOptions],
) -> Net:
    """Identifies a plant from its log, and returns a dynamic net with a DynamicReport.

    `x` and `y` are as for fit, or lists of arrays or tables for several logs. The rows of an array
    are evenly spaced in time, `sample_period` seconds apart. A table, or a series with a time
    index, is split at its gaps and resampled by its clock. For a time series, `x` is None or a
    table without inputs; `inputs=[]` selects none. `callback` gets the fields of
    nn_dynamic_progress. The other arguments are as for fit, or are the fields of nn_dynamic_config.
    """
    flags = abi.NN_ENCODE_LOG | abi.NN_ENCODE_REGRESS | abi.NN_ENCODE_OFFSETS
    data, logs = encode_logs(x, y, Selection(inputs, ignore, flags, table_options))
    if sample_period is not None:
        _check_sample_period(sample_period, data)
    handle, report, guard = new_net(), abi.nn_dynamic_report(), CallbackExceptionGuard()

    def on_round(_: Any, c_point: Any) -> int:
        advance(f"free-run error {c_point.contents.error:.4g}")
        return bool(callback and callback(c_point.contents.get_numeric_fields()))

    config = abi.nn_dynamic_config(
        flags=abi.NN_DYNAMIC_LINEAR * bool(linear),
        order=order,
        input_lags=input_lags,
        members=members,
        hidden=hidden,
        max_params=max_params,
        seed=seed,
        names=data.names and c_texts(data.names),
        parallel=c_parallel(threads),
        progress=abi.nn_dynamic_callback(guard.wrap(on_round, 1)),
    )
    assert data.samples.y is not None
    records = c_array(abi.nn_record, (c_record(log.x, log.y) for log in logs))
    arguments = records, len(records), data.samples.x.shape[1], data.samples.y.shape[1]
    with progress_bar(progress, "rounds") as advance, guard:
        call_with_error(lib.nn_fit_dynamic, handle.pointer, *arguments, config, report)
    net = _attach_metadata(handle, data, sample_period)
    net.report = create_dynamic_report(report)
    return net
