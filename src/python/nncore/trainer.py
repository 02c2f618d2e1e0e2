"""Trainers: single steps, the epoch loop, checkpoints and a replay buffer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from ctypes import POINTER, byref, c_float, c_size_t, c_void_p, cast, create_string_buffer
from ctypes import pointer as pointer_to
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from . import _abi as abi
from ._arrays import FLOAT32, Floats, as_rows, c_samples, empty, pointer
from ._callbacks import CallbackExceptionGuard, c_parallel, progress_bar
from ._calls import (
    LOSSES,
    ConvergenceWarning,
    Error,
    FilePath,
    Handle,
    call_with_error,
    check,
    decode,
    encode,
    encode_path,
    get_enum_names,
    get_enum_value,
    iterate_until_null,
    warn,
)
from ._columns import check_indexes, is_table
from ._library import MAX_FAST_PATH_FLOPS, lib, unchecked_lib
from ._structs import check_unsigned
from ._tables import TableOptions
from ._training_data import Samples
from .net import Net
from .rules import Option, Rule, c_rule

if TYPE_CHECKING:
    from typing_extensions import Unpack

_unchecked_step = unchecked_lib.nn_trainer_step
_MAX_FAST_PATH_ROWS = 256
_MAX_FAST_PATH_SHAPES = 16


@dataclass
class Progress:
    """Where the epoch loop stands. `history` has (epoch, training loss, validation loss or NaN)
    for each epoch so far, and `stop` says why the loop ended."""

    epoch: int
    best_epoch: int
    stop: str
    training_loss: float
    validation_loss: float
    best_loss: float
    history: list[tuple[int, float, float]] = field(repr=False)

    @classmethod
    def _from_c(cls, progress: Any, history: list[tuple[int, float, float]]) -> Progress:
        stop = get_enum_names("nn_stop")[progress.stop]
        return cls(**progress.get_numeric_fields() | {"stop": stop}, history=history)


def _reject_reentrant_call(net: Net, callback: Callable[[Any], int]) -> Callable[[Any], int]:
    """Refuses calls on a net while a rule's callback runs in the middle of its step."""

    def guarded(argument: Any) -> int:
        net._lock.is_inside_rule = True
        try:
            return callback(argument)
        finally:
            net._lock.is_inside_rule = False

    return guarded


