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
from propagule.ids import TEXT, as_index, as_text, few, loose, sole_match, texts, warn_of_loose_matches
from propagule.progress import advise, logger
from propagule.tables.naming import ID_WORDS, is_row_number, name_words, names_ids

SEARCHED_COLUMNS = 100  # Further right, only a column that is named like ids is looked at.
SAMPLE = 30  # Cells that show a column to hold repeats or fractions, which spares reading it all.
NEARLY_ALL = 0.8  # With this share of distinct cells a column is ids with a fault, which is then refused.
FEWEST_ROWS = 10  # In fewer, a column of counts can equal the nodes' numbers by chance.

_WHOLE = r"^(0|[1-9]\d{0,17})$"


def find_key(nodes: pd.Index, sides: np.ndarray | None, columns: Mapping[Hashable, Any]) -> Hashable | None:
    """The column whose cells are the ids of the `nodes`, if there is one.

    It must name over half of the nodes, or of the rows if they are fewer. Small whole numbers can do so by chance, so
    the name counts first: `id` or `node`; then another name for ids, or a column of words; then row labels saved by
    pandas or R; then any other numbers.
    """
    known, size = loose(as_text(nodes)), len(next(iter(columns.values()), ()))
    counted = first_number(nodes, size)
    fits: dict[Hashable, tuple[int, int, bool]] = {}
    cells: dict[Hashable, pa.Array] = {}
    for place, (name, column) in enumerate(columns.items()):
        is_plain = " ".join(name_words(name)) in ("id", "node", "node id")
        if not is_plain and not ((place < SEARCHED_COLUMNS or names_ids(name)) and _may_be_ids(column)):
            continue
        cells[name] = loose(qualified(texts(column), name, second_prefix(nodes, sides)))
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
    wanted, among = as_text(nodes), qualified(as_text(ids), name, second_prefix(nodes, sides))
    places = sole_match(among, wanted)
    lost, spare = np.flatnonzero(places < 0), spare_rows(places, len(ids))
    if len(lost) and len(spare):
        left, right = loose(wanted.take(lost)), loose(among.take(spare))
        partners = np.where(sole_match(left, left) >= 0, sole_match(right, left), -1)
        found = lost[partners >= 0]
        places[found] = spare[partners[partners >= 0]]
        warn_of_loose_matches(ids[places[found]], nodes[found])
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


def with_spare_rows(
    nodes: pd.Index, sides: np.ndarray | None, places: np.ndarray, ids: pd.Index, name: Hashable, *, grow: bool
) -> tuple[pd.Index, np.ndarray | None, np.ndarray]:
    """The nodes, their sides and their `places` from `match_rows`, once the rows that are no node are dealt with.

    With `grow`, those become the last nodes, of the kind that the other rows are. Otherwise they are left out.
    """
    if not len(spare := spare_rows(places, len(ids))):
        return nodes, sides, places
    ids = ids[spare]
    if not grow:
        advise(f"Left out {len(spare):,} rows of the table that are not in the graph: {few(ids)}.")
        return nodes, sides, places
    logger.info(f"Rows of features with no edge, kept as nodes: {len(spare):,}.")
    text = qualified(as_text(ids), name, second_prefix(nodes, sides))
    if sides is not None:
        sides = np.pad(sides, (0, len(ids)), constant_values=np.bincount(sides[places >= 0]).argmax())
    if nodes.dtype == TEXT:
        ids = as_index(text)
    elif nodes.dtype.kind in "iu" and pc.all(pc.match_substring_regex(text, _WHOLE)).as_py():
        ids = as_index(text.cast(pa.int64()))
    return nodes.append(ids).rename(None), sides, np.concatenate([places, spare])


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
    cells = texts(column)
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


def _may_be_ids(column: Any) -> bool:
    if isinstance(column, pa.ChunkedArray) and pa.types.is_nested(column.type):
        return False
    cells = texts(column[:SAMPLE]).drop_null().to_pylist()
    fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?", cell) for cell in cells)
    return not fractions and len(set(cells)) > len(cells) // 2


def qualified(ids: pa.Array, name: Hashable, prefix: str | None) -> pa.Array:
    """Ids under the `name` of a bipartite graph's second column, with the `prefix` that they have there."""
    if prefix is None or not name or _kind_in(prefix) != _kind_in(name):
        return ids
    has_prefix = pc.starts_with(ids, f"{prefix}:", ignore_case=True)
    return pc.if_else(has_prefix, ids, pc.utf8_replace_slice(ids, 0, 0, f"{prefix}:"))


def _kind_in(name: Hashable) -> set[str]:
    """The same for `device` and `device_id`."""
    return set(name_words(name)) - ID_WORDS or set(name_words(name))
