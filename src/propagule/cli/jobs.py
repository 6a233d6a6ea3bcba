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
from propagule.errors import InputError
from propagule.files.dataset import Dataset, Sources
from propagule.files.graphs import Network
from propagule.files.names import Directory
from propagule.files.seeds import read_seeds
from propagule.graph.graph import Graph
from propagule.graph.ids import TEXT, locate
from propagule.options import chosen_options
from propagule.progress import advise, logger, stage
from propagule.ranking.result import DOUBT

if TYPE_CHECKING:
    from propagule import Labelling, Ranking

EDGE_OPTIONS = ["source", "target", "weight", "min_weight", "bipartite"]
GLIMPSE = 10  # Rows that a terminal shows.
NAMED = 5  # Doubtful seeds or labels that a notice names.


@dataclass(frozen=True)
class Outcome:
    """What a job has to deliver."""

    table: Any = None
    glimpse: pd.DataFrame | None = None  # The part of the table that a terminal shows.
    page: str | None = None
    graph: Graph | None = None


def rank(options: Namespace) -> Outcome:
    """Rank from one set of seeds, or from each of many."""
    from propagule.ranking.api import METHODS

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
            table = table.assign(why=_reasons(reasons, table["node"], data.directory))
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
    _describe_ranking(ranking, graph, data.directory, "negatives" in settings)
    shown = table["why"].notna() if options.why else table["rank"].notna()
    glimpse = table.iloc[np.flatnonzero(shown)[: options.top or GLIMPSE]].drop(columns="trust")
    return Outcome(table, glimpse, _page(options, "write_ranking", data, graph, ranking))


def classify(options: Namespace) -> Outcome:
    """Label every node."""
    from propagule.labelling.api import METHODS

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
    _describe_labelling(result, data.directory)
    table = _with_names(result.to_frame(), data.directory)
    if options.probabilities:
        table = table.join(pd.DataFrame(result.probabilities, columns=[f"p_{name}" for name in result.classes]))
    shown = np.argsort(result.given, kind="stable")[:GLIMPSE]
    columns = table.columns.intersection(["node", "name", "label", "confidence"], sort=False)
    return Outcome(table, table.iloc[shown][columns], _page(options, "write_labelling", data, graph, result))


def suggest(options: Namespace) -> Outcome:
    """Choose nodes to label, and lay them out for a spreadsheet."""
    data = _load(options)
    labels = data.labels(needed=False)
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
    evaluation = propagule.evaluate(data.graph(labels), methods=options.method, **settings)
    logger.info(evaluation.summary)
    table = evaluation.to_frame()
    swept = [name for name in ("known", "wrong") if table[name].nunique() > 1]
    glimpse = table[["method", *swept, *evaluation.measures[:3], "p_value"]]
    return Outcome(table, glimpse, _page(options, "write_evaluation", None, evaluation))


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
    from propagule.files.cluster import read_cluster_graph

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


def _titles(nodes: Any, directory: Directory) -> list[str]:
    """What to call a few nodes in a sentence: their names where they have any."""
    ids = list(nodes)
    names = ids if directory.names is None else directory.names[locate(directory.nodes, ids)]
    return [str(node if name is pd.NA else name) for node, name in zip(ids, names, strict=True)]


def _reasons(reasons: pd.DataFrame, nodes: pd.Series, directory: Directory) -> Any:
    """One text for each of `nodes`, such as "dnaK 61%, grpE 22%", or a gap."""
    parts: dict[Hashable, list[str]] = {}
    for node, seed, share in zip(reasons["node"], _titles(reasons["seed"], directory), reasons["share"], strict=True):
        parts.setdefault(node, []).append(f"{seed} {share:.0%}")
    texts = pd.array([", ".join(seeds[:3]) for seeds in parts.values()], dtype=TEXT)
    return texts.take(pd.Index(list(parts), dtype=nodes.dtype, tupleize_cols=False).get_indexer(nodes), allow_fill=True)


def _describe_ranking(ranking: "Ranking", graph: Graph, directory: Directory, negatives: bool) -> None:
    others = ~ranking.candidates
    others[ranking.seeds] = False
    reason = "no path to a seed" + " or on the other side" * (graph.sides is not None) + ", or negatives" * negatives
    left = f" Without a rank, having {reason}: {others.sum():,}." * bool(others.any())
    logger.info(f"Nodes ranked: {ranking.candidates.sum():,}.{left}")
    doubted = sorted((seed for seed, trust in ranking.trust.items() if trust < DOUBT), key=ranking.trust.__getitem__)
    if doubted:
        titles = _titles(doubted[:NAMED], directory)
        worst = ", ".join(f"{title} ({ranking.trust[seed]:.2f})" for title, seed in zip(titles, doubted, strict=False))
        logger.info(f"Doubtful seeds: {len(doubted):,} of {len(ranking.seeds):,}. Least trusted: {worst}.")


def _describe_labelling(result: "Labelling", directory: Directory) -> None:
    blank = pd.isna(result.labels)
    unreached = blank & ~result.probabilities.any(axis=1)
    lines = [f"Nodes labelled: {(~blank & ~result.given).sum():,}, in {len(result.classes):,} classes."]
    if unreached.any():
        lines.append(f"Unanswered, having no path to a label: {unreached.sum():,}.")
    if unsure := (blank & ~unreached).sum():
        lines.append(f"Unanswered, being too uncertain: {unsure:,}.")
    if result.accuracy is not None:
        lines.append(f"Estimated accuracy: {result.accuracy}.")
    logger.info(" ".join(lines))
    if doubted := sorted(result.likelier, key=result.trust.__getitem__):
        pairs = zip(_titles(doubted[:NAMED], directory), doubted, strict=False)
        worst = ", ".join(f"{title} (likelier {result.likelier[node]})" for title, node in pairs)
        logger.info(f"Doubtful labels: {len(doubted):,} of {result.given.sum():,}. Least trusted: {worst}.")


def _page(options: Namespace, writer: str, data: Dataset | None, *results: Any) -> str | None:
    if options.report is None:
        return None
    with stage("Drawing the report"):
        from propagule import report

        extras = (
            {}
            if data is None
            else {"names": data.directory.names, "rows": _own_columns(data) if data.columns else None}
        )
        return getattr(report, writer)(*results, title=(options.graph or options.features).name, **extras)
