import copy
import gc
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore import Layer, Link, Net


def compute_reference(net, x):
    hidden = np.tanh(np.asarray(x, float) @ net.get_weights(0) + net.get_bias(1))
    return hidden @ net.get_weights(1) + net.get_bias(2)


def unaligned(x):
    array = np.zeros(x.size * 4 + 1, np.uint8)[1:].view(np.float32).reshape(x.shape)
    array[...] = x
    return array


FORMS = {
    "float32": lambda x: x.astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "float64": lambda x: x.astype(float),
    "big-endian": lambda x: x.astype(">f4"),
    "int32": lambda x: x.astype(np.int32),
    "uint8": lambda x: x.astype(np.uint8),
    "object": lambda x: x.astype(object),
    "list": lambda x: x.tolist(),
    "fortran": lambda x: np.asfortranarray(x, np.float32),
    "strided": lambda x: np.repeat(x.astype(np.float32), 2, -1)[..., ::2],
    "reversed": lambda x: x.astype(np.float32)[::-1].copy()[::-1],
    "read-only": lambda x: np.broadcast_to(x.astype(np.float32), x.shape),
    "unaligned": unaligned,
    "pandas": lambda x: pd.DataFrame(x) if x.ndim == 2 else pd.Series(x),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(3,), (1, 3), (9, 3)])
def test_every_form_of_input_gives_the_same_outputs(form, shape, rng):
    net, x = Net([3, 5, 2]), rng.integers(0, 4, shape)
    y = net.predict(FORMS[form](x))
    assert y.dtype == np.float32
    assert y.shape == (*shape[:-1], 2)
    assert_allclose(y, compute_reference(net, x), atol=1e-5)


@pytest.mark.parametrize("shape", [(), (1,), (6,), (3, 1), (2, 4), (1, 1, 3)])
def test_a_wrong_shape_is_an_error_that_gives_both(shape):
    with pytest.raises(ValueError, match="shape") as error:
        Net([3, 2]).predict(np.zeros(shape, np.float32))
    assert str(shape) in str(error.value)
    assert "(rows, 3)" in str(error.value)


def test_a_frame_of_just_the_inputs_gives_what_any_other_frame_does(rng):
    net = Net([2, 4, 1], names=["a", "b", "y"])
    frame = pd.DataFrame({"a": rng.normal(size=9), "b": np.arange(9)})
    assert_array_equal(net.predict(frame), net.predict(frame[["b", "a"]]))
    frame.loc[2, "a"] = np.nan
    with pytest.warns(nncore.DataWarning, match="empty"):
        assert_allclose(net.predict(frame), compute_reference(net, frame.fillna(0)), atol=1e-5)


def test_no_rows_give_no_rows():
    assert Net([3, 2]).predict(np.zeros((0, 3))).shape == (0, 2)


@pytest.mark.parametrize("outputs", [1, 2000])
def test_an_output_is_not_overwritten_by_later_calls(outputs, rng):
    net, x = Net([2, 5, outputs]), rng.normal(size=(300, 2))
    kept = [net.predict(row) for row in x]
    assert_allclose(kept, compute_reference(net, x), atol=1e-5)


@pytest.mark.parametrize("shape", [(3,), (5, 3)])
def test_a_value_that_is_not_finite_is_named(shape):
    x = np.zeros(shape, np.float32)
    x.flat[-2] = np.nan
    with pytest.raises(nncore.Error, match=r"x\[\d, 1\]"):
        Net([3, 2]).predict(x)


