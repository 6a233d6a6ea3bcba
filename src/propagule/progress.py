"""How the library tells a front end what it is doing, without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

logger = logging.getLogger("propagule")
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def stage(title: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Mark a stretch of work. The context gives a function to call with each amount done, out of `total`."""
    listener = _listener.get()
    return listener(title, total) if listener else nullcontext(lambda amount: None)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Send the stages that start inside this context to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
