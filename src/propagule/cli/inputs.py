"""Load the files that a command's options name."""

from argparse import Namespace
from collections.abc import Hashable
from dataclasses import fields
from pathlib import Path
from typing import Any

from propagule.cli.options import given
from propagule.errors import InputError
from propagule.io.dataset import Dataset
from propagule.io.graphs import Network
from propagule.io.seeds import Seeds, read_seeds
from propagule.io.sources import Sources
from propagule.progress import advise

EDGE_OPTIONS = ["source", "target", "weight", "min_weight", "bipartite"]


def load(options: Namespace) -> Dataset:
    """Read the graph, the features and the names, and match them by node."""
    if options.graph is None and options.features is None:
        raise InputError("Pass --graph with a file of edges, --features with a table, or both.")
    edge_options = given(options, *EDGE_OPTIONS)
    if edge_options and options.graph is None:
        raise InputError(f"--{next(iter(edge_options)).replace('_', '-')} is about edges, so it needs --graph.")
    sources = Sources(edge_options=edge_options, **given(options, *(field.name for field in fields(Sources))))
    if not getattr(options, "scheduler", None):
        return Dataset(sources)
    if options.features is not None:
        raise InputError("A cluster works on edges alone. Leave out --features, or --scheduler.")
    from propagule.io.cluster import read_cluster_graph

    return Dataset(sources, Network(read_cluster_graph(options.graph, **edge_options), "held by the cluster"))


def load_seeds(options: Namespace, data: Dataset) -> tuple[dict[str | None, Seeds], list[Hashable]]:
    """The sets of seeds, of which a plain list is the one called None, and the negatives."""
    sets = read_seeds(options.seeds, data.directory, **given(options, "node_column", "set_column"))
    negatives = getattr(options, "negatives", None)
    return sets, ids_in(negatives, data, kind="negatives") if negatives else []


def ids_in(path: Path, data: Dataset, **options: Any) -> list[Hashable]:
    """A plain list of ids, where neither sets nor weights have a meaning."""
    first, *others = read_seeds(path, data.directory, **options).values()
    if others:
        raise InputError(f"{path}: One list of ids is needed here, and it holds {len(others) + 1:,} sets.")
    if len(set(first.values())) > 1:
        advise(f"The weights in {path.name} are not used here.")
    return list(first)
