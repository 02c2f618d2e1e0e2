"""Frames of every library and dtype give the model that the same data gives as a file."""

import datetime
import enum
import gc
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore import _abi
from nncore._arrays import c_samples, pointer
from nncore._calls import c_array
from nncore._messages import render_options

pytestmark = pytest.mark.filterwarnings("ignore::nncore.DataWarning")
ROW_COUNT = 60
CONTAINERS = {
    "pandas": lambda frame: frame,
    "nullable": pd.DataFrame.convert_dtypes,
    "arrow_backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda frame: frame.astype(object),
    "polars": pl.from_pandas,
    "polars_lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow_table": pa.Table.from_pandas,
    "arrow_batch": pa.RecordBatch.from_pandas,
    "dict_of_lists": lambda frame: frame.to_dict("list"),
    "dict_of_series": lambda frame: frame.to_dict("series"),
    "structured": lambda frame: frame.to_records(index=False),
    "masked": lambda frame: {
        name: np.ma.array(column.ffill().to_numpy(), mask=column.isna())
        for name, column in frame.items()
    },
}
START = pd.Timestamp("2024-03-30 12:00")
# Each gives a column from levels 0 to 3.
COLUMN_TYPES = {
    "float64": lambda levels: levels * 0.37,
    "float32": lambda levels: (levels * 0.25).astype(np.float32),
    "integer": lambda levels: levels * 3,
    "large_integer": lambda levels: levels + 10**12,
    "decimal": lambda levels: [Decimal(int(level)) / 4 for level in levels],
    "boolean": lambda levels: levels > 1,
    "string": lambda levels: np.array(["red", "grün", "blue sky", "a,b"])[levels],
    "padded_string": lambda levels: np.array([" on", "on ", "off", "?"])[levels],
    "infinite": lambda levels: np.where(np.arange(len(levels)) == 9, np.inf, levels),
    "categorical": lambda levels: pd.Categorical(np.array(["w", "x", "y", "z"])[levels]),
    "numeric_string": lambda levels: [f"{level}.5" for level in levels],
    "string_with_unit": lambda levels: [f"{20 + level}.5C" for level in levels],
    "date": lambda levels: pd.date_range(START, periods=len(levels)).date,
    "timestamp": lambda levels: pd.date_range(START, periods=len(levels), freq="h"),
    "time_zone": lambda levels: pd.date_range(START, periods=len(levels), freq="h", tz="CET"),
}


def fit_linear(x, y="y", **keywords):
    return nncore.fit(x, y, hidden=0, threads=1, **keywords)


def create_frame(rng, column_type):
    levels, a = rng.integers(0, 4, ROW_COUNT), rng.normal(size=ROW_COUNT).round(4)
    column = COLUMN_TYPES[column_type](levels)
    return pd.DataFrame({"c": column, "a": a, "y": (a + levels + np.sin(9 * a) / 9).round(4)})


@pytest.mark.parametrize("has_missing_cell", [False, True])
@pytest.mark.parametrize("column_type", COLUMN_TYPES)
def test_fit_frame_equals_file(column_type, has_missing_cell, rng, tmp_path):
    frame, path = create_frame(rng, column_type), tmp_path / "data.csv"
    if has_missing_cell:
        frame["c"] = frame.c.where(frame.index != 5, None)
    frame.to_csv(path, index=False)
    expected = fit_linear(path)
    expected_outputs = expected.predict(path)
    assert fit_linear(frame, validation=frame).report.basis == "validation"
    for name, convert in CONTAINERS.items():
        assert fit_linear(convert(frame)).to_bytes() == expected.to_bytes(), name
        assert_array_equal(expected.predict(convert(frame)), expected_outputs, name)


@pytest.mark.parametrize("container", CONTAINERS)
def test_fit_separate_targets_equal_named_targets(container, rng):
    frame = create_frame(rng, "timestamp")
    inputs = CONTAINERS[container](frame.drop(columns="y"))
    net = fit_linear(frame)
    for y in frame.y, frame[["y"]], list(frame.y), pl.Series("y", frame.y), pa.array(frame.y):
        assert fit_linear(inputs, y).to_bytes() == net.to_bytes()
        assert net.test(inputs, y) == net.test(frame)


