"""Traces an ONNX graph into a net, and verifies the net against the graph."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, inliner, numpy_helper
from onnx.reference import ReferenceEvaluator

from .._calls import FilePath
from .._labels import format_label
from ..net import Net
from .builder import Indices
from .onnx_operators import OPERATORS
from .onnx_shape_operators import SHAPE_OPERATORS
from .onnx_source import GraphInput, SourceModel
from .onnx_tensor import ClassLabel, Graph, Tensor, create_sample_indices, require
from .onnx_writer import PORTS_KEY
from .verification import FLOAT32_EPSILON, verify_net

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_MAX_INPUTS = 1 << 20
_DYNAMIC_BATCH_SIZE = 7
# Exporters compute weights and shapes with these. Others may be random, or may not terminate.
_FOLDED_OPERATORS = {
    *("Constant", "ConstantOfShape", "Equal", "Exp", "Greater", "Less", "Log", "Mod", "Pow"),
    *("Reciprocal", "ReduceProd", "Size", "Sqrt", "Where", *OPERATORS),
}
# These give the same result in integer and in real arithmetic, if the integers do not overflow.
_INTEGER_OPERATORS = {"Abs", "Add", "Clip", "MatMul", "Max", "Min", "Mul", "Neg", "Relu", "Sub"}
_ANY_TYPE_OPERATORS = {"ArgMax", "Cast", "CastLike", "Scaler", *SHAPE_OPERATORS}
_OPERATOR_HINTS = {
    "Erf": ", which is part of GELU",
    "Elu": " (ELU)",
    "Gelu": " (GELU)",
    "PRelu": " (PReLU)",
    "Swish": " (SiLU)",
}


@dataclass(frozen=True)
class _TraceResult:
    """`positions` is as for SourceModel.evaluate_batches."""

    net: Net
    batch_size: int
    positions: dict[str, Indices]


def _describe_node(node: Any) -> str:
    return f"{node.op_type} node {node.name or ', '.join(node.output)!r}"


def _collect_input_names(node: Any) -> set[str]:
    """Returns the names that a node reads, including those that its subgraphs read."""
    names = set(node.input)
    for attribute in node.attribute:
        for subgraph in (attribute.g, *attribute.graphs):
            names.update(output.name for output in subgraph.output)
            names.update(*map(_collect_input_names, subgraph.node))
    return names - {""}


def _check_all_is_used(graph: Any) -> None:
    used_names = {output.name for output in graph.output}
    for node in reversed(graph.node):
        require(used_names & set(node.output), f"the {_describe_node(node)} leads to no output")
        used_names |= _collect_input_names(node)
    for tensor in graph.sparse_initializer:
        raise ValueError(f"the tensor {tensor.values.name!r} is sparse")
    for tensor in (*graph.initializer, *graph.input):
        require(tensor.name in used_names, f"the tensor {tensor.name!r} is not used")


def _read_input(value: Any) -> GraphInput:
    tensor_type = value.type.tensor_type
    sizes = tuple(dimension.dim_value for dimension in tensor_type.shape.dim)
    require(sizes and min(sizes[1:], default=1) > 0, f"{value.name!r} has no fixed size")
    type_name = TensorProto.DataType.Name(tensor_type.elem_type)
    dtype = helper.tensor_dtype_to_np_dtype(tensor_type.elem_type or TensorProto.STRING)
    is_numeric = dtype.kind in "biuf" and dtype.isbuiltin == 1
    require(is_numeric, f"the input {value.name!r} has the unsupported type {type_name}")
    if len(sizes) == 1 and sizes[0] > 0:
        return GraphInput(value.name, dtype, 0, sizes)
    return GraphInput(value.name, dtype, sizes[0] if sizes[0] > 0 else None, sizes[1:])


def _read_inputs(graph: Any) -> list[GraphInput]:
    constant_names = {tensor.name for tensor in graph.initializer}
    inputs = [_read_input(value) for value in graph.input if value.name not in constant_names]
    require(inputs, "the graph has no input")
    width = sum(item.width for item in inputs)
    require(width <= _MAX_INPUTS, f"a sample is too large, with {width} values")
    return inputs


def _get_fixed_batch_size(inputs: list[GraphInput]) -> int | None:
    sizes = {max(item.batch_size, 1) for item in inputs if item.batch_size is not None}
    require(len(sizes) <= 1, f"the inputs have different batch sizes, {sorted(sizes)}")
    return sizes.pop() if sizes else None


def _check_element_types(node: Any, operands: list[Any]) -> None:
    for dtype in (operand.dtype for operand in operands if isinstance(operand, Tensor)):
        if dtype.kind == "f" or node.op_type in _ANY_TYPE_OPERATORS:
            continue
        require(node.op_type != "Div", "it is an integer division, which discards the remainder")
        is_exact = dtype in (np.int32, np.int64) and node.op_type in _INTEGER_OPERATORS
        require(is_exact, f"it computes in {dtype}, where results are rounded or wrap around")


def _fold_constants(graph: Graph, node: Any, operands: list[Any]) -> list[Any] | None:
    """Returns the node's results if its operands do not depend on the input, otherwise None."""
    constants = {}
    for name, operand in zip(node.input, operands, strict=True):
        if isinstance(operand, ClassLabel):
            return None
        constants[name] = operand
        if isinstance(operand, Tensor):
            values = operand.signal.get_constant()
            if values is None:
                return None
            constants[name] = graph.scatter_values(operand.samples, values).astype(operand.dtype)
    evaluator = ReferenceEvaluator(node, opsets={"": graph.opset, "ai.onnx.ml": 1})
    return [np.asarray(result) for result in evaluator.run(None, constants)]


