"""Read a score for each node, such as one column of a table of differential expression."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from propagule.api.known.pvalues import is_p_value
from propagule.errors import InputError
from propagule.ids import few, texts
from propagule.io.formats.table import open_table
from propagule.io.inputs.names import NODE_COLUMNS, Directory
from propagule.io.opening import reading
from propagule.progress import logger
from propagule.tables.naming import find_column, first_named, is_row_number


def read_scores(
    path: Path, directory: Directory, *, node_column: Hashable = None, score_column: Hashable = None
) -> pd.Series:
    """The scores as they are written, indexed by node and named by their column, which says if they are p-values."""
    with reading(path):
        table = open_table(path, usual_header=False, named=[node_column, score_column], knows=directory.knows)
        columns = table.read(table.names)
        if len(columns) < 2:
            raise InputError("A file of scores needs two columns: nodes and scores. A plain list goes in --seeds.")
        named = score_column and find_column(table.names, score_column)
        node_column = node_column and find_column(table.names, node_column)
        ids = {name: cells for name, cells in columns.items() if name != named or name == node_column}
        node_column = node_column or directory.choose_ids(ids, None, NODE_COLUMNS)
        column = named or _score_column([name for name in columns if name != node_column and not is_row_number(name)])
        values = table.numbers(columns[column], column, "Give a number or a gap, or pass --score-column.")
        if not named and isinstance(column, int) and _may_be_p_values(values):
            raise InputError(
                f"Column {column} has no header, and may hold p-values, of which the smallest should count most. If "
                f"so, head the columns node and pvalue. If higher is better, pass --score-column {column}."
            )
        nodes = directory.qualified(texts(columns[node_column]), node_column)
        rows = directory.rows(nodes.drop_null(), "scored ids")
        scores = pd.Series(values[np.asarray(nodes.is_valid())][rows >= 0], directory.nodes[rows[rows >= 0]])
    order = "as p-values, the smallest first" if is_p_value(column) else "the highest first"
    uses = f"ids from column {node_column!r}, scores from column {column!r}, {order}"
    logger.info(f"Read {path.name}: scores: {scores.count():,}; {uses}.")
    return scores.rename(column)


def _score_column(names: list[Hashable]) -> Hashable:
    """The only one, or one called score, or the first of p-values. Adjusted ones follow it, and have more ties."""
    column = names[0] if len(names) == 1 else first_named(names, ["score"]) or next(filter(is_p_value, names), None)
    if column is None:
        raise InputError(f"The scores could be in any of the columns {few(names, 15)}. Name one with --score-column.")
    return column


def _may_be_p_values(values: np.ndarray) -> bool:
    """Those of many tests come close to 1, and those of chosen tests span many powers of ten."""
    positive = values[values > 0]
    if (values < 0).any() or (values > 1).any() or len(np.unique(positive)) < 2:
        return False
    return bool(positive.max() > 0.9 or positive.min() < 1e-6 * positive.max())
