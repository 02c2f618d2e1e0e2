"""The ONNX operators that move elements without changing them. See onnx_operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .onnx_tensor import ClassLabel, Graph, Tensor, require, require_constant


def _get_integers(operand: Any, attribute: Any) -> Any:
    """Later opsets pass as an operand what earlier ones pass as an attribute."""
    values = attribute if operand is None else require_constant(operand).ravel()
    return None if values is None else tuple(int(value) for value in values)


def _reshape_value(graph: Graph, x: Any, function: Callable[[Any], Any]) -> Any:
    return x if isinstance(x, ClassLabel) else graph.rearrange_elements(function, x)


def convert_identity(graph: Graph, x: Any) -> Any:
    return x


def convert_dropout(
    graph: Graph, x: Any, _: Any = None, training: Any = None, **attributes: Any
) -> Any:
    require(not training and attributes.get("is_test", 1), "it is in training mode")
    return x


def convert_flatten(graph: Graph, x: Any, *, axis: int = 1) -> Any:
    return _reshape_value(graph, x, lambda array: array.reshape(prod(array.shape[:axis]), -1))


def convert_reshape(
    graph: Graph, x: Any, operand: Any = None, *, shape: Any = (), allowzero: int = 0
) -> Any:
    if isinstance(x, ClassLabel):
        return x
    sizes = _get_integers(operand, shape)
    sizes = [size if size or allowzero else x.shape[axis] for axis, size in enumerate(sizes)]
    return graph.rearrange_elements(lambda array: array.reshape(sizes), x)


def convert_squeeze(graph: Graph, x: Any, operand: Any = None, *, axes: Any = None) -> Any:
    return _reshape_value(graph, x, partial(np.squeeze, axis=_get_integers(operand, axes) or None))


def convert_unsqueeze(graph: Graph, x: Any, operand: Any = None, *, axes: Any = None) -> Any:
    return _reshape_value(graph, x, partial(np.expand_dims, axis=_get_integers(operand, axes)))


def convert_transpose(graph: Graph, x: Tensor, *, perm: Any = None) -> Tensor:
    return graph.rearrange_elements(partial(np.transpose, axes=perm), x)


def convert_expand(graph: Graph, x: Tensor, shape: Any) -> Tensor:
    return graph.broadcast_tensor(x, _get_integers(shape, None))


def convert_shape(graph: Graph, x: Tensor, *, start: int = 0, end: int | None = None) -> Any:
    return np.array(x.shape[start:end], np.int64)


def convert_concat(graph: Graph, *parts: Any, axis: int = 1) -> Tensor:
    parts = tuple(part for part in parts if 0 not in part.shape)
    return graph.rearrange_elements(lambda *arrays: np.concatenate(arrays, axis), *parts)


def convert_gather(graph: Graph, x: Any, indices: Any, *, axis: int = 0) -> Any:
    if isinstance(indices, ClassLabel) and require_constant(x).ndim == 1:
        return ClassLabel(indices.scores, tuple(x[list(indices.labels)]))
    require_constant(indices)
    return graph.rearrange_elements(lambda array: np.take(array, indices, axis), x)


def convert_array_feature_extractor(graph: Graph, x: Any, indices: Any) -> Any:
    if isinstance(indices, ClassLabel):
        return convert_gather(graph, require_constant(x).ravel(), indices)
    require(len(x.shape) > 1, "its input has no feature axis")
    return convert_gather(graph, x, require_constant(indices).ravel(), axis=-1)


def convert_slice(
    graph: Graph, x: Tensor, *operands: Any, starts: Any = None, ends: Any = None, axes: Any = None
) -> Tensor:
    padded = (*operands, None, None, None, None)[:4]
    starts, ends, axes, steps = map(_get_integers, padded, (starts, ends, axes, None))
    slices = [slice(None)] * len(x.shape)
    for index, axis in enumerate(axes or range(len(starts))):
        # With a negative step ONNX clamps the start to 0, where Python gives an empty slice.
        start = max(starts[index], -x.shape[axis])
        slices[axis] = slice(start, ends[index], steps[index] if steps else 1)
    return graph.rearrange_elements(lambda array: array[tuple(slices)], x)


def convert_split(
    graph: Graph,
    x: Tensor,
    operand: Any = None,
    *,
    num_outputs: int,
    axis: int = 0,
    split: Any = None,
) -> list[Tensor]:
    length = x.shape[axis]
    sizes = _get_integers(operand, split) or [-(-length // num_outputs)] * num_outputs
    parts = np.split(np.arange(length), np.cumsum(sizes)[:-1])
    return [convert_gather(graph, x, indices, axis=axis) for indices in parts]


SHAPE_OPERATORS: dict[str, Callable[..., Any]] = {
    "ArrayFeatureExtractor": convert_array_feature_extractor,
    "Concat": convert_concat,
    "Dropout": convert_dropout,
    "Expand": convert_expand,
    "Flatten": convert_flatten,
    "Gather": convert_gather,
    "Identity": convert_identity,
    "Reshape": convert_reshape,
    "Shape": convert_shape,
    "Slice": convert_slice,
    "Split": convert_split,
    "Squeeze": convert_squeeze,
    "Transpose": convert_transpose,
    "Unsqueeze": convert_unsqueeze,
}
