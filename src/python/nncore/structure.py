"""The parts of a net: layers, links and ports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _abi as abi
from ._calls import ACTIVATIONS, get_enum_value


@dataclass(frozen=True)
class Layer:
    """Units that compute `activation(steepness * sum)`. For the inputs only `units` counts.

    `leak` is the slope of "leaky_relu" below zero; 0 means 0.01.
    """

    units: int
    activation: str = "linear"
    steepness: float = 1.0
    leak: float = 0.0
    bias: bool = True
    frozen: bool = False

    def _to_c(self) -> Any:
        return abi.nn_layer(
            units=self.units,
            activation=get_enum_value(self.activation, ACTIVATIONS, "activation"),
            steepness=self.steepness,
            leak=self.leak,
            flags=abi.NN_LAYER_NO_BIAS * (not self.bias) | abi.NN_LAYER_FROZEN * bool(self.frozen),
        )

    @classmethod
    def _from_c(cls, layer: Any) -> Layer:
        bias, frozen = not layer.flags & abi.NN_LAYER_NO_BIAS, layer.flags & abi.NN_LAYER_FROZEN
        activation = ACTIVATIONS[layer.activation]
        return cls(layer.units, activation, layer.steepness, layer.leak, bias, bool(frozen))


_LINK_FLAGS = {
    "frozen": abi.NN_LINK_FROZEN,
    "sparse": abi.NN_LINK_SPARSE,
    "symmetric": abi.NN_LINK_SYMMETRIC,
    "observer": abi.NN_LINK_OBSERVER,
}


@dataclass(frozen=True)
class Link:
    """A weight from each unit of layer `source` to each unit of layer `to`, `delay` rows later."""

    source: int
    to: int
    delay: int = 0
    frozen: bool = False
    sparse: bool = False
    symmetric: bool = False
    observer: bool = False

    def _to_c(self) -> Any:
        flags = sum(bit for name, bit in _LINK_FLAGS.items() if getattr(self, name))
        return abi.nn_link(**{"from": self.source}, to=self.to, delay=self.delay, flags=flags)

    @classmethod
    def _from_c(cls, link: Any) -> Link:
        flags = {name: bool(link.flags & bit) for name, bit in _LINK_FLAGS.items()}
        return cls(getattr(link, "from"), link.to, link.delay, **flags)


@dataclass(frozen=True)
class Port:
    """An input or output. Inside the net its value is `(value - center) / spread`.

    `min` and `max` were seen in training, and `fill` stands in for an empty cell of a table.
    """

    center: float
    spread: float
    min: float
    max: float
    fill: float
