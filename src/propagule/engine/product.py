"""The product of a sparse matrix with a block of columns, where nearly all of the time goes."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from propagule.engine.jit import emit_prefetch, kernel

# The most columns that are summed in one pass over a row.
LANES = 32
# A block larger than this is mostly not in cache, and asking for its rows so many entries ahead doubles the speed.
CACHE_BYTES, AHEAD = 4_000_000, 160
CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: DTypeLike, make: Callable[..., np.ndarray] = np.empty) -> np.ndarray:
    """A block that starts on a cache line. A product reads it faster: its rows straddle fewer lines."""
    room = make(math.prod(shape) + CACHE_LINE, dtype)
    start = -room.ctypes.data % CACHE_LINE // room.itemsize
    return room[start : start - CACHE_LINE].reshape(shape)


@kernel
def multiply_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
    ahead: int | None,
    first: int,
    last: int,
) -> None:
    """out[first:last] = W[first:last] @ block. Empty `weights` stand for ones.

    Rows of `block` are fetched so many entries `ahead`. None is another type, so a small job compiles no such loops.
    """
    for column in range(0, block.shape[1], LANES):
        count = min(LANES, block.shape[1] - column)
        where = first, last, column, count, 2 * count + (len(weights) > 0)  # The last of these chooses the loop.
        _sum_rows(indptr, indices, weights, block, out, where, ahead)  # type: ignore[call-arg]


@intrinsic
def _sum_rows(_: Any, indptr: Any, indices: Any, weights: Any, block: Any, out: Any, where: Any, ahead: Any) -> Any:
    """out[row, c] = Σ weights[e] · block[indices[e], c] over each row's entries e, for `count` of c from `column` on.

    Numba would keep the running sums in memory. As LLVM vectors they stay in registers, on any processor, which is
    several times faster. A vector's length is fixed, so there is a loop for each power of two. Any other count takes
    two vectors that overlap, one at each end.
    """
    return types.void(indptr, indices, weights, block, out, types.UniTuple(types.intp, 5), ahead), _generate


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    indptr, indices, weights, block, out = (
        context.make_array(signature.args[place])(context, builder, arguments[place]) for place in range(5)
    )
    first, last, column, count, case = cgutils.unpack_tuple(builder, arguments[5])
    width, number = builder.extract_value(block.shape, 1), first.type
    element, size = context.get_data_type(signature.args[3].dtype), signature.args[3].dtype.bitwidth // 8

    def item(array: Any, place: Any) -> Any:
        return builder.load(builder.gep(array.data, [place]))

    def below(value: Any, limit: Any) -> Any:
        return builder.select(builder.icmp_signed("<", value, limit), value, builder.sub(limit, number(1)))

    def address(array: Any, line: Any, offset: Any, kind: Any = element) -> Any:
        place = builder.add(builder.add(builder.mul(builder.zext(line, number), width), column), offset)
        return builder.bitcast(builder.gep(array.data, [place]), kind.as_pointer())

    def sum_row(row: Any, lanes: int, offsets: list[Any], weighted: int) -> None:
        zeros = ir.Constant(ir.VectorType(element, lanes), None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in offsets]
        with cgutils.for_range(builder, item(indptr, builder.add(row, number(1))), start=item(indptr, row)) as entry:
            if signature.args[6] != types.none:
                later = item(indices, below(builder.add(entry.index, arguments[6]), indices.nitems))
                most = lanes * len(offsets)
                for offset in {*range(0, most, CACHE_LINE // size), most - 1}:
                    emit_prefetch(builder, address(block, later, below(number(offset), count)))
            for offset, total in zip(offsets, totals, strict=True):
                term = builder.load(address(block, item(indices, entry.index), offset, zeros.type), align=size)
                if weighted:
                    single = builder.insert_element(zeros, item(weights, entry.index), cgutils.int32_t(0))
                    everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, lanes), None)
                    term = builder.fmul(term, builder.shuffle_vector(single, single, everywhere))
                builder.store(builder.fadd(builder.load(total), term), total)
        for offset, total in zip(offsets, totals, strict=True):
            builder.store(builder.load(total), address(out, row, offset, zeros.type), align=size)

    done = builder.append_basic_block()
    switch, loops = builder.switch(case, done), {}
    for columns, weighted in product(range(1, LANES + 1), (0, 1)):
        lanes = 1 << columns.bit_length() - 1
        if (kind := (lanes, columns > lanes, weighted)) not in loops:
            loops[kind] = builder.append_basic_block()
            builder.position_at_end(loops[kind])
            offsets = [number(0), builder.sub(count, number(lanes))] if columns > lanes else [number(0)]
            with cgutils.for_range(builder, last, start=first) as row:
                sum_row(row.index, lanes, offsets, weighted)
            builder.branch(done)
        switch.add_case(number(2 * columns + weighted), loops[kind])
    builder.position_at_end(done)
