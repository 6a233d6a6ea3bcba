"""From what the user knows of some nodes to those nodes' rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.ids import as_index, locate, unknown_message
from propagule.progress import advise


def known_rows(nodes: pd.Index, ids: pd.Index, kind: str) -> np.ndarray:
    """The row of each id, or -1. Unknown ones get a warning that calls them `kind`, or an error if all are."""
    rows = locate(nodes, ids)
    if (unknown := rows < 0).any():
        message = unknown_message(kind, ids[unknown], nodes)
        if unknown.all():
            raise InputError(message)
        advise(message)
    return rows


def by_row(nodes: pd.Index, entries: Any, noun: str) -> tuple[np.ndarray, pd.Series]:
    """The rows and the entries that are not missing, from a mapping, a Series keyed by id, or a sequence in node order.

    A row may come twice. `noun` is what messages call the entries.
    """
    if isinstance(entries, Mapping):
        entries = pd.Series(list(entries.values()), as_index(list(entries)), dtype=object)
    if isinstance(entries, pd.Series):
        entries = entries.dropna()
        rows = known_rows(nodes, entries.index, f"ids with {noun}")
        return rows[rows >= 0], entries[rows >= 0]
    flat = getattr(entries, "ndim", 1) == 1 and not isinstance(entries, str | set | frozenset)
    if not flat or not hasattr(entries, "__len__") or len(entries) != len(nodes):
        raise InputError(
            f"Give the {noun} as a mapping from id to {noun}, or as a sequence with one entry for each of the "
            f"{len(nodes):,} nodes and None for the unknown."
        )
    known = (pd.Series(entries) if isinstance(entries, np.ndarray) else pd.Series(list(entries), dtype=object)).dropna()
    return known.index.to_numpy(), known
