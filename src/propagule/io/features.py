"""Read a table with one row for each node: its features, or the ids, labels and text that go with them."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.graph.edge_columns import SAMPLE_ROWS, find_column, is_row_number, words
from propagule.ids import TEXT, as_text, make_index
from propagule.io.matrices import MATRICES, read_cells, read_matrix
from propagule.io.opening import extension, reading
from propagule.io.table import Columns, first_named, open_table, texts
from propagule.progress import advise, stage
from propagule.tables.cells import to_numbers

ID_NAME = re.compile(r"(.* )?(id|name|barcode)|id .*|index|unnamed 0")
# Of a table wider than this, nobody reads the numbers, so only its other columns are kept for display.
READABLE_COLUMNS = 50
# Distinct whole numbers in a first column with no header are ids, once there are too many rows for chance.
ROWS_FOR_NUMBERED_IDS = 100


@dataclass(frozen=True)
class Rows:
    """The rows of one file."""

    size: int
    ids: pd.Index | None
    summary: str
    columns: Columns = field(default_factory=dict)  # As the user wrote them, for labels and for display.
    values: Any = None  # The features: a data frame or a matrix.
    named: dict[Hashable, Hashable] = field(default_factory=dict)  # The columns that the user's names mean.


def read_rows(
    path: Path,
    *,
    with_values: bool,
    nodes: pd.Index | None = None,
    id_column: Hashable = None,
    named: Sequence[Hashable] = (),
    embedding: str | None = None,
) -> Rows:
    """Read a table, and `with_values` its features.

    The graph's `nodes` help to find the ids, and `id_column=False` says that there are none. The `named` columns,
    where they exist, are not ids and are kept as they were written.
    """
    with reading(path), stage(f"Reading {path.name}"):
        if extension(path) == ".h5ad":
            cells = read_cells(path, embedding, with_values=with_values)
            size, summary = len(cells.ids), f"values from {cells.origin}" if with_values else "its table of cells"
            meant = resolve(list(cells.columns), named)
            return Rows(size, make_index(cells.ids, size), summary, cells.columns, cells.values, meant)
        if embedding is not None:
            raise InputError("Only a .h5ad file has embeddings to choose from. Leave out --embedding.")
        if extension(path) in MATRICES:
            matrix = read_matrix(path)
            return Rows(matrix.shape[0], None, "a matrix", values=matrix)

        table = open_table(path, usual_header=True, named=[id_column, *named])
        columns = _without_total(table.read(table.names))
        size = len(columns[table.names[0]])
        meant = resolve(table.names, named)
        kept = set(meant.values())
        if id_column is None:
            id_column = _choose_ids({name: cells for name, cells in columns.items() if name not in kept}, nodes)
        elif id_column is not False:
            id_column = find_column(table.names, id_column)
        ids, summary = None, "no ids, so rows are numbered from 0"
        if id_column is not False:
            ids, summary = _checked_ids(columns.pop(id_column), id_column), f"ids from column {id_column!r}"
        if not with_values:
            return Rows(size, ids, summary, columns, named=meant)

        def typed(name: Hashable) -> pa.ChunkedArray:
            as_is = name in kept or not table.is_text
            return columns[name] if as_is else _numbers_or_text(columns[name], name, table.decimal_mark)

        values = dict(zip(columns, parallel_map(typed, columns), strict=True))
        if len(columns) > READABLE_COLUMNS:
            kept.add(table.names[-1])
            columns = {name: columns[name] for name in columns if name in kept or not _is_numeric(values[name])}
        frame = pa.table(list(values.values()), names=[str(place) for place in range(len(values))]).to_pandas(
            types_mapper={pa.string(): TEXT, pa.large_string(): TEXT}.get
        )
        frame.columns = pd.Index(list(values))
        return Rows(size, ids, summary, columns, frame, meant)


def resolve(columns: Sequence[Hashable], names: Sequence[Hashable]) -> dict[Hashable, Hashable]:
    """The column that each of `names` means, for those that mean one."""
    meant = {}
    for name in names if columns else []:
        with suppress(InputError):
            meant[name] = find_column(columns, name)
    return meant


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _without_total(columns: Columns) -> Columns:
    first = next(iter(columns.values()))
    last = str(first[-1].as_py()).strip()
    if not re.fullmatch(r"(grand )?totals?:?", last, re.I) or pc.index(first, first[-1]).as_py() < len(first) - 1:
        return columns
    advise(f"Left out the last row, which starts with {last!r}.")
    return {name: cells[:-1] for name, cells in columns.items()}


def _choose_ids(columns: Columns, nodes: pd.Index | None) -> Hashable:
    """The column of ids, or False."""
    names = list(columns)
    plain = first_named(names, ["node", "id", "node id"])
    likely = [name for name in names if ID_NAME.fullmatch(" ".join(words(name)))][:10]
    candidates = {name: cells for name in [*likely, *names[:1]] if _all_distinct(cells := columns[name])}
    if nodes is not None:
        known = as_text(nodes)
        matches = {name: pc.is_in(known, texts(cells)).true_count for name, cells in candidates.items()}
        best = (
            plain
            if matches.get(plain)
            else max(matches, key=lambda name: matches[name] - is_row_number(name), default=None)
        )
        if best is not None and 2 * matches[best] > min(len(nodes), len(columns[best])):
            return best
    if plain is not None:
        return plain
    for name in sorted(candidates, key=is_row_number):
        head = texts(columns[name][:SAMPLE_ROWS])
        if name in likely:
            return name
        if pc.all(pc.match_substring_regex(head, r"^\S*[^\s\d.,:/eE+-]\S*$")).as_py() and len(names) > 1:
            return name  # Single words, neither numbers nor dates.
        if (
            name == 1
            and len(head) >= ROWS_FOR_NUMBERED_IDS
            and len(names) > 2
            and pc.all(pc.utf8_is_digit(head)).as_py()
        ):
            return name
    return False


def _all_distinct(column: pa.ChunkedArray) -> bool:
    return not pa.types.is_nested(column.type) and pc.count_distinct(texts(column)).as_py() == len(column)


def _checked_ids(column: pa.ChunkedArray, name: Hashable) -> pd.Index:
    try:
        return make_index(texts(column), len(column))
    except InputError as error:
        raise InputError(f"Column {name!r}: {error} Or pass --id-column with another column, or none.") from error


def _numbers_or_text(column: pa.ChunkedArray, name: Hashable, mark: str | None) -> pa.ChunkedArray:
    """Numbers if at most one cell, or a tenth of them, is anything else. Those few are then gaps."""
    for part in column[:SAMPLE_ROWS], column:  # The head alone shows most text for what it is.
        try:
            numbers, failed = to_numbers(part, name, mark)
        except InputError:
            if part is column:
                raise
            continue
        bad, good = 0 if failed is None else failed.true_count, len(numbers) - numbers.null_count
        if bad > (1 if good > 2 else 0) and bad > good / 9:
            return pa.chunked_array([texts(column)])
    if bad:
        row = pc.index(failed, True).as_py()
        advise(
            f"Column {name!r} holds numbers, so {column[row].as_py()!r} in data row {row + 1:,}"
            f"{f' and {bad - 1:,} more cells are' if bad > 1 else ' is'} read as missing."
        )
    return numbers
