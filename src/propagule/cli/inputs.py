"""Load the files that a command's options name."""

from argparse import Namespace
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import fields

from propagule.cli.options import given
from propagule.errors import InputError
from propagule.ids import few
from propagule.io.inputs.corrections import typed_labels
from propagule.io.inputs.dataset import Dataset
from propagule.io.inputs.graphs import Network
from propagule.io.inputs.seeds import SeedColumns, Weights, merge_seeds, read_seeds
from propagule.io.inputs.sources import Sources
from propagule.io.inputs.verdicts import Verdicts
from propagule.progress import quietly

EDGE_OPTIONS = ["source", "target", "weight", "min_weight", "bipartite", "layer", "directed"]
FEATURE_OPTIONS = ["column", "link", "text_model", "embedding"]


def load(options: Namespace) -> Dataset:
    """Read the graph, the features and the names, and match them by node."""
    if options.graph is None and options.features is None:
        raise InputError("Pass --graph with a file of edges, --features with a table, or both.")
    edge_options = given(options, *EDGE_OPTIONS)
    for names, needed in (EDGE_OPTIONS, "graph"), (FEATURE_OPTIONS, "features"):
        for name in given(options, *names) if getattr(options, needed) is None else ():
            raise InputError(f"--{name.replace('_', '-')} needs --{needed}.")
    sources = Sources(edge_options=edge_options, **given(options, *(field.name for field in fields(Sources))))
    network = None
    if getattr(options, "scheduler", None):
        if options.features is not None:
            raise InputError("A cluster works on edges alone. Leave out --features, or --scheduler.")
        from propagule.io.cluster import read_cluster_graph

        urls = options.graph_urls
        stems = [path.stem for path in options.graph]
        layers = dict(zip(stems if len(set(stems)) == len(stems) else urls, urls, strict=True))
        network = Network(
            read_cluster_graph(layers if len(urls) > 1 else urls[0], **edge_options), "held by the cluster"
        )
    data = Dataset(sources, network)
    spare_typed_labels(options, data)
    return data


def load_seeds(options: Namespace, data: Dataset) -> tuple[dict[str | None, Weights], list[Hashable]]:
    """The sets of seeds, of which a plain list is the one called None, and the negatives."""
    if not options.seeds:
        raise InputError("Pass --seeds with a file of node ids.")
    if options.seed_weight and options.seed_p_value:
        raise InputError("Pass --seed-weight or --seed-p-value, not both.")
    verdicts = Verdicts(options.verdict_column, options.confirmed, options.cleared)
    sets = getattr(options, "set_column", None)
    chosen = SeedColumns(options.node_column, sets, options.seed_weight, options.seed_p_value, verdicts)
    parts = [read_seeds(path, data.directory, chosen) for path in options.seeds]
    if (words := options.confirmed + options.cleared) and not any(part.has_verdicts for part in parts):
        raise InputError(f"No column of the seeds holds {few(words)}. Check the spelling, or pass --verdict-column.")
    listed = merge_seeds(parts)
    negatives = listed.negatives
    if path := getattr(options, "negatives", None):
        words = Verdicts(None, options.confirmed, options.cleared) if verdicts.column is not False else verdicts
        others = read_seeds(path, data.directory, SeedColumns(weight=False, verdicts=words), "negatives")
        if not (listed_too := others.negatives or [node for ids in others.sets.values() for node in ids]):
            raise InputError(f"{path}: No row has a verdict. If every row is a negative, pass --verdict-column none.")
        negatives = negatives + listed_too
    return listed.sets, negatives


def spare_typed_labels(options: Namespace, data: Dataset) -> None:
    """Refuse to write over labels that a person typed, unless the job's own files of labels hold them too."""
    # The labelling page adds to its output, and does not replace it.
    names = [name for name in options.output_options if options.command != "label"]
    for path in given(options, *names).values():
        is_table = path.is_file() and path.suffix.lower() not in (".npz", ".h5ad", ".html", ".graphml")
        if is_table and (typed := typed_labels(path, data.directory.knows, data.column_names)):
            if all(source.is_file() for source in getattr(options, "labels", [])):  # A pipe can be read only once.
                with quietly(), suppress(InputError):
                    known = data.labels(needed=False).by_id(data.nodes)
                    typed -= set(zip(map(str, known.index), known, strict=True))
            if typed:
                raise InputError(
                    f"{path} holds labels ({len(typed):,}) that would be lost. Choose another name, or delete it. "
                    "--labels reads back what was typed there."
                )