MISUSES = [
    lambda net: Net([]),
    lambda net: Net([3, 0, 1]),
    lambda net: Net([3, -1]),
    lambda net: Net([3, 2**32 + 1]),
    lambda net: Net([3, 2.5]),
    lambda net: Net([3, 1], output="swish"),
    lambda net: Net([3, 1], links=[]),
    lambda net: Net([3, 1], links=[Link(0, 7)]),
    lambda net: Net([3, 1], names=["a"]),
    lambda net: Net([1, 1], names=["a\0b", "c"]),
    lambda net: net.__init__([50, 50]),
    lambda net: net.predict(None),
    lambda net: net.predict(np.array(["1", "2", "3"])),
    lambda net: net.predict(np.ones(3, complex)),
    lambda net: net.predict([[1, 2, 3], [1]]),
    lambda net: net.predict(np.ma.array([1.0, 2, 3], mask=[0, 1, 0])),
    lambda net: net.predict(pd.DataFrame(np.ones((2, 4)))),
    lambda net: net.get_weights(2),
    lambda net: net.get_weights(-1),
    lambda net: net.get_bias(0),
    lambda net: net.set_bias(1, [1.0]),
    lambda net: net.set_weights(0, np.zeros((5, 3))),
    lambda net: net.set_params(np.full(net.param_count, np.inf)),
    lambda net: net.set_port(0, spread=0),
    lambda net: net.get_port(2**32),
    lambda net: net.activity(0),
    lambda net: net.freeze(9),
    lambda net: net.copy(names=["a"]),
    lambda net: net.simulate(np.ones((4, 3)), np.ones((4, 2))),
    lambda net: net.linearize(np.ones((2, 3))),
    lambda net: net.scale(np.ones((0, 3))),
    lambda net: net.quantize(np.ones((0, 3))),
    lambda net: net.save("no/such/directory/net.nn"),
    lambda net: Net.from_bytes(net.to_bytes()[:-4]),
    lambda net: Net.from_bytes(5),
    lambda net: nncore.QuantizedNet.from_bytes(net.to_bytes()),
    lambda net: nncore.load(__file__),
    lambda net: nncore.Trainer(None),
]


@pytest.mark.parametrize("misuse", MISUSES)
def test_misuse_raises_and_changes_nothing(misuse):
    net = Net([3, 5, 2])
    before = net.to_bytes()
    with pytest.raises((ValueError, TypeError, RuntimeError)):
        misuse(net)
    assert net.to_bytes() == before
    assert net.predict([1, 2, 3]).shape == (2,)


def test_any_topology_can_be_built_and_read_back():
    layers = [Layer(2), Layer(3, "leaky_relu", 2.0, 0.25), Layer(1, bias=False)]
    links = [Link(0, 1), Link(1, 2, sparse=True), Link(0, 2, frozen=True), Link(2, 1, delay=2)]
    net = Net(layers, links=links)
    assert (net.links, net.delay, net.layers[1].leak, net.layers[2].bias) == (links, 2, 0.25, False)
    x = np.array([0.5, -1.0])
    z = 2 * x @ net.get_weights(0)
    hidden = np.maximum(z, z / 4)
    assert_allclose(net.predict(x), hidden @ net.get_weights(1) + x @ net.get_weights(2), 1e-5)
    assert_allclose(net.activity(1), hidden, 1e-5)


def copy_through_file(net, directory):
    net.save(directory / "net.nn")
    return nncore.load(directory / "net.nn")


def copy_through_onnx(net, directory):
    net.to_onnx(directory / "net.onnx")
    return nncore.from_onnx(directory / "net.onnx")


@pytest.mark.parametrize(
    "round_trip",
    [
        copy_through_file,
        copy_through_onnx,
        lambda net, _: pickle.loads(pickle.dumps(net)),
        lambda net, _: copy.copy(net),
        lambda net, _: net.copy(),
    ],
)
def test_scaling_and_names_survive(round_trip, tmp_path, rng):
    x = rng.uniform(1, 2, (50, 3)) * [1e-9, 1, 1e9]
    net = Net([3, 6, 2], names=["a", "b", "c", "tiny", "größe"])
    net.scale(x, rng.uniform(10, 11, (50, 2)) * [1e-9, 1e9])
    other = round_trip(net, tmp_path)
    assert_allclose(other.predict(x), net.predict(x), 1e-6)
    assert other.names == net.names
    assert other.outside(x) == []
    assert other.outside(x * [1, 1000, 1]) == [1]


def test_the_jacobian_matches_finite_differences(rows):
    net, x = Net([3, 5, 2]), rows[0][:4]
    slopes = [
        (compute_reference(net, x + step) - compute_reference(net, x - step)) / 2e-4
        for step in np.eye(3) / 1e4
    ]
    assert_allclose(net.jacobian(x), np.stack(slopes, -1), atol=1e-5)
    assert net.jacobian(x[0]).shape == (2, 3)


def test_a_linear_dynamic_net_is_its_own_linear_model():
    net = Net([1, 1], links=[Link(0, 1), Link(1, 1, delay=1)])
    net.set_params([2.0, 0.5, 0.0])
    assert_array_equal(net.predict(np.ones((3, 1))), [[2], [3], [3.5]])
    model = net.linearize([1.0])
    assert [m.item() for m in model[:5]] == [0.5, 2, 0.5, 2, 3.5]
    net.reset()
    assert_allclose(net.settle([1.0]), [4], 1e-5)


