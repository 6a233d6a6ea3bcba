"""Read seeds: a list, a table with weights, or many named sets."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.edge_columns import find_column, is_row_number
from propagule.ids import few, fold
from propagule.io.names import NODE_COLUMNS, Directory
from propagule.io.numbers import NUMBER, to_numbers
from propagule.io.opening import extension, parsing, read_bytes, reading
from propagule.io.table import Columns, first_named, open_table, texts
from propagule.progress import advise, logger

Seeds = dict[Hashable, float]
FLAGS = [{"0", "1"}, {"0.0", "1.0"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}]


def read_seeds(
    path: Path, directory: Directory, *, node_column: Hashable = None, set_column: Hashable = None, kind: str = "seeds"
) -> dict[str | None, Seeds]:
    """Each set's mapping from node to weight. A plain list is one set, called None."""
    with reading(path):
        if extension(path) == ".gmt":
            listed, summary = _read_gmt(path), "one set a line"
        else:
            listed, summary = _read_table(path, directory, node_column, set_column)
        if not len(listed):
            raise InputError(f"There are no {kind} in it.")
        frame = listed.to_pandas().assign(row=directory.rows(texts(listed["node"]), kind))
        found = frame[frame["row"] >= 0].drop_duplicates(["set", "row", "weight"])
        if len(clashes := found["node"][found.duplicated(["set", "row"])]):
            raise InputError(f"{few(clashes[:1])} is listed with two weights. Keep one.")
    sets = {
        None if pd.isna(name) else name: dict(zip(directory.nodes[members["row"]], members["weight"], strict=True))
        for name, members in found.groupby("set", sort=False, dropna=False)
    }
    if empty := [name for name in frame["set"].dropna().unique() if name not in sets]:
        advise(f"Left out {len(empty):,} of the sets, which have no seed in the graph: {few(empty)}.")
    logger.info(f"Read {path.name}: {kind}: {len(found):,}{f'; sets: {len(sets):,}' * (None not in sets)}; {summary}.")
    return sets


def _listing(nodes: pa.Array, sets: pa.Array | None = None, weights: np.ndarray | None = None) -> pa.Table:
    return pa.table(
        {
            "node": nodes,
            "set": pa.nulls(len(nodes), pa.string()) if sets is None else sets.fill_null("(no name)"),
            "weight": np.ones(len(nodes)) if weights is None else weights,
        }
    ).filter(nodes.is_valid())


def _read_gmt(path: Path) -> pa.Table:
    """A line holds a set's name, a description and its members, with tabs between."""
    with parsing("a GMT file"):
        lines = read_bytes(path).decode("utf-8-sig").splitlines()
    sets = [line.split("\t") for line in lines]
    for number, cells in enumerate(sets, 1):
        if len(cells) < 2 and cells[0].strip():
            raise InputError(f"Line {number} is not a name, a description and members, with tabs between.")
    pairs = [(cell, cells[0].strip()) for cells in sets for cell in cells[2:] if cell.strip()]
    return _listing(*(pa.array([pair[part] for pair in pairs], pa.string()) for part in (0, 1)))


def _read_table(path: Path, directory: Directory, node_column: Hashable, set_column: Hashable) -> tuple[pa.Table, str]:
    table = open_table(path, usual_header=False, named=[node_column, set_column], knows=directory.knows)
    columns = table.read(table.names)
    if node_column is None and (members := _one_line(columns, directory)) is not None:
        return _listing(members), "all on one line"
    set_column = (
        first_named(table.names, ["set", "seed set"]) if set_column is None else find_column(table.names, set_column)
    )
    sets = None if set_column is None else texts(columns.pop(set_column))
    weight_column = first_named(list(columns), ["weight"])
    if not (candidates := {name: cells for name, cells in columns.items() if name != weight_column}):
        raise InputError("There is no column of nodes in it.")
    node_column = directory.choose_ids(candidates, node_column, NODE_COLUMNS)
    nodes = texts(columns.pop(node_column))
    if list(columns) == [2] and all(NUMBER.fullmatch(cell) for cell in texts(columns[2]).drop_null().to_pylist()):
        weight_column = 2
    weights = None if weight_column is None else _weights(columns.pop(weight_column), nodes, table.decimal_mark)
    listed = _split_lists(_listing(directory.qualified(nodes, node_column), sets, weights), directory)

    _check_unused(columns, directory)
    uses = {"ids": node_column, "sets": set_column, "weights": weight_column}
    summary = ", ".join(f"{use} from column {name!r}" for use, name in uses.items() if name is not None)
    return listed, summary + f", not using {few(columns)}" * bool(columns)


def _check_unused(columns: Columns, directory: Directory) -> None:
    """Every row is a seed, so object to a column that seems to say otherwise."""
    columns = {name: column for name, column in columns.items() if name != 1 and not is_row_number(name)}
    for name, column in columns.items():
        cells = fold(texts(column)).drop_null().unique()
        if len(cells) == 2 and set(cells.to_pylist()) in FLAGS:
            remedy = "Keep only the rows that are seeds. Those known not to belong can go in --negatives."
            if len(columns) == 1:
                raise InputError(f"Column {name!r} says yes or no, but every row would be a seed. {remedy}")
            advise(f"Every row is a seed, whatever column {name!r} says. If it marks the seeds: {remedy}")
        elif name == 2 and len(cells) > 1 and 2 * directory.knows(cells).sum() > len(cells):
            advise("Column 2 holds nodes too, and is not used. For several sets, give the columns node and set.")


def _one_line(columns: Columns, directory: Directory) -> pa.Array | None:
    """The members of a list that is written across, as "a, b, c"."""
    if len(columns) < 2 or len(next(iter(columns.values()))) > 1 or 1 not in columns:
        return None
    cells = pa.concat_arrays([texts(column) for column in columns.values()])
    is_weighted = len(cells) == 2 and re.fullmatch(NUMBER, cells[1].as_py() or "") and not directory.knows(cells)[1]
    return None if is_weighted else cells


def _weights(column: pa.ChunkedArray, nodes: pa.Array, mark: str | None) -> np.ndarray:
    """A seed with no weight beside it weighs 1."""
    cells = texts(column).fill_null("1")
    weights = to_numbers(pa.chunked_array([cells]), "weight", mark)[0].to_numpy()
    if not (sound := (np.isfinite(weights) & (weights > 0)) | np.asarray(nodes.is_null())).all():
        row = int(sound.argmin())
        raise InputError(f"The weight of {nodes[row].as_py()!r} is {cells[row].as_py()!r}. Give a positive number.")
    return weights


def _split_lists(listed: pa.Table, directory: Directory) -> pa.Table:
    """One row for each member of a cell such as "a;b;c", unless the whole cell is an id."""
    cells = listed["node"].combine_chunks()
    is_list = pc.and_(pc.match_substring(cells, ";"), ~directory.knows(cells))
    members = pc.split_pattern(cells.filter(is_list), ";")
    split = listed.filter(is_list).take(pc.list_parent_indices(members)).set_column(0, "node", members.flatten())
    return pa.concat_tables([listed.filter(pc.invert(is_list)), split.filter(pc.not_equal(split["node"], ""))])
