"""Turn a Dask data frame of edges into blocks of rows, without ever gathering the edges.

The first pass over the parts finds the distinct ids. The second numbers each part's edges, and one shuffle sends
each edge to the blocks of its two ends.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from distributed import Client, get_client

from propagule.engine.assembly import directed_entries, summed
from propagule.engine.cluster import ClusterEngine
from propagule.engine.rows import SparseRows
from propagule.engine.threads import use_threads
from propagule.errors import InputError
from propagule.graph.adjacency import MOST_NODES
from propagule.graph.edge_columns import SAMPLE_ROWS, choose_columns
from propagule.graph.edge_table import NEEDS_WEIGHTS, EdgeList, all_too_light, parse_edges, warn_of_missing_ends
from propagule.graph.layers import SOLE_NAME, Layer
from propagule.ids import as_index, as_text, sole_match
from propagule.progress import logger, stage

# Edges a block. Building one takes a worker about 150 bytes an edge for a moment.
BLOCK_EDGES = 2_500_000
# Lists of ids that one task unites.
FAN_IN = 4
# Seconds that a cluster may take to show its first worker.
PATIENCE = 10


class _Survey(NamedTuple):
    """What the first pass learns of some parts."""

    nodes: pd.Index
    rows: int
    whole_rows: int
    heaviest: float


def load_edges(
    frame: Any,
    *,
    source: Hashable = None,
    target: Hashable = None,
    weight: Hashable = None,
    bipartite: bool | None = None,
    min_weight: float | None = None,
) -> tuple[pd.Index, list[Layer]]:
    """The ids, the engine and the unit of the weights. The options and the order of the ids are `parse_edges`'s."""
    if bipartite:
        raise InputError("bipartite is not available on a cluster. Put a prefix on one column's ids instead.")
    client = _client()
    columns = choose_columns(_sample(frame), source=source, target=target, weight=weight)
    if min_weight is not None and columns.weight is None:
        raise InputError(NEEDS_WEIGHTS)
    used = [name for name in (columns.source, columns.target, columns.weight) if name is not None]
    options = {"source": used[0], "target": used[1], "weight": used[2] if used[2:] else False, "bipartite": bipartite}
    parts = frame[used].to_delayed()

    with stage("Finding the ids on the cluster"):
        surveys = [delayed(_survey)(part, number, options) for number, part in enumerate(parts)]
        while len(surveys) > 1:
            surveys = [delayed(_unite)(surveys[first : first + FAN_IN]) for first in range(0, len(surveys), FAN_IN)]
        held = client.persist(surveys[0])
        nodes, rows, whole_rows, heaviest = client.compute(held).result()
    if not 0 < len(nodes) <= MOST_NODES:
        raise InputError(f"A graph has from 1 to {MOST_NODES:,} nodes, but these edges have {len(nodes):,}.")
    if min_weight is not None and heaviest < min_weight:
        raise all_too_light(min_weight, heaviest)
    warn_of_missing_ends(rows - whole_rows, rows)

    count = min(max(rows // BLOCK_EDGES, sum(client.nthreads().values()), 1), len(nodes))
    with stage("Cutting the edges into blocks"):
        cut = [delayed(_entries)(part, held, options, min_weight or 0, count) for part in parts]
        empty = _entry_frame(*directed_entries(np.zeros(0), np.zeros(0), np.zeros(0) if used[2:] else None), count)
        entries = dd.from_delayed(cut, meta=empty, verify_meta=False)
        shuffled = entries.set_index("block", divisions=list(range(count + 1)), sort=True).to_delayed()
        blocks = [delayed(_block)(part, number, count, len(nodes)) for number, part in enumerate(shuffled)]
        engine = ClusterEngine(client, client.compute(blocks), len(nodes))
    logger.info(f"The cluster holds {len(nodes):,} nodes and {engine.entries // 2:,} edges: {columns}.")
    return nodes, [Layer(SOLE_NAME, engine, heaviest or 1.0)]


def _client() -> Client:
    try:
        client = get_client()
    except ValueError:
        raise InputError(
            "A Dask data frame needs a cluster. Open a distributed.Client first, or call .compute() on the frame."
        ) from None
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise InputError("The cluster has no workers. Start some with `dask worker ADDRESS`.") from None
    return client


def _sample(frame: Any) -> pd.DataFrame:
    """The first rows of the first part that has any."""
    for number in range(frame.npartitions):
        if len(rows := frame.partitions[number].head(SAMPLE_ROWS, npartitions=-1, compute=False).compute()):
            return rows
    raise InputError("There are no edges.")


def _parse(part: pd.DataFrame, options: dict[str, Any]) -> EdgeList:
    if part.iloc[:, :2].isna().all(axis=None):
        return EdgeList(pd.Index([], dtype=object), np.zeros(0, np.int32), np.zeros(0, np.int32))
    with use_threads(1):
        return parse_edges(part, **options)


def _survey(part: pd.DataFrame, number: int, options: dict[str, Any]) -> _Survey:
    try:
        edges = _parse(part, options)
    except InputError as error:
        raise InputError(f"In part {number + 1} of the edges: {error}") from None
    heaviest = min(len(edges.sources), 1) if edges.weights is None else edges.weights.max(initial=0)
    return _Survey(edges.nodes, len(part), len(edges.sources), float(heaviest))


def _unite(surveys: list[_Survey]) -> _Survey:
    lists, rows, whole_rows, heaviest = zip(*surveys, strict=True)
    first, *others = [ids for ids in lists if len(ids)] or lists
    nodes = first.append(others)
    if pd.api.types.is_integer_dtype(nodes.dtype):
        # Merging sorted runs is quicker than hashing, and takes a quarter of the memory.
        ordered = np.sort(nodes.to_numpy(), kind="stable")
        nodes = pd.Index(ordered[np.r_[True, ordered[1:] != ordered[:-1]]])
    else:
        nodes = as_index(nodes.unique())
    return _Survey(nodes, sum(rows), sum(whole_rows), max(heaviest))


def _entries(part: pd.DataFrame, survey: _Survey, options: dict[str, Any], least: float, count: int) -> pd.DataFrame:
    edges = _parse(part, options)
    if pd.api.types.is_integer_dtype(survey.nodes.dtype):
        rows = np.searchsorted(survey.nodes.to_numpy(), edges.nodes.to_numpy())
    else:
        rows = sole_match(as_text(survey.nodes), as_text(edges.nodes))
    weights = None if edges.weights is None else edges.weights * (edges.weights >= least) / (survey.heaviest or 1)
    return _entry_frame(*directed_entries(rows[edges.sources], rows[edges.targets], weights), count)


def _entry_frame(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, count: int) -> pd.DataFrame:
    """Each edge once for the block of each end. A negative weight marks the copy that points backwards."""
    rows, blocks = np.divmod(np.r_[sources, targets], np.int32(count))
    columns = {"block": blocks, "row": rows, "column": np.r_[targets, sources], "weight": np.r_[weights, -weights]}
    return pd.DataFrame(columns, copy=False)


def _block(part: pd.DataFrame, number: int, count: int, size: int) -> SparseRows:
    rows, columns, weights = (part[name].to_numpy() for name in ("row", "column", "weight"))
    forward, backward = ((rows[kept], columns[kept], np.abs(weights[kept])) for kept in (weights > 0, weights < 0))
    with use_threads(1):
        one, other = summed([forward, backward], (len(range(number, size, count)), size))
        return SparseRows.of(one.maximum(other))
