"""Reads and writes a net's ports in float64, with their offsets."""

from __future__ import annotations

import numpy as np

from .._arrays import Doubles
from ..net import Net

# The ratio of center to spread from which nn_data_find_offsets also gives a column an offset.
_MIN_OFFSET_RATIO = 2.0**10
_MAX_FLOAT32 = float(np.finfo(np.float32).max)


class PortTable:
    """The ports of a net, one array element for each. `centers` are relative to `offsets`."""

    def __init__(self, net: Net) -> None:
        ports = [net.get_port(index) for index in range(net.inputs + net.outputs)]
        self.offsets = net.offsets
        self.centers = np.array([port.center for port in ports]) - self.offsets
        self.spreads = np.array([port.spread for port in ports])
        self.ranges = [(port.min, port.max, port.fill) for port in ports]


def split_centers(centers: Doubles, spreads: Doubles, is_float64: bool) -> tuple[Doubles, Doubles]:
    """Returns float32 centers, and float64 offsets for the ports whose variation needs one."""
    if not (np.maximum(abs(centers), abs(spreads)) <= _MAX_FLOAT32).all():
        raise ValueError("the scaling of a port is NaN or outside the range of float32")
    offsets = np.where(is_float64 & (abs(centers) > _MIN_OFFSET_RATIO * abs(spreads)), centers, 0)
    return (centers - offsets).astype(np.float32).astype(np.float64), offsets


def copy_with_offsets(net: Net, offsets: Doubles) -> Net:
    """Returns a net whose ports are those of `net` plus `offsets`."""
    return Net._of(net._copy_with_offsets(offsets)) if offsets.any() else net
