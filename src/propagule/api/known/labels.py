"""From the user's labels to row numbers and class codes."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from propagule.api.known.entries import known_rows
from propagule.errors import InputError
from propagule.ids import as_index, encode_labels, few
from propagule.model.targets.classes.given import Given
from propagule.tables.cells import GAPS, parse_numbers

WORDS_FOR_UNKNOWN = (GAPS - {"", "nat"}).union(
    {"unknown", "unlabelled", "unlabeled", "unassigned", "unclassified", "undetermined", "tbd", "todo"}
)
MOST_LONE_CLASSES = 2_000  # Classes with a single label. Time and memory grow with nodes × classes.
FEWEST_NUMBERS = 8  # Fewer different numbers may well be classes.
USE_TAG = "To give a node several labels, use tag."


class OtherTargetError(InputError):
    """The labels are not classes, but what the `task` "numbers" or "tags" takes."""

    def __init__(self, message: str, task: str = "") -> None:
        super().__init__(message)
        self.task = task


def given_labels(nodes: pd.Index, labels: Any, *, complete: bool = False) -> Given:
    """From a mapping or a Series keyed by id, or a sequence in node order with None or NaN for the unknown.

    With `complete`, every node is expected to have a label, as in an evaluation.
    """
    entries = labels.values() if isinstance(labels, Mapping) else labels if isinstance(labels, Iterable) else ()
    if any(isinstance(entry, list | set | frozenset) for entry in islice(entries, 1000)):
        raise OtherTargetError(f"A label must be one class, not a list. {USE_TAG}", "tags")
    if isinstance(labels, Mapping | pd.Series):
        ids = as_index(list(labels) if isinstance(labels, Mapping) else labels.index)
        values = as_index(list(labels.values()) if isinstance(labels, Mapping) else labels)
        labelled = encode_labels(values)[0] >= 0
        ids, values = ids[labelled], values[labelled]
        rows = known_rows(nodes, ids, "labelled ids")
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
    counts = np.bincount(codes, minlength=len(classes))
    _refuse_other_targets(classes, counts)
    if len(rows) == len(nodes) and not complete:
        _refuse_marks(classes, counts)
    return Given(rows, codes, np.asarray(classes))


def _refuse_other_targets(classes: np.ndarray, counts: np.ndarray) -> None:
    """Refuse labels that are measurements, lists of tags or ids, which would each become a class."""
    lone = np.count_nonzero(counts == 1)
    texts = pa.chunked_array([[str(name) for name in classes]], pa.string())
    numbers = parse_numbers(texts, ".").numbers.drop_null().to_numpy()
    if len(numbers) >= max(FEWEST_NUMBERS, 0.9 * len(classes)):
        if (numbers % 1 != 0).any():  # Few of them, each used often, are grades or the like.
            measured = 3 * lone >= len(classes) or len(classes) > 100
        else:  # The codes of classes lie close together.
            measured = lone > max(20, 0.7 * len(classes)) and np.ptp(numbers) > 10 * len(classes)
        if measured:
            raise OtherTargetError(
                f"The labels are {len(classes):,} different numbers, such as {few(classes, 3)}. To predict a number, "
                "use regress. If they are classes, put a letter before each.",
                "numbers",
            )
    if lone > MOST_LONE_CLASSES:
        raise InputError(
            f"{lone:,} of the {counts.sum():,} labels occur only once, and the limit is {MOST_LONE_CLASSES:,}. They "
            f"look like ids or free text: {few(classes[counts == 1], 3)}. Choose another column, or merge classes."
        )
    names = {name for name in classes if isinstance(name, str)}
    for name in sorted(names):
        parts = [part.strip() for part in re.split("[;|,]", name) if part.strip()]
        if len(parts) > 1 and (";" in name or names.issuperset(parts)):
            raise OtherTargetError(
                f"The label {few([name])} lists several. {USE_TAG} If it is one class, rename it.", "tags"
            )


def _refuse_marks(classes: np.ndarray, counts: np.ndarray) -> None:
    """Refuse a mark for the unknown, such as scikit-learn's −1, which as a class leaves nothing to label."""
    for name, count in zip(classes.tolist(), counts, strict=True):
        word = str(name).strip().lower()
        # These may well be real classes, unless they are most of the labels.
        if word in ("-1", "-1.0", "none", "-") and (2 * count <= counts.sum() or len(classes) < 3):
            continue
        if word in WORDS_FOR_UNKNOWN or word in ("-1", "-1.0"):
            raise InputError(
                f"Every node has a label, and {count:,} of them are {name!r}. If that means unknown, use None "
                f"instead (--unknown {name!r}). If it is a class, rename it."
            )
