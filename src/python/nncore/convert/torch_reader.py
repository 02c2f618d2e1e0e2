"""Dense torch.nn.Sequential modules. Types must match exactly, and hooks are refused: either may
change what a module computes."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from .._arrays import Doubles
from ..net import Net
from .builder import Builder, Signal
from .verification import verify_net

_ACTIVATIONS: dict[Any, str] = {
    nn.Tanh: "tanh",
    nn.Sigmoid: "sigmoid",
    nn.ReLU: "relu",
    nn.Softsign: "elliot_symmetric",
    nn.Identity: "linear",
    nn.Dropout: "linear",
}
_NORMALIZING_ACTIVATIONS: dict[Any, str] = {nn.Softmax: "softmax", nn.LogSoftmax: "log_softmax"}


def _convert_parameter(tensor: Any, default: float = 0) -> Doubles:
    if tensor is None:
        return np.array(default, float)
    if tensor.is_complex():
        raise ValueError("its parameters are complex")
    return np.array(tensor.detach().cpu().double().numpy(), float)


def _list_layers(module: Any, name: str) -> Iterator[tuple[str, Any]]:
    if module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        raise ValueError(
            f"cannot convert {name} ({type(module).__name__}): it has a hook or a replaced forward"
        )
    if type(module).forward is nn.Sequential.forward:
        for index, inner in enumerate(module):
            yield from _list_layers(inner, f"{name}[{index}]")
    else:
        yield name, module


def _check_softmax_axis(layers: list[Any], index: int) -> None:
    """Before the first Flatten a sample may have several axes, which the module does not state.
    Only a Linear there shows that the last axis holds all of the sample."""
    types, axis = [type(layer) for layer in layers], layers[index].dim
    if axis not in (1, -1, None):
        raise ValueError(f"dim={axis} is not the feature axis of a batch of rows")
    first_flatten = types.index(nn.Flatten) if nn.Flatten in types else -1
    if index < first_flatten and (axis != -1 or nn.Linear not in types[:first_flatten]):
        raise ValueError("it precedes Flatten, so its result depends on the shape of a sample")


def _convert_layer(builder: Builder, signal: Signal, layer: Any) -> Signal:
    layer_type = type(layer)
    if layer_type is nn.Linear:
        weights, bias = _convert_parameter(layer.weight), _convert_parameter(layer.bias)
        return builder.apply_dense(signal, weights.T, bias)
    if activation := (_ACTIVATIONS | _NORMALIZING_ACTIVATIONS).get(layer_type):
        return builder.apply_activation(signal, activation)
    if layer_type is nn.LeakyReLU:
        return builder.apply_leaky_relu(signal, layer.negative_slope)
    if layer_type in (nn.Hardtanh, nn.ReLU6):
        return builder.apply_clip(signal, layer.min_val, layer.max_val)
    if layer_type is nn.Hardsigmoid:
        return builder.apply_clip(signal.unstandardize(0.5, 1 / 6), 0, 1)
    if layer_type is nn.BatchNorm1d:
        if layer.running_mean is None:
            raise ValueError("it has no running statistics, so it combines the samples of a batch")
        spread = np.sqrt(_convert_parameter(layer.running_var) + layer.eps)
        signal = signal.standardize(_convert_parameter(layer.running_mean), spread)
        return signal.unstandardize(
            _convert_parameter(layer.bias), _convert_parameter(layer.weight, 1)
        )
    if layer_type is nn.Flatten and (layer.start_dim, layer.end_dim) == (1, -1):
        return signal
    raise ValueError("nncore does not implement this layer")


def _evaluate_module(module: Any, input_scaling: Any, output_scaling: Any, x: Doubles) -> Any:
    """Runs a float64 copy in evaluation mode, so that the caller's module is not changed."""
    center, spread = (np.asarray(values, float) for values in input_scaling)
    with torch.no_grad():
        y = copy.deepcopy(module).cpu().double().eval()(torch.from_numpy((x - center) / spread))
    center, spread = (np.asarray(values, float) for values in output_scaling)
    return y.numpy() * spread + center


def read_torch(module: Any, input_scaling: Any, output_scaling: Any) -> Net:
    if not isinstance(module, nn.Module):
        raise TypeError(f"from_torch needs a torch.nn.Module, not {type(module).__name__}")
    named_layers = list(_list_layers(module, "module"))
    layers = [layer for _, layer in named_layers]
    widths = [layer.in_features for layer in layers if type(layer) is nn.Linear]
    if not widths:
        raise ValueError(
            f"cannot convert {type(module).__name__}: it is not a Sequential with a Linear in it; "
            "export a module with its own forward to ONNX, and use from_onnx"
        )
    input_scaling = (0, 1) if input_scaling is None else input_scaling
    output_scaling = (0, 1) if output_scaling is None else output_scaling
    builder = Builder(widths[0], is_float64=True)
    signal = builder.input.standardize(*input_scaling)
    for index, (name, layer) in enumerate(named_layers):
        try:
            if type(layer) in _NORMALIZING_ACTIVATIONS:
                _check_softmax_axis(layers, index)
            signal = _convert_layer(builder, signal, layer)
        except ValueError as error:
            raise ValueError(f"cannot convert {name}, {layer}: {error}") from None
    net = builder.build_net(signal.unstandardize(*output_scaling))
    verify_net(net, partial(_evaluate_module, module, input_scaling, output_scaling))
    return net
