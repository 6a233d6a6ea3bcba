"""From the user's values to row numbers and floats."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from propagule.api.known.entries import by_row
from propagule.api.known.leaks import without_leaks
from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.ids import few
from propagule.tables.cells import to_numbers

# Squares and sums of larger numbers overflow.
LARGEST = 1e150


class GivenValues(NamedTuple):
    """Node `rows[i]` has the value `values[i]`. The rows are distinct and ascending."""

    rows: np.ndarray
    values: np.ndarray

    def guarded(self, graph: Graph) -> Graph:
        """`graph` without the columns that give these values away."""
        distinct, codes = np.unique(self.values, return_inverse=True)
        return without_leaks(graph, self.rows, codes, distinct)


def given_values(nodes: pd.Index, values: Any) -> GivenValues:
    """Read numbers, or text such as "$1,200.50". None, NaN and marks such as "n/a" are unknown."""
    rows, entries = by_row(nodes, values, "values")
    entries = entries.infer_objects()
    numbers = entries.to_numpy(np.float64) if entries.dtype.kind in "biuf" else _parsed(entries)
    if (huge := np.abs(numbers) > LARGEST).any():
        raise InputError(
            f"The value of {few(nodes[rows[huge]])} is infinite or too large. Correct it, or leave it out."
        )
    known = pd.DataFrame({"row": rows, "value": numbers}).dropna().drop_duplicates().sort_values("row", kind="stable")
    rows, numbers = known["row"].to_numpy(np.int64), known["value"].to_numpy()
    if len(clashes := np.flatnonzero(np.diff(rows) == 0)):
        first, second = numbers[clashes[0] : clashes[0] + 2]
        raise InputError(f"Node {few(nodes[rows[clashes[:1]]])} has two values, {first:g} and {second:g}. Keep one.")
    return GivenValues(rows, numbers)


def _parsed(entries: pd.Series) -> np.ndarray:
    text = entries.astype(str)
    numbers, failed = to_numbers(pa.chunked_array([pa.array(text.tolist(), pa.string())]), "values", ".")
    if failed is not None and failed.true_count:
        raise InputError(
            f"{failed.true_count:,} values are not numbers in one unit: {few(text[np.asarray(failed)].unique())}. "
            "Correct them, or leave them blank (--unknown WORD). To predict a class, use classify."
        )
    return numbers.to_numpy()
