"""The result of labelling."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from propagule.api.result import Result
from propagule.graph.views import default_edges
from propagule.model.estimate import Estimate
from propagule.model.fit import Model
from propagule.model.targets.classes.novelty import novel_clusters
from propagule.model.targets.classes.target import ClassBlend


@dataclass(frozen=True, eq=False, repr=False)
class Labelling(Result):
    """The answers of `classify`. Arrays are in the order of `nodes`.

    Attributes
    ----------
    nodes
        The graph's ids.
    labels
        Each node's class, or None where there is no answer. A given label is kept as it is.
    classes
        The classes, sorted.
    probabilities
        A row for each node and a column for each class. A node that no label reaches has zeros.
    confidence
        The probability of the given label, or else of the likeliest class.
    scores
        The method's raw values, laid out as `probabilities`.
    given
        True for the nodes that came with a label.
    method
        The method's name. Only "auto" fills in the attributes below.
    trust
        By id, the chance that each given label is right.
    likelier
        By id, the class that beats a given label.
    accuracy
        The estimated share of the likeliest classes that are right, as `value`, with a 95% interval from `low` to
        `high`. It is None where the labels cannot support an estimate.
    caution
        Why there is no `accuracy`, and what would help.
    novelty
        The chance that a node is in none of the labelled classes.
    model
        The fitted members and their weights. Its layout may change between releases.
    """

    nodes: pd.Index
    labels: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray
    confidence: np.ndarray
    scores: np.ndarray
    given: np.ndarray
    method: str
    trust: Mapping[Hashable, float] = field(default_factory=dict)
    likelier: Mapping[Hashable, Any] = field(default_factory=dict)
    accuracy: Estimate | None = None
    caution: str | None = None
    novelty: np.ndarray | None = None
    model: Model[ClassBlend] | None = None

    @property
    def doubted(self) -> list[Hashable]:
        """The ids of the given nodes whose label another class beats, the least trusted first."""
        return sorted(self.likelier, key=self.trust.__getitem__)

    @property
    def evidence(self) -> pd.DataFrame | None:
        """The columns `view` and `share`: how much of the answer rests on each view. Only the default has it."""
        return None if self.model is None else self.model.evidence

    @cached_property
    def novel_clusters(self) -> list[pd.Index]:
        """The ids in each cluster that seems to be of no labelled class: the largest, and its most typical, first."""
        if self.model is None or self.novelty is None:
            return []
        answered = self.probabilities.any(axis=1)
        return [self.nodes[rows] for rows in novel_clusters(default_edges(self.model.graph), self.novelty * answered)]

    def to_frame(self) -> pd.DataFrame:
        """Every node in input order, with the columns node, label, confidence, given, trust and likelier."""
        likelier = np.full(len(self.nodes), None)
        if self.trust:
            likelier[self.given] = [self.likelier.get(node) for node in self.trust]
        columns = {"node": self.nodes, "label": self.labels, "confidence": self.confidence, "given": self.given}
        return pd.DataFrame(columns | {"trust": self._trust_column(self.given), "likelier": likelier})

    def _summary(self) -> str:
        parts = [self.method, f"{len(self.nodes):,} nodes", f"{len(self.classes):,} classes"]
        parts.append(f"{self.given.sum():,} given")
        if self.likelier:
            parts.append(f"{len(self.likelier):,} doubted")
        if unanswered := pd.isna(self.labels).sum():
            parts.append(f"{unanswered:,} unanswered")
        if clusters := self.novel_clusters:
            parts.append(f"{sum(map(len, clusters)):,} in clusters with no label, such as around {clusters[0][0]}")
        if self.accuracy:
            parts.append(f"accuracy about {self.accuracy}")
        elif self.caution:
            parts.append(f"accuracy unknown: {self.caution}")
        return ", ".join(parts)
