"""How the library tells a front end what it is doing, without printing."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import takewhile
from traceback import walk_stack
from typing import TypeVar

from propagule.errors import PropaguleWarning

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]
Value = TypeVar("Value")

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_quiet: ContextVar[bool] = ContextVar("quiet", default=False)

logger = logging.getLogger("propagule")
logger.addFilter(lambda record: not _quiet.get() or getattr(record, "always", False))


def stage(title: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Mark a stretch of work. The context gives a function to call with each amount done, out of `total`."""
    listener = _listener.get()
    return listener(title, total) if listener and not _quiet.get() else nullcontext(lambda amount: None)


def advise(message: str) -> None:
    """Warn the user about their seeds or labels, unless the call is an inner one."""
    if not _quiet.get():
        callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe()))
        inside = len(list(takewhile(lambda name: name.partition(".")[0] == "propagule", callers)))
        warnings.warn(message, PropaguleWarning, stacklevel=1 + inside)  # It points at the user's line.


def listen(listener: Listener) -> AbstractContextManager[None]:
    """Send the stages that start inside this context to `listener`, which may be called from any thread."""
    return holding(_listener, listener)


def quietly() -> AbstractContextManager[None]:
    """Drop the stages, notices and advice of inner calls, such as the many runs of an evaluation."""
    return holding(_quiet, True)


@contextmanager
def holding(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    """Give a context variable a value for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
