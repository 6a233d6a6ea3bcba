"""The one rule that joins the rows of a table to the nodes of a graph, for files and data frames alike.

Ids win wherever there are ids. Position is used only where nothing contradicts it. What stays ambiguous is refused.
"""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.graph.edges.columns import KIND_WORDS, is_row_number, words
from propagule.ids import TEXT, as_index, as_text, few, fold, sole_match, tidy
from propagule.progress import advise

ID_WORDS = {"id", "ids", "node", "nodes", "name", "barcode", "key"}
SEARCHED_COLUMNS = 100  # Further right, only a column that is named like ids is looked at.
SAMPLE = 30  # Cells that show a column to hold repeats or fractions, which spares reading it all.
NEARLY_ALL = 0.8  # With this share of distinct cells a column is ids with a fault, which is then refused.
FEWEST_ROWS = 10  # In fewer, a column of counts can equal the nodes' numbers by chance.

_WHOLE = r"^(0|[1-9]\d{0,17})$"


def names_ids(name: Hashable) -> bool:
    """Whether a column's name suggests ids, as `id`, `user_id` and `account` do."""
    parts = words(name) if isinstance(name, str) else []
    return bool(parts) and (parts[0] == "id" or parts[-1] in ID_WORDS or parts[-1].removesuffix("s") in KIND_WORDS)


def find_key(nodes: pd.Index, sides: np.ndarray | None, columns: Mapping[Hashable, Any]) -> Hashable | None:
    """The column whose cells are the ids of the `nodes`, if there is one.

    It must name over half of the nodes, or of the rows if they are fewer. Small whole numbers can do so by chance, so
    the name counts first: `id` or `node`; then another name for ids, or a column of words; then row labels saved by
    pandas or R; then any other numbers.
    """
    known, size = _loose(as_text(nodes)), len(next(iter(columns.values()), ()))
    counted = first_number(nodes, size)
    fits: dict[Hashable, tuple[int, int, bool]] = {}
    cells: dict[Hashable, pa.Array] = {}
    for place, (name, column) in enumerate(columns.items()):
        is_plain = " ".join(words(name)) in ("id", "node", "node id")
        if not is_plain and not ((place < SEARCHED_COLUMNS or names_ids(name)) and _may_be_ids(column)):
            continue
        cells[name] = _loose(qualified(cell_text(column), name, nodes, sides))
        found = pc.is_in(known, cells[name], skip_nulls=True).true_count
        distinct = pc.count_distinct(cells[name]).as_py()
        if is_plain and found:
            fits[name] = 3, found, place == 0
        elif 2 * found > min(len(nodes), size) and (distinct >= NEARLY_ALL * size or place == 0):
            is_words = not pc.all(pc.utf8_is_digit(cells[name])).as_py()
            if names_ids(name) or is_words:
                fits[name] = 2, found, place == 0
            elif is_row_number(name) and not counts_rows(column):
                fits[name] = 1, found, place == 0
            elif not is_row_number(name) and len(columns) > 1 and (distinct == size or counted is None):
                complete = found == min(len(nodes), size) and size >= FEWEST_ROWS
                if counted is None or (complete and not counts_rows(column)):
                    fits[name] = 0, found, place == 0
    if not fits:
        return None
    best = max(fits, key=fits.__getitem__)
    if rivals := [name for name in fits if fits[name] == fits[best] and not cells[name].equals(cells[best])]:
        raise InputError(
            f"The nodes could be in any of the columns {few([best, *rivals])}. Name one with --id-column, or make it "
            "the frame's index."
        )
    if counted is not None and fits[best][0] == 0 and not fits[best][2]:
        raise InputError(
            f"Column {best!r} holds the nodes' numbers in another order than the rows. If they are ids, pass "
            f"--id-column {best!r}, or make it the frame's index. If not, pass --id-column none, or call the "
            "frame's index 'node'."
        )
    return best


def match_rows(nodes: pd.Index, sides: np.ndarray | None, ids: pd.Index, name: Hashable = None) -> np.ndarray:
    """For each node, its row among the distinct `ids` of the column called `name`, or -1.

    Nodes and rows that are left over are paired, with a warning, if they differ only as typing and spreadsheets make
    them: in letter case, spaces, leading zeros or a final ".0".
    """
    wanted, among = as_text(nodes), qualified(as_text(ids), name, nodes, sides)
    places = sole_match(among, wanted)
    lost, spare = np.flatnonzero(places < 0), spare_rows(places, len(ids))
    if len(lost) and len(spare):
        left, right = _loose(wanted.take(lost)), _loose(among.take(spare))
        partners = np.where(sole_match(left, left) >= 0, sole_match(right, left), -1)
        if len(found := lost[partners >= 0]):
            places[found] = spare[partners[partners >= 0]]
            advise(f"Matched despite letter case, spaces or zeros: {few(ids[places[found]])} to {few(nodes[found])}.")
    ends = {str(nodes[lost[0]]), str(ids[spare[0]])} if len(lost) == len(spare) == 1 else None
    if ends == {"0", str(len(ids))} and None not in (first_number(nodes, len(ids)), first_number(ids, len(ids))):
        raise InputError(
            "One of the graph and the table numbers the nodes from 0, and the other from 1, so every row may be one "
            "off. Number them alike or, if the rows are in order, pass --id-column none or leave the ids out."
        )
    return places


