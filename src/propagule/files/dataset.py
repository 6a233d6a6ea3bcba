"""Join the files of one job: a graph, features, a table of rows, names and labels."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.errors import InputError
from propagule.files.features import Rows, read_rows, resolve
from propagule.files.graphs import Network, build, read_network
from propagule.files.labels import LABEL_COLUMNS, Labels, column_labels, merge, read_labels
from propagule.files.names import Directory, read_names
from propagule.files.opening import reading
from propagule.files.table import Columns, first_named, texts
from propagule.graph.edge_table import EdgeList
from propagule.graph.graph import Graph
from propagule.graph.ids import as_index, as_text, few, fold, locate
from propagule.progress import advise, logger, stage


@dataclass(frozen=True)
class Sources:
    """The files of a job and how to read them. The fields are the command line's options."""

    graph: Path | None = None
    features: Path | None = None
    rows: Path | None = None
    names: Path | None = None
    labels: Sequence[Path] = ()
    node_column: Hashable = None
    unknown: Sequence[str] = ()
    edge_options: dict[str, Any] = field(default_factory=dict)
    id_column: Hashable = None
    label_column: Hashable = None
    ignore_column: Sequence[str] = ()
    embedding: str | None = None
    metric: str = "auto"


class Dataset:
    """The files of a job, read and matched by node. The costly step, `graph`, waits until the labels are checked."""

    def __init__(self, sources: Sources, network: Network | None = None) -> None:
        self._sources = sources
        if network is None and sources.graph is not None:
            network = read_network(sources.graph, **sources.edge_options)
        # Beside a file of labels, a column's position is its position in that file.
        in_files = sources.labels and re.fullmatch(r"\d+|last", str(sources.label_column))
        named = [name for name in [None if in_files else sources.label_column, *sources.ignore_column] if name]
        rows = self._read_rows(None if network is None else network.content.nodes, named)
        self.columns: Columns = {}  # The nodes' own columns, in node order.
        self._values: Any = None  # The features, in node order.
        if network is None:
            assert rows is not None
            self.nodes = pd.RangeIndex(rows.size) if rows.ids is None else rows.ids
            self.columns, self._values = dict(rows.columns), rows.values
        else:
            network = self._join(network, rows)
        self._network = network
        self.directory = Directory(self.nodes)
        if sources.names is not None:
            self.directory = read_names(sources.names, self.nodes)
        elif network is not None and network.names is not None:
            ids = as_text(self.nodes)[: len(network.names)]
            aliases = pa.table({"id": ids, "name": network.names}).drop_null()
            self.directory = Directory(self.nodes, aliases, shown=not pc.all(pc.utf8_is_digit(network.names)).as_py())
        self._meant = resolve(list(network.attributes) if network else [], named) | (rows.named if rows else {})
        self.label_column = self._meant.get(sources.label_column)

    def labels(self, *, needed: bool) -> Labels:
        """The labels of the label column and then of each file. If `needed`, a column called `label` will do."""
        sources = self._sources
        wanted = sources.label_column
        if self.label_column is None and not sources.labels and (needed or wanted is not None):
            self.label_column = first_named(list(self.columns), LABEL_COLUMNS) if wanted is None else None
            if self.label_column is None:
                fault = "There are no labels." if wanted is None else f"There is no column {wanted!r}."
                choice = f", or --label-column with one of {few(self.columns, 15)}" * bool(self.columns)
                raise InputError(f"{fault} Pass --labels with a file of nodes and labels{choice}.")
        parts = []
        if self.label_column is not None:
            parts.append(column_labels(self.columns[self.label_column], sources.unknown))
            logger.info(f"Labels from column {self.label_column!r}: {len(parts[0].rows):,}.")
        for path in sources.labels:
            parts.append(read_labels(path, self.directory, sources.node_column, wanted, sources.unknown))
        labels = merge(parts)
        if needed and not len(labels.rows):
            raise InputError("Every label is empty. Label a few nodes first: `propagule suggest` says which.")
        return labels

    def graph(self, labels: Labels | None = None) -> Graph:
        """Build the graph. No column that holds the labels becomes a feature."""
        sources = self._sources
        graph = None if self._network is None else build(self._network, sources.graph or Path("the cluster"))
        self._network = None  # The list of edges takes more memory than the graph.
        if sources.features is None:
            assert graph is not None
            return graph
        with reading(sources.features), stage("Encoding the features"):
            values = self._without_labels(labels) if isinstance(self._values, pd.DataFrame) else self._values
            self._values = None
            if graph is None:
                graph = Graph.from_features(values, self.nodes, sources.metric)
            else:
                graph = graph.with_features(values, sources.metric)
        if graph.features is not None and graph.features.encoder is not None:
            logger.info(f"Features: {graph.features.encoder.summary}.")
        return graph

    def _read_rows(self, nodes: pd.Index | None, named: Sequence[Hashable]) -> Rows | None:
        """The features and the table beside them, as one."""
        sources, parts = self._sources, []
        if sources.features is not None:
            id_column = sources.id_column if sources.rows is None else None
            parts.append(
                read_rows(
                    sources.features,
                    with_values=True,
                    nodes=nodes,
                    id_column=id_column,
                    named=named,
                    embedding=sources.embedding,
                )
            )
            width = parts[0].values.shape[1]
            where = parts[0].summary if parts[0].ids is not None or sources.rows is None else "matched by position"
            logger.info(f"Read {sources.features.name}: {parts[0].size:,} rows, {width:,} columns; {where}.")
        if sources.rows is not None:
            parts.append(
                read_rows(sources.rows, with_values=False, nodes=nodes, id_column=sources.id_column, named=named)
            )
            logger.info(f"Read {sources.rows.name}: {parts[-1].size:,} rows; {parts[-1].summary}.")
        if len(parts) < 2:
            return parts[0] if parts else None
        features, beside = parts
        if features.size != beside.size:
            raise InputError(
                f"{sources.features} has {features.size:,} rows but {sources.rows} has {beside.size:,}. "
                "They are matched by position, so they must be equally long."
            )
        ids = features.ids if beside.ids is None else beside.ids
        return replace(
            features, ids=ids, columns=features.columns | beside.columns, named=features.named | beside.named
        )

    def _join(self, network: Network, rows: Rows | None) -> Network:
        """Put the rows in node order. Rows of features that have no edge become nodes too."""
        content = network.content
        self.nodes, self.columns = content.nodes, dict(network.attributes)
        if rows is None:
            return network
        path = self._sources.rows or self._sources.features
        ids = rows.ids if rows.ids is not None else _implied_ids(content, rows.size, path)
        places = locate(ids, content.nodes)
        if (places < 0).all():
            raise InputError(
                f"{path} has ids such as {few(ids[:3])}, and the graph {few(content.nodes[:3])}. None match. "
                "Name the column of ids with --id-column."
            )
        spare = np.setdiff1d(np.arange(rows.size), places)
        if rows.values is not None and len(spare) and isinstance(content, EdgeList):
            logger.info(f"Rows of features with no edge, kept as nodes: {len(spare):,}.")
            alike = content.nodes.dtype == ids.dtype
            self.nodes = (
                content.nodes.append(ids[spare])
                if alike
                else as_index(as_text(content.nodes)).append(as_index(as_text(ids[spare])))
            )
            sides = None if content.sides is None else np.pad(content.sides, (0, len(spare)))
            network = replace(network, content=replace(content, nodes=self.nodes, sides=sides))
            self.columns = {
                name: pa.chunked_array([*cells.chunks, pa.nulls(len(spare), cells.type)])
                for name, cells in self.columns.items()
            }
            places = np.concatenate([places, spare])
        if rows.values is not None:
            if len(lost := self.nodes[places < 0]):
                advise(f"{path} has no row for {len(lost):,} nodes, so their features count as missing: {few(lost)}.")
            self._values = _take(rows.values, places)
        self.columns |= {name: cells.take(pa.array(places, mask=places < 0)) for name, cells in rows.columns.items()}
        return network

    def _without_labels(self, labels: Labels | None) -> pd.DataFrame:
        frame = self._values
        names = list(frame.columns)
        for name in [*self._sources.ignore_column, None if labels else self._sources.label_column]:
            if name is not None and name not in self._meant:
                raise InputError(f"There is no column {name!r} to leave out. The columns are {few(names, 15)}.")
        chosen = {*self._meant.values(), self.label_column}
        found = [name for name in names if name not in chosen and self._holds_labels(name, labels)]
        if found:
            logger.info(f"Not used as features, because they hold labels: {few(found)}.")
        frame = frame.drop(columns=[name for name in names if name in chosen or name in found])
        if not frame.shape[1]:
            raise InputError("No column is left to serve as a feature.")
        return frame

    def _holds_labels(self, name: Hashable, labels: Labels | None) -> bool:
        """By its name, or because it repeats most of the given labels."""
        if name not in self.columns:
            return False
        if first_named([name], LABEL_COLUMNS) is not None:
            return True
        is_number = pd.api.types.is_numeric_dtype(self._values[name])
        # A few labels of 0 and 1 can match a column of flags by chance.
        if labels is None or len(labels.rows) < (20 if is_number else 2) or pa.types.is_nested(self.columns[name].type):
            return False
        same = pc.equal(fold(texts(self.columns[name].take(labels.rows))), fold(labels.values))
        compared = len(same) - same.null_count
        return compared > 1 and same.true_count >= (0.95 if is_number else 0.6) * compared


