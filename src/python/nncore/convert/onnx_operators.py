"""The ONNX operators that compute.

An operator is a function of the graph and the node's inputs, with a keyword for each attribute
that it implements. Any other attribute is therefore an error.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from .onnx_shape_operators import SHAPE_OPERATORS, convert_transpose
from .onnx_tensor import ClassLabel, Graph, Tensor, require, require_constant


def _broadcast_constant(graph: Graph, x: Tensor, constant: Any) -> tuple[Tensor, Any]:
    """Returns `x` in the common shape, and the elements of `constant` for one sample."""
    values = require_constant(constant).astype(np.float64)
    x = graph.broadcast_tensor(x, values.shape)
    return x, graph.get_sample_values(x.samples, values)


def _align_to_axis(graph: Graph, a: Any, b: Any, axis: int | None) -> Any:
    """Appends axes to `b`, so that its shape starts at `axis` of `a` (before opset 7)."""
    if axis is None:
        return b
    shape = b.shape + (1,) * (len(a.shape) - axis % len(a.shape) - len(b.shape))
    if isinstance(b, Tensor):
        return graph.rearrange_elements(lambda array: array.reshape(shape), b)
    return b.reshape(shape)


def _order_operands(a: Any, b: Any) -> tuple[Tensor, Any]:
    """Puts a tensor first, for a commutative operator."""
    return (a, b) if isinstance(a, Tensor) else (b, a)


def convert_add(graph: Graph, a: Any, b: Any, *, broadcast: int = 0, axis: Any = None) -> Any:
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        return np.asarray(a + b)
    x, other = _order_operands(a, _align_to_axis(graph, a, b, axis))
    if isinstance(other, Tensor):
        x, other = graph.broadcast_tensor(x, other.shape), graph.broadcast_tensor(other, x.shape)
        require(np.array_equal(x.samples, other.samples), "it adds values of different samples")
        return x.with_signal(graph.add_signals([x.signal, other.signal]))
    x, offset = _broadcast_constant(graph, x, other)
    is_denominator = x.origin and x.origin[0] == "Abs" and (offset == 1).all()
    origin = ("OnePlusAbs", x.origin[1]) if x.origin and is_denominator else None
    return x.with_signal(x.signal.add_constant(offset), origin)


def convert_neg(graph: Graph, x: Any) -> Any:
    if isinstance(x, Tensor):
        return x.with_signal(x.signal.multiply_constant(-1))
    return np.asarray(-x.astype(np.float64))


def convert_sub(graph: Graph, a: Any, b: Any, **attributes: Any) -> Any:
    return convert_add(graph, a, convert_neg(graph, b), **attributes)


def convert_sum(graph: Graph, *terms: Any) -> Any:
    return reduce(partial(convert_add, graph), terms)


def convert_mul(graph: Graph, a: Any, b: Any, *, broadcast: int = 0, axis: Any = None) -> Tensor:
    x, other = _order_operands(a, _align_to_axis(graph, a, b, axis))
    if isinstance(other, Tensor):
        for name, function in ("Sigmoid", "SiLU"), ("HardSigmoid", "HardSwish"):
            is_gated = x.is_function_of(name, other) or other.is_function_of(name, x)
            require(not is_gated, f"it computes {function}, which nncore does not implement")
    x, factor = _broadcast_constant(graph, x, other)
    return x.with_signal(x.signal.multiply_constant(factor))


def convert_div(graph: Graph, a: Any, b: Any, **attributes: Any) -> Tensor:
    if isinstance(b, Tensor) and b.is_function_of("OnePlusAbs", a):
        return convert_activation("elliot_symmetric", graph, a)
    require(require_constant(b).all(), "it divides by zero")
    return convert_mul(graph, a, np.asarray(1 / b.astype(np.float64)), **attributes)


def convert_scaler(graph: Graph, x: Tensor, *, offset: Any = 0, scale: Any = 1) -> Tensor:
    x = replace(x, dtype=np.dtype(np.float32))
    return convert_mul(graph, convert_sub(graph, x, np.asarray(offset)), np.asarray(scale))


def convert_batch_normalization(
    graph: Graph,
    x: Tensor,
    *constants: Any,
    epsilon: float = 1e-5,
    momentum: float = 0,
    spatial: int = 1,
    is_test: int = 1,
    training_mode: int = 0,
) -> Tensor:
    require(is_test and not training_mode, "it is in training mode")
    axis = 1 if len(x.shape) > 1 else None
    aligned = (_align_to_axis(graph, x, require_constant(value), axis) for value in constants)
    scale, bias, mean, variance = (
        graph.get_sample_values(x.samples, value.astype(np.float64)) for value in aligned
    )
    require((variance + epsilon > 0).all(), "a variance is not positive")
    signal = x.signal.standardize(mean, np.sqrt(variance + epsilon))
    return x.with_signal(signal.unstandardize(bias, scale))


def convert_matmul(graph: Graph, a: Any, b: Any) -> Tensor:
    if isinstance(b, Tensor):  # each sample is a column
        x, weights, axis = b, require_constant(a).T, max(len(b.shape) - 2, 0)
    else:
        x, weights, axis = a, b, len(a.shape) - 1
    require(weights.ndim in (1, 2), f"its weights have shape {weights.shape}, not that of a matrix")
    samples = graph.reduce_samples(x, [axis])
    signal = graph.apply_dense(x.signal, weights.reshape(len(weights), -1))
    samples = samples.squeeze(axis) if weights.ndim == 1 else samples.repeat(signal.width, axis)
    return Tensor(signal, samples, x.dtype)


def _convert_to_matrix(graph: Graph, operand: Any, is_transposed: int) -> Any:
    if not isinstance(operand, Tensor):
        return operand.T if is_transposed else operand
    if len(operand.shape) != 2:  # early exporters rely on Gemm to flatten each sample
        operand = graph.rearrange_elements(lambda x: x.reshape(graph.batch_size, -1), operand)
    return convert_transpose(graph, operand) if is_transposed else operand


def convert_gemm(
    graph: Graph,
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
    broadcast: int = 0,
) -> Any:
    def scale_operand(operand: Any, factor: float) -> Any:
        if isinstance(operand, Tensor):
            return operand.with_signal(operand.signal.multiply_constant(factor))
        return np.asarray(factor * operand.astype(np.float64))

    a, b = _convert_to_matrix(graph, a, transA), _convert_to_matrix(graph, b, transB)
    if isinstance(a, Tensor):
        product = convert_matmul(graph, a, scale_operand(b, alpha))
    elif isinstance(b, Tensor):
        product = convert_matmul(graph, scale_operand(a, alpha), b)
    else:
        product = scale_operand(a, alpha) @ b
    return product if c is None else convert_add(graph, product, scale_operand(c, beta))


def convert_conv(
    graph: Graph,
    x: Any,
    weights: Any,
    bias: Any = None,
    *,
    group: int = 1,
    dilations: Any = (),
    pads: Any = (),
    auto_pad: bytes = b"NOTSET",
    kernel_shape: Any = (),
    strides: Any = (),
) -> Tensor:
    """A dense layer, as MATLAB writes it: the kernel covers the whole input."""
    is_plain = group == 1 and set(dilations) <= {1} and not any(pads)
    covers_input = require_constant(weights).shape[1:] == x.shape[1:]
    is_padded = auto_pad.startswith(b"SAME") and prod(weights.shape[2:]) > 1
    require(
        is_plain and covers_input and not is_padded, "it is a true convolution, not a dense layer"
    )
    samples = graph.reduce_samples(x, range(1, len(x.shape))).repeat(len(weights), 1)
    bias = None if bias is None else require_constant(bias)
    signal = graph.apply_dense(x.signal, weights.reshape(len(weights), -1).T, bias)
    return Tensor(signal, samples, x.dtype)


def convert_reduction(
    is_mean: bool,
    graph: Graph,
    x: Tensor,
    operand: Any = None,
    *,
    axes: Any = (),
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    axes = tuple(axes if operand is None else require_constant(operand).ravel())
    if not axes and noop_with_empty_axes:
        return x
    axes = axes or tuple(range(len(x.shape)))
    samples = graph.reduce_samples(x, axes)
    weights = np.full((x.signal.width, 1), 1 / x.signal.width if is_mean else 1)
    signal = graph.apply_dense(x.signal, weights)
    return Tensor(signal, samples if keepdims else samples.squeeze(axes), x.dtype)


def convert_activation(activation: str, graph: Graph, x: Tensor) -> Tensor:
    origin = ("Sigmoid", x) if activation == "sigmoid" else None
    return x.with_signal(graph.apply_activation(x.signal, activation), origin)


def convert_leaky_relu(graph: Graph, x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return x.with_signal(graph.apply_leaky_relu(x.signal, alpha))


def convert_abs(graph: Graph, x: Tensor) -> Tensor:
    return x.with_signal(graph.apply_leaky_relu(x.signal, -1), ("Abs", x))


def convert_hard_sigmoid(
    graph: Graph, x: Tensor, *, alpha: float = 0.2, beta: float = 0.5
) -> Tensor:
    signal = graph.apply_clip(x.signal.unstandardize(beta, alpha), 0, 1)
    return x.with_signal(signal, ("HardSigmoid", x))


def convert_clip(
    graph: Graph,
    x: Tensor,
    low: Any = None,
    high: Any = None,
    *,
    min: float = -np.inf,
    max: float = np.inf,
) -> Tensor:
    low = min if low is None else require_constant(low).item()
    high = max if high is None else require_constant(high).item()
    return x.with_signal(graph.apply_clip(x.signal, low, high))


def convert_extremum(is_max: bool, graph: Graph, *operands: Any) -> Tensor:
    x, *others = sorted(operands, key=lambda operand: not isinstance(operand, Tensor))
    for other in others:
        x, limit = _broadcast_constant(graph, x, other)
        low, high = (limit, np.inf) if is_max else (-np.inf, limit)
        x = x.with_signal(graph.apply_clip(x.signal, low, high))
    return x  # type: ignore[no-any-return]


def convert_softmax(activation: str, graph: Graph, x: Tensor, *, axis: int | None = None) -> Tensor:
    """Softmax, and the other operators that normalize along an axis."""
    rank = len(x.shape)
    if graph.opset >= 13:
        graph.reduce_samples(x, [-1 if axis is None else axis])
    else:  # the axes from `axis` on are flattened into one
        graph.reduce_samples(x, range(rank)[1 if axis is None else axis :])
    return convert_activation(activation, graph, x)


def _cast_value(x: Any, dtype: np.dtype[Any]) -> Any:
    if isinstance(x, ClassLabel):
        labels = x.labels if dtype.kind == "O" else tuple(np.array(x.labels).astype(dtype))
        return ClassLabel(x.scores, labels)
    if dtype == x.dtype:
        return x
    is_exact = dtype.kind in "if" and x.dtype.kind != "f" and np.can_cast(x.dtype, dtype)
    name = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype))
    require(is_exact or dtype in (np.float32, np.float64), f"it rounds to {name}")
    return replace(x, dtype=dtype)


def convert_cast(graph: Graph, x: Any, *, to: int, saturate: int = 1) -> Any:
    return _cast_value(x, helper.tensor_dtype_to_np_dtype(to))


def convert_cast_like(graph: Graph, x: Any, like: Any, *, saturate: int = 1) -> Any:
    return x.astype(like.dtype) if isinstance(x, np.ndarray) else _cast_value(x, like.dtype)


def convert_argmax(
    graph: Graph, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> ClassLabel:
    require(not select_last_index, "it selects the last of equal scores")
    graph.reduce_samples(x, [axis])
    return ClassLabel(x, tuple(range(x.signal.width)))


def convert_zip_map(
    graph: Graph, x: Tensor, *, classlabels_int64s: Any = (), classlabels_strings: Any = ()
) -> Tensor:
    return replace(x, labels=tuple(classlabels_int64s or classlabels_strings))


OPERATORS: dict[str, Callable[..., Any]] = {
    **SHAPE_OPERATORS,
    "Abs": convert_abs,
    "Add": convert_add,
    "ArgMax": convert_argmax,
    "BatchNormalization": convert_batch_normalization,
    "Cast": convert_cast,
    "CastLike": convert_cast_like,
    "Clip": convert_clip,
    "Conv": convert_conv,
    "Cos": partial(convert_activation, "cosine"),
    "Div": convert_div,
    "Gemm": convert_gemm,
    "HardSigmoid": convert_hard_sigmoid,
    "Hardmax": partial(convert_softmax, "winner"),
    "LeakyRelu": convert_leaky_relu,
    "LogSoftmax": partial(convert_softmax, "log_softmax"),
    "MatMul": convert_matmul,
    "Max": partial(convert_extremum, True),
    "Min": partial(convert_extremum, False),
    "Mul": convert_mul,
    "Neg": convert_neg,
    "ReduceMean": partial(convert_reduction, True),
    "ReduceSum": partial(convert_reduction, False),
    "Relu": partial(convert_activation, "relu"),
    "Scaler": convert_scaler,
    "Sigmoid": partial(convert_activation, "sigmoid"),
    "Sin": partial(convert_activation, "sine"),
    "Softmax": partial(convert_softmax, "softmax"),
    "Softsign": partial(convert_activation, "elliot_symmetric"),
    "Sub": convert_sub,
    "Sum": convert_sum,
    "Tanh": partial(convert_activation, "tanh"),
    "ZipMap": convert_zip_map,
}
