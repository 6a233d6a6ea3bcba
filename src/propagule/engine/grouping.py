"""Group a large matrix's entries into rows, and merge their repeats, on every core and without sorting."""

import numpy as np

from propagule.engine.jit import kernel, prefetch
from propagule.engine.rows import SparseRows
from propagule.engine.threads import parallel_map, spans, thread_count

# Each thread that groups entries keeps a count for every row.
MOST_GROUPERS = 4
# Entries between asking for a place in memory and using it.
AHEAD = 24
# The hash table of a short row, which stays in the nearest cache.
SLOTS = 2048


def grouped(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, count: int) -> SparseRows:
    """These entries as `count` rows, in the order given, with any repeats. Empty `weights` stand for ones."""
    rows, columns = np.require(rows, np.int32, ["C", "W"]), np.require(columns, np.int32, ["C", "W"])
    weights = np.require(weights, np.float64, ["C", "W"])
    parts = spans(len(rows), -(-len(rows) // min(thread_count(), MOST_GROUPERS))) or [slice(0)]
    counts = parallel_map(lambda part: _count(rows[part], np.zeros(count, np.int64)), parts)
    result = SparseRows(np.zeros(count + 1, np.int64), np.empty_like(columns), np.empty_like(weights))
    np.cumsum(sum(counts[1:], counts[0]), out=result.indptr[1:])
    starts = [result.indptr[:-1].copy()]
    for earlier in counts[:-1]:
        starts.append(np.add(earlier, starts[-1], out=earlier))

    def place(number: int) -> None:
        part = parts[number]
        _place(rows[part], columns[part], weights[part], starts[number], result.indices, result.weights)

    parallel_map(place, range(len(parts)))
    return result


def transposed(rows: SparseRows) -> SparseRows:
    """The transpose of a square matrix."""
    return grouped(rows.indices, rows.owners(), rows.weights, rows.count)


def merged(rows: SparseRows, other: SparseRows | None = None) -> SparseRows:
    """A copy of a square matrix in which repeats have added up, and self-loops and zeros are gone.

    With `other`, which has none of those, each entry is the larger of the two matrices'.
    """
    other = other or SparseRows(np.zeros(rows.count + 1, np.int64), np.zeros(0, np.int32), np.zeros(0))
    room = rows.indptr + other.indptr
    # Untouched memory costs nothing, so there is room for weights even if there turn out to be none.
    indptr, indices, weights = np.zeros_like(room), np.empty(room[-1], np.int32), np.empty(room[-1])
    pieces = SparseRows(room, indices, weights).pieces
    slots = 1 << int(max(4 * np.diff(room).max(), SLOTS)).bit_length()
    arrays = rows.indptr, rows.indices, rows.weights, other.indptr, other.indices, other.weights, indptr, indices

    def write(into: np.ndarray) -> list[int]:
        return parallel_map(lambda piece: _merge(*arrays, into, np.zeros(slots, np.uint64), *piece), pieces)

    weighted = bool(len(rows.weights) or len(other.weights) or min(ends := write(weights[:0])) < 0)
    if weighted:
        ends = write(weights)
    # Each piece was written where it would start if nothing merged.
    np.cumsum(indptr, out=indptr)
    for (first, last), end in zip(pieces, ends, strict=True):
        for array in (indices, weights)[: 1 + weighted] if indptr[first] < room[first] else ():
            array[indptr[first] : indptr[last]] = array[room[first] : end]
    indices.resize(indptr[-1], refcheck=False)
    weights.resize(indptr[-1] * weighted, refcheck=False)
    return SparseRows(indptr, indices, weights)


@kernel
def _count(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    for entry in range(len(rows)):
        counts[np.uint32(rows[entry])] += 1
    return counts


@kernel
def _place(
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    placed: np.ndarray,
) -> None:
    """Write each entry at the next free place of its row, which `starts` holds."""
    for entry in range(len(rows)):
        if entry + 2 * AHEAD < len(rows):
            prefetch(starts, rows[entry + 2 * AHEAD])
            soon = starts[np.uint32(rows[entry + AHEAD])]
            prefetch(indices, soon)
            if len(weights):
                prefetch(placed, soon)
        row = np.uint32(rows[entry])
        place = np.uint64(starts[row])
        starts[row] += 1
        indices[place] = columns[entry]
        if len(weights):
            placed[place] = weights[entry]


@kernel
def _merge(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    other_indptr: np.ndarray,
    other_indices: np.ndarray,
    other_weights: np.ndarray,
    lengths: np.ndarray,
    out: np.ndarray,
    out_weights: np.ndarray,
    slots: np.ndarray,
    first: int,
    last: int,
) -> int:
    """Write these rows of `merged`, and their `lengths`. Gives the end, or -1 at a repeat with no `out_weights`.

    `slots` is a hash table of the place after each column that was kept. A place in an earlier row counts as empty.
    """
    one, weighted = np.uint64(1), len(out_weights) > 0  # Unsigned places need no check for counting from the end.
    end = np.uint64(indptr[first] + other_indptr[first])
    for row in range(first, last):
        start, previous, rising = end, -1, True
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            column, weight = indices[entry], weights[entry] if len(weights) else 1.0
            if column == row or weight == 0:
                continue
            out[end] = column
            if weighted:
                out_weights[end] = weight
            end, rising, previous = end + one, rising & (column > previous), column
        middle = end
        for entry in range(np.uint64(other_indptr[row]), np.uint64(other_indptr[row + 1])):
            out[end] = other_indices[entry]
            if weighted:
                out_weights[end] = other_weights[entry] if len(other_weights) else 1.0
            end += one
        if end > middle or not rising:
            stop, end = end, start
            mask = np.uint64(SLOTS - 1)
            while mask < 4 * (stop - start):
                mask += mask + one
            for entry in range(start, stop):
                column = out[entry]
                slot = np.uint64(column * 0x9E3779B1 >> 20) & mask
                while slots[slot] > start and out[slots[slot] - one] != column:
                    slot = (slot + one) & mask
                if slots[slot] <= start:
                    out[end] = column
                    if weighted:
                        out_weights[end] = out_weights[entry]
                    slots[slot] = end = end + one
                elif weighted:
                    kept, new = out_weights[slots[slot] - one], out_weights[entry]
                    out_weights[slots[slot] - one] = kept + new if entry < middle else max(kept, new)
                elif entry < middle:
                    return -1
        lengths[row + 1] = end - start
    return int(np.int64(end))
