"""From the user's labels to row numbers and class codes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.ids import as_index, encode_labels, locate, unknown_message
from propagule.labelling.given import Given
from propagule.progress import advise


def given_labels(nodes: pd.Index, labels: Any) -> Given:
    """From a mapping or a Series keyed by id, or a sequence in node order with None or NaN for the unknown."""
    if isinstance(labels, Mapping | pd.Series):
        ids = as_index(list(labels) if isinstance(labels, Mapping) else labels.index)
        values = as_index(list(labels.values()) if isinstance(labels, Mapping) else labels)
        labelled = encode_labels(values)[0] >= 0
        ids, values = ids[labelled], values[labelled]
        rows = locate(nodes, ids)
        if len(rows) and (rows < 0).all():
            raise InputError(unknown_message("labelled ids", ids, nodes))
        if (rows < 0).any():
            advise(unknown_message("labelled ids", ids[rows < 0], nodes))
        rows, values = rows[rows >= 0], values[rows >= 0]
    elif isinstance(labels, str) or not hasattr(labels, "__len__") or len(labels) != len(nodes):
        raise InputError(
            f"Give the labels as a mapping from id to label, or as a sequence with one entry for each of the "
            f"{len(nodes):,} nodes and None for the unknown."
        )
    else:
        rows, values = np.arange(len(nodes)), as_index(labels)
    codes, classes = encode_labels(values)
    pairs = np.unique(rows[codes >= 0] * max(len(classes), 1) + codes[codes >= 0])
    rows, codes = np.divmod(pairs, max(len(classes), 1))
    if len(clashes := np.flatnonzero(np.diff(rows) == 0)):
        first, second = np.asarray(classes)[codes[clashes[0] : clashes[0] + 2]].tolist()
        raise InputError(
            f"Node {nodes[rows[clashes]].tolist()[0]!r} has two labels, {first!r} and {second!r}. Keep one."
        )
    if len(rows) == len(nodes) and len(classes) > 2:
        _refuse_marks(codes, classes)
    return Given(rows, codes, np.asarray(classes))


def _refuse_marks(codes: np.ndarray, classes: np.ndarray) -> None:
    """scikit-learn marks unknown labels with −1. Taken for a class, it would leave nothing to label."""
    counts = np.bincount(codes)
    if 2 * counts.max() > len(codes) and str(classes[counts.argmax()]) in ("-1", "-1.0"):
        raise InputError(
            f"Every node has a label, and {counts.max():,} of them are -1. If that means unknown, use None instead "
            "(--unknown -1). If it is a class, rename it."
        )
