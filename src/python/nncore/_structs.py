"""The base class of the generated ctypes structs."""

from __future__ import annotations

import operator
from ctypes import Structure, c_uint32, c_uint64, sizeof
from typing import Any


def check_unsigned(value: Any, name: str, c_type: Any = c_uint32) -> int:
    """Returns `value` if it is in the range of `c_type`. ctypes would wrap it silently."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if c_type(number).value != number:
        raise ValueError(f"{name} must be from 0 to {c_type(-1).value}, not {number}")
    return number


class Struct(Structure):
    """Sets `size`, checks the range of unsigned fields, and leaves a field given as None zero."""

    def __init__(self, **fields: Any) -> None:
        field_types = {field[0]: field[1] for field in self._fields_}
        if "size" in field_types:
            self.size = sizeof(self)
        for name, value in fields.items():
            if value is None:
                continue
            if field_types[name] in (c_uint32, c_uint64):
                value = check_unsigned(value, name, field_types[name])
            setattr(self, name, value)

    def get_numeric_fields(self) -> dict[str, Any]:
        """Returns the integer and float fields, except `size` and padding."""
        values = {field[0]: getattr(self, field[0]) for field in self._fields_}
        return {
            name: value
            for name, value in values.items()
            if isinstance(value, int | float) and name != "size" and not name.startswith("reserved")
        }


def declare_struct(name: str) -> Any:
    """Returns a struct type, which is opaque until its `_fields_` are assigned."""
    return type(name, (Struct,), {})
