"""scikit-learn's MLPs, with what surrounds them. Types must match exactly: a subclass may compute
something else."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._labels import format_label
from ..net import Net
from ..sklearn import NetClassifier, NetRegressor
from .builder import Builder, Signal
from .ports import PortTable
from .verification import verify_net

_ACTIVATIONS = {
    "identity": "linear",
    "logistic": "sigmoid",
    "tanh": "tanh",
    "relu": "relu",
    "softmax": "softmax",
}


def _list_steps(estimator: Any) -> list[Any]:
    """The steps of a pipeline, nested ones too, or of the best one that a search found."""
    if hasattr(estimator, "best_estimator_"):
        return _list_steps(estimator.best_estimator_)
    if type(estimator) is Pipeline:
        return [step for _, inner in estimator.steps for step in _list_steps(inner)]
    return [] if estimator in (None, "passthrough") else [estimator]


def _get_scaling(step: Any) -> tuple[Any, Any]:
    """The center and spread of a transformer that computes (x - center) / spread."""
    step_type = type(step)
    if getattr(step, "clip", False):
        raise ValueError(f"cannot convert {step_type.__name__} with clip=True")
    if step_type is preprocessing.StandardScaler:
        return step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1
    if step_type is preprocessing.RobustScaler:
        return step.center_ if step.with_centering else 0, step.scale_ if step.with_scaling else 1
    if step_type is preprocessing.MinMaxScaler:
        return -step.min_ / step.scale_, 1 / step.scale_
    if step_type is preprocessing.MaxAbsScaler:
        return 0, step.scale_
    if step_type is preprocessing.FunctionTransformer and step.func is step.inverse_func is None:
        return 0, 1
    raise ValueError(f"cannot convert {step_type.__name__}: it is not a scaler")


def _convert_mlp(builder: Builder, signal: Signal, mlp: Any) -> Signal:
    *hidden, (weights, bias) = zip(mlp.coefs_, mlp.intercepts_, strict=True)
    for layer in hidden:
        signal = builder.apply_activation(
            builder.apply_dense(signal, *layer), _ACTIVATIONS[mlp.activation]
        )
    output = mlp.out_activation_
    if output not in _ACTIVATIONS:
        raise ValueError(f"cannot convert the output activation {output!r}")
    if output == "logistic" and len(bias) == 1 and len(mlp.classes_) == 2:
        # An output for each class: sigmoid(z) is the second of softmax(0, z).
        weights, bias, output = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0)), "softmax"
    return builder.apply_activation(
        builder.apply_dense(signal, weights, bias), _ACTIVATIONS[output]
    )


def _convert_net(builder: Builder, signal: Signal, net: Net) -> Signal:
    if net.delay or any(layer.activation == "median" for layer in net.layers):
        raise ValueError("cannot convert a dynamic net or a median layer; use the estimator's net_")
    ports, inputs, links = PortTable(net), net.inputs, net.links
    centers = ports.offsets + ports.centers
    signals = [signal.standardize(centers[:inputs], ports.spreads[:inputs])]
    for target, layer in enumerate(net.layers[1:], 1):
        products = [
            builder.apply_dense(signals[link.source], net.get_weights(index))
            for index, link in enumerate(links)
            if link.to == target and not link.observer
        ]
        total = builder.add_signals(products)
        total = total.add_constant(net.get_bias(target) if layer.bias else 0)
        total = total.multiply_constant(layer.steepness)
        if layer.activation == "leaky_relu":
            signals.append(builder.apply_leaky_relu(total, layer.leak))
        else:
            signals.append(builder.apply_activation(total, layer.activation))
    return signals[-1].unstandardize(centers[inputs:], ports.spreads[inputs:])


def _convert_estimator(builder: Builder, signal: Signal, estimator: Any) -> Signal:
    *transformers, model = _list_steps(estimator)
    for step in transformers:
        signal = signal.standardize(*_get_scaling(step))
    if type(model) in (MLPRegressor, MLPClassifier):
        return _convert_mlp(builder, signal, model)
    if type(model) in (NetRegressor, NetClassifier):
        return _convert_net(builder, signal, model.net_)
    if type(model) is not TransformedTargetRegressor:
        raise ValueError(f"cannot convert {type(model).__name__}: it is not an MLP")
    signal = _convert_estimator(builder, signal, model.regressor_)
    for step in reversed(_list_steps(model.transformer_)):
        signal = signal.unstandardize(*_get_scaling(step))
    return signal


def _is_multilabel(model: Any) -> bool:
    return getattr(model, "out_activation_", "") == "logistic" and model.n_outputs_ > 1


def read_sklearn(estimator: Any) -> Net:
    check_is_fitted(estimator)
    steps = _list_steps(estimator)
    inputs = next(step.n_features_in_ for step in steps if hasattr(step, "n_features_in_"))
    builder = Builder(inputs, is_float64=True)
    output = _convert_estimator(builder, builder.input, estimator)
    names = [*getattr(steps[0], "feature_names_in_", [None] * inputs), *[None] * output.width]
    labels = [format_label(label) for label in getattr(steps[-1], "classes_", ())]
    categories = [None] * inputs + labels if labels and not _is_multilabel(steps[-1]) else None
    net = builder.build_net(output, names, categories)
    net._labels = None if categories is None else np.array(steps[-1].classes_)
    verify_net(net, estimator.predict_proba if labels else estimator.predict)
    return net
