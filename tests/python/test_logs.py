"""Dynamic models from frames: clocks, gaps, runs and sample periods."""

import dataclasses

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore import _abi

pytestmark = pytest.mark.filterwarnings("ignore::nncore.DataWarning")
PERIOD = 0.5


def convert_to_dates(log):
    return pd.to_datetime(log.time + 1.7e9, unit="s")


CLOCKS = {
    "number": lambda log: log,
    "timestamp": lambda log: log.assign(time=convert_to_dates(log)),
    "time_zone": lambda log: log.assign(time=convert_to_dates(log).dt.tz_localize("Asia/Tokyo")),
    "timedelta": lambda log: log.assign(time=pd.to_timedelta(log.time, unit="s")),
    "string": lambda log: log.assign(time=convert_to_dates(log).astype(str)),
    "time_of_day": lambda log: log.assign(time=convert_to_dates(log).dt.time),
    "numeric_index": lambda log: log.set_index("time"),
    "datetime_index": lambda log: log[["u", "y"]].set_axis(convert_to_dates(log).to_numpy()),
    "timedelta_index": lambda log: log[["u", "y"]].set_axis(pd.to_timedelta(log.time.values, "s")),
    "multi_index": lambda log: log.assign(device="a").set_index(["device", "time"]),
    "polars": lambda log: pl.from_pandas(log.assign(time=convert_to_dates(log))),
    "arrow": lambda log: pa.table({"time": pd.to_timedelta(log.time, "s"), "u": log.u, "y": log.y}),
}


@pytest.fixture
def log(rng):
    """A simulated first-order lag."""
    u, y = np.repeat(rng.uniform(0, 1, 60), 10), np.zeros(600)
    for t in range(1, 600):
        y[t] = 0.9 * y[t - 1] + 0.1 * u[t - 1]
    return pd.DataFrame(
        {"time": np.arange(600) * PERIOD, "u": u, "y": y + rng.normal(0, 1e-3, 600)}
    )


@pytest.fixture
def gapped_log(log):
    return log[log.index // 100 % 2 == 0]


def fit_linear(x, y="y", **keywords):
    return nncore.fit_dynamic(x, y, linear=True, threads=1, **keywords)


@pytest.mark.parametrize("clock", CLOCKS)
def test_fit_dynamic_splits_any_clock_at_gaps(clock, gapped_log, tmp_path):
    gapped_log.to_csv(tmp_path / "log.csv", index=False)
    expected, table = fit_linear(tmp_path / "log.csv"), CLOCKS[clock](gapped_log)
    net = fit_linear(table)
    assert (net.names, net.sample_period) == (["u", "y"], PERIOD)
    assert_array_equal(net.get_params(), expected.get_params())
    assert expected.test(table) == expected.test(tmp_path / "log.csv")
    assert net.test(table)["rmse"] < 0.003
    assert_array_equal(net.simulate(table), net.simulate(tmp_path / "log.csv"))
    assert net.simulate(table).shape == (len(gapped_log), 1)


def test_fit_dynamic_series_with_time_index(gapped_log):
    indexed = CLOCKS["datetime_index"](gapped_log)
    net, expected = fit_linear(indexed.u, indexed.y), fit_linear(indexed)
    assert net.to_bytes() == expected.to_bytes()
    unnamed = net.copy(names=[None, None])
    for model in net, unnamed:
        assert model.test(indexed.u.rename("other"), indexed.y) == expected.test(indexed)
        assert_array_equal(model.simulate(indexed.u), expected.simulate(indexed[["u"]]))
    assert unnamed.test(indexed) == expected.test(indexed)


def test_fit_dynamic_splits_at_run_column(gapped_log):
    runs = gapped_log.assign(trial=gapped_log.index // 200).drop(columns="time")
    expected = fit_linear([part[["u", "y"]] for _, part in runs.groupby("trial")])
    for table in runs, runs.set_index("trial"), runs.astype({"trial": "category"}):
        net = fit_linear(table, run="trial")
        assert net.names == ["u", "y"]
        assert net.report.error == pytest.approx(expected.report.error, 0.05)
        assert expected.test(table, run="trial")["rmse"] < 0.003


def test_fit_dynamic_boolean_input_is_numeric(log):
    switched = log.assign(u=log.u > 0.5)
    assert fit_linear(switched).to_bytes() == fit_linear(switched.astype(float)).to_bytes()


def test_fit_dynamic_stores_sample_period_of_arrays(log):
    u, y = log.u.to_numpy(), log.y.to_numpy()
    assert fit_linear(u, y).sample_period is None
    net = fit_linear(u, y, sample_period=PERIOD)
    assert nncore.Net.from_bytes(net.to_bytes()).sample_period == PERIOD
    for table, period in (log, 2 * PERIOD), (log[["u", "y"]], -1):
        with pytest.raises(ValueError, match="sample_period"):
            fit_linear(table, sample_period=period)


def test_simulate_resamples_log_with_other_period(log):
    net = fit_linear(log)
    fine = log.loc[log.index.repeat(2)].assign(time=np.arange(1200) * PERIOD / 2)
    simulated = net.simulate(fine)
    assert simulated.shape == (1200, 1)
    assert_allclose(simulated[40::2, 0], log.y[20:], atol=0.05)


def test_simulate_without_outputs_starts_at_equilibrium(log):
    net, u = fit_linear(log), np.full(20, 0.75)
    for inputs in u, {"u": u}:
        assert_allclose(net.simulate(inputs), 0.75, atol=0.01)
    net.set_equilibrium([0.25])
    assert_allclose(net.predict({"u": [0.25, 0.25]}), 0.25, atol=0.01)


def test_test_short_record_uses_default_warmup(log):
    net, short = fit_linear(log), log[300:310]
    assert net.test(short) == pytest.approx(net.test(short.u.to_numpy(), short.y.to_numpy()), 1e-3)


def test_fit_dynamic_series_without_inputs(log):
    series = log.assign(y=np.sin(log.time / 2))
    expected = fit_linear(None, series.y.to_numpy())
    expected_outputs = expected.simulate(None, series.y.to_numpy())
    indexed = series.set_index("time").y
    for net in (
        fit_linear(series[["time", "y"]]),
        fit_linear(series, inputs=[]),
        fit_linear(None, indexed),
    ):
        assert (net.names, net.sample_period) == ([None, "y"], PERIOD)
        for arguments in (series,), (None, indexed), (None, series[["y"]]), (None, series.y.values):
            assert_allclose(net.simulate(*arguments), expected_outputs, atol=1e-3)
            assert net.test(*arguments)["rmse"] < 0.01
    assert_allclose(expected.simulate(None, indexed), expected_outputs, atol=1e-3)


@pytest.mark.parametrize(
    ("report_type", "struct"),
    [
        (nncore.FitReport, _abi.nn_fit_report),
        (nncore.DynamicReport, _abi.nn_dynamic_report),
        (nncore.QuantizeReport, _abi.nn_quantize_report),
    ],
)
def test_report_has_every_numeric_field(report_type, struct):
    names = {field.name for field in dataclasses.fields(report_type)}
    assert struct().get_numeric_fields().keys() - names == set()
