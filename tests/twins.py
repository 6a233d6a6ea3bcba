"""Slow and plainly right versions of the published methods, on dense matrices, and graphs to try them on."""

from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def random_adjacency(seed, size=40, degree=4.0, weighted=True):
    """Symmetric and dense. At a low degree it has several components and isolated nodes."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((size, size)) < degree / size, 1) * (
        rng.uniform(0.2, 5, (size, size)) if weighted else 1
    )
    return (upper + upper.T).astype(float)


def chain(size):
    return sparse.diags_array([np.ones(size - 1)] * 2, offsets=[1, -1], format="csr")


def reachable(w, rows):
    parts = connected_components(sparse.csr_array(w))[1]
    return np.isin(parts, parts[rows])


def pagerank(w, restart, damping=0.85):
    restart = restart / restart.sum()
    walk = np.array([row / row.sum() if row.any() else restart for row in w])
    return np.linalg.solve(np.eye(len(w)) - damping * walk.T, (1 - damping) * restart)


def diffusion(w, seeds, threshold=0.9):
    reached, degrees = reachable(w, seeds), np.where(w.any(axis=1), w.sum(axis=1), 1)
    scores = np.zeros(len(w))
    scores[seeds] = 1
    while True:
        scores = w @ scores / degrees
        scores[seeds] = 1
        if scores[reached].mean() > threshold + 1e-13:
            return scores


def epidemic(w, seeds):
    """Each node's step of infection, or -1, in exact arithmetic."""
    edges = [{j: Fraction(row[j]) for j in np.flatnonzero(row)} for row in w]
    steps = np.full(len(w), -1)
    steps[seeds] = 0
    while True:
        shares = {
            i: sum(weight for j, weight in edges[i].items() if steps[j] >= 0) / sum(edges[i].values())
            for i in np.flatnonzero(steps < 0)
            if edges[i]
        }
        if not (highest := max(shares.values(), default=0)):
            return steps
        steps[[i for i, share in shares.items() if share == highest]] = steps.max() + 1


def gaussian_weights(points, k):
    squared = ((points[:, None] - points) ** 2).sum(axis=2) + np.diag(np.full(len(points), np.inf))
    near = squared <= np.sort(squared, axis=1)[:, [k - 1]]
    return np.where(near | near.T, np.exp(-squared / squared[near].mean()), 0)


def laplacian(w, y, mu):
    return np.linalg.solve(np.eye(len(w)) + mu * (np.diag(w.sum(axis=1)) - w), y)


def sharpened(w, y, mu):
    u = ~y.reshape(len(w), -1).any(axis=1)
    d = np.diag(w.sum(axis=1))
    f = y.astype(float)
    f[u] = mu * np.linalg.inv(np.eye(u.sum()) + mu * (d[u][:, u] - w[u][:, u])) @ w[u][:, ~u] @ y[~u]
    return f


def poisson(w, y):
    u = np.zeros(y.shape)
    for row in np.flatnonzero(y.any(axis=1) & w.any(axis=1)):
        part = reachable(w, [row])
        inside, marks = w[part][:, part], y[part]
        labelled = marks.any(axis=1, keepdims=True)
        sources = labelled * (marks - marks.sum(axis=0) / labelled.sum())
        solution = np.linalg.pinv(np.diag(inside.sum(axis=1)) - inside, 1e-12) @ sources
        u[part] = solution - np.average(solution, axis=0, weights=inside.sum(axis=1))
    return u
