"""Edges between row numbers, as the user listed them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from propagule.errors import InputError, PropaguleWarning
from propagule.graph.edges.id_types import joined_ids
from propagule.graph.layers import SOLE_NAME, check_layer_count, layer_name
from propagule.ids import TEXT, as_index, as_text, few, tidy

NEEDS_WEIGHTS = "A minimum weight needs weights. Name their column with weight= (--weight)."
IGNORE_WEIGHTS = "To ignore the weights, pass weight=False (--weight none)."
SIGNED_WEIGHTS = (
    " If the sign means something, as with trust and distrust, make each sign a layer with positive weights "
    "(layer=, --layer, or a mapping of matrices)."
)


@dataclass(frozen=True)
class EdgeList:
    """Edges as the user listed them, with repeats and self-loops, between rows of `nodes`."""

    nodes: pd.Index
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    sides: np.ndarray | None = None  # For two kinds of node: 0 for the source column's, 1 for the target's.
    layers: np.ndarray | None = None  # Each edge's position in `layer_names`. None where there is one layer.
    layer_names: tuple[str, ...] = (SOLE_NAME,)
    directed: bool = False

    def in_layer(self, code: int) -> np.ndarray | slice:
        """The index of the edges of one layer."""
        return slice(None) if self.layers is None else np.flatnonzero(self.layers == code)


def stack_layers(lists: Mapping[str, EdgeList]) -> EdgeList:
    """One list in which each of these is a layer, with nodes matched by id. A list's own layers become "name: own"."""
    parts = list(lists.values())
    owns = [[None] if part.layers is None else part.layer_names for part in parts]
    names = [layer_name(name, own) for name, several in zip(lists, owns, strict=True) for own in several]
    check_layer_count(len(names))
    indexes = [part.nodes for part in parts]
    ids = joined_ids(indexes)
    codes, nodes = pd.factorize(ids, sort=ids.dtype.kind in "iu")
    places = np.split(codes.astype(np.int32), np.cumsum([len(index) for index in indexes[:-1]]))
    sources, targets, weights, layers, first = [], [], [], [], 0
    for part, rows in zip(parts, places, strict=True):
        sources.append(rows[part.sources])
        targets.append(rows[part.targets])
        weights.append(np.broadcast_to(1.0, len(part.sources)) if part.weights is None else part.weights)
        layers.append(first + (np.zeros(len(part.sources), np.uint8) if part.layers is None else part.layers))
        first += len(part.layer_names)
    sides = None
    if all(part.sides is not None for part in parts):
        sides, listed = np.empty(len(nodes), np.int8), np.concatenate([np.asarray(part.sides) for part in parts])
        sides[codes] = listed
        if len(torn := codes[sides[codes] != listed]):
            raise InputError(
                f"The id {few(nodes[torn[:1]])} is a source in one layer and a target in another. With two kinds of "
                "node, put the same kind in the first column of every layer."
            )
    return EdgeList(
        as_index(nodes),
        np.concatenate(sources),
        np.concatenate(targets),
        None if all(part.weights is None for part in parts) else np.concatenate(weights),
        sides,
        np.concatenate(layers),
        tuple(names),
        any(part.directed for part in parts),
    )


def without_spaced_twins(edges: EdgeList) -> EdgeList:
    """The edges with one node for ids that differ only in the spaces around them."""
    if edges.nodes.dtype != TEXT or not as_index(tidy(as_text(edges.nodes))).has_duplicates:
        return edges
    codes, nodes = pd.factorize(as_index(tidy(as_text(edges.nodes)).fill_null("")))
    sides = None if edges.sides is None else edges.sides[np.unique(codes, return_index=True)[1]]
    return replace(edges, nodes=nodes, sources=codes[edges.sources], targets=codes[edges.targets], sides=sides)


def warn_of_missing_ends(dropped: int, rows: int) -> None:
    """Say how many edge rows lacked an end, if any did."""
    if dropped:
        message = f"Dropped {dropped:,} of {rows:,} edge rows for an empty source or target."
        warnings.warn(message, PropaguleWarning, stacklevel=2)


def all_too_light(min_weight: float, heaviest: float) -> InputError:
    """The error for a minimum weight that leaves no edge."""
    return InputError(f"No edge weighs {min_weight:g} or more: the most is {heaviest:g}.")


def keep_sound_edges(edges: EdgeList, min_weight: float | None) -> EdgeList:
    """Refuse bad weights, and drop the edges that lack an end (row -1) or are too light."""
    keep = (edges.sources >= 0) & (edges.targets >= 0)
    if len(keep) and not keep.any():
        raise InputError("Every edge row lacks a source or a target. Name their columns with source= and target=.")
    warn_of_missing_ends(int(np.count_nonzero(~keep)), len(keep))
    weights = edges.weights
    if weights is None and min_weight is not None:
        raise InputError(NEEDS_WEIGHTS)
    if weights is not None:
        if min_weight is not None:
            keep &= ~(weights < min_weight)
            if not keep.any():
                raise all_too_light(min_weight, weights.max(initial=0))
        bad = keep & ~(np.isfinite(weights) & (weights >= 0))
        if bad.any():
            row = int(bad.argmax())
            fault = "no number for a weight" if np.isnan(weights[row]) else f"the weight {weights[row]:g}"
            ends = few(edges.nodes[[edges.sources[row], edges.targets[row]]])
            raise InputError(
                f"Edge row {row + 1} ({ends}) has {fault}. Weights must be finite and not negative. {IGNORE_WEIGHTS}"
                + SIGNED_WEIGHTS * bool(weights[row] < 0)
            )
    if keep.all():
        return edges
    weights, layers = (None if values is None else values[keep] for values in (weights, edges.layers))
    return replace(edges, sources=edges.sources[keep], targets=edges.targets[keep], weights=weights, layers=layers)