def _implied_ids(content: EdgeList | Graph, size: int, path: Path | None) -> pd.Index:
    """Ids for rows that have none: only a saved graph, or nodes that are row numbers, say which row is which."""
    if isinstance(content, Graph) and content.features is not None and len(content) == size:
        return content.nodes
    for first in 0, 1:
        numbers = pd.RangeIndex(first, first + size)
        if (not first or size == len(content.nodes)) and pc.is_in(
            as_text(content.nodes), as_text(numbers)
        ).false_count == 0:
            logger.info(f"The first row of {path.name if path else ''} is node {first}, and so on.")
            return numbers
    raise InputError(
        f"{path} has no ids, so its {size:,} rows cannot be matched to the graph's nodes, such as "
        f"{few(content.nodes[:3])}. Name a column of ids with --id-column, or give the ids in a table with --rows."
    )


def _take(values: Any, places: np.ndarray) -> Any:
    """The rows at `places`, and a row of gaps for -1."""
    if isinstance(values, pd.DataFrame):
        return values.reindex(places).reset_index(drop=True)
    if sparse.issparse(values):
        return sparse.csr_array(sparse.csr_array(values)[places].multiply((places >= 0)[:, None]))
    taken = np.asarray(values)[places]
    return taken if (places >= 0).all() else np.where((places >= 0)[:, None], taken, np.nan)