def _convert_node(graph: Graph, node: Any, values: dict[str, Any]) -> list[Any]:
    for name in filter(None, node.input):
        require(name in values, f"no earlier node gives {name!r}")
    require(node.domain in _DOMAINS, f"nncore does not implement the domain {node.domain!r}")
    operands = [values[name] if name else None for name in node.input]
    is_implemented = node.op_type in OPERATORS
    has_variable = any(isinstance(operand, Tensor | ClassLabel) for operand in operands)
    if node.op_type in _FOLDED_OPERATORS and not (is_implemented and has_variable):
        results = _fold_constants(graph, node, operands)
        if results is not None:
            return results
    hint = _OPERATOR_HINTS.get(node.op_type, "")
    require(is_implemented, f"nncore does not implement the operator {node.op_type}{hint}")
    _check_element_types(node, operands)
    attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    attributes.pop("consumed_inputs", None)  # an allocation hint, before opset 6
    if node.op_type == "Split":
        attributes["num_outputs"] = len(node.output)
    if node.op_type == "BatchNormalization" and any(node.output[1:]):
        attributes["training_mode"] = 1  # before opset 14, only the extra outputs indicate it
    result = OPERATORS[node.op_type](graph, *operands, **attributes)
    return result if isinstance(result, list) else [result]


def _select_outputs(graph: Graph, values: dict[str, Any], names: list[str]) -> dict[str, Tensor]:
    """Returns the tensors that become the net's outputs. Scores replace their class label."""
    outputs = {name: values.get(name) for name in names}
    require(
        any(isinstance(value, Tensor | ClassLabel) for value in outputs.values()),
        "no output of the graph depends on the input",
    )
    labels = {name: value for name, value in outputs.items() if isinstance(value, ClassLabel)}
    tensors = {}
    for name in (name for name in names if name not in labels):
        require(outputs[name] is not None, f"no node gives the output {name!r}")
        try:
            tensors[name] = graph.convert_to_tensor(outputs[name])
        except ValueError as error:
            raise ValueError(f"cannot convert the output {name!r}: {error}") from None
    for name, label in labels.items():
        scores = label.scores
        is_only_output = all(tensor.signal is scores.signal for tensor in tensors.values())
        require(is_only_output, f"the label {name!r} is not that of the largest output")
        scores_name = next(key for key, value in values.items() if value is scores)
        tensors = {scores_name: Tensor(scores.signal, scores.samples, scores.dtype, label.labels)}
    return tensors


