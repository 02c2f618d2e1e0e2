"""Lowers another library's operations to layers, links and ports.

Arithmetic with constants is deferred in float64. At the inputs and outputs it becomes the scaling
of the ports, which keeps its precision in any units; elsewhere it is folded into the next weights.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Doubles
from ..net import Net
from ..structure import Layer, Link
from .ports import copy_with_offsets, split_centers

Indices = NDArray[np.intp]

# Exporters write "no limit" as the largest float. Weights divided by more than this would be
# subnormal.
_MAX_CLIP_LIMIT = 1e30


@dataclass(frozen=True, eq=False)
class Signal:
    """The vector `scale * base + shift`.

    If `layer` is set, the base is the activities of that layer's `units`. Otherwise it is `bias`
    plus the sum of `activities @ weights` over `terms`, which maps layers to weights. The
    activities of layer 0 are the inputs in the user's units.
    """

    scale: Doubles
    shift: Doubles
    layer: int | None = None
    units: Indices = field(default_factory=lambda: np.zeros(0, np.intp))
    terms: dict[int, Doubles] = field(default_factory=dict)
    bias: Doubles = field(default_factory=lambda: np.zeros(0))
    expects_bias: bool = False  # a matrix product, whose next constant term is its bias

    @classmethod
    def from_layer(cls, layer: int, width: int) -> Signal:
        return cls(np.ones(width), np.zeros(width), layer, np.arange(width))

    @classmethod
    def from_sum(cls, terms: dict[int, Doubles], bias: Doubles) -> Signal:
        return cls(np.ones_like(bias), np.zeros_like(bias), terms=terms, bias=bias)

    @property
    def width(self) -> int:
        return len(self.scale)

    def get_constant(self) -> Doubles | None:
        """Returns the value if it does not depend on the inputs, otherwise None."""
        if not self.scale.any():
            return self.shift
        if self.layer is None and not any(weights.any() for weights in self.terms.values()):
            return self.scale * self.bias + self.shift
        return None

    def multiply_constant(self, factor: Any) -> Signal:
        factor = self.broadcast_constant(factor)
        return replace(
            self, scale=self.scale * factor, shift=self.shift * factor, expects_bias=False
        )

    def add_constant(self, offset: Any) -> Signal:
        offset = self.broadcast_constant(offset)
        if self.expects_bias:
            return replace(self, bias=self.bias + offset, expects_bias=False)
        return replace(self, shift=self.shift + offset)

    def standardize(self, center: Any, spread: Any) -> Signal:
        """Returns `(self - center) / spread`."""
        if not np.all(spread):
            raise ValueError("a spread or variance is zero")
        centered = self.add_constant(-self.broadcast_constant(center))
        return centered.multiply_constant(1 / self.broadcast_constant(spread))

    def unstandardize(self, center: Any, spread: Any) -> Signal:
        """Returns `self * spread + center`."""
        return self.multiply_constant(spread).add_constant(center)

    def select_elements(self, indices: Indices) -> Signal:
        """Returns `self[indices]`."""
        if np.array_equal(indices, np.arange(self.width)):
            return self
        selected = replace(self, scale=self.scale[indices], shift=self.shift[indices])
        if self.layer is not None:
            return replace(selected, units=self.units[indices])
        terms = {layer: weights[:, indices] for layer, weights in self.terms.items()}
        return replace(selected, terms=terms, bias=self.bias[indices])

    def broadcast_constant(self, values: Any) -> Doubles:
        vector = np.asarray(values, np.float64)
        if vector.shape not in ((), (1,), (self.width,)):
            raise ValueError(f"a constant has shape {vector.shape}, not ({self.width},)")
        return np.broadcast_to(vector, self.width)


class Builder:
    """Accumulates layers. `is_float64` states that the source computes in float64."""

    def __init__(self, input_count: int, is_float64: bool = False) -> None:
        self.input = Signal.from_layer(0, input_count)
        self._is_float64 = is_float64
        self._layers = [Layer(input_count)]
        self._sums: dict[int, Signal] = {}  # the weighted sum of each layer after the inputs
        self._input_centers = np.full(input_count, np.inf)  # infinite until the input is used
        self._input_spreads = np.ones(input_count)

    def _record_input_scaling(self, signal: Signal) -> None:
        """Chooses the scaling of the input ports among those that the source applies.

        The smallest center wins. A larger one would cancel the digits that another branch needs.
        """
        is_used = signal.scale != 0
        units, scale = signal.units[is_used], signal.scale[is_used]
        centers = np.concatenate([self._input_centers, -signal.shift[is_used] / scale])
        spreads = np.concatenate([self._input_spreads, 1 / scale])
        units = np.concatenate([self.input.units, units])
        order = np.lexsort((abs(spreads), abs(centers), units))
        chosen = order[np.unique(units[order], return_index=True)[1]]
        self._input_centers, self._input_spreads = centers[chosen], spreads[chosen]

    def _materialize_sum(self, signal: Signal) -> tuple[int, Signal]:
        """Returns a layer, and the signal as scaled activities of that layer."""
        if signal.layer is not None:
            if signal.layer == 0:
                self._record_input_scaling(signal)
            return signal.layer, signal
        activities = self._add_layer(Signal.from_sum(signal.terms, signal.bias), "linear")
        return len(self._layers) - 1, replace(activities, scale=signal.scale, shift=signal.shift)

    def _expand_to_sum(self, signal: Signal) -> Signal:
        """Returns the signal as a weighted sum with scale 1 and shift 0."""
        if signal.layer is None:
            terms = {layer: weights * signal.scale for layer, weights in signal.terms.items()}
            return Signal.from_sum(terms, signal.bias * signal.scale + signal.shift)
        layer, _ = self._materialize_sum(signal)
        weights = np.zeros((self._layers[layer].units, signal.width))
        weights[signal.units, np.arange(signal.width)] = signal.scale
        return Signal.from_sum({layer: weights}, signal.shift)

    def _add_layer(self, signal: Signal, activation: str, leak: float = 0) -> Signal:
        index = len(self._layers)
        self._sums[index] = self._expand_to_sum(signal)
        self._layers.append(Layer(signal.width, activation, leak=leak))
        return Signal.from_layer(index, signal.width)

    def apply_dense(self, signal: Signal, weights: Any, bias: Any = None) -> Signal:
        """Returns `signal @ weights + bias`."""
        weights = np.asarray(weights, np.float64)
        if weights.ndim != 2 or len(weights) != signal.width:
            raise ValueError(f"weights have shape {weights.shape}, not ({signal.width}, units)")
        layer, signal = self._materialize_sum(signal)
        expanded = np.zeros((self._layers[layer].units, weights.shape[1]))
        np.add.at(expanded, signal.units, signal.scale[:, None] * weights)
        total = Signal.from_sum({layer: expanded}, signal.shift @ weights)
        total = replace(total, expects_bias=True)
        return total if bias is None else total.add_constant(bias)

    def apply_activation(self, signal: Signal, activation: str) -> Signal:
        return signal if activation == "linear" else self._add_layer(signal, activation)

    def apply_leaky_relu(self, signal: Signal, slope: float) -> Signal:
        if np.float32(slope) > 0:
            return self._add_layer(signal, "leaky_relu", slope)
        positive = self._add_layer(signal, "relu")
        if not np.float32(slope):
            return positive
        negative = self._add_layer(signal.multiply_constant(-1), "relu")
        return self.add_signals([positive, negative.multiply_constant(-slope)])

    def apply_clip(self, signal: Signal, low: Any, high: Any) -> Signal:
        """Returns `min(max(signal, low), high)`, with scalar or per-element limits.

        The result is the point of the interval nearest to zero, plus one saturating term for each
        direction. No term is larger than the result, so no digits cancel for any limits.
        """
        low, high = signal.broadcast_constant(low), signal.broadcast_constant(high)
        if np.isnan(low).any() or np.isnan(high).any():
            raise ValueError("a limit is NaN")
        origin = np.minimum(np.maximum(low, 0), high)
        if np.isinf(origin).any():
            raise ValueError("its limits make the result infinite")
        above = np.where(high > _MAX_CLIP_LIMIT, np.inf, high - origin)
        below = np.where(low < -_MAX_CLIP_LIMIT, np.inf, np.maximum(origin - low, 0))
        if np.isinf(above).all() and np.isinf(below).all():
            return signal
        relative = signal.add_constant(-origin)
        if np.array_equal(above, below) and np.all(np.isfinite(above) & (above > 0)):
            ramp = self._add_layer(relative.multiply_constant(1 / above), "ramp_symmetric")
            return ramp.unstandardize(origin, above)
        terms = [*self._saturate(relative, 1, above), *self._saturate(relative, -1, below)]
        total = self.add_signals(terms) if terms else signal.multiply_constant(0)
        return total.add_constant(origin)

    def _saturate(self, signal: Signal, sign: int, extent: Doubles) -> list[Signal]:
        """Returns terms whose sum is `sign * min(max(sign * signal, 0), extent)`."""
        terms = []
        gain = sign * np.where(np.isinf(extent), 1, extent)
        for activation, mask in ("relu", np.isinf(extent)), ("ramp", np.isfinite(extent)):
            is_selected = mask & (extent > 0)
            if not is_selected.any():
                continue
            selected = signal.select_elements(np.flatnonzero(is_selected))
            layer = self._add_layer(selected.multiply_constant(1 / gain[is_selected]), activation)
            scattered = layer.select_elements(np.maximum(np.cumsum(is_selected) - 1, 0))
            terms.append(scattered.multiply_constant(gain * is_selected))
        return terms

    def add_signals(self, signals: Sequence[Signal]) -> Signal:
        if len(signals) == 1:
            return signals[0]
        terms: dict[int, Any] = {}
        sums = [self._expand_to_sum(signal) for signal in signals]
        for total in sums:
            for layer, weights in total.terms.items():
                terms[layer] = terms.get(layer, 0) + weights
        return Signal.from_sum(terms, np.sum([total.bias for total in sums], axis=0))

    def concatenate_signals(self, signals: Sequence[Signal]) -> Signal:
        first = signals[0]
        if len(signals) == 1:
            return first
        if first.layer is not None and all(signal.layer == first.layer for signal in signals):
            scale = np.concatenate([signal.scale for signal in signals])
            shift = np.concatenate([signal.shift for signal in signals])
            units = np.concatenate([signal.units for signal in signals])
            return Signal(scale, shift, first.layer, units)
        sums = [self._expand_to_sum(signal) for signal in signals]
        terms = {}
        for layer in sorted({layer for total in sums for layer in total.terms}):
            height = self._layers[layer].units
            blocks = [total.terms.get(layer, np.zeros((height, total.width))) for total in sums]
            terms[layer] = np.hstack(blocks)
        return Signal.from_sum(terms, np.concatenate([total.bias for total in sums]))

    def _add_output_layer(self, output: Signal) -> tuple[int, Signal]:
        """Returns a layer whose scaled activities, in their order, are `output`."""
        if not output.scale.all():
            output = self._expand_to_sum(output)
        if output.layer == 0:
            self._record_input_scaling(output)
            output = self._expand_to_sum(output)
        if output.layer is not None:
            width = self._layers[output.layer].units
            if not np.array_equal(output.units, np.arange(width)):
                base = Signal.from_layer(output.layer, width).select_elements(output.units)
                output = self._expand_to_sum(base).unstandardize(output.shift, output.scale)
        return self._materialize_sum(output)

    def _find_live_layers(self, output_layer: int) -> list[int]:
        live = {0, output_layer}
        for layer in range(output_layer, 0, -1):
            if layer in live:
                live.update(self._sums[layer].terms)
        return sorted(live)

    def _create_net(
        self, output_layer: int, centers: Doubles, spreads: Doubles, **names: Any
    ) -> Net:
        """Returns the live layers as a net whose inputs are `(x - centers) / spreads`."""
        live = self._find_live_layers(output_layer)
        links, matrices, biases = [], [], []
        for target, layer in enumerate(live[1:], 1):
            total = self._sums[layer]
            terms = total.terms or {0: np.zeros((self.input.width, total.width))}
            for source, weights in terms.items():
                links.append(Link(live.index(source), target))
                matrices.append(weights if source else weights * spreads[:, None])
            biases.append(total.bias + centers @ terms[0] if 0 in terms else total.bias)
        if not all(abs(values).max() <= np.finfo(np.float32).max for values in matrices + biases):
            raise ValueError("a weight or bias is NaN or outside the range of float32")
        net = Net([self._layers[layer] for layer in live], links=links, **names)
        for index, weights in enumerate(matrices):
            net.set_weights(index, weights)
        for index, bias in enumerate(biases, 1):
            net.set_bias(index, bias)
        return net

    def build_net(
        self, output: Signal, names: Any = None, categories: Any = None, ranges: Any = ()
    ) -> Net:
        """Returns the net that computes `output`.

        `names` and `categories` are as for Net. `ranges` holds the min, max and fill of each port.
        """
        output_layer, output = self._add_output_layer(output)
        input_centers = np.where(np.isinf(self._input_centers), 0, self._input_centers)
        spreads = np.concatenate([self._input_spreads, output.scale])
        centers = np.concatenate([input_centers, output.shift]) + 0.0  # no negative zero
        centers, offsets = split_centers(centers, spreads, self._is_float64)
        input_centers = (centers + offsets)[: self.input.width]
        net = self._create_net(
            output_layer, input_centers, self._input_spreads, names=names, categories=categories
        )
        for port, (center, spread) in enumerate(zip(centers, spreads, strict=True)):
            net.set_port(port, center=center, spread=spread, fill=center)
        for port, values in enumerate(ranges):
            minimum, maximum, fill = np.subtract(values, offsets[port])
            net.set_port(port, min=minimum, max=maximum, fill=fill)
        return copy_with_offsets(net, offsets)