def test_a_hopfield_net_completes_a_pattern(rng):
    memory, patterns = nncore.Hopfield(64), rng.choice([-1, 1], (3, 64))
    memory.store(patterns)
    cue = np.where(np.arange(64) < 20, 0, patterns[1])
    assert_array_equal(pickle.loads(pickle.dumps(memory)).recall(cue), patterns[1])
    assert memory.energy(patterns[1]) < memory.energy(rng.choice([-1, 1], 64))


def test_an_integer_model_stays_near_its_net(rows, tmp_path):
    x, y = rows
    net = nncore.fit(x, y, hidden=6)
    small = net.quantize(x)
    assert small.report.met
    assert set(small.weight_bits) <= {8, 16}
    assert np.abs(small.predict(x) - net.predict(x)).max() < 0.01 * np.ptp(y)
    for other in copy_through_file(small, tmp_path), pickle.loads(pickle.dumps(small)):
        assert_array_equal(other.predict(x), small.predict(x))
    ports = np.array([(p.center, p.spread / 32768) for p in map(small.get_port, range(5))])
    whole = small.predict_integer(np.round((x - ports[:3, 0]) / ports[:3, 1]))
    assert_allclose(whole * ports[3:, 1] + ports[3:, 0], small.predict(x), atol=1e-3)
    for model, name in (net, "real"), (small, "whole"):
        model.export(tmp_path / f"{name}.c")
        assert f"{name}_predict" in (tmp_path / f"{name}.h").read_text()


def test_a_trainer_keeps_its_net_alive(rows):
    trainer = nncore.Trainer(Net([3, 4, 2]))
    gc.collect()
    assert trainer.step(*rows) > trainer.loss(*rows)


@pytest.mark.parametrize(
    "name", ["xor_float", "scaling", "robot_float", "diabetes_float", "sparse", "cascade"]
)
def test_public_fann_nets_give_fanns_outputs(public, name):
    net = nncore.from_fann(public / "fann" / f"{name}.net")
    table = np.loadtxt(public / "fann" / f"{name}.expected.csv", delimiter=",", skiprows=1)
    assert_allclose(net.predict(table[:, : net.inputs]), table[:, net.inputs :], 1e-6, 1e-4)


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def test_eight_threads_on_one_net_get_the_serial_results(frequent_switches, rng):
    net, x = Net([8, 32, 32, 2]), rng.normal(size=(8, 300, 8)).astype(np.float32)

    def work(own):
        return [(net.predict(row), net.predict(own[:40]), net.jacobian(row)) for row in own]

    serial = list(map(work, x))
    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_equal(list(pool.map(work, x)), serial)


def test_readers_never_see_half_an_update(frequent_switches):
    net, x, done = Net([64, 64]), np.ones((64, 64), np.float32), threading.Event()
    net.set_params(np.zeros(net.param_count))

    def read():
        seen = set()
        while not done.is_set():
            seen |= {np.ptp(net.predict(x)), np.ptp(net.predict(x[0]))}
        return seen

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        for value in range(200):
            net.set_params(np.full(net.param_count, value))
        done.set()
    assert set().union(*(reader.result() for reader in readers)) == {0}


def test_one_row_waits_for_a_long_call_on_the_same_net(rng):
    net, x = Net([16, 256, 256, 4]), rng.normal(size=(20000, 16)).astype(np.float32)
    net.threads = 1
    whole, one = net.predict(x), net.predict(x[0])
    with ThreadPoolExecutor(1) as pool:
        long_call = pool.submit(net.predict, x)
        while not long_call.done():
            assert_array_equal(net.predict(x[0]), one)
    assert_array_equal(long_call.result(), whole)


def test_a_long_call_lets_other_threads_run():
    net, x = Net([256, 1024, 256]), np.ones((1000, 256), np.float32)
    net.threads, interval, ticks = 1, sys.getswitchinterval(), 0
    sys.setswitchinterval(100)  # from here on, a thread runs only when another gives way
    try:
        worker = threading.Thread(target=lambda: [net.predict(x) for _ in range(3)])
        worker.start()
        while worker.is_alive():
            ticks += 1
            time.sleep(0.0005)
    finally:
        sys.setswitchinterval(interval)
    assert ticks > 5


def test_a_large_batch_does_not_depend_on_threads(rng):
    net, x = Net([64, 256, 10]), rng.normal(size=(5000, 64))
    net.threads = 3
    threaded = net.predict(x)
    net.threads = 1
    assert_array_equal(net.predict(x), threaded)
