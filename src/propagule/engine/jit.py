"""How kernels are compiled: lazily, cached on disk, and free of the GIL.

Kernels are serial and take a range of rows. Numba's own parallel loops can abort a process after a fork or when two
threads enter them, so threads come from `threads.parallel_map` instead.

`a[i] = max(a[i], x)` and the like compile to a masked store, which makes a loop up to three times as slow on AMD's
processors with AVX2. So some kernels take the `abs` of a value that cannot be negative, or add in place of choosing.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from propagule.progress import logger

# NUMBA_DISABLE_JIT=1, which debuggers and coverage tools ask for, leaves the kernels as slow Python.
COMPILED = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]

_kernels: list[Any] = []


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use. Sums may be reordered, so that they vectorise; NaN and infinity still work."""
    if not COMPILED:
        return np.errstate(all="ignore")(function)
    options: Any = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}, "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(function, nogil=True, **options)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    _kernels.append(compiled)
    return compiled


def emit_prefetch(builder: Any, address: Any) -> None:
    """Generate the instruction that starts fetching an address into the cache. One out of bounds does no harm."""
    word = cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)])


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    """In a kernel, start fetching `array.flat[place]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        emit_prefetch(builder, builder.gep(data, [arguments[1]]))

    return numba.void(array, numba.intp), generate


prefetch: Any = intrinsic(_prefetch) if COMPILED else lambda array, place: None


def _lowest_bit(_: Any, bits: Any) -> Any:
    """In a kernel, the place of the lowest bit that is set."""
    return bits(bits), lambda context, builder, signature, arguments: builder.cttz(*arguments, cgutils.true_bit)


lowest_bit: Any = intrinsic(_lowest_bit) if COMPILED else lambda bits: np.uint64(int(bits & -bits).bit_length() - 1)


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
