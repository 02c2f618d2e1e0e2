"""Small, fast neural networks for control and firmware, through the C library nncore.

    net = nncore.fit(x, y)
    net.predict(x)
    net.export("model.c")

nncore.sklearn has estimators for scikit-learn, and nncore.plot draws with matplotlib.
"""

from ._calls import ACTIVATIONS, ConvergenceWarning, DataWarning, Error, FileError
from ._library import PATH as LIBRARY_PATH
from ._library import lib as _lib
from ._tables import TableOptions
from .convert import from_onnx, from_sklearn, from_torch
from .fitting import DynamicReport, FitReport, fit, fit_dynamic
from .net import Hopfield, LinearModel, Net, from_fann, load
from .quant import QuantizedNet, QuantizeReport
from .rules import Option, Rule, Step, Update, list_rules
from .structure import Layer, Link, Port
from .trainer import Progress, Replay, Trainer

__version__: str = _lib.nn_version().decode()

__all__ = [
    "ACTIVATIONS",
    "LIBRARY_PATH",
    "ConvergenceWarning",
    "DataWarning",
    "DynamicReport",
    "Error",
    "FileError",
    "FitReport",
    "Hopfield",
    "Layer",
    "LinearModel",
    "Link",
    "Net",
    "Option",
    "Port",
    "Progress",
    "QuantizeReport",
    "QuantizedNet",
    "Replay",
    "Rule",
    "Step",
    "TableOptions",
    "Trainer",
    "Update",
    "fit",
    "fit_dynamic",
    "from_fann",
    "from_onnx",
    "from_sklearn",
    "from_torch",
    "list_rules",
    "load",
]
