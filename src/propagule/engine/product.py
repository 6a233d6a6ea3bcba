"""The product of a sparse matrix with a block of columns, where nearly all of the time goes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from propagule.engine.jit import emit_prefetch, kernel

# The most columns that are summed in one pass over a row.
LANES = 32
# A block larger than this is mostly not in cache, and asking for its rows so many entries ahead doubles the speed.
CACHE_BYTES, AHEAD = 4_000_000, 160
CACHE_LINE = 64


@kernel
def multiply_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    """out[first:last] = W[first:last] @ block. Empty `weights` stand for ones."""
    width, distant = block.shape[1], block.nbytes > CACHE_BYTES
    for row in range(first, last):
        start, stop = indptr[row], indptr[row + 1]
        ahead = AHEAD if distant and stop + AHEAD <= len(indices) else 0
        for column in range(0, width, LANES):
            where = start, stop, ahead, row, column, min(LANES, width - column)
            _sum_row(indices, weights, block, out, where)  # type: ignore[call-arg]


@intrinsic
def _sum_row(_: Any, indices: Any, weights: Any, block: Any, out: Any, where: Any) -> Any:
    """out[row, c] = Σ weights[e] · block[indices[e], c], over e in start:stop and `count` of c from `column` on.

    Numba would keep the running sums in memory. As LLVM vectors they stay in registers, on any processor, which is
    several times faster. A vector's length is fixed, so there is a loop for each power of two. Any other count takes
    two vectors that overlap, one at each end.
    """
    return types.void(indices, weights, block, out, types.UniTuple(types.intp, 6)), _generate


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    indices, weights, block, out = (
        context.make_array(signature.args[place])(context, builder, arguments[place]) for place in range(4)
    )
    start, stop, ahead, row, column, count = cgutils.unpack_tuple(builder, arguments[4])
    width, number = builder.extract_value(block.shape, 1), start.type
    element, size = context.get_data_type(signature.args[2].dtype), signature.args[2].dtype.bitwidth // 8

    def neighbour(entry: Any) -> Any:
        return builder.zext(builder.load(builder.gep(indices.data, [entry])), number)

    def address(array: Any, line: Any, offset: Any, kind: Any = element) -> Any:
        place = builder.add(builder.add(builder.mul(line, width), column), offset)
        return builder.bitcast(builder.gep(array.data, [place]), kind.as_pointer())

    def loop(lanes: int, offsets: list[Any], weighted: bool, fetching: bool) -> None:
        zeros = ir.Constant(ir.VectorType(element, lanes), None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in offsets]
        with cgutils.for_range(builder, stop, start=start) as entry:
            if fetching:
                later = neighbour(builder.add(entry.index, ahead))
                for offset in range(0, lanes * len(offsets) - 1, CACHE_LINE // size):
                    inside = builder.icmp_signed("<", number(offset), count)
                    emit_prefetch(builder, address(block, later, builder.select(inside, number(offset), number(0))))
                emit_prefetch(builder, address(block, later, builder.sub(count, number(1))))
            for offset, total in zip(offsets, totals, strict=True):
                term = builder.load(address(block, neighbour(entry.index), offset, zeros.type), align=size)
                if weighted:
                    weight = builder.load(builder.gep(weights.data, [entry.index]))
                    single = builder.insert_element(zeros, weight, cgutils.int32_t(0))
                    everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, lanes), None)
                    term = builder.fmul(term, builder.shuffle_vector(single, single, everywhere))
                builder.store(builder.fadd(builder.load(total), term), total)
        for offset, total in zip(offsets, totals, strict=True):
            builder.store(builder.load(total), address(out, row, offset, zeros.type), align=size)

    # Each case is chosen by the count, by whether there are weights, and by whether to fetch ahead.
    key = count
    for flag in weights.nitems, ahead:
        key = builder.add(builder.add(key, key), builder.zext(cgutils.is_true(builder, flag), number))
    done = builder.append_basic_block()
    switch, cases = builder.switch(key, done), {}
    for columns, weighted, fetching in np.ndindex(LANES + 1, 2, 2):
        if not columns:
            continue
        lanes = 1 << columns.bit_length() - 1
        if (shape := (lanes, columns > lanes, weighted, fetching)) not in cases:
            cases[shape] = builder.append_basic_block()
            builder.position_at_end(cases[shape])
            offsets = [number(0), builder.sub(count, number(lanes))] if columns > lanes else [number(0)]
            loop(lanes, offsets, bool(weighted), bool(fetching))
            builder.branch(done)
        switch.add_case(number(4 * columns + 2 * weighted + fetching), cases[shape])
    builder.position_at_end(done)
