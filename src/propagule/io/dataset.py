"""Join the files of one job: a graph, features, a table of rows, names and labels."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.edge_table import EdgeList
from propagule.graph.graph import Graph
from propagule.ids import as_text, few, fold
from propagule.io.features import resolve
from propagule.io.graphs import Network, build, read_network
from propagule.io.joining import join
from propagule.io.labels import LABEL_COLUMNS, Labels, column_labels, merge, read_labels
from propagule.io.names import Directory, read_names
from propagule.io.opening import reading
from propagule.io.sources import Sources
from propagule.io.table import first_named, texts
from propagule.progress import logger, stage


class Dataset:
    """The files of a job, read and matched by node. The costly step, `graph`, waits until the labels are checked."""

    def __init__(self, sources: Sources, network: Network | None = None) -> None:
        self._sources = sources
        self.title = (sources.graph or sources.features or Path()).name
        if network is None and sources.graph is not None:
            network = read_network(sources.graph, **sources.edge_options)
        # Beside a file of labels, a column's position is its position in that file.
        in_files = sources.labels and re.fullmatch(r"\d+|last", str(sources.label_column))
        named = [name for name in [None if in_files else sources.label_column, *sources.ignore_column] if name]
        rows = sources.read_rows(None if network is None else network.content.nodes, named)
        self._meant = resolve(list(network.attributes) if network else [], named) | (rows.named if rows else {})
        self.label_column = self._meant.get(sources.label_column)
        # The features and the nodes' own columns are in node order.
        self._values: Any = None
        if network is None:
            assert rows is not None
            self.nodes = pd.RangeIndex(rows.size) if rows.ids is None else rows.ids
            self.columns, self._values = rows.columns, rows.values
        else:
            if rows is not None and (path := sources.rows or sources.features):
                network, self._values = join(network, rows, path)
            self.nodes, self.columns = network.content.nodes, network.attributes
        self._numbered = self.columns if network is None and rows is not None and rows.ids is None else None
        self._network = network
        self.directory = Directory(self.nodes, prefix=None if network is None else _prefix(network.content))
        if sources.names is not None:
            self.directory = read_names(sources.names, self.directory)
        elif network is not None and network.names is not None:
            ids = as_text(self.nodes)[: len(network.names)]
            aliases = pa.table({"id": ids, "name": network.names}).drop_null()
            shown = not pc.all(pc.utf8_is_digit(network.names)).as_py()
            self.directory = replace(self.directory, aliases=aliases, shown=shown)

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
            parts.append(
                read_labels(path, self.directory, sources.node_column, wanted, sources.unknown, self._numbered)
            )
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


def _prefix(content: EdgeList | Graph) -> str | None:
    """The name of a bipartite graph's second column, if its ids carry that name."""
    if content.sides is None or not content.sides.any():
        return None
    second = as_text(content.nodes[content.sides == 1])
    name, colon, _ = second[0].as_py().partition(":")
    return name if colon and pc.all(pc.starts_with(second, f"{name}:")).as_py() else None
