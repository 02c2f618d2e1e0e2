"""The values that flow through an ONNX graph while it is lowered.

The graph is traced on a batch of several samples. Each element of a tensor records its sample, so
an operator that combines different samples is detected under any sequence of reshapes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from .builder import Builder, Indices, Signal

MAX_TENSOR_ELEMENTS = 1 << 26


@dataclass(frozen=True, eq=False)
class Tensor:
    """A tensor that depends on the input.

    `samples` has the tensor's shape and holds the sample index of each element. The elements of one
    sample, in row-major order, are `signal`. `origin` names the function of another tensor that
    this one is, where a later operator needs that to recognize an activation.
    """

    signal: Signal
    samples: Indices
    dtype: np.dtype[Any]
    labels: tuple[Any, ...] | None = None
    origin: tuple[str, Tensor] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.samples.shape

    def with_signal(self, signal: Signal, origin: tuple[str, Tensor] | None = None) -> Tensor:
        return Tensor(signal, self.samples, self.dtype, origin=origin)

    def is_function_of(self, name: str, operand: Any) -> bool:
        return self.origin is not None and self.origin[0] == name and self.origin[1] is operand


@dataclass(frozen=True, eq=False)
class ClassLabel:
    """The label of the largest of some scores."""

    scores: Tensor
    labels: tuple[Any, ...]


def require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def require_constant(value: Any) -> Any:
    require(isinstance(value, np.ndarray), "an operand that must be constant depends on the input")
    return value


class Graph(Builder):
    """A builder with the model's opset and the number of samples in the traced batch."""

    def __init__(self, input_count: int, is_float64: bool, opset: int, batch_size: int) -> None:
        super().__init__(input_count, is_float64)
        self.opset, self.batch_size = opset, batch_size

    def get_positions(self, samples: Indices) -> Indices:
        """Returns the flat indices of each sample's elements, one sample a row."""
        counts = np.bincount(samples.ravel(), minlength=self.batch_size)
        require(samples.size, f"its result is empty, with shape {samples.shape}")
        require((counts == counts[0]).all(), "it selects along the batch axis")
        positions = np.argsort(samples, axis=None, kind="stable").reshape(self.batch_size, -1)
        require((np.diff(positions, axis=0) > 0).all(), "it reorders the batch axis")
        return positions

    def get_sample_values(self, samples: Indices, values: Any) -> Any:
        """Returns the elements of `values` for one sample. They must be the same for all."""
        rows = np.broadcast_to(values, samples.shape).ravel()[self.get_positions(samples)]
        is_equal = (rows == rows[0]) | ((rows != rows) & (rows[0] != rows[0]))
        require(is_equal.all(), "its result depends on the position along the batch axis")
        return rows[0]

    def scatter_values(self, samples: Indices, values: Any) -> Any:
        """The inverse of get_sample_values."""
        result = np.empty(samples.size, values.dtype)
        result[self.get_positions(samples)] = values
        return result.reshape(samples.shape)

    def convert_to_tensor(self, value: Any) -> Tensor:
        """Accepts a tensor, or a constant whose first axis is the batch axis."""
        if isinstance(value, Tensor):
            return value
        shape = require_constant(value).shape
        has_batch_axis = self.batch_size == 1 or shape[:1] == (self.batch_size,)
        require(has_batch_axis, f"a constant of shape {shape} has no batch axis")
        samples = create_sample_indices(self.batch_size, shape)
        bias = self.get_sample_values(samples, value.astype(np.float64))
        return Tensor(Signal.from_sum({}, bias), samples, value.dtype)

    def rearrange_elements(self, function: Callable[..., Any], *operands: Any) -> Tensor:
        """Applies a numpy function that only moves, repeats or drops elements."""
        tensors = [self.convert_to_tensor(operand) for operand in operands]
        starts = np.cumsum([0, *(tensor.signal.width for tensor in tensors)])
        identifiers = [
            tensor.samples * starts[-1]
            + self.scatter_values(tensor.samples, start + np.arange(tensor.signal.width))
            for tensor, start in zip(tensors, starts, strict=False)
        ]
        result = np.asarray(function(*identifiers))
        require(result.size <= MAX_TENSOR_ELEMENTS, f"shape {result.shape} is too large")
        samples, elements = np.asarray(result // starts[-1]), result % starts[-1]
        signal = self.concatenate_signals([tensor.signal for tensor in tensors])
        selected = signal.select_elements(self.get_sample_values(samples, elements))
        return Tensor(selected, samples, tensors[0].dtype)

    def broadcast_tensor(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        result_shape = np.broadcast_shapes(x.shape, tuple(shape))
        if result_shape == x.shape:
            return x
        return self.rearrange_elements(lambda array: np.broadcast_to(array, result_shape), x)

    def reduce_samples(self, x: Tensor, axes: Sequence[int]) -> Indices:
        """Returns `x.samples` with size 1 on `axes`, which must span exactly one sample."""
        first = x.samples.min(axis=tuple(axes), keepdims=True)
        require(
            (x.samples == first).all(), "it combines different samples: its axis is the batch axis"
        )
        require(
            first.size == self.batch_size,
            f"its axis spans only part of a sample (shape {x.shape}, batch size {self.batch_size})",
        )
        return np.asarray(first)


def create_sample_indices(batch_size: int, shape: Sequence[int]) -> Indices:
    """Returns the sample indices of a tensor that holds its samples consecutively."""
    require(prod(shape) <= MAX_TENSOR_ELEMENTS, f"shape {tuple(shape)} is too large")
    return np.repeat(np.arange(batch_size), prod(shape) // batch_size).reshape(shape)
