"""One pool of threads for all kernels, safe after a fork and from several callers at once."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from propagule.errors import InputError
from propagule.progress import holding

Item = TypeVar("Item")
Result = TypeVar("Result")

_count: ContextVar[Callable[[], int] | None] = ContextVar("threads", default=None)


def use_threads(count: int | None) -> AbstractContextManager[None]:
    """Limit the threads that the library uses.

    Parameters
    ----------
    count
        The number of threads. None means every core, or NUMBA_NUM_THREADS where that is set.

    Returns
    -------
    A context manager. The limit holds inside its `with` block.
    """
    if count is not None and count < 1:
        raise InputError(f"The number of threads must be at least 1, not {count}.")
    return holding(_count, lambda: count or _cores())


def thread_count() -> int:
    """The number of threads that work started here may use."""
    return (_count.get() or _cores)()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None) -> list[Result]:
    """`[function(item) for item in items]`, on at `most` so many threads.

    Calls inside `function` share the rest, and take over the threads that have run out of items.
    """
    work = list(items)
    if len(work) <= 1 or (threads := min(total := thread_count(), len(work), most or len(work))) <= 1:
        return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    waiting, busy = deque(range(len(work))), [None] * threads

    def drain(take: Callable[[], int]) -> None:
        _count.set(lambda: total // len(busy))
        try:
            while (index := _next(take)) is not None:
                results[index] = function(work[index])
        except BaseException:
            waiting.clear()  # After an error or Ctrl-C the other threads start nothing new.
            raise
        finally:
            busy.pop()

    # The caller works from one end and the pool from the other, so a piece tends to stay in one core's cache.
    pool = _shared(os.getpid()).pool
    futures = [pool.submit(copy_context().run, drain, waiting.pop) for _ in range(threads - 1)]
    copy_context().run(drain, waiting.popleft)
    for future in futures:
        if not future.cancel():
            future.result()
    return results


def spans(size: int, step: int) -> list[slice]:
    """Cut range(size) into nearly equal slices of at most `step`.

    The cuts do not depend on the number of threads, so neither does the rounding of a sum over them.
    """
    count = -(-size // max(step, 1))
    return [slice(size * part // count, size * (part + 1) // count) for part in range(count)]


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, while `parallel_map` supplies the threads.

    The setting is the process's, and threadpoolctl lets only the thread that changed it change it back. So the first
    caller does both, and those who come meanwhile leave it alone.
    """
    with ExitStack() as stack:
        if (lock := _shared(os.getpid()).blas_lock).acquire(blocking=False):
            stack.callback(lock.release)
            stack.enter_context(_blas().limit(limits=1, user_api="blas"))
        yield


class _Shared:
    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(os.cpu_count() or 1, 2), thread_name_prefix="propagule")
        self.blas_lock = threading.Lock()


@cache
def _shared(process: int) -> _Shared:
    """Keyed by process, because a forked child inherits a pool without its threads."""
    return _Shared()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@cache
def _cores() -> int:
    from numba import config

    return int(config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def _next(take: Callable[[], int]) -> int | None:
    try:
        return take()
    except IndexError:
        return None
