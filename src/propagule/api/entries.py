"""From what the user knows of some nodes to those nodes' rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.ids import as_index, locate, unknown_message
from propagule.progress import advise


def by_row(nodes: pd.Index, entries: Any, noun: str) -> tuple[np.ndarray, pd.Series]:
    """The rows and the entries that are not missing, from a mapping, a Series keyed by id, or a sequence in node order.

    A row may come twice. `noun` is what messages call the entries.
    """
    if isinstance(entries, Mapping):
        entries = pd.Series(list(entries.values()), as_index(list(entries)), dtype=object)
    if isinstance(entries, pd.Series):
        entries = entries.dropna()
        rows = locate(nodes, entries.index)
        if (rows < 0).any():
            message = unknown_message(f"ids with {noun}", entries.index[rows < 0], nodes)
            if (rows < 0).all():
                raise InputError(message)
            advise(message)
        return rows[rows >= 0], entries[rows >= 0]
    flat = getattr(entries, "ndim", 1) == 1 and not isinstance(entries, str | set | frozenset)
    if not flat or not hasattr(entries, "__len__") or len(entries) != len(nodes):
        raise InputError(
            f"Give the {noun} as a mapping from id to {noun}, or as a sequence with one entry for each of the "
            f"{len(nodes):,} nodes and None for the unknown."
        )
    known = (pd.Series(entries) if isinstance(entries, np.ndarray) else pd.Series(list(entries), dtype=object)).dropna()
    return known.index.to_numpy(), known
