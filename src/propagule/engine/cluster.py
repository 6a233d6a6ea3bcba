"""The engine for a graph whose rows stay on the workers of a Dask cluster."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow
from distributed import Client, Future, wait
from distributed.comm import connect
from scipy import sparse

from propagule.engine import stepwise, traversal
from propagule.engine.blocks import CACHED
from propagule.engine.local import LocalEngine
from propagule.engine.rows import SparseRows
from propagule.engine.threads import parallel_map, spans, use_threads

# A value that is sent to the workers has no recipe, so it is sent again if the workers that held it have died.
RETRIES = 3
# Seconds that a worker has to answer the client.
KNOCK = 2

_direct: WeakKeyDictionary[Client, bool] = WeakKeyDictionary()


class ClusterOperator:
    """An `Operator` over B blocks of rows. Block b holds the nodes b, b + B, b + 2B…, which spreads the hubs evenly.

    Dask knows how each block was made, and makes it again if its worker is lost.
    """

    def __init__(self, client: Client, blocks: list[Future], size: int) -> None:
        self.client, self.blocks, self.size = client, blocks, size
        wait(blocks)
        self.direct = _reaches_workers(client)
        sums, entries, ranges = zip(*self._on_blocks(_summary, None), strict=True)
        self.degrees = _interleaved(list(sums), np.empty(size))
        self.entries = sum(entries)
        extremes = {weight for own, count in zip(ranges, entries, strict=True) if count for weight in own}
        self.weighted, self.heaviest = len(extremes) > 1, max(extremes, default=1.0)

    def reweighted(self, power: float) -> Self:
        if power == 1 or (not self.weighted and self.heaviest == 1):
            return self
        return type(self)(self.client, self.client.map(SparseRows.raised, self.blocks, power=power), self.size)

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        parts = self._on_blocks(_product, np.ascontiguousarray(block))
        return _interleaved(parts, np.empty(block.shape, parts[0].dtype) if out is None else out)

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return stepwise.extend(self, values, known)

    def adjacent(self, rows: np.ndarray) -> sparse.csr_array:
        return self._select(rows, square=False)

    def _select(self, rows: np.ndarray, square: bool) -> sparse.csr_array:
        count = len(self.blocks)
        stacked = sparse.vstack(self._on_blocks(_selected, rows, count, self.size, square), format="csr")
        return stacked[np.argsort(np.argsort(rows % count, kind="stable"))]

    def _on_blocks(self, function: Callable[..., Any], value: np.ndarray | None, *rest: Any) -> list[Any]:
        """function(block, its number, value, *rest) for each block, where the block is. Each worker gets one copy."""
        for _ in range(RETRIES):
            with suppress(CancelledError, OSError):
                return self._attempt(function, value, rest)
        self.direct = False
        return self._attempt(function, value, rest)

    def _attempt(self, function: Callable[..., Any], value: np.ndarray | None, rest: Any) -> list[Any]:
        sent, groups = None if value is None else self._send(value), self._groups()
        submit = partial(self.client.submit, _call, pure=False, allow_other_workers=True)
        tasks = [
            submit([self.blocks[number] for number in group], group, function, sent, rest, workers=[worker])
            for worker, group in groups
        ]
        numbers = chain.from_iterable(group for _, group in groups)
        results = dict(zip(numbers, chain.from_iterable(self.client.gather(tasks, direct=self.direct)), strict=True))
        return [results[number] for number in range(len(self.blocks))]

    def _groups(self) -> list[tuple[str, list[int]]]:
        """The blocks of each worker, in one group for each of its threads. Dask moves lone blocks between workers."""
        holders, threads = self.client.who_has(self.blocks), self.client.nthreads()
        held: dict[str, list[int]] = defaultdict(list)
        for number, block in enumerate(self.blocks):
            held[min(holders.get(block.key, ()), default=f"lost-{number}")].append(number)
        parts = {worker: min(threads.get(worker, 1), len(numbers)) for worker, numbers in held.items()}
        return [(worker, held[worker][first::count]) for worker, count in parts.items() for first in range(count)]

    def _send(self, value: np.ndarray) -> Future:
        """To one worker, from which the others fetch it. Dask's own broadcast can hang when a worker dies."""
        return self.client.scatter([value], direct=self.direct, hash=False)[0]


class ClusterEngine(ClusterOperator):
    """An `Engine` over blocks of the rows of a symmetric matrix."""

    patches = None

    @cached_property
    def components(self) -> np.ndarray:
        forest = self.client.submit(np.arange, self.size, dtype=np.int32)
        for number, block in enumerate(self.blocks):
            forest = self.client.submit(_joined, block, forest, number, len(self.blocks))
        return traversal.number_trees(forest.result())

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "ClusterEngine":
        return ClusterEngine(
            self.client, self.client.map(SparseRows.mapped, self.blocks, function=function, pure=False), self.size
        )

    def epidemic(self, seeds: np.ndarray) -> np.ndarray:
        return stepwise.epidemic(self, seeds)

    def subgraph(self, rows: np.ndarray) -> sparse.csr_array:
        return self._select(rows, square=True)

    def among(self, rows: np.ndarray) -> LocalEngine:
        return LocalEngine(self.subgraph(rows))


def _interleaved(parts: list[np.ndarray], out: np.ndarray) -> np.ndarray:
    """out[b::B] = parts[b], a stretch at a time, so that each line of `out` is filled while it is in cache."""
    count, row = len(parts), np.dtype((np.void, out[:1].nbytes))  # A row as one item is copied much faster.
    target, *sources = (np.frombuffer(array, row) for array in (out, *map(np.ascontiguousarray, parts)))

    def copy(span: slice) -> None:
        for number, source in enumerate(sources):
            target[span.start * count + number : span.stop * count : count] = source[span]

    parallel_map(copy, spans(len(parts[0]), CACHED // count))
    return out


def _reaches_workers(client: Client) -> bool:
    """Whether vectors can go straight to the workers. Behind a firewall they pass through the scheduler."""
    if client.direct_to_workers is not None:
        return bool(client.direct_to_workers)

    async def knock(worker: str) -> None:
        await (await connect(worker, timeout=KNOCK, **client.connection_args)).close()

    if client not in _direct:
        try:
            client.sync(knock, next(iter(client.nthreads())))
            _direct[client] = True
        except OSError:
            _direct[client] = False
    return _direct[client]


def _call(
    blocks: list[SparseRows], numbers: list[int], function: Callable[..., Any], value: Any, rest: Any
) -> list[Any]:
    value = None if value is None else value.copy()  # As it comes off the wire, a product reads it slowly.
    with use_threads(1):  # Dask supplies the threads.
        return [function(block, number, value, *rest) for block, number in zip(blocks, numbers, strict=True)]


def _summary(block: SparseRows, number: int, value: None) -> tuple[np.ndarray, int, tuple[float, float]]:
    # Arrow would keep the shuffle's buffers, and Dask would count them and spill the blocks to disk.
    pyarrow.default_memory_pool().release_unused()
    return block.sums(), len(block.indices), block.weight_range


def _product(block: SparseRows, number: int, columns: np.ndarray) -> np.ndarray:
    return block.product(columns)


def _selected(block: SparseRows, number: int, rows: np.ndarray, count: int, size: int, square: bool) -> Any:
    return block.select(rows[rows % count == number] // count, rows if square else None, size)


def _joined(block: SparseRows, forest: np.ndarray, number: int, count: int) -> np.ndarray:
    forest = forest.copy()
    traversal.join(block, forest, number, count)
    return forest
