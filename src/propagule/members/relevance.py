"""Kernel ridge regression in which each column counts by how likely it is to matter."""

import numpy as np
from scipy.special import expit

from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.members.ridge import KernelRidge

# The prior chance that a column matters, and the share of its variance that the classes then explain.
CHANCE, EFFECT = 0.15, 0.1
# What any column counts for, since it may matter only together with another.
LEAST = 0.02


class Relevance(Member):
    """`KernelRidge` on dense columns that are stretched by their `relevance`, so that useless ones fade out."""

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        stretch = np.sqrt(relevance(self.view.points[labels.rows], labels) + LEAST).astype(np.float32)
        return _Stretched(self.view, labels, stretch=stretch).predict(labels, rows)


class _Stretched(KernelRidge):
    NOISE = 0.3


def relevance(known: np.ndarray, labels: Labels) -> np.ndarray:
    """For each column of the labelled rows, the chance that its mean differs among the classes.

    The Bayes factor is that of a one-way analysis of variance under Zellner's g-prior.
    """
    weights, count = labels.weights, float(labels.weights.sum())
    centred = (known - weights @ known / count).astype(np.float64)
    between = np.square((labels.targets.T * weights) @ centred).T @ (1 / np.maximum(labels.counts, 1e-9))
    explained, g = between / (weights @ np.square(centred) + 1e-9), EFFECT * count
    evidence = -(len(labels.counts) - 1) * np.log1p(g) - (count - 1) * np.log1p(-explained * g / (1 + g))
    return expit(evidence / 2 + np.log(CHANCE / (1 - CHANCE)))
