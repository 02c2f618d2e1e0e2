"""Runs and scores a model on a table, through nn_predictor and nn_table_test."""

from __future__ import annotations

from ctypes import POINTER
from ctypes import pointer as pointer_to
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import Reals, pointer, view
from ._calls import Handle, call_with_error
from ._library import lib
from ._tables import Table


def c_predictor_config(quant: Handle | None, warmup: int | None, flags: int = 0) -> Any:
    if warmup is not None:
        flags |= abi.NN_PREDICT_FIXED_WARMUP
    return abi.nn_predictor_config(flags=flags, warmup=warmup, quant=quant and quant.pointer)


def predict_table(table: Table, net: Handle, config: Any, dtype: Any) -> tuple[Reals, Reals | None]:
    """Returns a row of outputs for each data row, and the targets with NN_PREDICT_MEASURED."""
    predictor = Handle(abi.nn_predictor, lib.nn_predictor_destroy)
    prediction: Any = POINTER(abi.nn_prediction)()
    output_count = lib.nn_net_outputs(net)
    predicted, measured = [np.empty((0, output_count), dtype)], []
    try:
        call_with_error(lib.nn_predictor_create, predictor.pointer, table.handle, net, config)
        while True:
            call_with_error(lib.nn_predictor_next, predictor, prediction)
            batch = prediction.contents
            if not batch.rows:
                break
            predicted.append(view(batch.predicted, batch.rows, output_count).astype(dtype))
            if batch.measured:
                measured.append(view(batch.measured, batch.rows, output_count).astype(dtype))
    finally:
        predictor.close()  # before the table and the net, which it refers to
    table.emit_warnings()
    return np.concatenate(predicted), np.concatenate(measured) if measured else None


def create_confusion_matrix(net: Handle) -> NDArray[np.uint32]:
    class_count = max(2, lib.nn_net_outputs(net))
    return np.zeros((class_count, class_count), np.uint32)


def format_dynamic_errors(errors: Any) -> dict[str, Any]:
    fields = errors.get_numeric_fields()
    return {"rmse": fields.pop("free_run"), **fields}


def score_table(table: Table, net: Handle, config: Any) -> dict[str, Any]:
    """Returns the errors, under the keys that Model.test documents."""
    confusion = create_confusion_matrix(net) if lib.nn_net_is_classifier(net) else None
    errors = abi.nn_dynamic_errors()
    report = abi.nn_test_report(confusion=pointer(confusion), dynamic=pointer_to(errors))
    call_with_error(lib.nn_table_test, table.handle, net, config, report)
    table.emit_warnings()
    if lib.nn_net_delay(net):
        return format_dynamic_errors(errors)
    if report.is_classifier:
        return {"error_pct": report.error_percent, "confusion": confusion}
    return dict(report.score.get_numeric_fields())