class Trainer:
    """A net, a learning rule, a loss and the rule's state.

    `rule` is a name from list_rules() or a Rule. Keywords such as `rate=0.01` set its options,
    which can also be read and changed as `trainer["rate"]`. `window` is the rows that a gradient
    reaches back through in a dynamic net. `threads` serve large steps; None means all cores.

    With `allow_missing_targets`, a NaN target is skipped and the other targets of its row are used.
    It is enabled automatically if the first data that the trainer sees is a table with such rows.
    """

    def __init__(
        self,
        net: Net,
        rule: str | Rule = "adam",
        *,
        loss: str = "default",
        window: int = 0,
        threads: int | None = 1,
        allow_missing_targets: bool = False,
        **options: float,
    ) -> None:
        if not isinstance(net, Net):
            raise TypeError(f"a trainer needs a Net, not {type(net).__name__}")
        self._net, self._lock, self._exception_guard = net, net._lock, CallbackExceptionGuard()
        self._made_with = rule, loss, window, threads
        self._rule = c_rule(rule, self._exception_guard, partial(_reject_reentrant_call, net))
        self._config = abi.nn_trainer_config(
            loss=get_enum_value(loss, LOSSES, "loss"),
            flags=abi.NN_TRAINER_ALLOW_MISSING_TARGETS * bool(allow_missing_targets),
            window=window,
            parallel=c_parallel(threads),
        )
        self._calls_back = isinstance(rule, Rule) or bool(self._config.parallel)
        self._loss = c_float()
        self._loss_address = byref(self._loss)
        self._assigned_options = dict(options)
        with self._lock.hold():
            self._create_handle()
            net._dependents.add(self)

    def _create_handle(self) -> None:
        """Creates the nn_trainer, in its initial state, for the net's current handle."""
        handle, subject = (
            Handle(abi.nn_trainer, lib.nn_trainer_destroy),
            decode(self._rule.contents.name),
        )
        arguments = handle.pointer, self._net._net, self._rule, self._config
        with self._exception_guard if self._calls_back else nullcontext():
            self._net._call(lib.nn_trainer_create, *arguments, subject=subject)
        self._handle, self._net_handle, self._is_initial = handle, self._net._net, True
        self._address = c_void_p.from_param(cast(handle.pointer, c_void_p).value)
        self._fast_path_rows: dict[tuple[tuple[int, ...], tuple[int, ...]], Any] = {}
        for name, value in list(self._assigned_options.items()):
            self[name] = value

    @property
    def allow_missing_targets(self) -> bool:
        return bool(self._config.flags & abi.NN_TRAINER_ALLOW_MISSING_TARGETS)

    @property
    def rejected_count(self) -> int:
        """The number of online steps that the residual gate has rejected."""
        return int(lib.nn_trainer_get_rejected_count(self._handle))

    def _toggle_missing_targets(self) -> None:
        self._config.flags ^= abi.NN_TRAINER_ALLOW_MISSING_TARGETS
        try:
            self._create_handle()
        except Error:
            self._config.flags ^= abi.NN_TRAINER_ALLOW_MISSING_TARGETS
            raise

    @property
    def net(self) -> Net:
        return self._net

    def _call(self, function: Callable[..., int], *arguments: Any, subject: str = "") -> None:
        with self._lock.mutex:
            if self._net._inside_run or self._net._lock.is_inside_rule:
                raise RuntimeError("a callback cannot train the net that is being trained")
            with self._exception_guard if self._calls_back else nullcontext():
                self._net._call(function, *arguments, subject=subject)
            if function not in (lib.nn_trainer_loss, lib.nn_trainer_gradient):
                self._is_initial = False

    # Options

    @property
    def options(self) -> dict[str, Option]:
        """Those that apply to this rule and loss."""
        found = iterate_until_null(lambda index: lib.nn_trainer_option(self._handle, index))
        return {decode(option.contents.name): Option._from_c(option.contents) for option in found}

    def _option(self, function: Any, name: str, argument: Any) -> None:
        try:
            self._net._call(function, self._handle, encode(name), argument)
        except Error as error:
            option = self.options.get(name)
            hint = f"from {option.min:g} to {option.max:g}" if option else ", ".join(self.options)
            raise Error(f"{name}: {error} ({hint})", error.status) from None

    def __getitem__(self, name: str) -> float:
        value = c_float()
        self._option(lib.nn_trainer_get, name, value)
        return value.value

    def __setitem__(self, name: str, value: float) -> None:
        self._option(lib.nn_trainer_set, name, float(value))
        self._assigned_options[name] = value

    # Steps

    def _encode(self, x: Any, y: Any, weight: Any, options: Mapping[str, Any]) -> Any:
        """Returns an nn_samples."""
        if weight is not None:
            check_indexes({"x": x, "y": y, "weight": weight})
        if y is None and self._rule.contents.needs & abi.NN_NEEDS_NO_TARGET:
            samples = self._net._encode_inputs(x, options)
        else:
            samples = self._net._encode_samples(x, y, options)
            if is_table(x) and not self.allow_missing_targets:
                self._accept_missing_targets(samples)
        return c_samples(samples.x, samples.y, samples.select_weights(weight))

    def _accept_missing_targets(self, samples: Samples) -> None:
        if samples.y is None or not np.isnan(samples.y).any():
            return
        with self._lock.hold():
            if not self._is_initial or self._net._inside_run:
                raise ValueError(
                    "some rows lack a target; create the Trainer with allow_missing_targets=True"
                )
            self._toggle_missing_targets()

    def step(
        self, x: Any, y: Any = None, weight: Any = None, **options: Unpack[TableOptions]
    ) -> float:
        """Makes one update from these rows, and returns the loss from before it."""
        # Fast path, as in Net.predict: a small step on shapes that have passed the checks below.
        arrays = type(x) is ndarray and type(y) is ndarray and weight is None and not options
        if arrays and (rows := self._fast_path_rows.get((x.shape, y.shape))):
            net = self._net
            if net._has_offsets:
                x = net._convert_rows(x, net._input_offsets, "x")
                y = net._convert_rows(y, net._output_offsets, "y")
            elif x.dtype is not FLOAT32 or y.dtype is not FLOAT32:
                x, y = as_rows(x, net._inputs, "x"), as_rows(y, net._outputs, "y")
            with self._lock.mutex:
                if not (net._inside_run or self._lock.is_inside_rule):
                    status = _unchecked_step(
                        self._address, x.tobytes(), y.tobytes(), rows, self._loss_address
                    )
                    if not status:
                        return self._loss.value
                    check(status, "step")
        samples, loss = self._encode(x, y, weight, options), c_float()
        self._call(lib.nn_trainer_step_samples, self._handle, samples, loss, subject="step")
        if (
            arrays
            and self._allows_fast_path(samples.rows)
            and y.size == samples.rows * self._net._outputs
        ):
            self._fast_path_rows[x.shape, y.shape] = c_size_t.from_param(samples.rows)
        return loss.value

    def _allows_fast_path(self, rows: int) -> bool:
        return bool(
            self._rule.contents.update
            and not self._calls_back
            and rows <= min(_MAX_FAST_PATH_ROWS, MAX_FAST_PATH_FLOPS // self._net._param_count)
            and len(self._fast_path_rows) < _MAX_FAST_PATH_SHAPES
        )

    def step_gradient(self, x: Any, gradient: Any, **options: Unpack[TableOptions]) -> None:
        """A step for a cost of your own: `gradient` is its derivative by each row's outputs."""
        check_indexes({"x": x, "gradient": gradient})
        rows = self._net._encode_inputs(x, options).x
        slopes = as_rows(gradient, self._net._outputs, "gradient", len(rows))
        arguments = self._handle, pointer(rows), pointer(slopes), len(rows)
        self._call(lib.nn_trainer_step_gradient, *arguments, subject="step")

    def loss(
        self, x: Any, y: Any = None, weight: Any = None, **options: Unpack[TableOptions]
    ) -> float:
        """The mean loss on some rows, in scaled units, without learning."""
        samples, loss = self._encode(x, y, weight, options), c_float()
        self._call(lib.nn_trainer_loss, self._handle, samples, loss, subject="loss")
        return loss.value

    def gradient(
        self, x: Any, y: Any = None, weight: Any = None, **options: Unpack[TableOptions]
    ) -> Floats:
        """The gradient of `loss`, in the order of Net.get_params."""
        samples, gradient = self._encode(x, y, weight, options), empty(self._net._param_count)
        arguments = self._handle, samples, pointer(gradient), len(gradient), None
        self._call(lib.nn_trainer_gradient, *arguments, subject="gradient")
        return gradient

    def snapshot(self) -> None:
        """Remembers the weights, for `roll_back`."""
        self._call(lib.nn_trainer_snapshot, self._handle)

    def roll_back(self) -> None:
        """Returns to the last snapshot, or the first weights, and resets the rule's state."""
        self._call(lib.nn_trainer_roll_back, self._handle)

    def run(
        self,
        x: Any,
        y: Any = None,
        *,
        weight: Any = None,
        validation: Any = None,
        epochs: int = 0,
        batch: int = 0,
        patience: int = 0,
        goal: float = 0.0,
        shuffle: bool = True,
        keep_last: bool = False,
        resume: bool = False,
        callback: Callable[[Progress], object] | None = None,
        progress: bool | None = None,
        **options: Unpack[TableOptions],
    ) -> Progress:
        """Trains by epochs, and leaves the net with the best weights seen. Zeros mean the defaults
        of nn_run_config. `validation` is a pair (x, y) or a table. `callback` comes after each
        epoch; it may set options, predict and save, and returns True to stop."""
        training, result, guard = (
            self._encode(x, y, weight, options),
            abi.nn_progress(),
            self._exception_guard,
        )
        config = abi.nn_run_config(epochs=epochs, batch=batch, patience=patience, goal=goal)
        config.flags = (
            abi.NN_RUN_IN_ORDER * (not shuffle)
            | abi.NN_RUN_KEEP_LAST * bool(keep_last)
            | abi.NN_RUN_RESUME * bool(resume)
        )
        if validation is not None:
            validation_x, validation_y = (validation, None) if is_table(validation) else validation
            config.validation = pointer_to(self._encode(validation_x, validation_y, None, options))
        history: list[tuple[int, float, float]] = []

        def after_epoch(_: Any, given: Any) -> int:
            now = given.contents
            held = float("nan") if validation is None else now.validation_loss
            history.append((now.epoch, now.training_loss, held))
            advance(f"loss {now.best_loss:.4g}")
            return bool(callback and callback(Progress._from_c(now, history)))

        def train() -> int:
            self._net._inside_run = True
            try:
                with nullcontext() if self._calls_back else guard:
                    return int(lib.nn_trainer_run(self._handle, training, config, result))
            finally:
                self._net._inside_run = False

        config.progress = abi.nn_progress_callback(guard.wrap(after_epoch, 1))
        with progress_bar(progress, "epochs") as advance:
            self._call(train, subject="run")
        outcome = Progress._from_c(result, history)
        if outcome.stop == "diverged":
            warn("training did not converge: the weights diverged", ConvergenceWarning)
        return outcome

    # Checkpoints

    def save(self, path: FilePath) -> None:
        """Writes a checkpoint: all that training has changed."""
        self._net._call(_call_and_raise, lib.nn_trainer_save, self._handle, encode_path(path))

    def load(self, path: FilePath) -> None:
        """Goes back to a checkpoint of the same net and rule; then step, or run with `resume`."""
        with self._lock.hold():
            try:
                self._call(_call_and_raise, lib.nn_trainer_load, self._handle, encode_path(path))
            except Error as error:
                if error.status != abi.NN_ERROR_MISMATCH or not self._is_initial:
                    raise
                self._load_with_other_flag(path, error)

    def _load_with_other_flag(self, path: FilePath, mismatch: Error) -> None:
        """A checkpoint records allow_missing_targets, which a table may have enabled."""
        flags = self._config.flags
        try:
            self._toggle_missing_targets()
            self._call(_call_and_raise, lib.nn_trainer_load, self._handle, encode_path(path))
        except Error:
            if self._config.flags != flags:
                self._toggle_missing_targets()
            raise mismatch from None

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock.hold():
            image = create_string_buffer(lib.nn_trainer_checkpoint_size(self._handle))
            self._net._call(lib.nn_trainer_write_checkpoint, self._handle, image, len(image))
        return self._net, (*self._made_with, self.allow_missing_targets), image.raw

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        net, (rule, *settings), image = state
        keywords = zip(
            ("loss", "window", "threads", "allow_missing_targets"), settings, strict=False
        )
        Trainer.__init__(self, net, rule, **dict(keywords))
        self._call(lib.nn_trainer_read_checkpoint, self._handle, image, len(image))


def _call_and_raise(function: Callable[..., int], *arguments: Any) -> int:
    call_with_error(function, *arguments)
    return abi.NN_OK


class Replay:
    """On-line learning that does not forget: a buffer of `capacity` samples, spread over the inputs
    that have been seen, from which `repeats` old ones follow each new one."""

    def __init__(self, trainer: Trainer, capacity: int, repeats: int = 4) -> None:
        self._trainer, self._capacity = trainer, check_unsigned(capacity, "capacity")
        self._repeats = check_unsigned(repeats, "repeats")
        with trainer._lock.hold():
            self._create_handle()
            trainer.net._dependents.add(self)

    def _create_handle(self) -> None:
        """Creates an empty nn_replay for the net's current handle."""
        net, size, replay = self._trainer.net._net, c_size_t(), POINTER(abi.nn_replay)()
        check(lib.nn_replay_size(net, self._capacity, size), "replay")
        memory = create_string_buffer(size.value)
        check(lib.nn_replay_init(replay, memory, size, net, self._capacity), "replay")
        self._replay, self._memory, self._net_handle = replay, memory, net

    def add(self, x: Any, y: Any = None, **options: Unpack[TableOptions]) -> None:
        """Offers rows without learning from them, such as those of the first training."""
        samples = self._trainer.net._encode_samples(x, y, options)
        arguments = pointer(samples.x), pointer(samples.y), len(samples.x)
        with self._trainer._lock.mutex:
            self._trainer._call(lib.nn_replay_add, self._replay, *arguments)

    def step(self, x: Any, y: Any = None, **options: Unpack[TableOptions]) -> float:
        """Learns from one new sample and some old ones, and returns the new one's loss."""
        trainer, loss = self._trainer, c_float()
        samples = trainer.net._encode_samples(x, y, options)
        row = as_rows(samples.x, trainer.net.inputs, "x", 1)
        arguments = pointer(row), pointer(samples.y), self._repeats, loss
        with trainer._lock.mutex:
            trainer._call(
                lib.nn_replay_step, self._replay, trainer._handle, *arguments, subject="step"
            )
        return loss.value
