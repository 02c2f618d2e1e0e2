import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True, scope="session")
def ctrl_c():
    """A shell starts a background job with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def public():
    """The directory of public models, which are not part of the project."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip(f"{directory} is not there")
    return directory


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def rows(rng):
    x = rng.uniform(-1, 1, (200, 3)).astype(np.float32)
    return x, np.column_stack([np.sin(2 * x[:, 0]) + x[:, 1], x[:, 1] * x[:, 2]])


@pytest.fixture
def frame(rng):
    """A simulated pump, with a column of text among its inputs."""
    speed, valve = rng.uniform(500, 3000, 240), rng.choice(["open", "half", "shut"], 240)
    opening = np.select([valve == "open", valve == "half"], [1.0, 0.5], 0.1)
    heat = rng.uniform(10, 60, 240)
    flow = opening * speed / 100 + heat / 30
    return pd.DataFrame({"speed": speed, "valve": valve, "heat": heat, "flow": flow})


@pytest.fixture
def plant(rng):
    """A simulated first-order plant with a saturating input."""
    u, y = np.repeat(rng.uniform(-2, 2, 40), 10), np.zeros(400)
    for t in range(1, 400):
        y[t] = 0.8 * y[t - 1] + 0.2 * np.tanh(u[t - 1])
    return u, y