def test_fit_timedelta_is_input_or_target(rng):
    seconds = rng.integers(1, 900, ROW_COUNT)
    frame = pd.DataFrame({"duration": pd.to_timedelta(seconds, unit="s"), "y": seconds * 2.0})
    assert fit_linear(frame.assign(a=rng.normal(size=ROW_COUNT))).names == ["duration", "a", "y"]
    for name, convert in CONTAINERS.items():
        net = fit_linear(convert(frame))
        assert_allclose(
            net.predict({"duration": [datetime.timedelta(minutes=1)]}), 120, 1e-3, 0, True, name
        )
    assert_allclose(fit_linear(frame, "duration").predict({"y": [120]}), 60, 1e-3)


def test_fit_numeric_categorical_has_one_input_per_value(rng):
    frame = create_frame(rng, "integer").astype({"c": "category"})
    net = fit_linear(frame)
    assert net.categories[:4] == ["0", "3", "6", "9"]
    for dtype in int, float, str, "Int8":
        assert_array_equal(net.predict(frame.astype({"c": dtype})), net.predict(frame))


def test_fit_categorical_is_verbatim(rng):
    frame = create_frame(rng, "padded_string").astype({"c": "category"})
    net = fit_linear(frame, validation=frame)
    assert sorted(net.categories[:4]) == [" on", "?", "off", "on "]
    assert net.test(frame.astype({"c": str}))["rmse"] < 0.2
    unpadded = frame.assign(c=frame.c.map({" on": "NaN", "on ": "NA", "off": "1.0", "?": "?"}))
    assert fit_linear(unpadded, validation=unpadded).test(unpadded)["rmse"] < 0.2


def test_predict_boolean_column_for_numeric_input():
    net = nncore.Net([1, 1], names=["is_on", "y"])
    assert_array_equal(net.encode({"is_on": [True, False]}), [[1], [0]])


def test_predict_unnamed_net_takes_any_frame_as_array(rng):
    net, frame = nncore.Net([2, 1]), pd.DataFrame(rng.normal(size=(5, 2)), columns=["p", "q"])
    for name, convert in CONTAINERS.items():
        assert_array_equal(net.predict(convert(frame)), net.predict(frame.to_numpy()), name)


def test_predict_row_of_frame_gives_vector(frame):
    net = fit_linear(frame, "flow")
    for row in frame.iloc[3], frame.to_records(index=False)[3]:
        assert_array_equal(net.predict(row), net.predict(frame)[3])


def test_fit_index_is_input_only_on_request(rng):
    frame = create_frame(rng, "float64").set_index("c")
    assert fit_linear(frame).names == ["a", "y"]
    net = fit_linear(frame, inputs=["c", "a"])
    assert_array_equal(net.predict(frame), net.predict(frame.reset_index()))


Color = enum.Enum("Color", "RED GREEN")


@pytest.mark.parametrize(
    ("labels", "dtype_kind_after_load"),
    [
        (np.array([False, True]), "b"),
        (np.array([-3, 7], np.int8), "i"),
        (np.array([2**60, 2**60 + 1]), "i"),
        (np.array([0.5, 2.0]), "f"),
        (np.array([0.1, 0.7], np.float32), "f"),
        (np.array([1.0, 2.0]), "i"),
        (np.array(["1", "2"]), "i"),
        (np.array(["01", "1"]), "U"),
        (np.array(["NA", "null"]), "U"),
        (np.array(["a", "A"]), "U"),
        (np.array([b"x", b"y"]), "U"),
        (np.array(list(Color)), "U"),
    ],
)
@pytest.mark.parametrize("as_table", [False, True])
def test_classify_keeps_label_dtype(labels, dtype_kind_after_load, as_table, rng):
    a = rng.uniform(1, 2, ROW_COUNT) * rng.choice([-1, 1], ROW_COUNT)
    x, y = {"a": a} if as_table else a, labels[(a > 0).astype(int)]
    net = fit_linear(x, y, classify=True)
    further = nncore.fit(x, y, initial_net=net, epochs=2, threads=1)
    for model in net, net.copy(), pickle.loads(pickle.dumps(net.quantize(x))), further:
        restored = pickle.loads(pickle.dumps(model))
        assert restored.classify(x).dtype == labels.dtype
        assert_array_equal(restored.classify(x), y)
        assert restored.test(x, y)["error_pct"] == 0
    assert nncore.Net.from_bytes(net.to_bytes()).classes.dtype.kind == dtype_kind_after_load


