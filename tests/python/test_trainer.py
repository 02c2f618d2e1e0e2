import pickle
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nncore
from nncore import Net, Option, Rule, Trainer


def momentum(update):
    (velocity,) = update.slots
    velocity[...] = update.options["momentum"] * velocity - update.options["rate"] * update.gradient
    update.weights += velocity


MOMENTUM = Rule("mine", momentum, options={"rate": Option(0.05, 0, 1), "momentum": 0.5}, slots=1)


def test_rules_and_options_come_from_the_library():
    rules = nncore.list_rules()
    assert {"sgd", "adam", "lm", "ekf", "hebb"} <= set(rules)
    trainer = Trainer(Net([2, 1]), "momentum", rate=0.25)
    assert trainer["rate"] == 0.25
    assert trainer["momentum"] == rules["momentum"]["momentum"].initial
    with pytest.raises(nncore.Error, match=r"speed.*rate, momentum"):
        trainer["speed"] = 1
    with pytest.raises(nncore.Error, match=r"momentum.*from 0 to"):
        trainer["momentum"] = 7
    with pytest.raises(ValueError, match="adam"):
        Trainer(Net([2, 1]), "eve")


def test_a_step_follows_the_gradient(rows):
    net = Net([3, 4, 2])
    trainer = Trainer(net, "sgd", rate=0.1)
    expected, loss = net.get_params() - 0.1 * trainer.gradient(*rows), trainer.loss(*rows)
    assert trainer.step(*rows) == pytest.approx(loss)
    assert_allclose(net.get_params(), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [None, 1, 8])
def test_arrays_and_lists_train_alike(rows, dtype, count):
    quick, plain = (Trainer(Net([3, 4, 2]), "momentum") for _ in range(2))
    for start in range(20):
        x, y = (a.astype(dtype)[slice(start, start + count) if count else start] for a in rows)
        assert quick.step(x, y) == plain.step(x.tolist(), y.tolist())
    assert_array_equal(quick.net.get_params(), plain.net.get_params())
    with pytest.raises(nncore.Error):
        quick.step(x, y * np.nan)
    assert_array_equal(quick.net.get_params(), plain.net.get_params())


def test_targets_are_never_broadcast(rows):
    with pytest.raises(ValueError, match=r"\(2,\).*\(200, 2\)"):
        Trainer(Net([3, 2])).step(rows[0], rows[1][0])
    with pytest.raises(ValueError, match="y is missing"):
        Trainer(Net([3, 2])).step(rows[0])


@pytest.mark.parametrize("sizes", [[3, 4, 2], [3, 37, 2]])
def test_a_python_rule_equals_the_built_in_one(rows, sizes):
    mine = Trainer(Net(sizes), MOMENTUM)
    built_in = Trainer(Net(sizes), "momentum", rate=0.05, momentum=0.5)
    for trainer in mine, built_in:
        trainer.run(*rows, epochs=3, batch=50, keep_last=True)
    assert_allclose(mine.net.get_params(), built_in.net.get_params(), atol=1e-5)


def test_a_python_rule_on_activities(rows):
    def oja(update):
        update.weights += 0.01 * update.post * (update.pre[:, None] - update.post * update.weights)

    rule = Rule("mine", oja, needs=("activity", "no_target", "no_bias"))
    trainers = Trainer(Net([3, 1]), rule), Trainer(Net([3, 1]), "oja", rate=0.01)
    for trainer in trainers:
        trainer.step(rows[0])
    assert_allclose(*(trainer.net.get_params() for trainer in trainers), atol=1e-5)


