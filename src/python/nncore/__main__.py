"""python -m nncore plot: draws the files that the nncore command writes."""

from __future__ import annotations

import argparse
import csv
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _abi as abi
from ._calls import FileError, call_with_error, encode_path
from ._library import lib

_HISTORY = ["epoch", "training_error", "validation_error"]
_MEASURED = "measured_"


def _read(path: str) -> dict[str, list[str]]:
    with open(path, newline="", encoding="utf-8-sig", errors="replace") as file:
        rows = list(filter(None, csv.reader(file)))
    if len(rows) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("it needs a header, and rows that are as long")
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def _numbers(columns: dict[str, list[str]], names: Sequence[str]) -> Any:
    return np.array([[float(cell or "nan") for cell in columns[name]] for name in names]).T


def _draw(columns: dict[str, list[str]], ax: Any, kind: str | None) -> None:
    from . import plot

    if list(columns) == _HISTORY:
        plot.curves(_numbers(columns, _HISTORY), ax)
        return
    names = [name for name in columns if _MEASURED + name in columns]
    if not names:
        raise ValueError("it is not from `nncore train --history` or `nncore predict --measured`")
    left, right = columns[_MEASURED + names[0]], columns[names[0]]
    # Labels are text, or numbers that the predictions share with the measurements.
    shared = len(set(left) | set(right)) <= len(set(left)) + 1 < len(left)
    if kind == "confusion" or (kind is None and len(names) == 1 and shared):
        pairs = [pair for pair in zip(left, right, strict=True) if all(pair)]
        labels, codes = np.unique(pairs, return_inverse=True)
        counts = np.zeros((len(labels), len(labels)), int)
        np.add.at(counts, tuple(codes.reshape(-1, 2).T), 1)
        plot.confusion(counts, labels, ax)
        return
    measured = _numbers(columns, [_MEASURED + name for name in names])
    draw: Any = plot.trace if kind == "trace" else plot.scatter
    draw(measured, _numbers(columns, names), names, ax=ax)


def _get_signature(contents: bytes) -> bytes:
    """The leading bytes that identify an image format. XML is SVG only with an svg element."""
    return b"<svg" if b"<svg" in contents[:1024] else contents[:3]


def _save_figure(figure: Any, path: str) -> None:
    """Saves a figure, but only over an empty file or a file in the same image format."""
    extension = os.path.splitext(path)[1][1:]
    if not extension:
        extension, path = "png", path + ".png"
    call_with_error(lib.nn_file_check_output, encode_path(path), abi.NN_FILE_ANY)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=extension)
    image = buffer.getvalue()
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if _get_signature(file.read(1024)) not in (b"", _get_signature(image)):
                raise ValueError(
                    f"the file exists and is not in {extension.upper()} format; "
                    "remove it or choose another path"
                )
    call_with_error(lib.nn_file_replace, encode_path(path), image, len(image))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m nncore")
    commands = parser.add_subparsers(dest="command", required=True)
    plot = commands.add_parser("plot", help="draw history and prediction files side by side")
    plot.add_argument("files", nargs="+", help="from train --history, or predict --measured")
    plot.add_argument("-o", "--output", help="a .png, .svg or .pdf file; otherwise a window opens")
    plot.add_argument(
        "--kind",
        choices=["scatter", "trace", "confusion"],
        help="for predictions; by default confusion for labels, otherwise scatter",
    )
    options = parser.parse_args(arguments)
    try:
        import matplotlib.pyplot as plt
    except ImportError:
        sys.exit("nncore: plots need matplotlib: pip install matplotlib")
    count, path = len(options.files), ""
    size = ((8 if options.kind == "trace" else 5) * count, 4)
    figure, axes = plt.subplots(1, count, figsize=size, layout="constrained", squeeze=False)
    try:
        for path, ax in zip(options.files, axes[0], strict=True):
            _draw(_read(path), ax, options.kind)
        if path := options.output:
            _save_figure(figure, path)
        else:
            plt.show()
    except FileError as error:
        sys.exit(f"nncore: {error}")
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"nncore: {path}: {error}")


if __name__ == "__main__":
    main()
