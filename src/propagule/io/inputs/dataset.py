"""Join the files of one job: a graph, features, a table of rows, names and labels."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.graph.joins import second_prefix
from propagule.ids import as_text, few
from propagule.io.inputs.graphs import Network, build, read_network
from propagule.io.inputs.joining import join
from propagule.io.inputs.labels import LABEL_COLUMNS, Labels, column_labels, merge, read_labels
from propagule.io.inputs.names import Directory, read_names
from propagule.io.inputs.node_table import resolve
from propagule.io.inputs.sources import Sources
from propagule.io.opening import reading
from propagule.progress import logger, stage
from propagule.tables.naming import first_named

if TYPE_CHECKING:
    from propagule.tables.encoder import Encoder


class Dataset:
    """The files of a job, read and matched by node. The costly step, `graph`, waits until the labels are checked."""

    def __init__(self, sources: Sources, network: Network | None = None) -> None:
        self._sources = sources
        self.title = ", ".join(path.name for path in sources.graph or [sources.features or Path()])
        if network is None and sources.graph:
            network = read_network(sources.graph, **sources.edge_options)
        rows = sources.read_node_table(None if network is None else network.content)
        self._meant = resolve(list(network.attributes) if network else [], list(sources.roles))
        self._marks = rows.marks if rows else {}
        self._meant |= rows.named if rows else {}
        self.label_column = next(
            (self._meant.get(name) for name in sources.roles if sources.roles[name] == "label"), None
        )
        # Where the nodes are only row numbers, the columns by which a file of labels can be checked.
        self.numbered = rows.columns if network is None and rows is not None and rows.numbered else None
        if network is None:
            assert rows is not None
            self.nodes, self.columns = pd.RangeIndex(len(rows)) if rows.ids is None else rows.ids, rows.columns
        else:
            if rows is not None and (path := sources.rows or sources.features):
                network, rows = join(network, rows, path)
            self.nodes, self.columns = network.content.nodes, network.attributes
        self._network, self.values = network, None if rows is None else rows.values  # In node order, as `columns` are.
        self.column_names = {*self.columns, *(self.values.schema.names if self.values else ())}
        prefix = None if network is None else second_prefix(self.nodes, network.content.sides)
        self.directory = Directory(self.nodes, prefix=prefix, columns=self.columns)
        if sources.names is not None:
            self.directory = read_names(sources.names, self.directory)
        elif network is not None and network.names is not None:
            ids = as_text(self.nodes)[: len(network.names)]
            aliases = pa.table({"id": ids, "name": network.names}).drop_null()
            shown = not pc.all(pc.utf8_is_digit(network.names)).as_py()
            self.directory = replace(self.directory, aliases=aliases, shown=shown)

    def labels(self, *, needed: bool, several: bool = False, as_classes: bool = True) -> Labels:
        """The labels of the label column and then of each file. If `needed`, a column called `label` will do.

        With `several`, a node may have many rows in a file. Those, and numbers, are not read `as_classes`.
        """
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
            mark = self._marks.get(self.label_column, ".")
            parts.append(column_labels(self.columns[self.label_column], sources.unknown, mark))
            logger.info(f"Labels from column {self.label_column!r}: {len(parts[0].rows):,}.")
        for path in sources.labels:
            parts.append(
                read_labels(path, self.directory, sources.node_column, wanted, sources.unknown, self.numbered, several)
            )
        if not as_classes and not several:
            parts = [part.with_plain_numbers() for part in parts]
        labels = merge(parts, as_classes and not several)
        if needed and not len(labels.rows):
            raise InputError("Every label is empty. Label a few nodes first: `propagule suggest` says which.")
        return labels

    def graph(self, labels: Labels | None = None) -> Graph:
        """Build the graph. Without `labels`, a label column that was named must be in the table."""
        sources = self._sources
        for name, role in sources.roles.items():
            if name not in self._meant and not (
                role == "label" and labels is not None and name == sources.label_column
            ):
                names = self.columns if self.values is None else self.values.schema.names
                raise InputError(f"There is no column {name!r}." + f" The columns are {few(names, 15)}." * bool(names))
        graph = None if self._network is None else build(self._network, sources.graph or Path("the cluster"))
        table, self._network, self.values = self.values, None, None  # They take more memory than the graph.
        if sources.features is None:
            assert graph is not None
            return graph
        links = None if sources.link is None else [self._meant[name] for name in sources.link if name != "none"]
        options: dict[str, Any] = {"links": links, "text_model": sources.text_model}
        with reading(sources.features), stage("Encoding the features"):
            if graph is None:
                graph = Graph.from_features(table, self.nodes, sources.metric, **options)
            else:
                graph = graph.with_features(table, sources.metric, **options)
        if graph.table is not None and graph.table.encoder is not None:
            _describe(graph.table.encoder)
        return graph


def _describe(encoder: "Encoder") -> None:
    """Show what each column was taken for, and how to change that."""
    logger.info(f"Features: {encoder.summary}.")
    schema = encoder.schema
    if not isinstance(schema.names, range):
        groups = {role: schema.named(role) for role in ("number", "date", "category", "text")}
        roles = "".join(f"As {role}: {few(names, 12)}. " for role, names in groups.items() if names)
        logger.info(f"{roles}To change a role, pass --column NAME=ROLE.")
