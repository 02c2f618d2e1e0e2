"""Variation beyond the seventh digit survives every call."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore.sklearn import NetClassifier, NetRegressor

INPUT_OFFSET, OUTPUT_OFFSET = 1e7, -3e9


@pytest.fixture
def samples(rng):
    """The first input and the target vary by far less than the spacing of float32."""
    deviations = rng.uniform(-0.01, 0.01, (100, 2))
    return deviations + np.array([INPUT_OFFSET, 0]), deviations @ [[2], [-1]] + OUTPUT_OFFSET


def convert_to_frame(x, y):
    return pd.DataFrame({"frequency": x[:, 0], "trim": x[:, 1], "y": y[:, 0]})


def assert_precise(predicted, expected, tolerance=1e-4):
    assert predicted.dtype == np.float64
    assert_allclose(predicted, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("form", ["array", "list", "frame", "file"])
def test_fit_keeps_small_variation(form, samples, tmp_path):
    x, y = samples
    frame = convert_to_frame(x, y)
    frame.to_csv(tmp_path / "data.csv", index=False)
    pair = {
        "array": (x, y),
        "list": (x.tolist(), y.tolist()),
        "frame": (frame, "y"),
        "file": (tmp_path / "data.csv", "y"),
    }[form]
    net = nncore.fit(*pair, hidden=0, validation=pair)
    assert_allclose(net.offsets, [INPUT_OFFSET, 0, OUTPUT_OFFSET], rtol=0, atol=0.03)
    assert net.report.error < 1e-4
    further = nncore.fit(*pair, initial_net=net)
    for model in (
        net,
        net.copy(),
        pickle.loads(pickle.dumps(net)),
        net.quantize(pair[0], 16),
        further,
    ):
        assert_precise(model.predict(pair[0]), y)
        assert_precise(model.predict(x[0]), y[0])
        assert_precise(model.predict(x[0].tolist()), y[0])
        assert_precise(model.encode(pair[0]), x, 1e-8)
        assert model.test(*pair)["rmse"] < 1e-4
        assert model.outside(x, 0.01) == []
        assert model.outside(x + np.array([0.1, 0]), 0.01) == [0]
    assert_allclose(net.jacobian(x[0]), [[2, -1]], 1e-2)
    assert_precise(net.linearize(x[0]).y, y[0])


def test_fit_ordinary_data_has_no_offsets(rows):
    net = nncore.fit(rows[0].astype(float), rows[1].astype(float), hidden=0)
    assert not net.offsets.any()
    assert net.predict(rows[0].astype(float)).dtype == np.float32


def test_set_port_is_in_user_units(samples):
    net = nncore.fit(*samples, hidden=0)
    assert net.get_port(0).min == pytest.approx(samples[0][:, 0].min(), abs=1e-8)
    net.set_port(0, fill=INPUT_OFFSET + 0.001)
    assert net.get_port(0).fill == pytest.approx(INPUT_OFFSET + 0.001, abs=1e-8)


@pytest.mark.parametrize("as_frame", [False, True])
def test_scale_gives_offsets_to_existing_trainer(as_frame, samples):
    x, y = samples
    pair = (convert_to_frame(x, y), "y") if as_frame else samples
    net = nncore.Net([2, 1], names=["frequency", "trim", "y"])
    trainer = nncore.Trainer(net, "sgd", rate=0.125)
    replay = nncore.Replay(trainer, 8)
    net.scale(*pair)
    assert trainer["rate"] == 0.125
    for row, target in zip(np.tile(x, (5, 1)), np.tile(y, (5, 1)), strict=True):
        trainer.step(row, target)
    assert_precise(net.predict(x), y)
    assert replay.step(x[0], y[0]) < 1e-4
    assert pickle.loads(pickle.dumps(trainer)).loss(*pair) < 1e-4


@pytest.mark.parametrize("as_frame", [False, True])
def test_fit_dynamic_keeps_small_variation(as_frame, plant):
    u, y = np.tanh(plant[0]) / 100 + INPUT_OFFSET, plant[1] / 100 + OUTPUT_OFFSET
    pair = (pd.DataFrame({"u": u, "y": y}), "y") if as_frame else (u, y)
    net = nncore.fit_dynamic(*pair, linear=True)
    assert_precise(net.simulate(*pair)[50:, 0], y[50:])
    assert_precise(net.observe(*pair)[50:, 0], y[50:])
    assert net.test(*pair)["rmse"] < 1e-4
    net.set_history(u[:100], y[:100])
    assert np.abs(net.linearize(u[100]).next - u[100]).min() < 1e-8
    assert_precise(net.predict(u[100:])[:, 0], y[100:])


def test_fit_dynamic_series_keeps_small_variation():
    wave = np.sin(np.arange(300) / 4) / 100 + INPUT_OFFSET
    for net in (
        nncore.fit_dynamic(None, wave, linear=True),
        nncore.fit_dynamic({"y": wave}, "y", linear=True),
    ):
        assert_precise(net.simulate(None, wave, 20)[20:60, 0], wave[20:60], 1e-3)


def test_estimators_keep_small_variation(samples):
    x, y = samples
    regressor = NetRegressor(hidden=0).fit(x, y)
    assert_precise(regressor.predict(x), y)
    assert_precise(nncore.from_sklearn(regressor).predict(x), y)
    incremental = NetRegressor(hidden=0, rule="lm")
    for _ in range(5):
        incremental.partial_fit(x, y)
    assert_precise(incremental.predict(x), y)
    labels = x[:, 0] > INPUT_OFFSET
    assert NetClassifier(hidden=0).fit(x, labels).score(x, labels) > 0.95


def test_predict_float32_input_with_offsets(samples):
    net, row = nncore.fit(*samples, hidden=0), np.array([INPUT_OFFSET, 0], np.float32)
    assert_array_equal(net.predict(row), net.predict(row.astype(float)))
