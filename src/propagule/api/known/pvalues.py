"""Recognise p-values by their header, and turn them into weights that grow with the evidence."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from propagule.errors import InputError

# Such as p, pvalue, P.Value, padj, adj.P.Val, p_val_adj, qval and FDR, once all but the letters are removed.
_HEADER = re.compile(r"(adj(usted)?|raw|fdr|bh)?([pq](val(ue)?s?)?|fdr)(adj(ust(ed)?)?|fdr|bh)?")


def is_p_value(header: Hashable) -> bool:
    """Whether a column of this name holds p-values, adjusted or not."""
    return isinstance(header, str) and bool(_HEADER.fullmatch(re.sub(r"[\W_]", "", header.lower())))


def minus_log10(values: Any) -> np.ndarray:
    """−log₁₀ p. A gap stays NaN, and p = 0, which has underflowed, comes just above the largest of the others."""
    p = np.asarray(values, dtype=np.float64)
    if (outside := (p < 0) | (p > 1)).any():
        raise InputError(f"A p-value lies between 0 and 1, but one is {p[outside][0]:g}. Use or name another column.")
    with np.errstate(divide="ignore"):
        strengths = np.abs(np.log10(p))
    return np.where(p == 0, strengths[p > 0].max(initial=0) + 1, strengths)


def p_value_weights(values: Any) -> np.ndarray:
    """Positive weights for seeds: −log₁₀ p, and for a gap or p = 1 the least weight of the others."""
    weights = minus_log10(values)
    sound = weights > 0
    return np.where(sound, weights, weights[sound].min() if sound.any() else 1.0)
