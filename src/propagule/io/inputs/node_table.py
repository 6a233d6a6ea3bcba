"""Read a table with one row for each node: its features, or the ids, labels and text that go with them."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.edges.edge_list import EdgeList
from propagule.graph.graph import Graph
from propagule.graph.joins import counts_rows, find_key
from propagule.ids import make_index, texts
from propagule.io.formats.footers import without_footer
from propagule.io.formats.matrices import MATRICES, read_anndata, read_matrix
from propagule.io.formats.table import Columns, open_table, without_total
from propagule.io.inputs.rounds import LABEL_COLUMNS
from propagule.io.opening import extension, reading
from propagule.progress import logger, quietly, stage
from propagule.tables.naming import find_column, first_named, is_row_number

if TYPE_CHECKING:
    from propagule.tables.table import Table

# Of a table wider than this, nobody reads the numbers, so only its other columns are kept for display.
READABLE_COLUMNS = 50
# But if it has no ids, these few let a round of labels show which rows it means.
WITNESS_COLUMNS = 8


@dataclass(frozen=True)
class NodeTable:
    """The rows of one file."""

    size: int
    summary: str
    ids: pd.Index | None = None
    key: Hashable = None  # The column of the ids.
    columns: Columns = field(default_factory=dict)  # As the user wrote them, for labels and for display.
    values: "Table | None" = None  # The features.
    named: dict[Hashable, Hashable] = field(default_factory=dict)  # The columns that the user's names mean.
    marks: dict[Hashable, str | None] = field(default_factory=dict)  # The decimal mark of each column's file.

    def __len__(self) -> int:
        return self.size

    @property
    def numbered(self) -> bool:
        """Whether the rows go only by their place, which changes when the file does."""
        return self.ids is None or (is_row_number(self.key) and counts_rows(self.ids))

    def take(self, rows: np.ndarray) -> "NodeTable":
        """The columns and features of these rows, with gaps for -1, and no ids."""
        columns = {name: cells.take(pa.array(rows, mask=rows < 0)) for name, cells in self.columns.items()}
        values = None if self.values is None else self.values.take(rows)
        return replace(self, size=len(rows), ids=None, columns=columns, values=values)


def read_node_table(
    path: Path,
    *,
    with_values: bool,
    graph: EdgeList | Graph | None = None,
    id_column: Hashable = None,
    roles: Mapping[Hashable, str] | None = None,
    embedding: str | None = None,
    size: int | None = None,
    keep_all: bool = False,
) -> NodeTable:
    """Read a table, and `with_values` its features.

    The nodes of the `graph` help to find the ids, and `id_column=False` says that there are none. `roles` are the
    user's, for those of the columns that exist. `size` is the number of rows that the table should have. Unless
    `keep_all`, the numbers of a wide table are not kept for display.
    """
    from propagule.tables.inference import typed_table

    roles = roles or {}
    with reading(path), stage(f"Reading {path.name}"):
        if id_column and extension(path) in (*MATRICES, ".h5ad"):
            raise InputError("It has no columns for --id-column to choose from. Give other ids in a table with --rows.")
        if extension(path) == ".h5ad":
            cells = read_anndata(path, embedding, with_values=with_values)
            summary = f"values from {cells.origin}" if with_values else "its table of cells"
            ids, values = make_index(cells.ids, len(cells.ids)), typed_table(cells.values) if with_values else None
            meant = resolve(list(cells.columns), list(roles))
            return NodeTable(len(ids), summary, ids, None, cells.columns, values, meant)
        if embedding is not None:
            raise InputError("Only a .h5ad file has embeddings to choose from. Leave out --embedding.")
        if extension(path) in MATRICES:
            matrix = typed_table(read_matrix(path))
            return NodeTable(len(matrix), "a matrix", values=matrix)

        table = open_table(path, usual_header=True, named=[id_column, *roles], size=size)
        columns = table.read(table.names, keep_empty=True)
        columns, places = _without_empty_rows(without_total(without_footer(columns) if table.is_text else columns))
        meant = resolve(table.names, list(roles))
        given = {column: roles[name] for name, column in meant.items()}
        if "label" not in given.values() and (label := first_named(table.names, LABEL_COLUMNS)) is not None:
            given.setdefault(label, "label")
        key = id_column and find_column(table.names, id_column)
        if key is None and graph is not None:
            free = {name: cells for name, cells in columns.items() if given.get(name, "id") == "id"}
            key = find_key(graph.nodes, graph.sides, free)
        given |= {key: "id"} if key else {}
        if with_values:
            values = typed_table(columns, given, decimal_mark=table.decimal_mark)
            key = values.schema.key if key is None else key
        else:  # Where the empty rows are needed to make up the size, the column that they empty cannot be ids.
            may_have_ids = key is None and (size != len(places) or (places >= 0).all())
            values, key = None, _key_beside(columns, given) if may_have_ids else key
        ids, summary = None, "no ids, so rows are numbered from 0"
        if key:
            ids, summary = _checked_ids(columns.pop(key), key), f"ids from column {key!r}"
        marks: dict[Hashable, str | None] = dict.fromkeys(columns, table.decimal_mark)
        rows = NodeTable(int(places.max()) + 1, summary, ids, key, columns, values, meant, marks)
        if empty := np.count_nonzero(places < 0):
            logger.info(f"Empty rows in {path.name}, {'left out' if key else 'which keep their numbers'}: {empty:,}.")
            rows = rows if key else rows.take(places)
        if values is None or keep_all or len(columns) <= READABLE_COLUMNS:
            return rows
        middle = table.names[len(table.names) // 2 :][: WITNESS_COLUMNS * (rows.numbered and graph is None)]
        shown = {*meant.values(), *middle, table.names[0], table.names[-1]}
        shown |= {name for name in columns if values.schema.role(name) != "number"}
        return replace(rows, columns={name: cells for name, cells in rows.columns.items() if name in shown})


def resolve(columns: Sequence[Hashable], names: Sequence[Hashable]) -> dict[Hashable, Hashable]:
    """The column that each of `names` means, for those that mean one."""
    meant = {}
    for name in names if columns else []:
        with suppress(InputError):
            meant[name] = find_column(columns, name)
    return meant


def _without_empty_rows(columns: Columns) -> tuple[Columns, np.ndarray]:
    """The rows that hold anything, and for each row of the file its place among them, or -1."""
    if not all(cells.null_count for cells in columns.values()):
        return columns, np.arange(len(next(iter(columns.values()))))
    filled = reduce(pc.or_, (cells.is_valid() for cells in columns.values())).to_numpy()
    if not filled.any():
        raise InputError("Every row is empty.")
    return {name: cells.filter(filled) for name, cells in columns.items()}, np.where(filled, filled.cumsum() - 1, -1)


def _key_beside(columns: Columns, given: Mapping[Hashable, str]) -> Hashable:
    """The ids in a table that gives no features, and so may be nothing but a list of them."""
    from propagule.tables.inference import typed_table

    with quietly():
        schema = typed_table(columns, given).schema
    if schema.key is not None or (first := schema.names[0]) in given or schema.role(first) != "text":
        return schema.key
    cells = texts(columns[first])
    is_list = pc.count_distinct(cells).as_py() == len(cells) and not pc.any(pc.match_substring(cells, " ")).as_py()
    return first if is_list else None


def _checked_ids(column: pa.ChunkedArray, name: Hashable) -> pd.Index:
    try:
        return make_index(texts(column), len(column))
    except InputError as error:
        raise InputError(f"Column {name!r}: {error} Or pass --id-column with another column, or none.") from error
