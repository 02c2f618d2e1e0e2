"""Python code that C calls: exceptions, signal handlers, progress bars and threads."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from ctypes import pointer
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from . import _abi as abi
from ._structs import check_unsigned

_SIGNAL_NUMBERS = [int(number) for number in signal.valid_signals()]
# signal.getsignal converts each result to an enumeration, which costs far more than the query.
_get_signal_handler = import_module("_signal").getsignal


class CallbackExceptionGuard:
    """Stores an exception raised under a C call, which ctypes would print and discard.

    C calls are made inside `with guard:`, which raises the exception afterwards. Python runs signal
    handlers on entry to a callback, outside any `try` in it, so the guard also wraps each handler.
    """

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self._handlers: dict[int, tuple[Any, Any]] = {}  # signal number: (original, wrapper)
        self._defers_exceptions = False

    def wrap(self, function: Callable[..., int], failure_result: int) -> Callable[..., int]:
        """Returns a callback that gives `failure_result` to C once there is an exception."""

        def callback(*arguments: Any) -> int:
            if self._error is not None:
                return failure_result
            is_main_thread = self._defers_exceptions and _is_main_thread()
            try:
                if is_main_thread:
                    self._defers_exceptions = False  # a signal can interrupt the user's code
                return function(*arguments)
            except BaseException as error:
                self._error = error
                return failure_result
            finally:
                if is_main_thread:
                    self._defers_exceptions = True
                    self._wrap_signal_handlers()  # `function` may have installed one

        return callback

    def _wrap_signal_handler(self, number: int, original: Any) -> None:
        def wrapper(number: int, frame: Any) -> None:
            try:
                original(number, frame)
            except BaseException as error:
                if not self._defers_exceptions:
                    raise
                if self._error is None:
                    self._error = error

        self._handlers[number] = original, wrapper
        signal.signal(number, wrapper)

    def _wrap_signal_handlers(self) -> None:
        for number, handler in zip(
            _SIGNAL_NUMBERS, map(_get_signal_handler, _SIGNAL_NUMBERS), strict=True
        ):
            if callable(handler) and handler is not self._handlers.get(number, (None, None))[1]:
                self._wrap_signal_handler(number, handler)

    def _restore_signal_handlers(self) -> None:
        while self._handlers:
            number, (original, wrapper) = self._handlers.popitem()
            if _get_signal_handler(number) is wrapper:
                signal.signal(number, original)

    def __enter__(self) -> None:
        if _is_main_thread():
            self._wrap_signal_handlers()
            self._defers_exceptions = True

    def __exit__(self, *_: object) -> None:
        try:
            self._restore_signal_handlers()
        finally:
            error, self._error, self._defers_exceptions = self._error, None, False
        if error is not None:
            raise error from None


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def c_parallel(threads: int | None) -> Any:
    """Returns a pointer to an nn_parallel, by default for every core; None for one thread."""
    if threads is None:
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        threads = len(allowed) or os.cpu_count() or 1
    if check_unsigned(threads, "threads") < 2:
        return None
    # A forked child has none of its parent's threads. They end when the pool is collected.
    pools_by_process: dict[int, ThreadPoolExecutor] = {}

    def parallel_for(_: Any, task: Any, work: Any, count: int) -> None:
        indices = iter(range(count))

        def run_tasks() -> None:
            for index in indices:
                task(work, index)

        if (pool := pools_by_process.get(os.getpid())) is None:
            pool = pools_by_process[os.getpid()] = ThreadPoolExecutor(threads - 1, "nncore")
        futures: list[Future[None]] = []
        with suppress(RuntimeError):  # no thread can be started: this one runs the remaining tasks
            futures.extend(pool.submit(run_tasks) for _ in range(min(count, threads) - 1))
        run_tasks()
        for future in futures:
            if not future.cancel():
                future.result()

    callback = abi.nn_parallel_parallel_for(parallel_for)
    return pointer(abi.nn_parallel(parallel_for=callback, workers=threads))


@contextmanager
def progress_bar(enabled: bool | None, unit: str) -> Iterator[Callable[[str], None]]:
    """Yields a function to call at each epoch. With `enabled` None, a bar appears after a second if
    tqdm is installed and the output is a terminal or a notebook."""
    if enabled is None:
        is_interactive = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        is_shown = bool(is_interactive and find_spec("tqdm"))
    else:
        is_shown = enabled
    if not is_shown:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(unit=f" {unit}", delay=0 if enabled else 1, leave=bool(enabled)) as bar:

        def advance(text: str) -> None:
            bar.set_postfix_str(text, refresh=False)
            bar.update()

        yield advance
