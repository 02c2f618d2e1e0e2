"""What every call into C needs: errors, text, enumerations and the lifetime of handles."""

from __future__ import annotations

import os
import sys
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from ctypes import POINTER, c_char_p
from dataclasses import fields
from itertools import count, takewhile
from typing import Any

from . import _abi as abi
from ._library import lib
from ._messages import render_options

FilePath = str | os.PathLike[str]
_PACKAGE = os.path.dirname(__file__) + os.sep


class Error(ValueError):
    """The library refused a call. `status` is its nn_status."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class FileError(Error, OSError):
    """A file could not be read or written."""


class DataWarning(UserWarning):
    """Something in the data was left out, filled in or lies outside the training range."""


class ConvergenceWarning(UserWarning):
    """Training or quantizing ended short of its aim."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warns at the line from which the package was called."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = takewhile(lambda file: file.startswith(_PACKAGE), files)
    warnings.warn(message, category, stacklevel=1 + len(list(inside)))


def check(status: int, subject: str = "", error: Any = None) -> None:
    """Raises for a status other than NN_OK, with the nn_error's message if there is one."""
    if status == abi.NN_OK:
        return
    message = render_options(decode(error.message)) if error is not None else ""
    if not message:
        message = decode(lib.nn_status_text(status))
        message = f"{subject}: {message}" if subject else message
    if status == abi.NN_ERROR_MEMORY:
        raise MemoryError(message)
    raise (FileError if status == abi.NN_ERROR_IO else Error)(message, status)


def call_with_error(function: Callable[..., int], *arguments: Any) -> None:
    """Calls a function whose last argument is an nn_error."""
    error = abi.nn_error()
    check(function(*arguments, error), error=error)


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def decode_optional(text: bytes | None) -> str | None:
    return None if text is None else decode(text)


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character")
    return text.encode(errors="surrogateescape")


def encode_path(path: FilePath) -> bytes:
    return encode(os.fsdecode(path))


def c_array(kind: Any, items: Iterable[Any]) -> Any:
    elements = list(items)
    return (kind * len(elements))(*elements)


def c_texts(items: Iterable[object]) -> Any:
    return c_array(c_char_p, (None if item is None else encode(str(item)) for item in items))


def iterate_until_null(item_at: Callable[[int], Any]) -> Iterator[Any]:
    """The results of a C function for the indices from 0, up to its first NULL."""
    return takewhile(bool, map(item_at, count()))


def get_enum_value(word: str, choices: Sequence[str], name: str) -> int:
    if word not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; not {word!r}")
    return choices.index(word)


def get_enum_names(enumeration: str) -> list[str]:
    """Returns the constants of a C enumeration in lower case, without their common prefix."""
    constants = [name.lower().split("_") for name in abi.ENUMERATIONS[enumeration]]
    prefix = list(takewhile(lambda parts: len(set(parts)) == 1, zip(*constants, strict=False)))
    return ["_".join(parts[len(prefix) :]) for parts in constants]


def select_fields(report_type: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Returns the entries of `values` that are fields of the dataclass `report_type`."""
    return {field.name: values[field.name] for field in fields(report_type) if field.name in values}


ACTIVATIONS = tuple(map(decode, iterate_until_null(lib.nn_activation_name)))
LOSSES = tuple(map(decode, iterate_until_null(lib.nn_loss_name)))
SCALINGS = tuple(map(decode, iterate_until_null(lib.nn_scaling_name)))


class Handle:
    """A pointer for a C function to fill, destroyed with the last reference to this object."""

    def __init__(self, kind: Any, destroy: Callable[[Any], None]) -> None:
        self._as_parameter_ = self.pointer = POINTER(kind)()
        self.close = weakref.finalize(self, destroy, self.pointer)
        self.close.atexit = False  # a daemon thread may still be inside a call


def new_net() -> Handle:
    return Handle(abi.nn_net, lib.nn_net_destroy)
