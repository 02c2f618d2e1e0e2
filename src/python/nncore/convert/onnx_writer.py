"""A feed-forward net as an ONNX graph from "x" to "y", both in the user's units.

Both are float32, or float64 if the net has offsets. The layers always compute in float32.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from .. import _abi as abi
from .._calls import FilePath, call_with_error, encode_path
from .._library import lib
from ..net import Net
from ..structure import Layer
from .ports import PortTable

PORTS_KEY = "nncore.ports"
_OPSET, _IR_VERSION = 13, 7
_STEPWISE_LEVELS = np.array([0, 0.5, 0.9, 0.99])


class _Writer:
    """Calling it adds a node, and gives the name of its output. Operands are names or numbers."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add_constant(self, values: Any, dtype: Any = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else self.add_constant(x) for x in operands]
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name


def _stepwise(op: _Writer, z: str) -> str:
    knots, size = np.arctanh(_STEPWISE_LEVELS), op("Abs", z)
    slopes = np.diff(_STEPWISE_LEVELS) / np.diff(knots)
    lines = [
        op("Add", op("Mul", size, slope), level - slope * knot)
        for slope, level, knot in zip(slopes, _STEPWISE_LEVELS, knots, strict=False)
    ]
    return op(
        "Mul", op("Sign", z), op("Where", op("Greater", size, knots[-1]), 1, op("Min", *lines))
    )


def _gaussian(op: _Writer, z: str) -> str:
    return op("Exp", op("Neg", op("Mul", z, z)))


def _unipolar(op: _Writer, y: str) -> str:
    return op("Add", op("Mul", y, 0.5), 0.5)


_ACTIVATIONS: dict[str, Callable[[_Writer, str], str]] = {
    "linear": lambda op, z: z,
    "sigmoid": lambda op, z: op("Sigmoid", z),
    "tanh": lambda op, z: op("Tanh", z),
    "relu": lambda op, z: op("Relu", z),
    "softmax": lambda op, z: op("Softmax", z),
    "log_softmax": lambda op, z: op("LogSoftmax", z),
    "ramp": lambda op, z: op("Clip", z, 0, 1),
    "ramp_symmetric": lambda op, z: op("Clip", z, -1, 1),
    "gaussian": _gaussian,
    "gaussian_symmetric": lambda op, z: op("Sub", op("Mul", _gaussian(op, z), 2), 1),
    "elliot": lambda op, z: _unipolar(op, op("Softsign", z)),
    "elliot_symmetric": lambda op, z: op("Softsign", z),
    "stepwise": lambda op, z: _unipolar(op, _stepwise(op, z)),
    "stepwise_symmetric": _stepwise,
    "step": lambda op, z: op("Where", op("Less", z, 0), 0, 1),
    "sign": lambda op, z: op("Where", op("Less", z, 0), -1, 1),
    "sine": lambda op, z: op("Sin", z),
    "cosine": lambda op, z: op("Cos", z),
    "winner": lambda op, z: op("Hardmax", z),
}


def _activate(op: _Writer, total: str, layer: Layer) -> str:
    z = total if layer.steepness == 1 else op("Mul", total, layer.steepness)
    if layer.activation == "leaky_relu":
        return op("LeakyRelu", z, alpha=layer.leak)
    if layer.activation not in _ACTIVATIONS:
        raise ValueError(f"cannot write a {layer.activation} layer to ONNX")
    return _ACTIVATIONS[layer.activation](op, z)


def _layers(op: _Writer, net: Net, scaled_inputs: str) -> str:
    activities, into = [scaled_inputs], dict[int, list[tuple[int, int]]]()
    for index, link in enumerate(net.links):
        if not link.observer:
            into.setdefault(link.to, []).append((index, link.source))
    for to, layer in enumerate(net.layers[1:], 1):
        total: Any = net.get_bias(to) if layer.bias else np.zeros(layer.units)
        for index, source in into[to]:
            total = op("Gemm", activities[source], net.get_weights(index), total)
        activities.append(_activate(op, total, layer))
    return activities[-1]


def write(net: Net, path: FilePath) -> None:
    if net.delay:
        raise ValueError("cannot write a dynamic net to ONNX; Net.export writes it as C")
    call_with_error(lib.nn_file_check_output, encode_path(path), abi.NN_FILE_ONNX)
    op, inputs, ports = _Writer(), net.inputs, PortTable(net)
    centers, spreads, offsets = ports.centers, ports.spreads, ports.offsets
    element_type, values = TensorProto.DOUBLE if offsets.any() else TensorProto.FLOAT, "x"
    if offsets.any():
        values = op("Sub", values, op.add_constant(offsets[:inputs], np.float64))
        values = op("Cast", values, to=TensorProto.FLOAT)
    values = _layers(op, net, op("Div", op("Sub", values, centers[:inputs]), spreads[:inputs]))
    values = op("Add", op("Mul", values, spreads[inputs:]), centers[inputs:])
    if offsets.any():
        values = op("Cast", values, to=TensorProto.DOUBLE)
        op("Add", values, op.add_constant(offsets[inputs:], np.float64))
    op.nodes[-1].output[0] = "y"
    x, y = (
        helper.make_tensor_value_info(name, element_type, ["rows", width])
        for name, width in (("x", inputs), ("y", net.outputs))
    )
    model = helper.make_model(
        helper.make_graph(op.nodes, "nncore", [x], [y], op.constants),
        producer_name="nncore",
        producer_version=lib.nn_version().decode(),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    described = {"names": net.names, "categories": net.categories, "ranges": ports.ranges}
    helper.set_model_props(model, {PORTS_KEY: json.dumps(described)})
    image = model.SerializeToString()
    call_with_error(lib.nn_file_replace, encode_path(path), image, len(image))
