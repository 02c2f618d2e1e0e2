"""Loads libnncore.so, checks its version and declares its functions."""

from __future__ import annotations

import os
import sysconfig
from ctypes import CDLL, PyDLL, c_char_p
from pathlib import Path

from . import _abi as abi

PATH = os.environ.get("NNCORE_LIBRARY") or str(Path(__file__).with_name("libnncore.so"))


def _check_version(library: CDLL, path: str) -> None:
    """Requires the major version of the declarations, and at least their minor version."""
    library.nn_version.restype = c_char_p
    version = library.nn_version().decode()
    major, minor = map(int, version.split(".")[:2])
    if major != abi.NN_VERSION_MAJOR or minor < abi.NN_VERSION_MINOR:
        required = f"{abi.NN_VERSION_MAJOR}.{abi.NN_VERSION_MINOR}"
        raise ImportError(
            f"{path} is version {version}, but this package requires {required} "
            f"or a later {abi.NN_VERSION_MAJOR}.x"
        )


def load_library(path: str) -> CDLL:
    try:
        library = CDLL(path)
        _check_version(library, path)
        for name, (result_type, *parameter_types) in abi.PROTOTYPES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result_type, parameter_types
    except (OSError, AttributeError) as cause:
        raise ImportError(
            f"{cause}; install the package with pip, or set NNCORE_LIBRARY to its libnncore.so"
        ) from cause
    return library


lib = load_library(PATH)

# For calls so short that converting arguments and releasing the GIL would dominate their cost.
# These functions check nothing: each argument must already have its exact C type.
unchecked_lib = PyDLL(PATH)
# The largest product of rows and parameters in such a call. Free-threaded builds make none.
MAX_FAST_PATH_FLOPS = 0 if sysconfig.get_config_var("Py_GIL_DISABLED") else 1 << 20
