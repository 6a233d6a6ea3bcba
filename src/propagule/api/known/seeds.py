"""From the user's seeds to row numbers."""

import warnings
from collections.abc import Hashable, Iterator, Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.known.pvalues import is_p_value, p_value_weights
from propagule.errors import InputError, PropaguleWarning
from propagule.ids import as_index, few, locate, unknown_message
from propagule.members.seeds import Seeds, Weighted
from propagule.progress import advise
from propagule.tables.naming import name_words, names_ids


def negative_rows(nodes: pd.Index, negatives: Any) -> Weighted:
    """As `seed_rows`, but there may be none."""
    if isinstance(negatives, Iterator):
        negatives = list(negatives)
    if negatives is None or (isinstance(negatives, Sized) and not len(negatives)):
        return np.empty(0, np.int64), np.empty(0)
    return seed_rows(nodes, negatives, "negatives")


def seed_rows(nodes: pd.Index, seeds: Any, kind: str = "seeds") -> Weighted:
    """The distinct rows, ascending, and the weights of a collection of ids or a mapping from id to weight."""
    ids, weights = _ids_and_weights(nodes, seeds, kind)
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
    for name, seeds in seed_sets_in(seed_sets).items():
        try:
            ids, weights = _ids_and_weights(nodes, seeds, "seeds")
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


def seed_sets_in(seed_sets: Any) -> Mapping[Hashable, Any]:
    """Each set's seeds by its name, from a mapping or a frame."""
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


def _ids_and_weights(nodes: pd.Index, seeds: Any, kind: str) -> tuple[pd.Index, np.ndarray]:
    if isinstance(seeds, str | bytes) or not hasattr(seeds, "__iter__"):
        raise InputError(f"The {kind} must be a collection of ids. For a single one, write [{seeds!r}].")
    if isinstance(seeds, pd.Series):
        seeds = _from_series(nodes, seeds, kind)
    ids = as_index(list(seeds) if isinstance(seeds, Mapping) else seeds)
    weights = np.ones(len(ids))
    if isinstance(seeds, Mapping):
        weights = np.asarray(pd.to_numeric(pd.Series(list(seeds.values())), errors="coerce"), np.float64)
        if not (sound := np.isfinite(weights) & (weights > 0)).all():
            wrong = list(seeds)[np.argmin(sound)]
            raise InputError(
                f"The weight of {wrong!r} is {seeds[wrong]!r}. Give a positive number, or leave it out. "
                "For a score on most nodes, use rank(graph, scores=...)."
            )
    return ids, weights


def _from_series(nodes: pd.Index, seeds: pd.Series, kind: str) -> Any:
    """A Series is a column of ids, or weights or a mask keyed by id. Whole numbers may be either of the first two."""
    seeds = seeds.infer_objects()
    if pd.api.types.is_bool_dtype(seeds):
        return seeds.index[seeds.fillna(False).to_numpy(bool)]
    if not pd.api.types.is_numeric_dtype(seeds) or not len(seeds):
        return seeds
    with warnings.catch_warnings(action="ignore", category=PropaguleWarning):
        values, index = (locate(nodes, ids) >= 0 for ids in (seeds, seeds.index))
    if values.all() or (seeds.dropna() % 1 == 0).all():
        values_fit, index_fits = values.mean() >= 0.5, index.mean() >= 0.5
        counts = seeds.index.equals(pd.RangeIndex(len(seeds))) or seeds.index.equals(pd.Index(seeds))
        is_weight = bool({"weight", "score", "count"}.intersection(name_words(seeds.name)))
        if not is_weight and (counts or names_ids(seeds.name) or not index_fits):
            return seeds
        if values_fit and not is_weight and not names_ids(seeds.index.name):
            raise InputError(
                f"Both the index and the values of this Series are nodes, so either could be the {kind}. Pass "
                "series.tolist() if the values are, or series.to_dict() if the index is, with the values as weights."
            )
    if not seeds.index.is_unique:
        raise InputError(f"{few(seeds.index[seeds.index.duplicated()], 1)} is listed twice with a weight. Keep one.")
    return dict(zip(seeds.index, p_value_weights(seeds) if is_p_value(seeds.name) else seeds, strict=True))


def _distinct(rows: np.ndarray, weights: np.ndarray) -> Weighted:
    known = rows >= 0
    rows, first = np.unique(rows[known], return_index=True)
    return rows, weights[known][first]
