"""From a fit to each node's score."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from propagule.graph.graph import Graph
from propagule.graph.views import default_edges
from propagule.members.member import MemberSpec
from propagule.members.places import Places
from propagule.members.seed_walks import SeedWalks
from propagule.members.seeds import Seeds
from propagule.model.fit import Model, fit
from propagule.model.targets.seeds.negatives import Review
from propagule.model.targets.seeds.target import MEMBERS, Blend, SeedTarget


def fit_seeds(graph: Graph, seeds: Seeds, members: Sequence[MemberSpec] = MEMBERS) -> tuple[Model[Blend], np.ndarray]:
    """The model, and each node's score from 0 to 1. `members` must start with the walks."""
    target, answered = SeedTarget(graph, seeds, members), reached(graph, seeds)
    model = fit(graph, target, target.views)
    if len(model.members) == 1:
        scores = _interpolated(model.blend.verdict.membership, _log_places(model, seeds, answered))
    else:
        model = _reviewed(model, target) if model.blend.reviewed else model
        scores = Places(model.scores[:, 0], target.unplaced).through(model.blend.verdict.membership)
    scores *= answered
    scores[seeds.rows], scores[seeds.negatives] = 1, 0
    return model, scores


def reached(graph: Graph, seeds: Seeds) -> np.ndarray:
    """Which nodes have an answer: all that have columns, and otherwise those with a path to a seed."""
    if graph.features is not None:
        return np.ones(len(graph), bool)
    components = default_edges(graph).components
    return (np.bincount(components[seeds.rows], minlength=components.max() + 1) > 0)[components]


def _reviewed(model: Model[Blend], target: SeedTarget) -> Model[Blend]:
    """The model, with what its false leads teach."""
    graph, seeds, leads = model.graph, target.seeds, model.blend.leads
    view = next(view for view in target.views if view.kind == "all columns")
    rest = np.delete(np.arange(len(graph)), np.r_[seeds.absent(graph), seeds.negatives])
    review = Review.of(view, model.scores[:, 0], rest, seeds.negatives[leads], seeds.negative_weights[leads])
    scores = model.scores + review.forest.predict(review.labels, slice(None))
    return replace(model, blend=replace(model.blend, review=review), scores=scores)


def _log_places(model: Model[Blend], seeds: Seeds, answered: np.ndarray) -> np.ndarray:
    """By the walks alone. Nodes that no walk got to come last, by their distance from those that one did."""
    (walks,), graph = model.members, model.graph
    assert isinstance(walks, SeedWalks)
    logs, touched = -model.scores[:, 0].astype(np.float64), walks.touched.copy()
    touched[seeds.rows] = True
    if graph.features is None and (far := answered & ~touched).any():
        hops = default_edges(graph).extend(np.zeros((len(graph), 1)), touched)[1]
        logs[far] = logs[touched].max() + np.log1p(hops[far])
    return logs.clip(0)


def _interpolated(curve: Callable[[np.ndarray], np.ndarray], logs: np.ndarray) -> np.ndarray:
    """`curve(exp(logs))`, from its values on an even grid."""
    step = max(logs.max(), 1) / 255
    heights, steps = curve(np.exp(step * np.arange(257))), logs / step
    below = steps.astype(np.int32)
    return heights[below] + (steps - below) * np.diff(heights)[below]
