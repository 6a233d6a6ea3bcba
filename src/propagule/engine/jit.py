"""How kernels are compiled: lazily, cached on disk, and free of the GIL.

Kernels are serial and take a range of rows. Numba's own parallel loops can abort a process after a fork or when two
threads enter them, so threads come from `threads.each` instead.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event

from propagule.progress import logger

_kernels: list[Any] = []


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use. Sums may be reordered, so that they vectorise; NaN and infinity still work."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    _kernels.append(compiled)
    return compiled


class _CompileNotice(event.Listener):
    """Says once that the wait is for the compiler. Numba sends no event when it finds a kernel in its cache."""

    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"] in _kernels:
            self.said = True
            logger.info(
                "Compiling for this machine. It takes a few seconds, on the first run only.", extra={"always": True}
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
