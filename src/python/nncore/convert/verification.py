"""Compares an imported net with its source on probe inputs."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .._arrays import Doubles
from ..net import Net
from .ports import PortTable

FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
_PROBE_ROWS = 32
_PROBE_SCALES = (0.1, 1, 10)  # in spreads of each input port
_MAX_MAGNITUDE = 1e30  # larger probes or outputs may overflow in float32
# Rows on a discontinuity, such as a tie between two units, may differ.
_MAX_MISMATCH_FRACTION = 0.125
# The kernels' bound on the absolute error of the activations that they approximate.
_ACTIVATION_ERROR = 5e-7
_EXACT_ACTIVATIONS = ("linear", "relu", "leaky_relu", "ramp", "ramp_symmetric")


class SourceEvaluationError(Exception):
    """The source's own library cannot evaluate the source on the probe inputs."""


def _estimate_rounding_error(net: Net, input_magnitude: float) -> Doubles:
    """Propagates the errors of the scaled inputs and of approximated activations to the outputs.

    They add as independent noise, so branches that cancel in value do not cancel in error.
    """
    variances = [
        np.full(layer.units, 0 if layer.activation in _EXACT_ACTIVATIONS else _ACTIVATION_ERROR**2)
        for layer in net.layers
    ]
    variances[0] = np.full(net.inputs, (FLOAT32_EPSILON * input_magnitude) ** 2)
    for index, link in enumerate(net.links):  # in the order of their target layers
        gains = net.get_weights(index).astype(np.float64) ** 2
        variances[link.to] = variances[link.to] + variances[link.source] @ gains
    return np.asarray(np.sqrt(variances[-1]) * abs(PortTable(net).spreads[net.inputs :]))


def _evaluate_source(evaluate: Callable[[Doubles], Any], x: Doubles) -> Doubles:
    try:
        return np.asarray(evaluate(x.copy()), np.float64).reshape(len(x), -1)
    except Exception as error:  # each library has exception types of its own
        raise SourceEvaluationError from error


def _compare_outputs(x: Doubles, actual: Doubles, expected: Doubles, tolerance: Doubles) -> None:
    is_mismatch = ~(abs(actual - expected) <= tolerance)
    if is_mismatch.any(axis=1).sum() <= _MAX_MISMATCH_FRACTION * _PROBE_ROWS:
        return
    row, output = np.argwhere(is_mismatch)[0]
    raise ValueError(
        f"the imported net does not compute the source's function: output {output} is "
        f"{actual[row, output]:.7g} instead of {expected[row, output]:.7g} for the input "
        f"{np.array2string(x[row], precision=7, threshold=8)}"
    )


def _verify_probes(
    net: Net,
    evaluate: Callable[[Doubles], Any],
    x: Doubles,
    perturbed: Doubles,
    epsilon: float,
    min_tolerance: Doubles,
) -> None:
    """The tolerance includes the source's response to the rounding error in `perturbed`."""
    outputs = _evaluate_source(evaluate, np.vstack([x, perturbed]))
    if outputs.shape[1] != net.outputs:
        raise ValueError(f"the source has {outputs.shape[1]} outputs, and the net {net.outputs}")
    expected, nearby = np.split(outputs, 2)
    is_in_range = (abs(np.hstack([x, expected, nearby])) < _MAX_MAGNITUDE).all(axis=1)
    if not is_in_range.any():
        return
    x, expected, nearby = x[is_in_range], expected[is_in_range], nearby[is_in_range]
    tolerance = (
        min_tolerance
        + max(1e-3, 32 * epsilon) * expected.std(axis=0)
        + 64 * epsilon * abs(expected - net.offsets[net.inputs :])
        + 64 * np.finfo(np.float64).eps * abs(expected)
        + 4 * np.quantile(abs(nearby - expected), 0.9, axis=0)
    )
    _compare_outputs(x, np.asarray(net.predict(x), np.float64), expected, tolerance)


def verify_net(
    net: Net,
    evaluate: Callable[[Doubles], Any],
    round_inputs: Callable[[Doubles], Doubles] | None = None,
    epsilon: float = FLOAT32_EPSILON,
) -> None:
    """Raises ValueError if `net` and `evaluate` differ by more than rounding on probe inputs.

    `evaluate` maps rows of inputs to rows of outputs. If it raises, those probes are skipped.
    `round_inputs` maps rows to values of the source's input type, whose precision is `epsilon`.
    The probes are seeded, and normally distributed around the centers of the input ports.
    """
    random, ports = np.random.default_rng(0), PortTable(net)
    offsets, centers, spreads = (
        values[: net.inputs] for values in (ports.offsets, ports.centers, ports.spreads)
    )
    for scale in _PROBE_SCALES:
        with warnings.catch_warnings(), np.errstate(all="ignore"), suppress(SourceEvaluationError):
            warnings.simplefilter("ignore")
            noise = random.standard_normal((_PROBE_ROWS, net.inputs))
            x = offsets + centers + scale * spreads * noise
            x = round_inputs(x) if round_inputs else x
            rounding_error = 8 * epsilon * (abs(x - offsets) + abs(centers)) * np.sign(noise[::-1])
            min_tolerance = 4 * _estimate_rounding_error(net, scale) + np.finfo(np.float32).tiny
            _verify_probes(net, evaluate, x, x + rounding_error, epsilon, min_tolerance)
