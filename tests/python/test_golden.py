"""The golden files of each format version, which tests/model/test_golden.c reads from C."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nncore


@pytest.fixture
def golden(root):
    return root / "tests" / "golden"


def assert_gives(model, path, targets):
    rows = pd.read_csv(path)
    expected = rows[targets].to_numpy()
    scale = np.abs(expected).max(axis=0)
    assert_allclose(
        model.predict(model.encode(rows.drop(columns=targets))) / scale, expected / scale, atol=1e-4
    )


@pytest.mark.parametrize(
    ("name", "targets"),
    [("static", ["flow", "loss"]), ("integer", ["flow", "loss"]), ("dynamic", ["level"])],
)
def test_a_model_keeps_its_outputs_and_its_bytes(golden, name, targets):
    model = nncore.load(golden / f"{name}.nn")
    assert_gives(model, golden / f"{name}.csv", targets)
    assert model.to_bytes() == (golden / f"{name}.nn").read_bytes()


def test_a_checkpoint_keeps_its_weights_and_options(golden):
    trainer = nncore.Trainer(nncore.load(golden / "static.nn"), "momentum")
    trainer.load(golden / "momentum.checkpoint")
    assert_gives(trainer.net, golden / "momentum.csv", ["flow", "loss"])
    assert trainer["rate"] == 0.03125
