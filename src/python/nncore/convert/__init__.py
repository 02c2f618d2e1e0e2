"""Models from other libraries. Each library is imported only when its function is called.

The imported net computes the source's function, or the import raises a ValueError with the cause.
Every import ends with a comparison of the net and its source on probe inputs.
"""

from __future__ import annotations

from typing import Any

from .._calls import FilePath
from ..net import Net


def from_onnx(path: FilePath) -> Net:
    """Reads a dense ONNX model. A sample's input tensors are flattened and concatenated to a row in
    graph order, and so are its output tensors."""
    from .onnx_reader import read_onnx

    return read_onnx(path)


def from_sklearn(estimator: Any) -> Net:
    """Converts a fitted MLP, with any scalers and target transformer around it. For a classifier
    the outputs are those of predict_proba, and the net has the labels."""
    from .sklearn_reader import read_sklearn

    return read_sklearn(estimator)


def from_torch(module: Any, input_scaling: Any = None, output_scaling: Any = None) -> Net:
    """Converts a dense torch.nn.Sequential, as it behaves in evaluation mode.

    Each scaling is a pair (center, spread), for a module that takes or gives
    (value - center) / spread. The net then works in the values themselves.
    """
    from .torch_reader import read_torch

    return read_torch(module, input_scaling, output_scaling)
