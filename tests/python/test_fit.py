import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore


def test_fit_result_is_independent_of_threads(rows):
    x, y = rows
    net = nncore.fit(x, y, threads=1)
    assert net.test(x, y)["rmse"] == pytest.approx(
        np.sqrt(np.mean((net.predict(x) - y) ** 2)), 1e-3
    )
    assert net.report.error < 0.05 < net.report.linear_error
    assert "RMSE" in str(net.report)
    assert nncore.fit(x, y, threads=3).to_bytes() == net.to_bytes()


def test_fit_vector_is_one_column():
    x = np.linspace(-1, 1, 60)
    assert_allclose(nncore.fit(x, x**2).predict(x), x[:, None] ** 2, atol=0.02)


@pytest.mark.filterwarnings("error")
def test_predict_matches_columns_by_name(frame):
    net = nncore.fit(frame, "flow", hidden=6)
    assert net.names == ["speed", "valve", "valve", "valve", "heat", "flow"]
    assert net.categories[1:4] == ["half", "open", "shut"]
    expected = net.predict(frame)
    assert_allclose(expected[:, 0], frame.flow, atol=0.5)
    assert_array_equal(net.predict(frame[["heat", "valve", "speed"]]), expected)
    assert_array_equal(net.predict(frame.to_dict("list")), expected)
    assert_allclose(net.predict(frame.iloc[3][::-1]), expected[3], 1e-5)
    assert net.test(frame) == net.test(frame, "flow") == net.test(frame, frame.flow)
    with pytest.raises(nncore.Error, match='"heat"'):
        net.predict(frame.drop(columns="heat"))
    with pytest.raises(nncore.Error, match="ajar"):
        net.predict(frame.assign(valve="ajar"))
    with pytest.warns(nncore.DataWarning, match="speed.*training range") as caught:
        net.predict(frame.assign(speed=frame.speed * 60))
    assert caught[0].filename == __file__


def test_fit_frame_and_file_equal_command(frame, tmp_path):
    path = tmp_path / "pump.csv"
    frame.to_csv(path, index=False)
    command = ["nncore", "train", path, "--target", "flow", "--hidden", "4", "--seed", "3"]
    subprocess.run([*command, "-o", tmp_path / "pump.nn"], check=True, capture_output=True)
    inputs, typed = frame.drop(columns="flow"), frame.convert_dtypes()
    for data in (frame, "flow"), (path, ["flow"]), (inputs, frame.flow), (typed, "flow"):
        assert nncore.fit(*data, hidden=4, seed=3).to_bytes() == (tmp_path / "pump.nn").read_bytes()


@pytest.mark.parametrize("convert", [lambda frame: frame, pd.DataFrame.convert_dtypes])
def test_fit_fills_and_reports_empty_cells(frame, convert):
    frame.loc[3, "heat"] = frame.loc[5, "valve"] = frame.loc[7, "flow"] = None
    frame.loc[9, "speed"] = -999999
    frame = convert(frame)
    with pytest.warns(nncore.DataWarning) as caught:
        net = nncore.fit(frame, "flow", hidden=4, weight=np.ones(len(frame)))
    assert all(word in " ".join(str(w.message) for w in caught) for word in ("filled", "outlier"))
    assert (net.report.outliers, net.report.used_rows) == ([9], len(frame) - 2)
    with pytest.warns(nncore.DataWarning, match="empty"):
        assert np.isfinite(net.predict(frame[:8])).all()


@pytest.mark.parametrize("labels", [["low", "high"], [2, 10], [2**40, 2**40 + 1]])
@pytest.mark.parametrize("as_frame", [False, True])
def test_classify_returns_training_labels(rows, labels, as_frame):
    y = np.where(rows[0][:, 0] > 0, *labels)
    x = pd.DataFrame(rows[0], columns=list("abc")) if as_frame else rows[0]
    net = nncore.fit(x, y, classify=None if "low" in labels else True, validation=(x[:50], y[:50]))
    assert (net.report.task, net.report.basis) == ("classify", "validation")
    assert np.mean(net.classify(x) == y) > 0.95
    found = net.test(x, y)
    assert np.trace(found["confusion"]) == np.sum(net.classify(x) == y)
    assert nncore.Trainer(net).step(x, y) > 0