@pytest.mark.parametrize("container", CONTAINERS)
def test_fit_boolean_target_column_is_classified(container, rng):
    a = rng.uniform(1, 2, ROW_COUNT) * rng.choice([-1, 1], ROW_COUNT)
    table = CONTAINERS[container](pd.DataFrame({"a": a, "y": a > 0}))
    labels = fit_linear(table).classify(table)
    assert labels.dtype == bool
    assert_array_equal(labels, a > 0)
    assert fit_linear(table, classify=False).outputs == 1


@pytest.mark.parametrize(
    "convert",
    [list, pl.Series, pa.array, pd.array, pd.Categorical],
)
@pytest.mark.parametrize("labels", [(3, 5), ("01", "02")])
def test_classify_keeps_dtype_of_labels_with_missing_cell(convert, labels, rng):
    a = rng.uniform(1, 2, ROW_COUNT) * rng.choice([-1, 1], ROW_COUNT)
    y = convert([None] + [labels[int(value > 0)] for value in a[1:]])
    for x in a, {"a": a}:
        net = fit_linear(x, y, classify=None if isinstance(labels[0], str) else True)
        assert net.classes.tolist() == list(labels)
        assert net.classes.dtype.kind == np.array(labels).dtype.kind


def test_fit_targets_by_position_or_integer_label(rng):
    frame = pd.DataFrame(rng.normal(size=(ROW_COUNT, 2)))
    net = fit_linear(frame, 1, validation=(frame[[0]], frame[1].to_numpy()))
    assert (net.names, net.report.basis) == (["0", "1"], "validation")
    assert net.test(frame, 1) == net.test(frame)
    assert fit_linear(frame[0], {"y": frame[1]}).report.error == fit_linear(frame, 1).report.error


def test_fit_polars_column_without_numpy_type(rng):
    frame = pl.from_pandas(create_frame(rng, "integer"))
    wide = frame.with_columns(pl.col("c").cast(pl.Int128), nested=pl.struct("a", "y"))
    assert fit_linear(wide, ignore="nested").to_bytes() == fit_linear(frame).to_bytes()


@pytest.mark.parametrize(
    "call",
    [
        lambda net, x, y: fit_linear(x, y),
        lambda net, x, y: fit_linear(x.a, y),
        lambda net, x, y: fit_linear(x, y.to_frame()),
        lambda net, x, y: fit_linear(x, y.sort_index(), weight=y.abs()),
        lambda net, x, y: fit_linear(x, y.sort_index(), validation=(x, y)),
        lambda net, x, y: fit_linear({"a": x.a, "y": y}),
        lambda net, x, y: nncore.fit(x, y, initial_net=net),
        lambda net, x, y: nncore.fit_dynamic(x, y),
        lambda net, x, y: nncore.fit_dynamic([x.a], [y]),
        lambda net, x, y: net.test(x, y),
        lambda net, x, y: net.scale(x, y),
        lambda net, x, y: net.quantize(x, y=y),
        lambda net, x, y: nncore.Net([1, 1]).test(x, y),
        lambda net, x, y: nncore.Trainer(net).step(x, y),
        lambda net, x, y: nncore.Trainer(net).run(x, y.sort_index(), weight=y.abs()),
    ],
)
def test_call_rejects_different_indexes(call, rng):
    frame = create_frame(rng, "float64")[["a", "y"]]
    with pytest.raises(ValueError, match=r"indexes of .* differ"):
        call(fit_linear(frame), frame[["a"]], frame.y.sort_values())


def test_trainer_weights_follow_rows_with_targets(rng):
    frame, weight = create_frame(rng, "float64"), rng.uniform(size=ROW_COUNT)
    trainer = nncore.Trainer(fit_linear(frame))
    expected = trainer.loss(frame[1:], weight=weight[1:])
    assert trainer.loss(frame.assign(y=frame.y.where(frame.index > 0)), weight=weight) == expected


