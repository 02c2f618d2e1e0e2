"""Evaluates an ONNX model on rows with the onnx package's reference evaluator."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from onnx import version_converter
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from .._arrays import Doubles
from .builder import Indices

# The evaluator does not implement the earlier definitions of Softmax and BatchNormalization.
_MIN_EVALUATOR_OPSET = 15


@dataclass(frozen=True)
class GraphInput:
    """An input tensor. `batch_size` is None if it is dynamic, and 0 if there is no batch axis."""

    name: str
    dtype: np.dtype[Any]
    batch_size: int | None
    sample_shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return prod(self.sample_shape)

    def get_shape(self, batch_size: int) -> tuple[int, ...]:
        return self.sample_shape if self.batch_size == 0 else (batch_size, *self.sample_shape)


class ZipMap(OpRun):
    """Leaves the scores as a tensor. The evaluator finds an operator by its class name."""

    op_domain = "ai.onnx.ml"

    def _run(self, scores: Any, **labels: Any) -> tuple[Any]:
        return (scores,)


class SourceModel:
    """A model whose inputs, flattened and concatenated in graph order, are a row."""

    def __init__(self, model: Any, inputs: list[GraphInput]) -> None:
        self.model, self.inputs = model, inputs
        versions = (item.version for item in model.opset_import if item.domain in ("", "ai.onnx"))
        self.opset = max(versions, default=1)

    @cached_property
    def _evaluator(self) -> Any:
        model = self.model
        if self.opset < _MIN_EVALUATOR_OPSET:
            model = version_converter.convert_version(model, _MIN_EVALUATOR_OPSET)
        return ReferenceEvaluator(model, new_ops=[ZipMap])

    def _split_rows(self, x: Doubles) -> list[Any]:
        """Returns the columns of each input tensor, in that tensor's element type."""
        parts = np.hsplit(x, np.cumsum([item.width for item in self.inputs])[:-1])
        return [part.astype(item.dtype) for part, item in zip(parts, self.inputs, strict=True)]

    def round_inputs(self, x: Doubles) -> Doubles:
        return np.hstack(self._split_rows(x), dtype=np.float64)

    def _run_batch(self, x: Doubles, output_names: list[str] | None) -> Any:
        feeds = {
            item.name: part.reshape(item.get_shape(len(x)))
            for item, part in zip(self.inputs, self._split_rows(x), strict=True)
        }
        return self._evaluator.run(output_names, feeds)

    def accepts_batch_size(self, batch_size: int) -> bool:
        try:
            self._run_batch(np.zeros((batch_size, sum(item.width for item in self.inputs))), None)
        except Exception:  # the evaluator has no exception type of its own
            return False
        return True

    def evaluate_batches(self, x: Doubles, positions: dict[str, Indices]) -> Doubles:
        """`positions` gives, for each output tensor, the flat indices of each sample's elements."""
        batch_size = len(next(iter(positions.values())))
        padded = np.resize(x, (len(x) + -len(x) % batch_size, x.shape[1]))
        rows = []
        for batch in np.split(padded, len(padded) // batch_size):
            outputs = zip(self._run_batch(batch, list(positions)), positions.values(), strict=True)
            rows.append(np.hstack([np.ravel(output)[indices] for output, indices in outputs]))
        return np.vstack(rows, dtype=np.float64)[: len(x)]
