"""Learning rules: the built-in ones, and those that are written in Python."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from ctypes import c_float
from ctypes import pointer as pointer_to
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from . import _abi as abi
from ._arrays import Floats, as_shape, empty, pointer, view
from ._callbacks import CallbackExceptionGuard
from ._calls import Error, c_array, check, decode, encode, get_enum_value, iterate_until_null
from ._library import lib
from ._structs import check_unsigned

_LARGEST = float(np.finfo(np.float32).max)
_NEEDS = {
    "gradient": abi.NN_NEEDS_GRADIENT,
    "activity": abi.NN_NEEDS_ACTIVITY,
    "error": abi.NN_NEEDS_ERROR,
    "no_target": abi.NN_NEEDS_NO_TARGET,
    "no_bias": abi.NN_NEEDS_NO_BIAS,
    "jacobian": abi.NN_NEEDS_JACOBIAN,
}
_BUILT_IN = {decode(rule.contents.name): rule for rule in iterate_until_null(lib.nn_rule_at)}


@dataclass(frozen=True)
class Option:
    """A number that can be set by name: its default and its range."""

    initial: float
    min: float = -_LARGEST
    max: float = _LARGEST
    help: str = ""

    @classmethod
    def _from_c(cls, option: Any) -> Option:
        return cls(option.initial, option.min, option.max, decode(option.help or b""))


def list_rules() -> dict[str, dict[str, Option]]:
    """The built-in rules, each with its own options."""
    rules = {name: rule.contents for name, rule in _BUILT_IN.items()}
    return {
        name: {decode(o.name): Option._from_c(o) for o in rule.options[: rule.option_count]}
        for name, rule in rules.items()
    }


@dataclass
class Update:
    """One block of weights, (senders, receivers), for a rule to change. A bias has one sender.

    Change `weights` and `slots`. Which of the other arrays are there depends on Rule.needs.
    """

    weights: Floats
    slots: list[Floats]
    gradient: Floats | None
    pre: Floats | None
    post: Floats | None
    target: Floats | None
    error: Floats | None
    options: dict[str, float]
    step: int


class Step:
    """One iteration, for a rule to make: change `weights` and `slots`, and set `loss` to that from
    before the change, and `converged` when nothing more can be gained."""

    def __init__(self, step: Any, options: dict[str, float], slots: list[Floats]) -> None:
        held = step.contents
        self._step, self._thread = step, threading.get_ident()
        self._count, self._outputs = held.count, held.outputs
        self.weights = view(held.weights, held.count).copy()
        self.rows: int = held.rows
        self.step: int = held.step
        self.trust: float = held.trust
        self.options, self.slots = options, slots
        self.loss, self.converged = 0.0, False

    def _call_step_service(self, function: Any, weights: Any, *arguments: Any) -> None:
        if self._step is None or threading.get_ident() != self._thread:
            raise RuntimeError("a Step works only inside the call that it was given to")
        values = as_shape(weights, (self._count,), "weights")
        with CallbackExceptionGuard():  # the trainer's parallel_for may be called
            check(function(self._step, pointer(values), *arguments))

    def gradient(self, weights: Any) -> tuple[float, Floats]:
        """The loss at these weights, with the trainer's penalties, and its gradient."""
        loss, gradient = c_float(), empty(self._count)
        self._call_step_service(lib.nn_step_loss, weights, loss, pointer(gradient))
        return loss.value, gradient

    def normal(self, weights: Any) -> tuple[float, Floats, Floats]:
        """The mean loss, and J'J and J'r summed over the rows. It needs "jacobian"."""
        count, stride = self._count, -(-self._count // 16) * 16
        loss, jtj, jtr = c_float(), empty(count, stride), empty(count)
        self._call_step_service(
            lib.nn_step_normal, weights, pointer(jtj), stride, pointer(jtr), loss
        )
        lower = np.tril(jtj[:, :count])
        return loss.value, lower + np.tril(lower, -1).T, jtr

    def jacobian(self, weights: Any, row: int) -> tuple[Floats, Floats]:
        """One row's J, (outputs, weights), and r. It needs "jacobian"."""
        jacobian, residual = empty(self._outputs, self._count), empty(self._outputs)
        arguments = check_unsigned(row, "row"), pointer(jacobian), pointer(residual)
        self._call_step_service(lib.nn_step_jacobian, weights, *arguments)
        return jacobian, residual


@dataclass(frozen=True)
class Rule:
    """A learning rule in Python, with either an `update` or a `step` function.

    `needs` holds words from gradient, activity, error, no_target, no_bias and jacobian, as in
    rule.h; an `update` rule that names none gets the gradient. `slots` is how many floats of state
    the rule keeps for each weight, and `batch` the rows a step by default, 0 for all.
    """

    name: str
    update: Callable[[Update], object] | None = None
    step: Callable[[Step], object] | None = None
    needs: tuple[str, ...] = ()
    options: Mapping[str, float | Option] = field(default_factory=dict)
    slots: int = 0
    batch: int = 0


def _write_back(places: list[Floats], arrays: list[Floats]) -> None:
    for place, array in zip(places, arrays, strict=True):
        place[...] = as_shape(array, place.shape, "what the rule left")


class _Callbacks:
    """Calls a Rule on copies of C's arrays, so that one which it keeps cannot dangle."""

    def __init__(self, rule: Rule) -> None:
        self.rule, self.option_names = rule, list(rule.options)

    def options(self, values: Any) -> dict[str, float]:
        return {name: values[index] for index, name in enumerate(self.option_names)}

    def update(self, given: Any) -> int:
        held = given.contents
        shape = held.senders, held.receivers
        strides = 4 * held.sender_stride, 4 * held.receiver_stride

        def block(address: Any) -> Floats:
            return as_strided(view(address, held.count), shape, strides)

        def vector(address: Any, length: int) -> Floats | None:
            return view(address, length).copy() if address else None

        blocks = [block(address) for address in (held.weights, *held.slots[: self.rule.slots])]
        update = Update(
            weights=blocks[0].copy(),
            slots=[slot.copy() for slot in blocks[1:]],
            gradient=block(held.gradient).copy() if held.gradient else None,
            pre=vector(held.pre, held.senders),
            post=vector(held.post, held.receivers),
            target=vector(held.target, held.receivers),
            error=vector(held.error, held.receivers),
            options=self.options(held.options),
            step=held.step,
        )
        assert self.rule.update
        self.rule.update(update)
        _write_back(blocks, [update.weights, *update.slots])
        return abi.NN_OK

    def step(self, given: Any) -> int:
        held = given.contents
        slots = view(held.state, self.rule.slots, held.count)
        step = Step(given, self.options(held.options), list(slots.copy()))
        try:
            assert self.rule.step
            self.rule.step(step)
        except Error as error:
            if error.status != abi.NN_ERROR_OVERFLOW:
                raise
            return error.status  # the epoch loop takes this as divergence
        finally:
            step._step = None
        _write_back([view(held.weights, held.count), *slots], [step.weights, *step.slots])
        held.loss, held.converged = step.loss, bool(step.converged)
        return abi.NN_OK


def _c_option(name: str, given: float | Option) -> Any:
    option = given if isinstance(given, Option) else Option(given)
    limits = {"initial": option.initial, "min": option.min, "max": option.max}
    return abi.nn_option(name=encode(name), help=encode(option.help), **limits)


def c_rule(
    rule: str | Rule, guard: CallbackExceptionGuard, around: Callable[[Any], Any] = lambda f: f
) -> Any:
    """A pointer to a rule's descriptor, which must be kept while it is used. `around` decorates
    the callback of a Python rule, and `guard` takes its exceptions."""
    if not isinstance(rule, Rule):
        get_enum_value(rule, list(_BUILT_IN), "rule")
        return _BUILT_IN[rule]
    if (rule.update is None) == (rule.step is None):
        raise ValueError("a Rule needs either update or step")
    needs = set(rule.needs or (("gradient",) if rule.update else ()))
    for need in needs:
        get_enum_value(need, list(_NEEDS), "each of needs")
    options = c_array(abi.nn_option, (_c_option(*item) for item in rule.options.items()))
    descriptor = abi.nn_rule(
        needs=sum(_NEEDS[need] for need in needs),
        name=encode(rule.name),
        help=b"",
        options=options,
        option_count=len(options),
        batch=rule.batch,
    )
    callbacks, failure = _Callbacks(rule), abi.NN_ERROR_CALLBACK
    slots = check_unsigned(rule.slots, "slots")
    if rule.update:
        descriptor.slots = slots
        descriptor.update = abi.nn_rule_update(guard.wrap(around(callbacks.update), failure))
    else:
        descriptor.state_size = abi.nn_rule_state_size(lambda weights, _: slots * weights)
        descriptor.step = abi.nn_rule_step(guard.wrap(around(callbacks.step), failure))
    return pointer_to(descriptor)