def _trace_graph(source: SourceModel, batch_size: int, ports: dict[str, Any]) -> _TraceResult:
    nodes, inputs = source.model.graph, source.inputs
    starts = np.cumsum([0, *(item.width for item in inputs)])
    is_float64 = any(item.dtype == np.float64 for item in inputs)
    graph = Graph(int(starts[-1]), is_float64, source.opset, batch_size)
    values: dict[str, Any] = {t.name: numpy_helper.to_array(t) for t in nodes.initializer}
    for item, start in zip(inputs, starts, strict=False):
        signal = graph.input.select_elements(start + np.arange(item.width))
        samples = create_sample_indices(batch_size, item.get_shape(batch_size))
        values[item.name] = Tensor(signal, samples, item.dtype)
    for node in nodes.node:
        try:
            values.update(zip(node.output, _convert_node(graph, node, values), strict=False))
        except (ValueError, TypeError, AttributeError, LookupError, RuntimeError) as error:
            raise ValueError(f"cannot convert the {_describe_node(node)}: {error}") from error
    outputs = _select_outputs(graph, values, [output.name for output in nodes.output])
    labels = next(iter(outputs.values())).labels if len(outputs) == 1 else None
    categories = labels and [None] * graph.input.width + [format_label(label) for label in labels]
    signal = graph.concatenate_signals([tensor.signal for tensor in outputs.values()])
    categories = ports.get("categories", categories)
    net = graph.build_net(signal, ports.get("names"), categories, ports.get("ranges", ()))
    positions = {name: graph.get_positions(tensor.samples) for name, tensor in outputs.items()}
    return _TraceResult(net, batch_size, positions)


def _trace_dynamic_graph(source: SourceModel, ports: dict[str, Any]) -> _TraceResult:
    """Some exporters declare a dynamic batch axis, but write shapes that hold for one sample."""
    try:
        return _trace_graph(source, _DYNAMIC_BATCH_SIZE, ports)
    except ValueError:
        if source.accepts_batch_size(_DYNAMIC_BATCH_SIZE) or not source.accepts_batch_size(1):
            raise
    return _trace_graph(source, 1, ports)


def _verify_trace(source: SourceModel, result: _TraceResult, is_dynamic: bool) -> None:
    layouts = [result.positions]
    if is_dynamic and result.batch_size > 1:  # the result must not depend on the batch size
        layouts.append({name: np.arange(p.shape[1])[None] for name, p in result.positions.items()})
    float_types = [item.dtype for item in source.inputs if item.dtype.kind == "f"]
    epsilon = max([FLOAT32_EPSILON, *(float(np.finfo(dtype).eps) for dtype in float_types)])
    for positions in layouts:
        evaluate = partial(source.evaluate_batches, positions=positions)
        verify_net(result.net, evaluate, source.round_inputs, epsilon)


def _convert_model(model: Any) -> Net:
    if model.functions:
        model = inliner.inline_local_functions(model)
    _check_all_is_used(model.graph)
    source = SourceModel(model, _read_inputs(model.graph))
    ports = json.loads({item.key: item.value for item in model.metadata_props}.get(PORTS_KEY, "{}"))
    batch_size = _get_fixed_batch_size(source.inputs)
    if batch_size is None:
        result = _trace_dynamic_graph(source, ports)
    else:
        result = _trace_graph(source, batch_size, ports)
    _verify_trace(source, result, batch_size is None)
    return result.net


def read_onnx(path: FilePath) -> Net:
    try:
        with np.errstate(all="ignore"):
            return _convert_model(onnx.load(os.fspath(path), format="protobuf"))
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise ValueError(f"{path}: not a valid ONNX file: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
