"""Turn a Dask data frame of edges into blocks of rows, without ever gathering the edges.

The first pass over the parts finds the distinct ids. The second numbers each part's edges, and one shuffle sends
each edge to the blocks of its two ends.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from distributed import Client, get_client

from propagule.engine.assembly import directed_entries, from_both_ways
from propagule.engine.cluster import ClusterEngine, ClusterOperator
from propagule.engine.rows import SparseRows
from propagule.engine.threads import use_threads
from propagule.errors import InputError
from propagule.graph.adjacency import MOST_NODES
from propagule.graph.edges.columns import SAMPLE_ROWS, choose_columns
from propagule.graph.edges.edge_list import NEEDS_WEIGHTS, EdgeList, all_too_light, warn_of_missing_ends
from propagule.graph.edges.id_types import joined_ids
from propagule.graph.edges.parsing import parse_edges
from propagule.graph.layers import Layer, check_layer_count, layer_name
from propagule.ids import as_index, as_text, sole_match
from propagule.progress import logger, stage

# Edges a block. Building one takes a worker about 150 bytes an edge for a moment.
BLOCK_EDGES = 2_500_000
# Lists of ids that one task unites.
FAN_IN = 4
# Seconds that a cluster may take to show its first worker, unless it is known to have asked for one.
PATIENCE = 10


class _Reading(NamedTuple):
    """How to read the parts of one frame."""

    name: str | None  # None for a sole frame.
    options: dict[str, Any]  # For `parse_edges`.


class _Survey(NamedTuple):
    """What the first pass learns of some parts."""

    nodes: pd.Index
    rows: int
    whole_rows: int
    heaviest: dict[str, float]  # By layer.


def load_edges(
    frames: Any,
    *,
    bipartite: bool | None = None,
    min_weight: float | None = None,
    directed: bool = False,
    **named: Hashable,
) -> tuple[pd.Index, list[Layer]]:
    """The ids and the layers of a frame, or of a mapping from names to frames, as `parse_edges` would read them."""
    if bipartite:
        raise InputError("bipartite is not available on a cluster. Put a prefix on one column's ids instead.")
    client = _client()
    parts, summaries = [], []
    for name, frame in frames.items() if isinstance(frames, Mapping) else [(None, frames)]:
        columns = choose_columns(_sample(frame), **named)
        if min_weight is not None and columns.weight is None:
            raise InputError(NEEDS_WEIGHTS)
        options = vars(columns) | {
            "weight": False if columns.weight is None else columns.weight,
            "bipartite": bipartite,
        }
        used = [column for column in vars(columns).values() if column is not None]
        parts += [(part, _Reading(name, options)) for part in frame[used].to_delayed()]
        summaries.append(str(columns))

    with stage("Finding the ids on the cluster"):
        surveys = [delayed(_survey)(part, reading, number) for number, (part, reading) in enumerate(parts)]
        while len(surveys) > 1:
            surveys = [delayed(_unite)(surveys[first : first + FAN_IN]) for first in range(0, len(surveys), FAN_IN)]
        held = client.persist(surveys[0])
        nodes, rows, whole_rows, heaviest = client.compute(held).result()
    if not 0 < len(nodes) <= MOST_NODES:
        raise InputError(f"A graph has from 1 to {MOST_NODES:,} nodes, but these edges have {len(nodes):,}.")
    if min_weight is not None and max(heaviest.values()) < min_weight:
        raise all_too_light(min_weight, max(heaviest.values()))
    check_layer_count(len(heaviest))
    warn_of_missing_ends(rows - whole_rows, rows)
    units = {name: heaviest[name] or 1.0 for name in (heaviest if isinstance(frames, Mapping) else sorted(heaviest))}

    count = min(max(rows // BLOCK_EDGES, sum(client.nthreads().values()), 1), len(nodes))
    precision = np.float32 if all(reading.options["weight"] is False for _, reading in parts) else np.float64
    with stage("Cutting the edges into blocks"):
        cut = [delayed(_entries)(*part, held, units, min_weight or 0, count, precision) for part in parts]
        nothing = np.zeros(0, np.int32)
        empty = _entry_frame(nothing, nothing, np.zeros(0, precision), np.zeros(0, np.uint8), count)
        entries = dd.from_delayed(cut, meta=empty, verify_meta=False)
        shuffled = entries.set_index("block", divisions=list(range(count + 1)), sort=True).to_delayed()
        layers = _layers(client, shuffled, units, len(nodes), bool(directed))
    edges = sum(layer.edge_count for layer in layers)
    logger.info(f"The cluster holds {len(nodes):,} nodes and {edges:,} edges: {'; '.join(summaries)}.")
    return nodes, layers


def _layers(client: Client, shuffled: list[Any], units: dict[str, float], size: int, directed: bool) -> list[Layer]:
    """Each shuffled part becomes one block of every matrix of every layer."""
    count, ways = len(shuffled), 3 if directed else 1
    built = [delayed(_blocks)(part, number, count, size, len(units), directed) for number, part in enumerate(shuffled)]
    futures = client.compute([blocks[place] for place in range(ways * len(units)) for blocks in built])
    matrices = (futures[first : first + count] for first in range(0, len(futures), count))
    layers = []
    for name, unit in units.items():
        edges = ClusterEngine(client, next(matrices), size)
        outgoing, incoming = (ClusterOperator(client, next(matrices), size) if directed else None for _ in range(2))
        layers.append(Layer(name, edges, unit, outgoing, incoming))
    return layers


def _client() -> Client:
    try:
        client = get_client()
    except ValueError:
        raise InputError(
            "A Dask data frame needs a cluster. Open a distributed.Client first, or call .compute() on the frame."
        ) from None
    greeting = client.submit(int, pure=False)  # An adaptive cluster starts no worker until there is work.
    with stage("Waiting for a worker"):
        while True:
            try:
                greeting.result(PATIENCE)
                return client
            except TimeoutError:
                if not (client.nthreads() or getattr(client.cluster, "plan", None)):
                    raise InputError("The cluster has no workers. Start some with `dask worker ADDRESS`.") from None


def _sample(frame: Any) -> pd.DataFrame:
    """The first rows of the first part that has any."""
    for number in range(frame.npartitions):
        if len(rows := frame.partitions[number].head(SAMPLE_ROWS, npartitions=-1, compute=False).compute()):
            return rows
    raise InputError("There are no edges.")


def _parse(part: pd.DataFrame, reading: _Reading) -> tuple[EdgeList, list[str]]:
    """The edges of a part, and the names of their layers."""
    if part.iloc[:, :2].isna().any(axis=1).all():
        nothing = np.zeros(0, np.int32)
        return EdgeList(pd.Index([], dtype=object), nothing, nothing), []
    with use_threads(1):
        edges = parse_edges(part, **reading.options)
    owns = [None] if edges.layers is None else edges.layer_names
    return edges, [layer_name(reading.name, own) for own in owns]


def _survey(part: pd.DataFrame, reading: _Reading, number: int) -> _Survey:
    try:
        edges, names = _parse(part, reading)
    except InputError as error:
        raise InputError(f"In part {number + 1} of the edges: {error}") from None
    heaviest = {
        name: 1.0 if edges.weights is None else float(edges.weights[edges.in_layer(code)].max(initial=0))
        for code, name in enumerate(names)
    }
    return _Survey(edges.nodes, len(part), len(edges.sources), heaviest)


def _unite(surveys: list[_Survey]) -> _Survey:
    lists, rows, whole_rows, heaviest = zip(*surveys, strict=True)
    nodes = joined_ids([ids for ids in lists if len(ids)] or lists)
    if pd.api.types.is_integer_dtype(nodes.dtype):
        # Merging sorted runs is quicker than hashing, and takes a quarter of the memory.
        ordered = np.sort(nodes.to_numpy(), kind="stable")
        nodes = pd.Index(ordered[np.r_[True, ordered[1:] != ordered[:-1]]])
    else:
        nodes = as_index(nodes.unique())
    most = {name: max(own.get(name, 0) for own in heaviest) for part in heaviest for name in part}
    return _Survey(nodes, sum(rows), sum(whole_rows), most)


def _entries(
    part: pd.DataFrame,
    reading: _Reading,
    survey: _Survey,
    units: dict[str, float],
    least: float,
    count: int,
    precision: type,
) -> pd.DataFrame:
    edges, names = _parse(part, reading)
    if pd.api.types.is_integer_dtype(survey.nodes.dtype):
        rows = np.searchsorted(survey.nodes.to_numpy(), edges.nodes.to_numpy(survey.nodes.dtype))
    else:
        rows = sole_match(as_text(survey.nodes), as_text(edges.nodes))
    codes = np.array([list(units).index(name) for name in names], np.uint8)
    layers = np.repeat(codes, len(edges.sources)) if edges.layers is None else codes[edges.layers]
    weights = edges.weights
    if weights is not None:
        weights = weights * (weights >= least) / np.array(list(units.values()))[layers]
    sources, targets, weights = directed_entries(rows[edges.sources], rows[edges.targets], weights)
    return _entry_frame(sources, targets, weights.astype(precision, copy=False), layers, count)


def _entry_frame(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, layers: np.ndarray, count: int
) -> pd.DataFrame:
    """Each edge once for the block of each end. A negative weight marks the copy that points backwards."""
    rows, blocks = np.divmod(np.r_[sources, targets], np.int32(count))
    columns = {"block": blocks, "row": rows, "column": np.r_[targets, sources], "weight": np.r_[weights, -weights]}
    return pd.DataFrame(columns | {"layer": np.r_[layers, layers]}, copy=False)


def _blocks(part: pd.DataFrame, number: int, count: int, size: int, layers: int, directed: bool) -> list[SparseRows]:
    """For each layer in turn, its undirected rows and then, if it is directed, the outgoing and the incoming ones."""
    rows, columns, weights, codes = (part[name].to_numpy() for name in ("row", "column", "weight", "layer"))
    matrices = []
    for code in range(layers):
        ways = (codes == code) & (weights > 0), (codes == code) & (weights < 0)
        forward, backward = ((rows[kept], columns[kept], np.abs(weights[kept])) for kept in ways)
        matrices += from_both_ways(forward, backward, (len(range(number, size, count)), size), directed)
    return matrices
