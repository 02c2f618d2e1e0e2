"""The library's tables and datasets, from a file or from columns in memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from ctypes import POINTER, addressof, create_string_buffer
from ctypes import pointer as pointer_to
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import view
from ._calls import (
    FileError,
    FilePath,
    Handle,
    c_array,
    c_texts,
    call_with_error,
    check,
    decode,
    decode_optional,
    encode,
    encode_path,
    iterate_until_null,
    warn,
)
from ._columns import (
    ColumnArray,
    Columns,
    Conversion,
    get_column_names,
    get_columns,
    get_index_columns,
)
from ._labels import format_label
from ._library import lib
from ._messages import render_options


class TableOptions(TypedDict, total=False):
    """Keyword arguments of every call that takes a table. They settle what the data cannot.

    Attributes:
        time: The column, or index level, that holds the time of each row.
        run: The column that identifies a recording. A log is split where its value changes.
        missing: A text or a number, or a list of them, that means an empty cell.
        decimal: The decimal mark in text, "." or ",".
        encoding: The codec of a file, as for open(), where the library cannot detect it.
        separator: A file's field separator; " " for runs of blanks.
        header: Whether the first row of a file holds the column names.
        header_line: The line of a file, from 1, that holds the column names.
    """

    time: str | None
    run: str | None
    missing: str | float | Sequence[str | float] | None
    decimal: str | None
    encoding: str | None
    separator: str | None
    header: bool | None
    header_line: int | None


_FILE_OPTIONS = ("encoding", "separator", "header", "header_line")


def reject_table_options(options: Mapping[str, Any]) -> None:
    """Raises if an option is given, for data that is not read as a table."""
    for name in _list_given_options(options):
        raise ValueError(f"{name} applies only to a table whose columns are matched by name")


def _list_given_options(options: Mapping[str, Any]) -> list[str]:
    for name in options.keys() - TableOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    return [name for name, value in options.items() if value is not None]


def _encode_character(options: Mapping[str, Any], name: str) -> int | None:
    if (text := options.get(name)) is None:
        return None
    if not isinstance(text, str) or len(text) != 1 or not text.isascii():
        raise ValueError(f"{name} must be one ASCII character, not {text!r}")
    return ord(text)


def _c_source(options: Mapping[str, Any], model: Handle | None) -> Any:
    missing = options.get("missing")
    is_list = isinstance(missing, Iterable) and not isinstance(missing, str | bytes)
    markers = [format_label(marker) for marker in (missing if is_list else [missing])]  # type: ignore[union-attr]
    texts = c_texts(marker for marker in markers if marker is not None)
    header_flags = {None: 0, True: abi.NN_SOURCE_HEADER, False: abi.NN_SOURCE_NO_HEADER}
    if type(header := options.get("header")) not in (bool, type(None)):
        raise ValueError(f"header must be True or False, not {header!r}; see header_line")
    if options.get("header_line") == 0:
        raise ValueError("header_line counts from 1; for a file without names, pass header=False")
    return abi.nn_source(
        flags=abi.NN_SOURCE_LAZY | header_flags[header],
        separator=_encode_character(options, "separator"),
        decimal=_encode_character(options, "decimal"),
        header_line=options.get("header_line"),
        missing=texts,
        missing_count=len(texts),
        model=model and model.pointer,
    )


def _read_as_utf8(path: FilePath, encoding: str) -> Any:
    try:
        with open(path, encoding=encoding, newline="") as file:
            return create_string_buffer(file.read().encode())
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}", abi.NN_ERROR_IO) from None


def get_requested_names(options: Mapping[str, Any], *name_lists: Any) -> set[str]:
    """Returns the columns that `time`, `run` and the lists refer to."""
    names = {str(options[key]) for key in ("time", "run") if options.get(key) is not None}
    return names.union(*(get_column_names(value) or () for value in name_lists))


def get_extra_index_columns(index: Any, columns: Columns, requested: Collection[str]) -> Columns:
    """Returns the index levels to add to `columns`, except those that are columns already."""
    names = {name for name, _ in columns}
    return [level for level in get_index_columns(index, requested) if level[0] not in names]


class Dataset:
    """An nn_dataset, with copies of its matrices."""

    def __init__(self, handle: Handle) -> None:
        self.handle, dataset = handle, handle.pointer.contents
        rows, port_count = dataset.rows, dataset.inputs + dataset.outputs
        self.x = view(dataset.x, rows, dataset.inputs).copy()
        self.y = view(dataset.target, rows, dataset.outputs).copy() if dataset.target else None
        self.class_count: int = dataset.classes
        self.names = [decode_optional(name) for name in dataset.names[:port_count]]
        self.categories = [decode_optional(name) for name in dataset.categories[:port_count]]
        self.row_indexes: NDArray[np.intp] = view(dataset.lines, rows).astype(np.intp) - 1

    def get_metadata(self) -> Any:
        """Returns a copy of the nn_net_metadata, whose pointers are valid while `self` exists."""
        return abi.nn_net_metadata.from_buffer_copy(self.handle.pointer.contents.metadata.contents)


class Table:
    """An nn_table. Encoding it turns its remarks into warnings."""

    has_targets = False
    """Whether it is known to hold a model's targets, even if they cannot be found by name."""

    def __init__(self, handle: Handle, options: Mapping[str, Any]) -> None:
        self.handle = handle
        setters = {"time": lib.nn_table_set_time_column, "run": lib.nn_table_set_run_column}
        for key, set_column in setters.items():
            if options.get(key) is not None:
                call_with_error(set_column, handle, encode(str(options[key])))

    @classmethod
    def read(cls, path: FilePath, options: Mapping[str, Any], model: Handle | None = None) -> Table:
        _list_given_options(options)
        handle, source = Handle(abi.nn_table, lib.nn_table_destroy), _c_source(options, model)
        source.path = encode_path(path)
        if options.get("encoding") is not None:
            text = _read_as_utf8(path, options["encoding"])
            source.data, source.bytes = addressof(text), len(text) - 1
        call_with_error(lib.nn_table_read, handle.pointer, source)
        return cls(handle, options)

    @classmethod
    def create(
        cls,
        columns: Columns,
        options: Mapping[str, Any],
        model: Handle | None = None,
        conversions: Mapping[Any, Conversion] | None = None,
        is_log: bool = False,
    ) -> Table:
        """`conversions` has those that differ from the default, by column name."""
        for name in set(_list_given_options(options)).intersection(_FILE_OPTIONS):
            raise ValueError(f"{name} applies only to a file")
        default = Conversion.LOG if is_log else Conversion.BY_DTYPE
        arrays = [
            ColumnArray(name, values, (conversions or {}).get(name, default))
            for name, values in columns
        ]
        row_count = _check_row_counts(columns, arrays)
        handle = Handle(abi.nn_table, lib.nn_table_destroy)
        pointers = c_array(POINTER(abi.nn_column_array), (pointer_to(a.struct) for a in arrays))
        arguments = pointers, len(arrays), row_count, _c_source(options, model)
        call_with_error(lib.nn_table_create_from_arrays, handle.pointer, *arguments)
        return cls(handle, options)

    @property
    def row_count(self) -> int:
        return int(lib.nn_table_rows(self.handle))

    def get_column_names(self) -> list[str]:
        columns = [abi.nn_column() for _ in range(lib.nn_table_columns(self.handle))]
        for index, column in enumerate(columns):
            check(lib.nn_table_get_column(self.handle, index, column))
        return [decode(column.name) for column in columns]

    def find_offsets(self, names: Sequence[str]) -> dict[str, float]:
        """Returns the float64 offset that a new net would get for each of these columns."""
        handle = Handle(abi.nn_dataset, lib.nn_dataset_destroy)
        flags, inputs = abi.NN_ENCODE_OFFSETS, c_texts(names)
        encoding = abi.nn_encoding(flags=flags, inputs=inputs, input_count=len(inputs))
        call_with_error(lib.nn_table_encode, self.handle, encoding, handle.pointer)
        offsets = handle.pointer.contents.metadata.contents.offsets
        return dict(zip(names, offsets[: len(names)], strict=True)) if offsets else {}

    def emit_warnings(self) -> None:
        remarks = iterate_until_null(lambda index: lib.nn_table_remark(self.handle, index))
        for index, remark in enumerate(remarks):
            if not lib.nn_table_is_routine_remark(self.handle, index):
                warn(render_options(decode(remark)))

    def _encode(self, function: Any, *arguments: Any) -> Dataset:
        handle = Handle(abi.nn_dataset, lib.nn_dataset_destroy)
        call_with_error(function, self.handle, *arguments, handle.pointer)
        self.emit_warnings()
        return Dataset(handle)

    def encode(
        self, targets: Sequence[str], inputs: Sequence[str], ignored: Sequence[str], flags: int
    ) -> Dataset:
        encoding = abi.nn_encoding(
            flags=flags,
            targets=c_texts(targets),
            target_count=len(targets),
            inputs=c_texts(inputs),
            input_count=len(inputs),
            ignored=c_texts(ignored),
            ignored_count=len(ignored),
        )
        return self._encode(lib.nn_table_encode, encoding)

    def encode_like(self, like: Dataset, flags: int) -> Dataset:
        return self._encode(lib.nn_table_encode_like, like.handle, flags)

    def encode_for(self, net: Handle, flags: int) -> Dataset:
        return self._encode(lib.nn_table_encode_for, net, flags)


def _check_row_counts(columns: Columns, arrays: Sequence[ColumnArray]) -> int:
    row_count = arrays[0].row_count if arrays else 0
    if not row_count:
        raise ValueError("the table is empty")
    for (name, _), array in zip(columns, arrays, strict=True):
        if array.row_count != row_count:
            shapes = f"({array.row_count},), but must have shape ({row_count},)"
            raise ValueError(f"{name!r} has shape {shapes}")
    return row_count


def create_label_table(labels: Any) -> Table:
    """Returns a table with the columns "input", which is a placeholder, and "class"."""
    ((_, column),) = get_columns(labels, "class")
    columns = [("input", np.zeros(len(column), np.float32)), ("class", column)]
    return Table.create(columns, {}, conversions={"class": Conversion.LABELS})
