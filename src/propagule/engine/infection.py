"""The exact order of an epidemic, in O(edges × log nodes).

Only the nodes whose infected share is above a bar wait in the heap, so that it stays in cache and most edges cost one
addition. A node is pushed again whenever its share grows. When the heap empties or overflows, the bar is set afresh.
"""

import numpy as np

from propagule.engine.jit import kernel, prefetch
from propagule.engine.rows import SparseRows
from propagule.progress import stage

# Shares that differ by less than this fraction differ only by the order of their additions.
TIE = 1e-12
# The bar admits about one node in this many, which bounds the number of times that it is set.
HEAP_SHARE = 32
# Entries visited between two chances for Ctrl-C.
STRIDE = 20_000_000


def infect(rows: SparseRows, degrees: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """See `Engine.epidemic`."""
    steps = np.full(rows.count, -1, np.int64)
    steps[seeds] = 0
    # Each node's share and degree sit side by side, to cost one cache miss. An infected node's share is -inf.
    state = np.column_stack([rows.product(steps + 1.0) / np.where(degrees > 0, degrees, 1), degrees])
    state[seeds, 0] = -np.inf
    shares, step = state[:, 0], 0
    batch = np.empty(rows.count, np.int64)
    room = max(4 * rows.count // HEAP_SHARE, 4096)
    keys, nodes = np.empty(rows.count + room), np.empty(rows.count + room, np.int32)
    with stage("Spreading the epidemic", rows.count) as advance:
        while len(waiting := np.flatnonzero(shares >= (bar := _bar(shares)))):
            # A list in descending order is a heap.
            size = len(waiting)
            nodes[:size] = waiting[np.argsort(-shares[waiting])]
            keys[:size] = shares[nodes[:size]]
            heap = keys[: size + room], nodes, size
            step, infected = _spread(rows.indptr, rows.indices, rows.weights, state, steps, batch, *heap, bar, step)
            advance(infected)
    return steps


def _bar(shares: np.ndarray) -> float:
    """Just under the share that one node in HEAP_SHARE reaches, judged from a sample, and above zero."""
    sample = shares[:: max(len(shares) // 4096, 1)]
    place = len(sample) - 1 - len(sample) // HEAP_SHARE
    return max(float(np.partition(sample, place)[place]) * (1 - 1000 * TIE), 5e-324)


@kernel
def _spread(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    steps: np.ndarray,
    batch: np.ndarray,
    keys: np.ndarray,
    nodes: np.ndarray,
    size: int,
    bar: float,
    step: int,
) -> tuple[int, int]:
    """Take steps while the heap is sure to hold every node at the highest share. Gives the last step and a count."""
    infected = visited = 0
    while 0 < size < len(keys) and keys[0] * (1 - TIE) >= bar and visited < STRIDE:
        count, tied = 0, 0.0
        while size > 0 and keys[0] >= tied:
            node = nodes[0]
            if state[node, 0] > 0:
                if count == 0:
                    tied = keys[0] * (1 - TIE)
                    step += 1
                steps[node], state[node, 0], batch[count] = step, -np.inf, node
                count += 1
            elif count == 0:
                tied = keys[0]
            size -= 1
            hole = 0
            while 2 * hole + 1 < size:
                child = 2 * hole + 1 + int(keys[2 * hole + 2] > keys[2 * hole + 1])
                if keys[child] <= keys[size]:
                    break
                keys[hole], nodes[hole], hole = keys[child], nodes[child], child
            keys[hole], nodes[hole] = keys[size], nodes[size]
        infected += count
        # Each step waits on a chain of cache misses. The top of the heap says where the next few will be.
        prefetch(indices, indptr[nodes[0]])
        prefetch(indices, indptr[nodes[0]] + 15)
        for place in range(min(size, 3)):
            prefetch(indptr, nodes[place])
            prefetch(state, 2 * nodes[place])
        for place in range(count):
            start, stop = indptr[batch[place]], indptr[batch[place] + 1]
            visited += stop - start
            for entry in range(start, stop):
                prefetch(state, 2 * indices[entry])
            for entry in range(start, stop):
                other = indices[entry]
                share = state[other, 0] + (weights[entry] if len(weights) else 1.0) / state[other, 1]
                state[other, 0] = share
                if share >= bar and size < len(keys):
                    hole = size
                    size += 1
                    while hole > 0 and keys[(hole - 1) >> 1] < share:
                        parent = (hole - 1) >> 1
                        keys[hole], nodes[hole], hole = keys[parent], nodes[parent], parent
                    keys[hole], nodes[hole] = share, other
    return step, infected
