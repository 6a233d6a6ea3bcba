"""Each command: from its options, through the library, to a table and a few lines on what was found."""

from argparse import Namespace
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

import propagule
from propagule.cli.findings import describe_labelling, describe_ranking, reasons_in_words
from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.ids import TEXT, locate
from propagule.io.dataset import Dataset
from propagule.io.graphs import Network
from propagule.io.labels import check_replaceable
from propagule.io.names import Directory
from propagule.io.seeds import read_seeds
from propagule.io.sources import Sources
from propagule.options import chosen_options
from propagule.progress import advise, logger, stage

if TYPE_CHECKING:
    from propagule import Ranking

EDGE_OPTIONS = ["source", "target", "weight", "min_weight", "bipartite"]
GLIMPSE = 10  # Rows that a terminal shows.


@dataclass(frozen=True)
class Outcome:
    """What a job has to deliver."""

    table: Any = None
    glimpse: pd.DataFrame | None = None  # The part of the table that a terminal shows.
    page: str | None = None
    graph: Graph | None = None


def rank(options: Namespace) -> Outcome:
    """Rank from one set of seeds, or from each of many."""
    from propagule.api.rank import METHODS

    settings = _given(options, "trust_all", "damping", "threshold", "negatives")
    chosen_options(options.method, METHODS, **settings)
    data = _load(options)
    sets = read_seeds(options.seeds, data.directory, node_column=options.node_column, set_column=options.set_column)
    if options.negatives:
        settings["negatives"] = _ids_in(options.negatives, data, kind="negatives")
    if options.report and None not in sets:
        raise InputError("A report shows one ranking, and these seeds form many sets. Leave out --report.")
    asked = data.directory.rows(pa.array(options.why), "nodes to explain") if options.why else None
    graph = data.graph()

    def tabulate(ranking: "Ranking") -> pd.DataFrame:
        table = ranking.to_frame()
        table = table[table["rank"].notna()].head(options.top) if options.top else table
        if options.why is not None:
            reasons = ranking.explain(None if asked is None else graph.nodes[asked[asked >= 0]])
            table = table.assign(why=reasons_in_words(reasons, table["node"], data.directory))
        return _with_names(table, data.directory)

    with stage("Ranking"):
        if None not in sets:
            rankings = propagule.rank_many(graph, sets, options.method, **settings)
            tables = {name: tabulate(ranking) for name, ranking in rankings.items()}
            table = pd.concat(tables, names=["set", None]).reset_index("set").reset_index(drop=True)
            logger.info(f"Sets ranked: {len(rankings):,}.")
            return Outcome(table, table[table["rank"].le(3).fillna(False)].drop(columns="trust").head(2 * GLIMPSE))
        ranking = propagule.rank(graph, sets[None], options.method, **settings)
        table = tabulate(ranking)
    describe_ranking(ranking, graph, data.directory, "negatives" in settings)
    shown = table["why"].notna() if options.why else table["rank"].notna()
    glimpse = table.iloc[np.flatnonzero(shown)[: options.top or GLIMPSE]].drop(columns="trust")
    return Outcome(table, glimpse, _page(options, graph, ranking, data))


def classify(options: Namespace) -> Outcome:
    """Label every node."""
    from propagule.api.classify import METHODS

    settings = _given(options, "class_prior", "n_neighbors", "mu", "sharpen")
    chosen_options(options.method, METHODS, **settings)
    if options.class_prior:
        settings["class_prior"] = dict(options.class_prior)
    settings |= {name: values[0] for name, values in _given(options, "n_neighbors", "mu").items() if len(values) == 1}
    data = _load(options)
    labels = data.labels(needed=True)
    graph = data.graph(labels)
    with stage("Labelling"):
        given = labels.by_id(graph.nodes)
        result = propagule.classify(graph, given, options.method, min_confidence=options.min_confidence, **settings)
    describe_labelling(result, data.directory)
    table = _with_names(result.to_frame(), data.directory)
    if options.probabilities:
        table = table.join(pd.DataFrame(result.probabilities, columns=[f"p_{name}" for name in result.classes]))
    shown = np.argsort(result.given, kind="stable")[:GLIMPSE]
    columns = table.columns.intersection(["node", "name", "label", "confidence"], sort=False)
    return Outcome(table, table.iloc[shown][columns], _page(options, graph, result, data))


