"""Pictures of a fit, drawn with matplotlib. Each function returns the axes that it drew on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ._abi import NN_PREDICT_MEASURED
from ._arrays import as_matrix, as_rows
from ._library import lib
from ._model import Model
from .fitting import FitReport
from .net import Net
from .trainer import Progress

__all__ = ["confusion", "curves", "predictions", "scatter", "summary", "trace"]

_MEASURED_COLOR = "0.55"
_MOST_NUMBERED_CLASSES = 20


def _axes(ax: Axes | None) -> Axes:
    return ax or plt.subplots(layout="constrained")[1]


def _plain(text: object) -> str:
    """Keeps matplotlib from reading a name as a formula."""
    return str(text).replace("$", r"\$")


def curves(source: Any, ax: Axes | None = None) -> Axes:
    """Training and validation error by epoch.

    `source` is a net from fit, its report, the result of Trainer.run, or rows of (epoch, training
    error, validation error). The curves end where training stopped; a line marks the best epoch.
    """
    source = source.report if isinstance(source, Model) else source
    history = getattr(source, "history", source)
    if not isinstance(history, Sequence | np.ndarray) or not len(history):
        raise ValueError("there is no training history to draw")
    epochs, training, validation = as_rows(history, 3, "history").T
    judged, ax = np.isfinite(validation).any(), _axes(ax)
    dots = "o" if len(epochs) == 1 else ""
    ax.plot(epochs, training, marker=dots, label="training")
    if judged:
        ax.plot(epochs, validation, marker=dots, label="validation")
    best, word = epochs[np.nanargmin(validation if judged else training)], "least error"
    if isinstance(source, Progress):
        best, word = source.best_epoch, "best weights"
    ax.axvline(best, color=_MEASURED_COLOR, linestyle=":", label=f"{word}: epoch {best:.0f}")
    errors = np.concatenate([training, validation])
    if 0 < 10 * np.nanmin(errors) < np.nanmax(errors):
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    unit = "loss" if isinstance(source, Progress) else "error"
    if isinstance(source, FitReport):
        unit = "misclassified, %" if source.task == "classify" else "RMSE"
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlabel="epoch", ylabel=unit)
    ax.legend()
    return ax


def _columns(measured: Any, predicted: Any, names: Any) -> list[tuple[str, Any, Any]]:
    left = as_matrix(measured, "measured")
    right = as_rows(predicted, left.shape[1], "predicted", len(left), None)
    names = names or [None] * left.shape[1]
    titles = [_plain(name or f"output {index + 1}") for index, name in enumerate(names)]
    return list(zip(titles, left.T, right.T, strict=True))


def scatter(measured: Any, predicted: Any, names: Any = None, ax: Axes | None = None) -> Axes:
    """Predicted against measured values, with the line on which they agree."""
    columns, ax = _columns(measured, predicted, names), _axes(ax)
    for name, left, right in columns:
        ax.plot(left, right, ".", markersize=4, alpha=0.5, label=name)
    middle = float(np.nanmean(columns[0][1]))
    ax.axline((middle, middle), slope=1, color=_MEASURED_COLOR, linewidth=1, zorder=0)
    name = f" {columns[0][0]}" if len(columns) == 1 else ""
    ax.set(xlabel=f"measured{name}", ylabel=f"predicted{name}")
    if len(columns) > 1:
        ax.legend()
    return ax


def trace(
    measured: Any, predicted: Any, names: Any = None, warmup: int = 0, ax: Axes | None = None
) -> Axes:
    """Measured and simulated values row by row, with the warm-up shaded."""
    columns, ax = _columns(measured, predicted, names), _axes(ax)
    for index, (name, left, right) in enumerate(columns):
        ax.plot(left, color=_MEASURED_COLOR, linewidth=2, label=None if index else "measured")
        ax.plot(right, linewidth=1, label=name if len(columns) > 1 else "model")
    if warmup:
        ax.axvspan(0, warmup, color="0.9", zorder=0, label="warm-up")
    ax.set(xlabel="row", ylabel=columns[0][0] if len(columns) == 1 else "")
    ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax


def confusion(counts: Any, labels: Any = None, ax: Axes | None = None) -> Axes:
    """A matrix of counts[measured, predicted], such as Net.test gives."""
    counts, ax = np.asarray(counts), _axes(ax)
    ticks = range(len(counts))
    titles = [_plain(label) for label in (ticks if labels is None else labels)]
    ax.imshow(counts, cmap="Blues", vmin=0)
    slanted: Any = (
        {"rotation": 45, "ha": "right"} if max(map(len, titles)) * len(ticks) > 30 else {}
    )
    ax.set_xticks(ticks, titles, **slanted)
    ax.set_yticks(ticks, titles)
    ax.set(xlabel="predicted", ylabel="measured")
    if len(counts) <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(counts):
            color = "white" if counts[row, column] > counts.max() / 2 else "black"
            ax.text(column, row, counts[row, column], ha="center", va="center", color=color)
    return ax


def predictions(
    model: Model, x: Any, y: Any = None, ax: Axes | None = None, **options: Any
) -> Axes:
    """A model against measurements: a trace of the free run if it is dynamic, a confusion matrix
    if it has classes, and otherwise a scatter plot. `options` are those of TableOptions."""
    names = model.names[model.inputs :]
    if model.classes is not None:
        return confusion(model.test(x, y, **options)["confusion"], model.classes, ax)
    if isinstance(model, Net) and model.delay:
        model, x = model.copy(), model._supply_series_input(x, y)
    table, y = model._ports.open_table(x, y, options, with_targets=True)
    if table is not None and y is None:
        predicted, measured = model._predict_table(table, None, NN_PREDICT_MEASURED)
    else:
        is_dynamic = isinstance(model, Net) and model.delay
        predicted = model.simulate(x, y, **options) if is_dynamic else model.predict(x, **options)  # type: ignore[attr-defined]
        predicted = predicted.reshape(-1, model.outputs)
        measured = as_rows(y, model.outputs, "y", len(predicted), None)
    if isinstance(model, Net) and model.delay:
        warmup = lib.nn_net_get_default_warmup(model._net, len(predicted))
        return trace(measured, predicted, names, warmup, ax)
    return scatter(measured, predicted, names, ax)


def summary(model: Model, x: Any, y: Any = None, **options: Any) -> Any:
    """A figure with the curves, if the model has them, beside its predictions."""
    panels = 1 + bool(getattr(model.report, "history", None))
    figure, axes = plt.subplots(1, panels, figsize=(8, 3.2), layout="constrained", squeeze=False)
    if panels > 1:
        curves(model, axes[0, 0])
    predictions(model, x, y, axes[0, -1], **options)
    return figure
