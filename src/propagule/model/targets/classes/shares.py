"""The share of all nodes that each class has: given as `class_prior`, or guessed from the labels."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from propagule.engine.softmax import softmax
from propagule.errors import InputError
from propagule.ids import as_index, few, locate

# Shares are matched to within this ratio, or for this many steps.
TOLERANCE, MOST_STEPS = 1e-3, 100
# Shares are refuted if they make the labels e to this power less likely.
REFUTED = 8.0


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


def refutes(held: np.ndarray, codes: np.ndarray, forced: np.ndarray, usual: np.ndarray) -> bool:
    """Whether labels with the `held`-out logits are far less likely under `forced` offsets than the `usual` ones."""

    def log_likelihood(offsets: np.ndarray) -> float:
        return float(np.log(softmax(held + offsets)[np.arange(len(codes)), codes] + 0.01 / len(offsets)).sum())

    return log_likelihood(usual) - log_likelihood(forced) > REFUTED


def sampling_offsets(scores: np.ndarray, held: np.ndarray, codes: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """The log of how much commoner each class looks among all nodes than among the labelled ones.

    It is near 0 for labels drawn at random. Where somebody labelled one class far beyond its share, it undoes that.
    `scores` are those of all nodes, and `held` the held-out ones of the labels at the positions `judged`.
    """
    among_all = softmax(scores).mean(axis=0, dtype=np.float64) * len(codes)
    among_labels = softmax(held).sum(axis=0) + np.bincount(np.delete(codes, judged), minlength=len(among_all))
    return np.log((among_all + 1) / (among_labels + 1)).astype(np.float32)