def test_a_python_step_rule_gets_the_trainers_services(rows):
    kept = []

    def gauss_newton(step):
        step.loss, jtj, jtr = step.normal(step.weights)
        assert_allclose(step.gradient(step.weights)[1], -jtr / step.rows, atol=1e-5)
        assert step.jacobian(step.weights, 0)[0].shape == (1, 4)
        assert_array_equal(step.slots[0], step.step - 1)
        step.weights += np.linalg.solve(jtj, jtr)
        step.slots[0] += 1
        kept.append(step)

    trainer = Trainer(Net([3, 1]), Rule("newton", step=gauss_newton, needs=("jacobian",), slots=1))
    for _ in range(2):
        trainer.step(rows[0], rows[0] @ [1, 2, 3] + 4)
    assert_allclose(trainer.net.get_params(), [1, 2, 3, 4], 1e-4)
    with pytest.raises(RuntimeError, match="only inside"):
        kept[0].gradient(kept[0].weights)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda update, trainer: 1 / 0, ZeroDivisionError),
        (lambda update, trainer: setattr(update, "weights", np.zeros(1)), ValueError),
        (lambda update, trainer: update.weights.fill(np.nan), nncore.Error),
        (lambda update, trainer: trainer.net.predict(np.ones(3, np.float32)), RuntimeError),
        (lambda update, trainer: trainer.step([1, 2, 3], [1, 2]), RuntimeError),
        (lambda update, trainer: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
@pytest.mark.parametrize("call", ["step", "run"])
def test_a_fault_in_a_rule_reaches_the_caller(rows, fault, error, call):
    trainer = Trainer(Net([3, 4, 2]), Rule("faulty", lambda update: fault(update, trainer)))
    before = trainer.net.get_params()
    if call == "run" and error is nncore.Error:
        with pytest.warns(nncore.ConvergenceWarning, match="diverged"):
            trainer.run(*rows)
    else:
        with pytest.raises(error):
            getattr(trainer, call)(*rows)
    assert_array_equal(trainer.net.get_params(), before)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_callback_may_look_and_stop_but_not_train(rows):
    trainer = Trainer(Net([3, 4, 2]))

    def look(progress):
        trainer["rate"] *= 0.9
        trainer.net.predict(rows[0])
        return progress.epoch == 4

    result = trainer.run(*rows, validation=rows, callback=look)
    assert (result.stop, [epoch for epoch, *_ in result.history]) == ("callback", [1, 2, 3, 4])
    with pytest.raises(RuntimeError, match="callback"):
        trainer.run(*rows, callback=lambda _: trainer.step(*rows))
    assert trainer.step(*rows) > 0


@pytest.mark.parametrize("rule", ["adam", "lm", MOMENTUM])
def test_a_resumed_run_equals_the_unbroken_one(rows, rule, tmp_path):
    unbroken, broken, loaded = (Trainer(Net([3, 4, 2]), rule) for _ in range(3))
    unbroken.run(*rows, epochs=6, keep_last=True)
    broken.run(*rows, epochs=3, keep_last=True)
    broken.save(tmp_path / "checkpoint")
    loaded.load(tmp_path / "checkpoint")
    for trainer in loaded, pickle.loads(pickle.dumps(broken)):
        trainer.run(*rows, epochs=6, keep_last=True, resume=True)
        assert_array_equal(trainer.net.get_params(), unbroken.net.get_params())


@pytest.mark.parametrize("rule", ["sgd", "lm", "ekf"])
def test_freezing_or_thawing_leaves_an_existing_trainer_as_it_was(rows, rule):
    trainers = [Trainer(Net([3, 20, 2]), rule) for _ in range(2)]
    trainers[0].net.freeze(1)
    thawed = Trainer(trainers[0].net.copy(), rule)
    thawed.net.freeze(1, False)
    for trainer in *trainers, thawed:
        trainer.step(*rows)
    assert_array_equal(*(trainer.net.get_params() for trainer in trainers))
    assert_array_equal(thawed.net.get_weights(0), Net([3, 20, 2]).get_weights(0))


def test_roll_back_and_a_given_gradient(rows):
    x, y = rows
    given, usual = (Trainer(Net([3, 4, 2]), "sgd") for _ in range(2))
    given.snapshot()
    given.step(x, y)
    given.roll_back()
    given.step_gradient(x, given.net.predict(x) - y)
    usual.step(x, y)
    assert_allclose(given.net.get_params(), usual.net.get_params(), atol=1e-6)


def test_replay_keeps_what_plain_steps_forget():
    old, new = np.linspace(-2, 0, 50), np.tile(np.linspace(1.5, 2, 50), 8)
    errors = []
    for replayed in False, True:
        net = nncore.fit(old, np.sin(2 * old), hidden=8)
        learner = Trainer(net, "sgd", rate=0.02)
        if replayed:
            learner = nncore.Replay(learner, 32)
            learner.add(old, np.sin(2 * old))
        for x in new:
            learner.step(x, np.sin(2 * x))
        errors.append(net.test(old, np.sin(2 * old))["rmse"])
    assert errors[1] < errors[0]


def test_rejected_count_after_wrong_target():
    x = np.random.default_rng(1).uniform(-1, 1, (400, 2))
    y = x @ [1.0, -2.0] + np.random.default_rng(2).normal(0, 0.01, 400)
    trainer = Trainer(nncore.fit(x, y, hidden=0), "sgd")
    for row, target in zip(x, y, strict=True):
        trainer.step(row, [target])
    count = trainer.rejected_count
    trainer.step(x[0], [y[0] + 50])
    assert trainer.rejected_count == count + 1
