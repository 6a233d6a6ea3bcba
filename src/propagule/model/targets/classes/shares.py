"""The share of all nodes that each class has: given as `class_prior`, or guessed from the labels."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc

from propagule.engine.softmax import softmax
from propagule.errors import InputError
from propagule.ids import as_index, few, locate

# Shares are matched to within this ratio, or for this many steps.
TOLERANCE, MOST_STEPS = 1e-3, 100
# The share of a class is tested if the class wins at less than this part of it, and is refuted at this level.
SHORT, LEVEL = 0.7, 0.03
# Classes tend to be found about equally often. That is worth this many labels.
LIKE_OTHERS = 8


def checked_shares(class_prior: Any, classes: np.ndarray) -> np.ndarray:
    """Shares that sum to 1, from a mapping keyed by class or a sequence in the order of the sorted classes."""
    names = as_index(classes)
    if isinstance(class_prior, Mapping | pd.Series):
        keys, values = as_index(list(class_prior.keys())), [value for _, value in class_prior.items()]
        places = locate(names, keys)
        if (places < 0).any():
            raise InputError(f"class_prior names {few(keys[places < 0])}, which no label has. Use {few(names)}.")
        if (times := np.bincount(places, minlength=len(names)) != 1).any():
            raise InputError(f"class_prior needs exactly one share for each class. Give one for {few(names[times])}.")
        class_prior = [values[index] for index in np.argsort(places)]
    shares = np.asarray(class_prior, object)
    if shares.shape != names.shape or not all(
        isinstance(share, Real) and 0 < float(share) < np.inf for share in shares
    ):
        raise InputError(
            f"class_prior must give a positive number for each of the {len(names)} classes ({few(names)}), "
            "such as its share or its count."
        )
    shares = shares.astype(np.float64) / float(shares.max())
    return shares / shares.sum()


def matching_offsets(logits: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to each column of `logits` so that the mean probabilities are `shares` (Sinkhorn's scaling)."""
    probabilities = softmax(logits.astype(np.float64))
    factors = np.ones(len(shares))
    for _ in range(MOST_STEPS):
        ratios = shares * len(logits) / (factors * (1 / (probabilities @ factors) @ probabilities))
        factors *= ratios
        factors /= factors.max()
        if np.abs(ratios - 1).max() < TOLERANCE:
            break
    return np.log(np.maximum(factors, np.finfo(np.float64).tiny)).astype(logits.dtype)


def refutes(scores: np.ndarray, held: np.ndarray, codes: np.ndarray, shares: np.ndarray) -> bool:
    """Whether some class cannot have its share, by the `scores` of all nodes and the `held`-out ones of the labels.

    If a class wins at a share a of all nodes and makes up a share π, it wins at no more than a ÷ π of its own nodes.
    Its hidden labels are a sample of those, and are referred to the binomial distribution.
    """
    most = np.bincount(scores.argmax(axis=1), minlength=len(shares)) / len(scores) / shares
    counts, found = np.bincount(codes, minlength=len(most)), np.bincount(codes, held.argmax(axis=1) == codes, len(most))
    tested = (most < SHORT) & (counts > 0)
    found, counts = found[tested] + LIKE_OTHERS * found.sum() / max(len(codes), 1), counts[tested] + LIKE_OTHERS
    return bool((betainc(found + 1e-9, counts - found + 1, most[tested]) * tested.sum() < LEVEL).any())


def sampling_offsets(scores: np.ndarray, held: np.ndarray, codes: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """The log of how much commoner each class looks among all nodes than among the labelled ones.

    It is near 0 for labels drawn at random. Where somebody labelled one class far beyond its share, it undoes that.
    `scores` are those of all nodes, and `held` the held-out ones of the labels at the positions `judged`.
    """
    among_all = softmax(scores).mean(axis=0, dtype=np.float64) * len(codes)
    among_labels = softmax(held).sum(axis=0) + np.bincount(np.delete(codes, judged), minlength=len(among_all))
    return np.log((among_all + 1) / (among_labels + 1)).astype(np.float32)
