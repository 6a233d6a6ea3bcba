"""The files of one job, and the table of nodes that two of them may make up."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from propagule.errors import InputError
from propagule.graph.edges.edge_list import EdgeList
from propagule.graph.graph import Graph
from propagule.io.inputs.joining import side_by_side
from propagule.io.inputs.node_table import NodeTable, read_node_table
from propagule.progress import logger


@dataclass(frozen=True)
class Sources:
    """The files of a job and how to read them. The fields are the command line's options."""

    graph: Sequence[Path] = ()  # One for each layer.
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
    column: Sequence[tuple[str, str]] = ()  # Each with its role.
    link: Sequence[str] | None = None
    text_model: str | None = None
    embedding: str | None = None
    metric: str = "auto"
    keep_columns: bool = False

    @property
    def roles(self) -> dict[Hashable, str]:
        """The role that the user gives to each column that they name."""
        # Beside a file of labels, a column's position is its position in that file.
        in_files = self.labels and re.fullmatch(r"\d+|last", str(self.label_column))
        pairs = [
            *([] if in_files or self.label_column is None else [(self.label_column, "label")]),
            *((name, "link") for name in self.link or () if name != "none"),
            *self.column,
        ]
        roles: dict[Hashable, str] = {}
        for name, role in [*pairs, *((name, "unused") for name in self.ignore_column)]:
            if roles.setdefault(name, role) != role and (roles[name], role) != ("label", "unused"):
                raise InputError(f"Column {name!r} is given two roles, {roles[name]} and {role}. Keep one.")
        return roles

    def read_node_table(self, graph: EdgeList | Graph | None) -> NodeTable | None:
        """The features and the table beside them, as one. The nodes of the `graph` help to find their ids."""
        read, features = partial(read_node_table, graph=graph, roles=self.roles, keep_all=self.keep_columns), None
        if self.features is not None:
            id_column = self.id_column if self.rows is None else None
            features = read(self.features, with_values=True, id_column=id_column, embedding=self.embedding)
            assert features.values is not None
            where = features.summary if features.ids is not None or self.rows is None else "matched by position"
            width = features.values.shape[1] - bool(features.key)
            logger.info(
                f"Read {self.features.name}: {len(features):,} rows, {width:,} column{'s' * (width != 1)}; {where}."
            )
        if self.rows is None:
            return features
        size = None if features is None else len(features)
        beside = read(self.rows, with_values=False, id_column=self.id_column, size=size)
        logger.info(f"Read {self.rows.name}: {len(beside):,} rows; {beside.summary}.")
        if features is None or self.features is None:
            return beside
        return side_by_side(features, beside, self.features, self.rows)