def test_fit_prunes_and_clusters(rows):
    x, y = rows
    pruned = nncore.fit(x, y[:, 0], method="prune", hidden=12)
    assert np.count_nonzero(pruned.get_params()) < 3 * 12 + 12 + 13
    clusters = np.vstack([x + 5, x - 5])
    assert nncore.fit({"a": clusters[:, 0]}, rule="competitive", units=3).outputs == 3
    chosen = nncore.fit(clusters, rule="competitive").classify(clusters)
    assert len(set(chosen[:200])) == len(set(chosen[200:])) == 1
    assert chosen[0] != chosen[-1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x, y: nncore.fit(x, y[:-1]), r"\(199, 2\).*\(200, 2\)"),
        (lambda x, y: nncore.fit(x, ["a", "b"] * 50), r"\(100,\).*\(200,\)"),
        (lambda x, y: nncore.fit(x, y, weight=[1, 2]), r"\(2,\).*\(200,\)"),
        (lambda x, y: nncore.fit(x, y, validation=(x[:, :2], y)), r"\(200, 2\).*\(rows, 3\)"),
        (lambda x, y: nncore.fit(x, y, validation=(x, y[:, 0])), r"\(200,\).*\(200, 2\)"),
        (lambda x, y: nncore.fit(x, y, validation=(x, None)), "y"),
        (lambda x, y: nncore.fit(x[:0], y[:0]), r"\(0, 3\)"),
        (lambda x, y: nncore.fit(x, "flow"), "table"),
        (lambda x, y: nncore.fit(x), "rule"),
        (lambda x, y: nncore.fit(x, y, hidden=[-4]), "hidden"),
        (lambda x, y: nncore.fit(x, y, rule="lm", options={"momentum": 1}), "momentum"),
        (lambda x, y: nncore.fit({"a": [1, 2], "b": [1]}, "b"), r"\(1,\).*\(2,\)"),
        (lambda x, y: nncore.fit({"y": x[:, 0]}, y[:, 0]), "named 'y'"),
        (lambda x, y: nncore.fit_dynamic([x, x], [y]), "as many"),
        (lambda x, y: nncore.fit_dynamic([x, x[:, :2]], [y, y]), r"\(200, 2\)"),
    ],
)
def test_fit_invalid_argument_names_cause(rows, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(*rows)


@pytest.mark.parametrize("fit", [nncore.fit, nncore.fit_dynamic])
def test_fit_callback_stops_or_raises(plant, fit):
    seen = []
    fit(*plant, callback=lambda point: seen.append(point) or True)
    assert len(seen) == 1
    with pytest.raises(ZeroDivisionError):
        fit(*plant, callback=lambda _: 1 / 0)


@pytest.mark.parametrize("threads", [1, 2])
def test_fit_stops_on_sigint(rng, threads):
    x, y, epochs = rng.normal(size=(5000, 20)), rng.normal(size=5000), []
    timer = threading.Timer(0.002, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])

    def arm(point):
        if not epochs:
            timer.start()
        epochs.append(point)

    with pytest.raises(KeyboardInterrupt):
        nncore.fit(x, y, hidden=[256, 256], threads=threads, callback=arm)
    assert len(epochs) < 10


def test_fit_shows_progress_bar_only_on_request(rows, capsys):
    nncore.fit(*rows, hidden=6)
    assert capsys.readouterr().err == ""
    nncore.fit(*rows, hidden=6, progress=True)
    assert "epochs" in capsys.readouterr().err


