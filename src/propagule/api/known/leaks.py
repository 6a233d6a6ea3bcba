"""Keep columns that give the labels away out of every job."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from propagule.graph.graph import Graph
from propagule.progress import advise


def without_leaks(
    graph: Graph, rows: np.ndarray, codes: np.ndarray | None = None, classes: Sequence[Any] | np.ndarray | None = None
) -> Graph:
    """`graph` without the columns that repeat the labels or are filled only where there is one. Those are named.

    Row `rows[i]` has the label `classes[codes[i]]`. For seeds and numbers, give the rows alone.
    """
    table = graph.table
    if table is None or not (leaks := table.leaks(rows, codes, None if classes is None else list(classes))):
        return graph
    advise(f"Not used as features: {'; '.join(f'{name!r} ({reason})' for name, reason in leaks.items())}.")
    return graph.derived((without_leaks, *leaks), lambda: graph.with_encoded(table.without(leaks)))
