"""The product of a sparse matrix with a block of columns, where nearly all of the time goes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from propagule.engine.jit import kernel

# Entries of look-ahead: enough to hide a trip to main memory behind the additions.
PREFETCH = 32


@intrinsic(prefer_literal=True)
def _sum_row(_: Any, lanes: Any, indices: Any, weights: Any, start: Any, stop: Any, block: Any, out: Any, row: Any, column: Any) -> Any:  # fmt: skip  # noqa: E501
    """out[row, c] = Σ weights[e] · block[indices[e], c] for e in start:stop and c in column:column + lanes.

    Numba would keep the running sums in memory. Spelt as one LLVM vector they stay in registers, on any processor.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        indices, weights, block, out = (
            context.make_array(signature.args[place])(context, builder, arguments[place]) for place in (1, 2, 5, 6)
        )
        start, stop, row, column = (arguments[place] for place in (3, 4, 7, 8))
        width = builder.extract_value(block.shape, 1)
        vector = ir.VectorType(context.get_data_type(signature.args[5].dtype), lanes.literal_value)
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, vector.count), None)
        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        last = builder.sub(indices.nitems, start.type(1))

        def address(array: Any, row: Any) -> Any:
            place = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
            return builder.bitcast(place, vector.as_pointer())

        def neighbour(entry: Any) -> Any:
            return address(block, builder.zext(builder.load(builder.gep(indices.data, [entry])), start.type))

        def accumulate(weigh: Callable[[Any, Any], Any]) -> None:
            with cgutils.for_range(builder, stop, start=start) as loop:
                ahead = builder.add(loop.index, start.type(PREFETCH))
                _prefetch(builder, neighbour(builder.select(builder.icmp_signed("<", ahead, last), ahead, last)))
                term = weigh(builder.load(neighbour(loop.index), align=4), loop.index)
                builder.store(builder.fadd(builder.load(total), term), total)

        def times_weight(values: Any, entry: Any) -> Any:
            weight = builder.load(builder.gep(weights.data, [entry]))
            single = builder.insert_element(ir.Constant(vector, None), weight, cgutils.int32_t(0))
            return builder.fmul(values, builder.shuffle_vector(single, single, first_lane))

        with builder.if_else(cgutils.is_null(builder, weights.nitems)) as (unweighted, weighted):
            with unweighted:
                accumulate(lambda values, entry: values)
            with weighted:
                accumulate(times_weight)
        builder.store(builder.load(total), address(out, row), align=4)

    return types.void(lanes, indices, weights, types.intp, types.intp, block, out, types.intp, types.intp), generate


def _prefetch(builder: Any, address: Any) -> None:
    word = cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), word(0), word(3), word(1)])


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
    width = block.shape[1]
    for row in range(first, last):
        start, stop, column = indptr[row], indptr[row + 1], 0
        while column < width:
            left = width - column
            if left >= 32:
                _sum_row(32, indices, weights, start, stop, block, out, row, column)
                column += 32
            elif left >= 16:
                _sum_row(16, indices, weights, start, stop, block, out, row, column)
                column += 16
            elif left >= 8:
                _sum_row(8, indices, weights, start, stop, block, out, row, column)
                column += 8
            elif left >= 4:
                _sum_row(4, indices, weights, start, stop, block, out, row, column)
                column += 4
            elif left >= 2:
                _sum_row(2, indices, weights, start, stop, block, out, row, column)
                column += 2
            else:
                _sum_row(1, indices, weights, start, stop, block, out, row, column)
                column += 1
