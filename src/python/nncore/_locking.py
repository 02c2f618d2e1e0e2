"""The lock of a model, and its state in a forked child process."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_void_p
from typing import Any

_FORK_TIMEOUT_SECONDS = 0.25  # for all the calls in progress together

_locks: weakref.WeakValueDictionary[int, ModelLock] = weakref.WeakValueDictionary()
_fork_state = threading.local()


class _PoisonedMutex:
    """Replaces a mutex whose owner was modifying the model and does not exist in this process."""

    def acquire(self, timeout: float = -1) -> bool:
        return False

    def __enter__(self) -> None:
        raise RuntimeError(
            "this process was forked while another thread was modifying the model, so its state "
            "is undefined; fork outside the call, or give the child a copy()"
        )

    def __exit__(self, *_: object) -> None: ...


class ModelLock:
    """A reentrant `mutex`, and the handle for fast-path calls, which rely on the GIL instead.

    `fast_path_handle` is NULL during any other call, so that C rejects a fast-path call, which then
    falls back to the mutex.
    """

    def __init__(self) -> None:
        self.mutex: Any = threading.RLock()
        self.fast_path_handle = c_void_p()
        self.is_inside_rule = False
        self._address: int | None = None
        self._depth, self._is_read_only = 0, False
        _locks[id(self)] = self

    def set_address(self, address: int | None) -> None:
        with self.hold():
            self._address = address

    def _enter(self, depth: int, read_only: bool) -> None:
        self.fast_path_handle.value, self._depth = None, depth + 1
        if not depth:
            self._is_read_only = read_only

    def _leave(self, depth: int) -> None:
        self._depth = depth
        if not depth:
            self.fast_path_handle.value, self._is_read_only = self._address, False

    @contextmanager
    def hold(self, read_only: bool = False) -> Iterator[None]:
        """Excludes all other threads. `read_only` means that no weight or state changes, in this
        call or those nested in it."""
        with self.mutex:
            depth = self._depth
            try:
                self._enter(depth, read_only)
                yield
            finally:
                self._leave(depth)

    def call(self, function: Callable[..., int], arguments: Any, read_only: bool = False) -> int:
        """Calls `function` as inside `hold`, without the overhead of a context manager."""
        with self.mutex:
            depth = self._depth
            try:
                self._enter(depth, read_only)
                self.reject_reentrant_call()
                return function(*arguments)
            finally:
                self._leave(depth)

    def reject_reentrant_call(self) -> None:
        if self.is_inside_rule:
            raise RuntimeError("a learning rule cannot use the net that it is training")

    def reset_after_fork(self) -> None:
        """Replaces a mutex that a thread of the parent process held."""
        self.mutex = threading.RLock() if self._is_read_only else _PoisonedMutex()
        self.fast_path_handle.value = self._address if self._is_read_only else None
        self._depth, self._is_read_only = 0, False


def _acquire_before_fork() -> None:
    """Waits for short calls to finish, so that the child gets consistent models."""
    deadline = time.monotonic() + _FORK_TIMEOUT_SECONDS
    _fork_state.acquired = acquired = {}
    for reference in _locks.valuerefs():
        lock = reference()
        if lock and lock.mutex.acquire(timeout=max(0, deadline - time.monotonic())):
            acquired[id(lock)] = lock


def _release_after_fork() -> None:
    for lock in vars(_fork_state).pop("acquired", {}).values():
        lock.mutex.release()


def _reset_in_child() -> None:
    acquired = getattr(_fork_state, "acquired", {})
    for key, lock in list(_locks.items()):
        if key not in acquired:
            lock.reset_after_fork()
    _release_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_before_fork,
        after_in_parent=_release_after_fork,
        after_in_child=_reset_in_child,
    )
