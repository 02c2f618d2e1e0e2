import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore import plot
from nncore.__main__ import main


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def test_curves_show_the_history_and_the_best_epoch(rows):
    result = nncore.Trainer(nncore.Net([3, 4, 2])).run(*rows, validation=rows, epochs=5)
    training, validation, best = plot.curves(result).lines
    assert_allclose(training.get_ydata(), np.array(result.history)[:, 1])
    assert_allclose(validation.get_ydata(), np.array(result.history)[:, 2])
    assert best.get_xdata()[0] == result.best_epoch
    with pytest.raises(ValueError, match="history"):
        plot.curves(nncore.Net([1, 1]))


def test_each_kind_of_model_gets_its_own_picture(frame, plant):
    net = nncore.fit(frame.rename(columns={"flow": "$flow^$"}), "$flow^$", hidden=4)
    figure = plot.summary(net, frame, frame.flow)
    figure.draw_without_rendering()
    assert_array_equal(figure.axes[1].lines[0].get_ydata(), net.predict(frame)[:, 0])
    net = nncore.fit(frame, "valve", hidden=0)
    assert_array_equal(
        plot.predictions(net, frame).images[0].get_array(), net.test(frame)["confusion"]
    )
    net = nncore.fit_dynamic(*plant, linear=True)
    assert_array_equal(
        plot.predictions(net, *plant).lines[1].get_ydata(), net.simulate(*plant)[:, 0]
    )


@pytest.mark.parametrize(("target", "images"), [("flow", 0), ("valve", 1)])
def test_the_commands_files_are_drawn(frame, tmp_path, monkeypatch, target, images):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("pump.csv", index=False)
    train = f"nncore train pump.csv --target {target} --hidden 4 -o pump.nn --history history.csv"
    predict = "nncore predict pump.nn pump.csv --measured >predicted.csv"
    subprocess.run(f"{train} && {predict}", shell=True, check=True, capture_output=True)
    main(["plot", "history.csv", "predicted.csv", "-o", "fit.png"])
    curves, predictions = plt.gcf().axes
    assert (curves.get_xlabel(), len(predictions.images)) == ("epoch", images)
    assert plt.imread("fit.png").std() > 0
    with pytest.raises(SystemExit, match=r"pump\.csv.*--measured"):
        main(["plot", "pump.csv"])


@pytest.mark.parametrize("extension", ["png", "svg", "pdf"])
def test_main_replaces_only_same_image_format(tmp_path, monkeypatch, extension):
    monkeypatch.chdir(tmp_path)
    history, output = tmp_path / "history.csv", tmp_path / f"curve.{extension}"
    history.write_text("epoch,training_error,validation_error\n1,2,3\n2,1,2\n")
    output.symlink_to(history)
    with pytest.raises(SystemExit, match=f"not in {extension.upper()} format"):
        main(["plot", "history.csv", "-o", output.name])
    output.unlink()
    for _ in range(2):
        main(["plot", "history.csv", "-o", output.name])
    output.chmod(0o444)
    with pytest.raises(SystemExit, match="read-only"):
        main(["plot", "history.csv", "-o", output.name])
