"""From a user's directed, repeated or looping edges to the symmetric rows that an engine holds."""

import numpy as np
from scipy import sparse

from propagule.engine.grouping import grouped, merged, transposed
from propagule.engine.jit import COMPILED, kernel
from propagule.engine.rows import SparseRows
from propagule.engine.threads import parallel_map

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # Rows, columns and weights. Empty weights stand for ones.

# With fewer entries SciPy is done in a few milliseconds, and the kernels need not be compiled.
MANY_ENTRIES = 100_000


def assemble(given: Entries | SparseRows, size: int, directed: bool) -> list[SparseRows]:
    """The undirected rows and then, if `directed`, the outgoing and the incoming ones. They share nothing with `given`.

    Entries repeated in one direction add up, the two directions merge to the larger, and loops and zeros are dropped.
    """
    count = len(given.indices if isinstance(given, SparseRows) else given[0])
    if count < MANY_ENTRIES or not COMPILED:
        rows, columns, weights = (
            (given.owners(), given.indices, given.weights) if isinstance(given, SparseRows) else given
        )
        rows, columns, weights = directed_entries(rows, columns, weights if len(weights) else None)
        return from_both_ways((rows, columns, weights), (columns, rows, weights), (size, size), directed)
    forward = merged(given if isinstance(given, SparseRows) else grouped(*given, size))
    if not directed and is_undirected(forward):
        return [forward]
    backward = transposed(forward)
    return [merged(forward, backward), *([forward, backward] if directed else [])]


def directed_entries(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> Entries:
    """The edges as matrix entries, in which self-loops weigh nothing."""
    # Counts of repeats are exact in float32, at half the memory.
    weights = np.ones(len(sources), np.float32) if weights is None else weights
    if (loops := sources == targets).any():
        weights = np.where(loops, 0, weights)
    return sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False), weights


def from_both_ways(forward: Entries, backward: Entries, shape: tuple[int, int], directed: bool) -> list[SparseRows]:
    """As `assemble`, for some rows only, from their entries and those of the transpose."""
    ways = [sparse.csr_array((part[2], part[:2]), shape=shape) for part in (forward, backward)]
    for matrix in ways:
        matrix.eliminate_zeros()
    return [SparseRows.of(matrix) for matrix in [ways[0].maximum(ways[1]), *(ways if directed else [])]]


def is_undirected(rows: SparseRows) -> bool:
    """Whether the rows of a square matrix are symmetric and free of self-loops, in one pass and with no transpose.

    Each entry adds a hash of its two ends and its weight if it is above the diagonal, and subtracts it if below. The
    sum of an asymmetric matrix is zero with a chance of 2⁻⁶⁴.
    """
    bits = rows.weights.view(np.uint64)
    return (
        sum(parallel_map(lambda piece: _imbalance(rows.indptr, rows.indices, bits, *piece), rows.pieces)) % 2**64 == 0
    )


@kernel
def _imbalance(indptr: np.ndarray, indices: np.ndarray, bits: np.ndarray, first: int, last: int) -> np.uint64:
    total = np.uint64(0)
    for row in range(first, last):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column = indices[entry]
            mixed = np.uint64((min(row, column) << 32) + max(row, column) + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= (mixed >> np.uint64(32)) ^ (bits[entry] if len(bits) else np.uint64(0))
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            mixed ^= mixed >> np.uint64(31)
            total += mixed if column >= row else np.uint64(0) - mixed
    return total