def test_trainer_uses_rows_that_lack_one_target(rng, tmp_path):
    a = rng.uniform(-1, 1, ROW_COUNT)
    complete = pd.DataFrame({"a": a, "p": a / 2, "q": -a / 4})
    sparse = complete.assign(p=complete.p[::2], q=complete.q[1::2])
    trainer = nncore.Trainer(nncore.Net([1, 2], names=["a", "p", "q"]), "lm")
    trainer.run(sparse, epochs=20)
    assert trainer.net.test(complete)["rmse"] < 1e-3
    assert pickle.loads(pickle.dumps(trainer)).allow_missing_targets
    trainer.save(tmp_path / "checkpoint")
    nncore.Trainer(trainer.net, "lm").load(tmp_path / "checkpoint")
    started = nncore.Trainer(trainer.net)
    started.step(complete)
    with pytest.raises(ValueError, match="allow_missing_targets=True"):
        started.step(sparse)


@pytest.mark.parametrize("is_writeable", [False, True])
def test_pointer_keeps_temporary_array_alive(is_writeable):
    def create_array(value):
        array = np.full(100, value, np.float32)
        array.flags.writeable = is_writeable
        return array

    samples = c_samples(create_array(1), None, create_array(2))
    records = c_array(_abi.nn_record, [_abi.nn_record(x=pointer(create_array(3)))])
    gc.collect()
    _reused_memory = [create_array(9) for _ in range(20)]
    assert (samples.x[50], samples.weight[50], records[0].x[50]) == (1, 2, 3)


def test_table_options_apply_to_every_method(rng, tmp_path):
    frame, path = create_frame(rng, "float64"), tmp_path / "data.txt"
    frame.loc[4, "a"] = np.nan
    text = frame.to_csv(index=False, sep="|", decimal=",", na_rep="fault")
    path.write_text("p|q|r\n1|2|3\n" + text, "utf-16")
    options = {"header_line": 3, "separator": "|", "decimal": ",", "missing": "fault"}
    options["encoding"] = "utf-16"
    net = fit_linear(path, **options)
    assert net.to_bytes() == fit_linear(frame).to_bytes()
    trainer = nncore.Trainer(net.copy())
    for method in net.predict, net.encode, net.test, net.jacobian, net.outside, trainer.loss:
        np.testing.assert_equal(method(path, **options), method(frame))
        np.testing.assert_equal(method(frame.fillna(-1.5), missing=[-1.5]), method(frame))
    assert net.quantize(path, **options).to_bytes() == net.quantize(frame).to_bytes()
    trainer.run(path, epochs=1, **options)


@pytest.mark.parametrize(
    ("x", "options", "error_type", "message"),
    [
        (np.ones(1), {"missing": -999}, ValueError, "missing applies only to a table"),
        ({"a": [1]}, {"header_line": 2}, ValueError, "header_line applies only to a file"),
        ({"a": [1]}, {"time": "clock"}, nncore.Error, "clock"),
        ({"a": [1]}, {"decimal": "comma"}, ValueError, "one ASCII character"),
        ({"a": [1]}, {"header": 0}, ValueError, "header"),
        ({"a": [1]}, {"sep": ";"}, TypeError, "sep"),
    ],
)
def test_predict_rejects_invalid_option(x, options, error_type, message):
    with pytest.raises(error_type, match=message):
        nncore.Net([1, 1], names=["a", "y"]).predict(x, **options)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass --header-line N", "pass header_line=N"),
        ("pass --header or --no-header", "pass header=True or header=False"),
        ("pass --decimal , or --decimal .", 'pass decimal="," or decimal="."'),
        ("or pass --encoding UTF-16", 'or pass encoding="UTF-16"'),
        ("pass --missing N/A", 'pass missing="N/A"'),
        ('pass --time "t" (or --run)', 'pass time="t" (or run=)'),
        ('the cell "--header" of a--run.csv', 'the cell "--header" of a--run.csv'),
    ],
)
def test_render_options_gives_keywords(message, expected):
    assert render_options(message) == expected
