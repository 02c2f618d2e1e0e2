"""The reports of fit and fit_dynamic. Fields with defaults are absent from pickles of 1.0."""

from __future__ import annotations

from collections.abc import Mapping
from ctypes import create_string_buffer
from dataclasses import dataclass, field
from typing import Any

from . import _abi as abi
from ._calls import ConvergenceWarning, check, decode, get_enum_names, select_fields, warn
from ._library import lib
from ._messages import render_options

_FIT_ENUMERATIONS = {
    "task": "nn_fit_task",
    "verdict": "nn_fit_verdict",
    "basis": "nn_fit_basis",
    "split": "nn_fit_split",
    "stop": "nn_stop",
}


@dataclass(frozen=True)
class FitReport:
    """The fields of nn_fit_report. Errors are RMSE, or the percentage of misclassified rows.

    `validation_method` names how they were measured. `history` has (epoch, training error,
    validation error or NaN) for the trial that gave the net, and `outliers` the positions of the
    rows that were left out as such.
    """

    task: str
    rule: str | None
    verdict: str
    basis: str
    judged_rows: int
    error: float
    linear_error: float
    constant_error: float
    training_error: float
    trial: int
    epochs: int
    stop: str
    converged: bool
    used_rows: int
    no_target_rows: int
    outlier_rows: int
    filled_cells: int
    constant_inputs: int
    validation_outliers: int
    outliers: list[int] = field(repr=False)
    history: list[tuple[int, float, float]] = field(repr=False)
    validation_method: str = ""
    split: str = "none"
    fold_count: int = 0
    evaluated_folds: int = 0
    duplicate_rows: int = 0
    cleared_rows: int = 0
    initial_error: float = 0.0
    residual_autocorrelation: float = 0.0

    def __str__(self) -> str:
        verdict = lib.nn_fit_verdict_text(get_enum_names("nn_fit_verdict").index(self.verdict))
        return (
            f"{'error %' if self.task == 'classify' else 'RMSE'} {self.error:.4g} on "
            f"{self.judged_rows} rows ({self.validation_method or self.basis}; linear "
            f"{self.linear_error:.4g}, constant {self.constant_error:.4g}). "
            f"{render_options(decode(verdict))}"
        )


@dataclass(frozen=True)
class DynamicReport:
    """The fields of nn_dynamic_report, and its diagnosis in `verdict`. Errors are free-run RMSE."""

    order: int
    input_lags: int
    dead_time: int
    members: int
    hidden: int
    horizon: int
    stopped: bool
    constant_inputs: int
    glitches: int
    skipped_rows: int
    error: float
    linear_error: float
    constant_error: float
    invalid_cells: int = 0
    skipped_records: int = 0
    verdict: str = ""

    def __str__(self) -> str:
        return (
            f"free-run RMSE {self.error:.4g} on the training records (linear "
            f"{self.linear_error:.4g}, constant {self.constant_error:.4g}). {self.verdict}"
        )


def _warn_nonzero_counts(counts: Mapping[str, int]) -> None:
    for text, count in counts.items():
        if count:
            warn(f"{text}: {count}")


def create_fit_report(
    c_report: Any, outliers: list[int], points: list[dict[str, Any]], is_table: bool
) -> FitReport:
    """Also warns of what the fit left out. A table has already warned of its empty cells."""
    values = c_report.get_numeric_fields()
    values |= {name: get_enum_names(enum)[values[name]] for name, enum in _FIT_ENUMERATIONS.items()}
    method = create_string_buffer(abi.NN_FIT_VALIDATION_TEXT)
    check(lib.nn_fit_format_validation(method, c_report))
    report = FitReport(
        **select_fields(FitReport, values | {"converged": bool(c_report.converged)}),
        rule=decode(c_report.rule.contents.name) if c_report.rule else None,
        validation_method=decode(method.value),
        outliers=outliers,
        history=[
            (point["epoch"], point["training_error"], point["validation_error"])
            for point in points
            if point["trial"] == c_report.trial
        ],
    )
    _warn_nonzero_counts(
        {
            "rows left out because they have no target": report.no_target_rows,
            "rows left out for a gross outlier (see report.outliers)": report.outlier_rows,
            "rows whose gross outliers were treated as empty cells": report.cleared_rows,
            "validation rows left out for a gross outlier": report.validation_outliers,
            "empty cells that were filled": 0 if is_table else report.filled_cells,
            "constant inputs, which are ignored": report.constant_inputs,
        }
    )
    if not report.converged and report.stop != "callback":
        warn(f"training did not converge (stop: {report.stop})", ConvergenceWarning)
    return report


def create_dynamic_report(c_report: Any) -> DynamicReport:
    """Also warns of what the fit left out."""
    values = c_report.get_numeric_fields() | {"stopped": bool(c_report.stopped)}
    verdict = render_options(decode(lib.nn_dynamic_get_verdict_text(c_report, None)))
    report = DynamicReport(**select_fields(DynamicReport, values), verdict=verdict)
    _warn_nonzero_counts(
        {
            "constant inputs, which are ignored": report.constant_inputs,
            "empty or invalid cells in the rows that were used": report.glitches,
            "sentinels and spikes that were treated as empty cells": report.invalid_cells,
            "rows left out, in gaps or in records that are too short": report.skipped_rows,
            "records left out because they are too short": report.skipped_records,
        }
    )
    return report
