"""The product of a sparse matrix with a block of columns, where nearly all of the time goes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from propagule.engine.jit import kernel, prefetch

# The most columns that are summed in one pass over a row. Sixteen float32 are one cache line.
LANES = 16
# A block larger than this is mostly not in cache, and asking for its rows so many entries ahead doubles the speed.
CACHE_BYTES, AHEAD = 12_000_000, 128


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
        if distant:
            for entry in range(indptr[row] + AHEAD, min(indptr[row + 1] + AHEAD, len(indices))):
                prefetch(block, indices[entry] * width)
                prefetch(block, indices[entry] * width + width - 1)  # A row of the block may straddle cache lines.
        for column in range(0, width, LANES):
            _sum_row(indices, weights, block, out, (indptr[row], indptr[row + 1], row, column))  # type: ignore[call-arg]


@intrinsic
def _sum_row(_: Any, indices: Any, weights: Any, block: Any, out: Any, where: Any) -> Any:
    """out[row, c] = Σ weights[e] · block[indices[e], c], over e in start:stop and up to LANES of c from `column` on.

    Numba would keep the running sums in memory. As one LLVM vector they stay in registers, on any processor, which is
    several times faster. A vector's length is fixed, so there is one small loop for each number of columns.
    """
    return types.void(indices, weights, block, out, types.UniTuple(types.intp, 4)), _generate


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    indices, weights, block, out = (
        context.make_array(signature.args[place])(context, builder, arguments[place]) for place in range(4)
    )
    start, stop, row, column = cgutils.unpack_tuple(builder, arguments[4])
    width = builder.extract_value(block.shape, 1)

    def address(array: Any, line: Any, vector: Any) -> Any:
        place = builder.gep(array.data, [builder.add(builder.mul(line, width), column)])
        return builder.bitcast(place, vector.as_pointer())

    def loop(vector: Any, weighted: bool) -> None:
        zeros = ir.Constant(vector, None)
        total = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, stop, start=start) as entry:
            neighbour = builder.zext(builder.load(builder.gep(indices.data, [entry.index])), start.type)
            term = builder.load(address(block, neighbour, vector), align=4)
            if weighted:
                weight = builder.load(builder.gep(weights.data, [entry.index]))
                single = builder.insert_element(zeros, weight, cgutils.int32_t(0))
                everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, vector.count), None)
                term = builder.fmul(term, builder.shuffle_vector(single, single, everywhere))
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), address(out, row, vector), align=4)

    cases = [builder.append_basic_block() for _ in range(LANES)]
    done = builder.append_basic_block()
    switch = builder.switch(builder.sub(width, column), cases[-1])
    for lanes, case in enumerate(cases, 1):
        switch.add_case(width.type(lanes), case)
        builder.position_at_end(case)
        vector = ir.VectorType(context.get_data_type(signature.args[2].dtype), lanes)
        with builder.if_else(cgutils.is_null(builder, weights.nitems)) as branches:
            for weighted, branch in enumerate(branches):
                with branch:
                    loop(vector, bool(weighted))
        builder.branch(done)
    builder.position_at_end(done)