def spare_rows(places: np.ndarray, size: int) -> np.ndarray:
    """Those of `size` rows that belong to no node."""
    return np.flatnonzero(np.bincount(places[places >= 0], minlength=size) == 0)


def with_more_nodes(
    nodes: pd.Index, sides: np.ndarray | None, ids: pd.Index, name: Hashable, places: np.ndarray
) -> tuple[pd.Index, np.ndarray | None]:
    """The nodes and their sides, followed by the `ids` of spare rows, which are of the kind that the other rows are."""
    text = qualified(as_text(ids), name, nodes, sides)
    if sides is not None:
        sides = np.pad(sides, (0, len(ids)), constant_values=np.bincount(sides[places >= 0]).argmax())
    if nodes.dtype == TEXT:
        ids = as_index(text)
    elif nodes.dtype.kind in "iu" and pc.all(pc.match_substring_regex(text, _WHOLE)).as_py():
        ids = as_index(text.cast(pa.int64()))
    return nodes.append(ids).rename(None), sides


def first_number(nodes: pd.Index, size: int) -> int | None:
    """0 if every node is one of the numbers 0 to `size` − 1, 1 if the nodes are exactly 1 to `size`, or else None."""
    if len(nodes) > size or not all(str(node).isdecimal() for node in nodes[:SAMPLE]):
        return None
    text = as_text(nodes)
    if not pc.all(pc.match_substring_regex(text, _WHOLE)).as_py():
        return None
    numbers = text.cast(pa.int64()).to_numpy()
    if numbers.max(initial=0) < size:
        return 0
    return 1 if len(nodes) == size == numbers.max() and numbers.min() == 1 else None


def counts_rows(column: Any) -> bool:
    """Whether a column only counts the rows in order, from 0 or from 1."""
    cells = cell_text(column)
    return any(cells.equals(as_text(pd.RangeIndex(first, first + len(cells)))) for first in (0, 1))


def second_prefix(nodes: pd.Index, sides: np.ndarray | None) -> str | None:
    """The name of a bipartite graph's second column, if its ids carry that name."""
    if sides is None or not sides.any():
        return None
    second = as_text(nodes[sides == 1])
    name, colon, _ = second[0].as_py().partition(":")
    return name if colon and pc.all(pc.starts_with(second, f"{name}:")).as_py() else None


def without_rows(places: np.ndarray, sides: np.ndarray | None) -> np.ndarray:
    """The nodes that lack a row. If all rows are of one kind of node, such as accounts, the other kind needs none."""
    lacking = places < 0
    if sides is not None and len(kinds := np.unique(sides[~lacking])) == 1:
        lacking &= sides == kinds[0]
    return np.flatnonzero(lacking)


def transposed(shape: tuple[int, ...], size: int) -> str:
    """A sentence for an error message, if a matrix has a column for each of `size` nodes where it needs a row."""
    if len(shape) != 2 or shape[1] != size:
        return ""
    return f" The matrix has {size:,} columns, so it seems to be transposed, as genes × cells are. Transpose it."


def cell_text(column: Any) -> pa.Array:
    """A column of pandas or Arrow as the text of ids."""
    return tidy(as_text(as_index(column)))


def _may_be_ids(column: Any) -> bool:
    if isinstance(column, pa.ChunkedArray) and pa.types.is_nested(column.type):
        return False
    cells = cell_text(column[:SAMPLE]).drop_null().to_pylist()
    fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?", cell) for cell in cells)
    return not fractions and len(set(cells)) > len(cells) // 2


def _loose(text: pa.Array) -> pa.Array:
    """Ids without the differences that typing and spreadsheets bring."""
    text = fold(text)
    if pc.or_(pc.starts_with(text, "0"), pc.ends_with(text, ".0")).true_count:
        return pc.replace_substring_regex(text, r"^0*(\d+?)(\.0)?$", r"\1")
    return text


def qualified(ids: pa.Array, name: Hashable, nodes: pd.Index, sides: np.ndarray | None) -> pa.Array:
    """Ids under the name of a bipartite graph's second column, with the prefix that they have there."""
    prefix = second_prefix(nodes, sides)
    if prefix is None or set(words(prefix)) - ID_WORDS != set(words(name)) - ID_WORDS:
        return ids
    return pc.if_else(pc.starts_with(ids, f"{prefix}:"), ids, pc.utf8_replace_slice(ids, 0, 0, f"{prefix}:"))
