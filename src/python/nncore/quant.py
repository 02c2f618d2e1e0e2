"""Integer models, for cores without an FPU."""

from __future__ import annotations

from ctypes import c_size_t, string_at
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import Floats, as_rows, pointer
from ._calls import (
    ConvergenceWarning,
    FilePath,
    Handle,
    call_with_error,
    check,
    encode_path,
    new_net,
    select_fields,
    warn,
)
from ._library import lib
from ._model import Model
from ._structs import check_unsigned
from ._training_data import Samples
from .structure import Port


@dataclass(frozen=True)
class QuantizeReport:
    """The accuracy of an integer model: the fields of nn_quantize_report."""

    bits: int
    classifier: bool
    met: bool
    tolerance: float
    error: float
    worst: float
    rms: float
    changed: float
    outside: int
    error_ratio: float = 0.0
    float_error: float = 0.0
    integer_error: float = 0.0


def new_quant() -> Handle:
    return Handle(abi.nn_quant, lib.nn_quant_destroy)


class QuantizedNet(Model):
    """An integer model, from Net.quantize or load. It computes just what the firmware will."""

    def __init__(self, quant: Handle) -> None:
        net = new_net()
        check(lib.nn_quant_create_net(net.pointer, quant))
        check(lib.nn_quant_set_relative(quant, True))
        self._quant = quant
        self._attach(net)

    @classmethod
    def _create(cls, net: Handle, samples: Samples, bits: int, tolerance: float) -> QuantizedNet:
        quant, report = new_quant(), abi.nn_quantize_report()
        config = abi.nn_quantize_config(bits=bits, tolerance=tolerance, targets=pointer(samples.y))
        arguments = net, pointer(samples.x), len(samples.x), config, report
        call_with_error(lib.nn_quantize, quant.pointer, *arguments)
        if not report.met and report.error > report.tolerance:
            warn(
                f"the integer model differs from the net by {report.error:.3g}%, "
                f"which is more than the tolerance of {report.tolerance:.3g}%",
                ConvergenceWarning,
            )
        elif not report.met:
            warn(
                f"the integer model's error is {report.integer_error:.4g}, "
                f"{report.error_ratio:.3g} times the net's {report.float_error:.4g}",
                ConvergenceWarning,
            )
        if report.outside:
            warn(f"calibration rows left out for a sentinel among their inputs: {report.outside}")
        model = cls(quant)
        flags = {"classifier": bool(report.classifier), "met": bool(report.met)}
        model.report = QuantizeReport(
            **select_fields(QuantizeReport, report.get_numeric_fields()) | flags
        )
        return model

    def _forward(self, x: Floats, y: Floats) -> None:
        self._call(lib.nn_quant_predict, self._quant, pointer(x), pointer(y), len(x))

    def predict_integer(self, x: Any) -> NDArray[np.int16]:
        """Rows of 16-bit outputs from rows of 16-bit inputs. At each port, an integer q stands for
        `center + spread * q / 32768`."""
        rows = as_rows(x, self._inputs, "x")
        if not np.array_equal(rows, rows.round().clip(-32768, 32767)):
            raise ValueError("x must hold integers from -32768 to 32767")
        y = np.empty((len(rows), self._outputs), np.int16)
        arrays = pointer(rows.astype(np.int16)), pointer(y)
        self._call(lib.nn_quant_forward, self._quant, *arrays, len(rows))
        return y

    def get_port(self, index: int) -> Port:
        port = abi.nn_port()
        check(
            lib.nn_quant_get_port(self._quant, check_unsigned(index, "port"), port), f"port {index}"
        )
        return self._convert_port(index, port)

    @property
    def weight_bits(self) -> list[int]:
        """The bits in each weight into each layer after the inputs."""
        layers = range(1, len(self.layers))
        return [lib.nn_quant_weight_bits(self._quant, layer) for layer in layers]

    def to_bytes(self) -> bytes:
        """The model image: what `save` writes."""
        size = c_size_t()
        return string_at(lib.nn_quant_image(self._quant, size), size.value)

    @classmethod
    def from_bytes(cls, image: bytes) -> QuantizedNet:
        quant, image = new_quant(), bytes(memoryview(image))
        check(lib.nn_quant_create_from_image(quant.pointer, image, len(image)))
        return cls(quant)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),), {"report": self.report, "_labels": self._labels}

    def save(self, path: FilePath) -> None:
        """Writes the model file. After a failure or a crash, the file is the old one."""
        call_with_error(lib.nn_quant_save, self._quant, encode_path(path))

    def export(self, path: FilePath) -> None:
        """Writes C source for firmware: NAME.c at `path`, and NAME.h beside it."""
        call_with_error(lib.nn_quant_export, self._quant, encode_path(path))