def test_fit_dynamic_identifies_plant(plant):
    log = pd.DataFrame({"u": plant[0], "y": plant[1]})
    net = nncore.fit_dynamic([log[:150], log[150:300]], "y", members=1)
    new, warmup = log[300:], net.warmup
    free, errors = net.simulate(new), net.test(new)
    assert errors["rmse"] == pytest.approx(
        np.sqrt(np.mean((free[:, 0] - new.y)[warmup:] ** 2)), 1e-2
    )
    assert errors["rmse"] < 0.02 < net.report.linear_error
    net.set_history(new[:warmup])
    assert_allclose(net.predict(new.u.to_numpy()[warmup:]), free[warmup:], atol=1e-5)
    assert_allclose(net.observe(new)[warmup:, 0], new.y[warmup:], atol=0.05)


def test_fit_dynamic_without_inputs():
    wave = np.sin(np.arange(300) / 4)
    net = nncore.fit_dynamic(None, wave[:200], linear=True)
    assert_allclose(net.simulate(None, wave[200:], warmup=20)[20:, 0], wave[220:], atol=0.02)


def test_import_requires_only_numpy():
    extras = "{'pandas', 'polars', 'pyarrow', 'sklearn', 'onnx', 'torch', 'matplotlib', 'tqdm'}"
    script = (
        f"import nncore, sys; nncore.fit([1, 2], [2, 4]); assert not {extras} & {{*sys.modules}}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_fit_dynamic_splits_log_at_timestamp_gap(plant, zone):
    stamps = pd.date_range("2024-03-01", periods=400, freq="100ms", tz=zone)
    log = pd.DataFrame({"logged_at": stamps, "u": plant[0], "y": plant[1]})
    with pytest.warns(nncore.DataWarning) as caught:
        net = nncore.fit_dynamic(log.drop(range(205, 235)), "y", members=1)
    assert any("first at row 206" in str(warning.message) for warning in caught)
    assert net.names == ["u", "y"]
    assert net.test(log)["rmse"] < 0.01


def test_test_matches_targets_by_name_and_warns_of_range(frame):
    net = nncore.fit(frame, ["flow", "heat"], hidden=4)
    assert net.test(frame, ["heat", "flow"]) == net.test(frame)
    with pytest.warns(nncore.DataWarning, match="speed.*training range"):
        net.test(frame.assign(speed=frame.speed * 60))


def test_fit_initial_net_continues_without_changing_it(frame):
    net = nncore.fit(frame, "flow", hidden=4)
    image, drifted = net.to_bytes(), frame.assign(flow=frame.flow + 2)
    further = nncore.fit(drifted, initial_net=net)
    assert (further.names, further.layers, net.to_bytes()) == (net.names, net.layers, image)
    assert further.report.initial_error == pytest.approx(net.test(drifted)["rmse"], 0.01)
    assert further.test(drifted)["rmse"] < 0.25 * further.report.initial_error
    for keywords in {"hidden": 8}, {"inputs": ["speed"]}:
        with pytest.raises(ValueError, match=next(iter(keywords))):
            nncore.fit(drifted, initial_net=net, **keywords)


def test_fit_report_names_validation_method(rows):
    report = nncore.fit(*rows, hidden=0).report
    assert "cross-validation" in report.validation_method
    assert report.validation_method in str(report)


def test_fit_ignore_excludes_column(frame):
    assert "heat" not in nncore.fit(frame, "flow", ignore=["heat"], hidden=0).names


def test_test_softmax_net_without_labels_is_classifier(rows):
    net = nncore.Net([3, 2], output="softmax")
    assert net.test(rows[0], np.eye(2)[net.classify(rows[0])])["error_pct"] == 0


def test_quantize_uses_targets(frame, rng):
    frame["flow"] += rng.normal(0, 0.02, len(frame))
    net = nncore.fit(frame, "flow", hidden=4)
    inputs = frame.drop(columns="flow")
    report = net.quantize(frame).report
    assert report.float_error == pytest.approx(net.test(frame)["rmse"], 1e-3)
    assert report.error_ratio <= 1.1
    assert net.quantize(inputs, y=frame.flow).report == report
    assert net.quantize(net.encode(inputs), y=frame.flow.to_numpy()).report == report
    assert net.quantize(inputs).report.error_ratio == 0
