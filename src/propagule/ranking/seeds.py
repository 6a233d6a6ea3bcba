"""From the user's seeds to row numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.graph.ids import as_index, locate, unknown_message
from propagule.progress import advise


def seed_rows(nodes: pd.Index, seeds: Any, kind: str = "seeds") -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, ascending, and the weights of a collection of ids or a mapping from id to weight."""
    if isinstance(seeds, str | bytes) or not hasattr(seeds, "__iter__"):
        raise InputError(f"The {kind} must be a collection of ids. For a single one, write [{seeds!r}].")
    ids = as_index(list(seeds) if isinstance(seeds, Mapping) else seeds)
    if not len(ids):
        raise InputError(f"There are no {kind}. Give at least one node id.")
    weights = np.ones(len(ids))
    if isinstance(seeds, Mapping):
        weights = np.asarray(pd.to_numeric(pd.Series(list(seeds.values())), errors="coerce"), np.float64)
        if not (sound := np.isfinite(weights) & (weights > 0)).all():
            wrong = list(seeds)[np.argmin(sound)]
            raise InputError(f"The weight of {wrong!r} is {seeds[wrong]!r}. Give a positive number, or leave it out.")
    rows = locate(nodes, ids)
    if (unknown := rows < 0).all():
        raise InputError(unknown_message(kind, ids, nodes))
    if unknown.any():
        advise(unknown_message(kind, ids[unknown], nodes))
    rows, first = np.unique(rows[~unknown], return_index=True)
    return rows, weights[~unknown][first]