def suggest(options: Namespace) -> Outcome:
    """Choose nodes to label, and lay them out for a spreadsheet."""
    data = _load(options)
    labels = data.labels(needed=False)
    if options.output:
        check_replaceable(options.output, data.directory, labels)
    graph = data.graph(labels)
    if len(labels.passed):
        logger.info(f"Left blank before, so not suggested again: {len(labels.passed):,}.")
    with stage("Choosing"):
        chosen = propagule.suggest(graph, labels.by_id(graph.nodes), options.count, skip=graph.nodes[labels.passed])
    rows = locate(graph.nodes, chosen)
    table = pd.DataFrame({"node": graph.nodes[rows], "label": pd.array([None] * len(rows), dtype=TEXT)})
    table = _with_names(table, data.directory)
    for name, values in _own_columns(data, rows).items():
        reserved = str(name).lower() in {*table.columns, "given"}
        table[f"{name}_in_table" if reserved else str(name)] = values
    logger.info(f"Fill in the column 'label' for these {len(rows):,} nodes, and pass the file back with --labels.")
    return Outcome(table, table.drop(columns="label").iloc[: 5 * GLIMPSE, :6])


def evaluate(options: Namespace) -> Outcome:
    """Compare methods on hidden labels or seeds."""
    if options.seeds and options.labels:
        raise InputError("Pass --labels or --seeds, not both.")
    data = _load(options)
    labels = None if options.seeds else data.labels(needed=True)
    settings = _given(options, "positive", "known", "wrong", "draws", "random_state")
    if labels is None:
        settings["seeds"] = _ids_in(options.seeds, data, node_column=options.node_column)
    else:
        settings["labels"] = labels.by_id(data.nodes)
    graph = data.graph(labels)
    evaluation = propagule.evaluate(graph, methods=options.method, **settings)
    logger.info(evaluation.summary)
    table = evaluation.to_frame()
    swept = [name for name in ("known", "wrong") if table[name].nunique() > 1]
    glimpse = table[["method", *swept, *evaluation.measures[:3], "p_value"]]
    return Outcome(table, glimpse, _page(options, graph, evaluation, data))


def save_graph(options: Namespace) -> Outcome:
    """Build a graph with its neighbours, ready to be saved."""
    if options.output.suffix != ".npz":
        raise InputError(f"Cannot write {options.output}: a graph is saved as .npz.")
    data = _load(options)
    graph = data.graph(data.labels(needed=False))
    if graph.features is not None:  # Search now, where Ctrl-C can abandon it.
        _ = graph.features.full.neighbours, graph.features.compact.neighbours
    return Outcome(graph=graph)


JOBS: dict[str, Callable[[Namespace], Outcome]] = {
    "rank": rank,
    "classify": classify,
    "suggest": suggest,
    "evaluate": evaluate,
    "graph": save_graph,
}


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def _load(options: Namespace) -> Dataset:
    edge_options = _given(options, *EDGE_OPTIONS)
    if edge_options and options.graph is None:
        raise InputError(f"--{next(iter(edge_options)).replace('_', '-')} is about edges, so it needs --graph.")
    sources = Sources(edge_options=edge_options, **_given(options, *(field.name for field in fields(Sources))))
    if not getattr(options, "scheduler", None):
        return Dataset(sources)
    if options.features is not None:
        raise InputError("A cluster works on edges alone. Leave out --features, or --scheduler.")
    from propagule.io.cluster import read_cluster_graph

    return Dataset(sources, Network(read_cluster_graph(options.graph, **edge_options), "held by the cluster"))


def _ids_in(path: Path, data: Dataset, **options: Any) -> list[Hashable]:
    """A plain list of ids, where neither sets nor weights have a meaning."""
    first, *others = read_seeds(path, data.directory, **options).values()
    if others:
        raise InputError(f"{path}: One list of ids is needed here, and it holds {len(others) + 1:,} sets.")
    if len(set(first.values())) > 1:
        advise(f"The weights in {path.name} are not used here.")
    return list(first)


def _with_names(table: pd.DataFrame, directory: Directory) -> pd.DataFrame:
    if directory.names is not None:
        table.insert(1, "name", directory.names[locate(directory.nodes, table["node"])].array)
    return table


def _own_columns(data: Dataset, rows: np.ndarray | None = None) -> pd.DataFrame:
    """The nodes' own columns as the user wrote them, without the one that the labels came from."""
    columns = {name: cells for name, cells in data.columns.items() if name != data.label_column}
    columns = {name: cells for name, cells in columns.items() if not pa.types.is_nested(cells.type)}
    taken = {name: cells if rows is None else cells.take(rows) for name, cells in columns.items()}
    return pd.DataFrame({name: cells.to_pandas(types_mapper=pd.ArrowDtype) for name, cells in taken.items()})


def _page(options: Namespace, graph: Graph, result: Any, data: Dataset) -> str | None:
    """The report on the result of the command, if one is asked for."""
    if options.report is None:
        return None
    with stage("Drawing the report"):
        from propagule import report

        title = (options.graph or options.features).name
        if options.command == "evaluate":
            return report.write_evaluation(result, title=title)
        write = report.write_ranking if options.command == "rank" else report.write_labelling
        rows = _own_columns(data) if data.columns else None
        return write(graph, result, names=data.directory.names, rows=rows, title=title)
