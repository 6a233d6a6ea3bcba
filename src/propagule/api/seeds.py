"""From the user's seeds to row numbers."""

from collections.abc import Hashable, Iterator, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.ids import as_index, few, locate, unknown_message
from propagule.progress import advise
from propagule.ranking.seeds import Seeds, Weighted


def negative_rows(nodes: pd.Index, negatives: Any) -> Weighted:
    """As `seed_rows`, but there may be none."""
    if isinstance(negatives, Iterator):
        negatives = list(negatives)
    if negatives is None or (isinstance(negatives, Sized) and not len(negatives)):
        return np.empty(0, np.int64), np.empty(0)
    return seed_rows(nodes, negatives, "negatives")


def seed_rows(nodes: pd.Index, seeds: Any, kind: str = "seeds") -> Weighted:
    """The distinct rows, ascending, and the weights of a collection of ids or a mapping from id to weight."""
    ids, weights = _ids_and_weights(seeds, kind)
    if not len(ids):
        raise InputError(f"There are no {kind}. Give at least one node id.")
    rows = locate(nodes, ids)
    if (unknown := rows < 0).all():
        raise InputError(unknown_message(kind, ids, nodes))
    if unknown.any():
        advise(unknown_message(kind, ids[unknown], nodes))
    return _distinct(rows, weights)


def named_seeds(nodes: pd.Index, seed_sets: Any, negatives: Weighted) -> dict[Hashable, Seeds]:
    """The seeds of each set that has some in the graph. Unknown ids get one warning for all sets together."""
    lists, unknown, empty = {}, [], []
    for name, seeds in _sets(seed_sets).items():
        try:
            ids, weights = _ids_and_weights(seeds, "seeds")
            rows = locate(nodes, ids)
            unknown += ids[rows < 0].tolist()
            if (rows >= 0).any():
                lists[name] = Seeds.of(nodes, _distinct(rows, weights), negatives)
            else:
                empty.append(name)
        except InputError as error:
            raise InputError(f"In the set {name!r}: {error}") from None
    missing = unknown_message("seeds", as_index(unknown).unique(), nodes) if unknown else ""
    if not lists:
        raise InputError(missing or "There are no seeds. Give at least one set with a node id in it.")
    if missing:
        advise(missing)
    if empty:
        advise(f"Left out {len(empty):,} of the sets, which have no seed in the graph: {few(empty)}.")
    return lists


def _sets(seed_sets: Any) -> Mapping[Hashable, Any]:
    if isinstance(seed_sets, Mapping):
        return seed_sets
    if not isinstance(seed_sets, pd.DataFrame) or not {"node", "set"} <= set(seed_sets.columns):
        raise InputError(
            "The seed sets must be a mapping from name to seeds, or a pandas frame with the columns node and set."
        )
    return {
        name: dict(zip(rows["node"], rows["weight"], strict=True)) if "weight" in rows else rows["node"]
        for name, rows in seed_sets.groupby("set", sort=False, observed=True)
    }


def _ids_and_weights(seeds: Any, kind: str) -> tuple[pd.Index, np.ndarray]:
    if isinstance(seeds, str | bytes) or not hasattr(seeds, "__iter__"):
        raise InputError(f"The {kind} must be a collection of ids. For a single one, write [{seeds!r}].")
    ids = as_index(list(seeds) if isinstance(seeds, Mapping) else seeds)
    weights = np.ones(len(ids))
    if isinstance(seeds, Mapping):
        weights = np.asarray(pd.to_numeric(pd.Series(list(seeds.values())), errors="coerce"), np.float64)
        if not (sound := np.isfinite(weights) & (weights > 0)).all():
            wrong = list(seeds)[np.argmin(sound)]
            raise InputError(f"The weight of {wrong!r} is {seeds[wrong]!r}. Give a positive number, or leave it out.")
    return ids, weights


def _distinct(rows: np.ndarray, weights: np.ndarray) -> Weighted:
    known = rows >= 0
    rows, first = np.unique(rows[known], return_index=True)
    return rows, weights[known][first]
