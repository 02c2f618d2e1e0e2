"""Signal handlers and fork during calls into the library."""

import os
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import nncore

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def raise_timeout(*_):
    raise TimeoutError


@pytest.fixture
def cpu_timer():
    """Returns a function that installs a handler and starts a timer of CPU time for it."""
    previous_handler = signal.getsignal(signal.SIGVTALRM)

    def start_timer(handler, seconds=0.01):
        signal.signal(signal.SIGVTALRM, handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)

    yield start_timer
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous_handler)


def update_by_gradient(update):
    update.weights -= 0.01 * update.gradient


def step_by_gradient(step):
    step.loss, gradient = step.gradient(step.weights)
    step.weights -= 0.01 * gradient


def repeat_call(function, *arguments):
    for _ in range(2000):
        function(*arguments)


def create_trainer(rule, threads):
    return nncore.Trainer(nncore.Net([8, 128, 128, 1]), rule, threads=threads)


LONG_CALLS = {
    "fit": lambda x, y, threads: nncore.fit(x, y, hidden=[128, 128], threads=threads),
    "fit_dynamic": lambda x, y, threads: nncore.fit_dynamic(x[:, :2], y, threads=threads),
    "run": lambda x, y, threads: create_trainer("adam", threads).run(x, y, patience=999),
    "update_rule": lambda x, y, threads: repeat_call(
        create_trainer(nncore.Rule("descent", update=update_by_gradient), threads).step, x, y
    ),
    "step_rule": lambda x, y, threads: repeat_call(
        create_trainer(
            nncore.Rule("descent", step=step_by_gradient, needs=("gradient",)), threads
        ).step,
        x,
        y,
    ),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("call", LONG_CALLS)
def test_long_call_propagates_signal_handler_exception(call, threads, cpu_timer, rng):
    x = rng.normal(size=(3000, 8))
    y = np.sin(3 * x[:, 0]) + rng.normal(size=3000)
    with pytest.raises(TimeoutError):
        cpu_timer(raise_timeout)
        LONG_CALLS[call](x, y, threads)
    assert signal.getsignal(signal.SIGVTALRM) is raise_timeout


def test_fit_propagates_exit_from_handler_installed_by_callback(cpu_timer, rng):
    def exit_process(*_):
        raise SystemExit(3)

    def start_timer_once(point):
        if signal.getitimer(signal.ITIMER_VIRTUAL)[0] == 0:
            cpu_timer(exit_process)

    x, y = rng.normal(size=(5000, 8)), rng.normal(size=5000)
    with pytest.raises(SystemExit):
        nncore.fit(x, y, hidden=[256, 256], threads=1, callback=start_timer_once)
    assert signal.getsignal(signal.SIGVTALRM) is exit_process


def test_fit_signal_interrupts_blocked_callback(rows):
    def block(_):
        threading.Timer(0.01, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        time.sleep(30)
        pytest.fail("the signal did not interrupt the callback")

    with pytest.raises(KeyboardInterrupt):
        nncore.fit(*rows, callback=block)


def run_in_child(function):
    """Returns 0 if `function` returns, 1 if it raises RuntimeError, or -SIGALRM on a deadlock."""
    process_id = os.fork()
    if process_id == 0:
        exit_status = 2
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            function()
            exit_status = 0
        except RuntimeError:
            exit_status = 1
        finally:
            os._exit(exit_status)
    return os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])


@contextmanager
def block_in_thread(function):
    """Calls `function(block)` in a thread, and runs the body while that thread is in `block`."""
    entered, released = threading.Event(), threading.Event()

    def block(*_):
        entered.set()
        return released.wait()

    thread = threading.Thread(target=function, args=[block])
    thread.start()
    entered.wait()
    try:
        yield
    finally:
        released.set()
        thread.join()


def test_fork_during_training_raises_in_child(rows):
    x, y = rows
    net, other_net = nncore.Net([3, 4, 2]), nncore.Net([3, 2])
    trainer = nncore.Trainer(net)
    trainer.step(x[0], y[0])
    with block_in_thread(lambda block: trainer.run(x, y, callback=block)):
        assert run_in_child(lambda: net.predict(x[0])) == 1
        assert run_in_child(lambda: trainer.step(x[0], y[0])) == 1
        assert run_in_child(lambda: other_net.predict(x)) == 0
    assert run_in_child(lambda: net.predict(x[0])) == 0


def test_fork_during_prediction_keeps_net_usable(rng):
    net, x = nncore.Net([3, 4, 2]), rng.normal(size=(1000, 3))
    expected = net.predict(x[0])

    def predict_blocked(block):
        net._forward = block
        net.predict(x)

    with block_in_thread(predict_blocked):
        del net._forward
        assert run_in_child(lambda: np.testing.assert_equal(net.predict(x[0]), expected)) == 0


def test_fork_after_threaded_step_trains_in_child(rng):
    trainer, x, y = create_trainer("adam", 2), rng.normal(size=(3000, 8)), rng.normal(size=3000)
    trainer.step(x, y)
    assert run_in_child(lambda: trainer.step(x, y)) == 0
